"""Flask, with no schema. Each `fault:` comment names a failure to be found."""

import re
import secrets
from functools import wraps

from flask import Flask, abort, jsonify, redirect, request

app = Flask(__name__)
books, loans = {}, {}
GENRES = ("novel", "poetry")


def login_required(view):
    @wraps(view)
    def guarded(**arguments):
        if request.headers.get("Authorization") != "Bearer let-me-in":
            abort(401)
        return view(**arguments)

    return guarded


def json_body(*needed):
    data = request.get_json(silent=True)
    if not isinstance(data, dict):
        abort(400)
    for name in needed:
        if name not in data:
            abort(400, f"{name} is required")
    return data


@app.post("/books")
@login_required
def add_book():
    data = json_body("title", "genre", "year", "contact")
    if not isinstance(data["title"], str) or not data["title"].strip():
        return jsonify(error="title must be text"), 400
    if data["genre"] not in GENRES:
        return jsonify(error="unknown genre"), 400
    year = data["year"]
    if not isinstance(year, int) or year < 1450:
        return jsonify(error="too early"), 400
    if not re.fullmatch(r"\S+@\S+", str(data["contact"])):
        return jsonify(error="contact is no address"), 400
    key = secrets.token_hex(8)
    books[key] = {"id": key, "title": data["title"], "year": year}
    return jsonify(books[key]), 201


@app.get("/books")
def list_books():
    size = request.args.get("size", 10, type=int)
    return jsonify(pages=len(books) // size)  # fault: GET /books no-server-error


@app.get("/books/<book_id>")
def read_book(book_id):
    book = books.get(book_id) or abort(404)
    if request.args.get("view") == "citation":
        return book["author"]  # fault: GET /books/{book_id} no-server-error
    return jsonify(book)


@app.delete("/books/<book_id>")
@login_required
def remove_book(book_id):
    books.pop(book_id, None) or abort(404)
    return "", 204


@app.post("/loans")
@login_required
def lend():
    book_id = request.form.get("book_id")
    if book_id not in books:
        abort(404)
    loans[len(loans) + 1] = book_id
    return "", 201, {"Location": f"/loans/{len(loans)}"}


@app.get("/loans/<int:number>")
def read_loan(number):
    book_id = loans.get(number) or abort(404)
    return jsonify(books[book_id])  # fault: GET /loans/{number} no-server-error


@app.get("/staff")
def staff():  # fault: GET /staff auth-required
    return jsonify([])


@app.get("/")
def home():
    return redirect("/books")
