from fastapi import APIRouter

from shop.deps import CurrentUser, Database, Id, Limit, Offset
from shop.errors import Conflict, NotAuthenticated, NotFound
from shop.problems import problems
from shop.schemas import NewOrder, Order
from shop.services import orders

router = APIRouter(prefix="/orders", tags=["orders"], responses=problems(NotAuthenticated))


@router.get("")
def list_orders(
    user: CurrentUser, db: Database, limit: Limit = 20, offset: Offset = 0
) -> list[Order]:
    return orders.placed_by(db, user, limit, offset)


@router.post("", status_code=201, responses=problems(NotFound, Conflict))
def place_order(order: NewOrder, user: CurrentUser, db: Database) -> Order:
    return orders.place(db, user, order)


@router.get("/{order_id}", responses=problems(NotFound))
def read_order(order_id: Id, user: CurrentUser, db: Database) -> Order:
    return orders.get(db, user, order_id)


@router.delete("/{order_id}", status_code=204, responses=problems(NotFound))
def cancel_order(order_id: Id, user: CurrentUser, db: Database) -> None:
    orders.cancel(db, user, order_id)
