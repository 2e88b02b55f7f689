"""The shop on a throwaway database: the only app that `nifra invariants` sends requests to."""

import os
import tempfile
from contextlib import closing

from fastapi import FastAPI

from shop import database, passwords
from shop.main import app as shop
from shop.schemas import Credentials
from shop.services import tokens, users

TOKEN = "isolated-tester"  # sent by `headers` in pyproject.toml


def app() -> FastAPI:
    os.environ["SHOP_DATABASE"] = os.path.join(tempfile.mkdtemp(), "shop.db")
    passwords.COST = 2  # hundreds of accounts are about to be made
    database.create_tables()
    with closing(database.connect()) as db:
        db.execute("PRAGMA journal_mode = WAL")
        tester = users.register(db, Credentials(username="tester", password="never logs in"))
        tokens.store(db, tester, TOKEN)
    return shop
