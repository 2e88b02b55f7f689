"""The catalogue."""

import sqlite3

from shop.errors import Conflict, Forbidden, NotFound
from shop.schemas import NewProduct, Product, User


def search(db: sqlite3.Connection, text: str, limit: int, offset: int) -> list[Product]:
    rows = db.execute(
        "SELECT * FROM products WHERE instr(lower(name), lower(?)) ORDER BY id LIMIT ? OFFSET ?",
        (text, limit, offset),
    )
    return [Product(**row) for row in rows]


def get(db: sqlite3.Connection, product_id: int) -> Product:
    row = db.execute("SELECT * FROM products WHERE id = ?", (product_id,)).fetchone()
    if row is None:
        raise NotFound("No such product.")
    return Product(**row)


def create(db: sqlite3.Connection, seller: User, product: NewProduct) -> Product:
    with db:
        row = db.execute(
            "INSERT INTO products (seller_id, name, price_cents, stock) VALUES (?, ?, ?, ?)"
            " RETURNING *",
            (seller.id, product.name, product.price_cents, product.stock),
        ).fetchone()
    return Product(**row)


def delete(db: sqlite3.Connection, seller: User, product_id: int) -> None:
    if get(db, product_id).seller_id != seller.id:
        raise Forbidden("Only its seller may remove a product.")
    try:
        with db:
            db.execute("DELETE FROM products WHERE id = ?", (product_id,))
    except sqlite3.IntegrityError:
        raise Conflict("The product has orders.") from None
