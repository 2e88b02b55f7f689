"""Accounts."""

import sqlite3

from shop.errors import Conflict, NotAuthenticated, NotFound
from shop.passwords import hash_password, verify_password
from shop.schemas import Credentials, User


def register(db: sqlite3.Connection, credentials: Credentials) -> User:
    hashed = hash_password(credentials.password)
    try:
        with db:
            row = db.execute(
                "INSERT INTO users (username, hashed_password) VALUES (?, ?)"
                " RETURNING id, username",
                (credentials.username, hashed),
            ).fetchone()
    except sqlite3.IntegrityError:
        raise Conflict("That username is taken.") from None
    return User(**row)


def authenticate(db: sqlite3.Connection, credentials: Credentials) -> User:
    row = db.execute(
        "SELECT id, hashed_password FROM users WHERE username = ?", (credentials.username,)
    ).fetchone()
    if row is None or not verify_password(credentials.password, row["hashed_password"]):
        raise NotAuthenticated("Wrong username or password.")
    return User(id=row["id"], username=credentials.username)


def get(db: sqlite3.Connection, user_id: int) -> User:
    row = db.execute("SELECT id, username FROM users WHERE id = ?", (user_id,)).fetchone()
    if row is None:
        raise NotFound("No such user.")
    return User(**row)
