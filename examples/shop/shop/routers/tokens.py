from fastapi import APIRouter

from shop.deps import Database
from shop.errors import NotAuthenticated
from shop.problems import problems
from shop.schemas import Credentials, IssuedToken
from shop.services import tokens, users

router = APIRouter(prefix="/tokens", tags=["tokens"])


@router.post("", responses=problems(NotAuthenticated))
def log_in(credentials: Credentials, db: Database) -> IssuedToken:
    return tokens.issue(db, users.authenticate(db, credentials))
