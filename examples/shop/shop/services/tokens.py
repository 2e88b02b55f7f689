"""Random bearer tokens. Only their digests are stored, so a stolen database opens no account."""

import hashlib
import secrets
import sqlite3
import time

from shop.errors import NotAuthenticated
from shop.schemas import IssuedToken, User

LIFETIME_SECONDS = 24 * 60 * 60


def issue(db: sqlite3.Connection, user: User) -> IssuedToken:
    token = secrets.token_urlsafe(32)
    store(db, user, token)
    return IssuedToken(access_token=token, expires_in=LIFETIME_SECONDS)


def store(db: sqlite3.Connection, user: User, token: str) -> None:
    now = int(time.time())
    with db:
        db.execute("DELETE FROM tokens WHERE expires_at <= ?", (now,))
        db.execute(
            "INSERT INTO tokens (digest, user_id, expires_at) VALUES (?, ?, ?)",
            (_digest(token), user.id, now + LIFETIME_SECONDS),
        )


def owner_of(db: sqlite3.Connection, token: str) -> User:
    row = db.execute(
        "SELECT users.id, users.username FROM tokens JOIN users ON users.id = tokens.user_id"
        " WHERE tokens.digest = ? AND tokens.expires_at > ?",
        (_digest(token), int(time.time())),
    ).fetchone()
    if row is None:
        raise NotAuthenticated("The token is unknown or has expired.")
    return User(**row)


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
