"""What handlers ask for in their signatures."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from typing import Annotated

from fastapi import Depends, Path, Query
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from shop import database
from shop.schemas import MAX_ID, User
from shop.services import tokens

bearer = HTTPBearer()


def get_db() -> Iterator[sqlite3.Connection]:
    with closing(database.connect()) as db:
        yield db


Database = Annotated[sqlite3.Connection, Depends(get_db)]


def current_user(
    authorization: Annotated[HTTPAuthorizationCredentials, Depends(bearer)], db: Database
) -> User:
    return tokens.owner_of(db, authorization.credentials)


CurrentUser = Annotated[User, Depends(current_user)]
Id = Annotated[int, Path(ge=1, le=MAX_ID)]
Limit = Annotated[int, Query(ge=1, le=100)]
Offset = Annotated[int, Query(ge=0, le=MAX_ID)]
