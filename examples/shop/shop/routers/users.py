from fastapi import APIRouter, Depends

from shop.deps import CurrentUser, Database, Id, current_user
from shop.errors import Conflict, NotAuthenticated, NotFound
from shop.problems import problems
from shop.schemas import Credentials, User
from shop.services import users

router = APIRouter(prefix="/users", tags=["users"])


@router.post("", status_code=201, responses=problems(Conflict))
def register(credentials: Credentials, db: Database) -> User:
    return users.register(db, credentials)


@router.get("/me", responses=problems(NotAuthenticated))
def read_me(user: CurrentUser) -> User:
    return user


@router.get(
    "/{user_id}",
    dependencies=[Depends(current_user)],
    responses=problems(NotAuthenticated, NotFound),
)
def read_user(user_id: Id, db: Database) -> User:
    return users.get(db, user_id)
