from typing import Annotated

from fastapi import APIRouter, Query

from shop.deps import CurrentUser, Database, Id, Limit, Offset
from shop.errors import Conflict, Forbidden, NotAuthenticated, NotFound
from shop.problems import problems
from shop.schemas import NewProduct, Product
from shop.services import products

router = APIRouter(prefix="/products", tags=["products"])


@router.get("/{product_id}", responses=problems(NotFound))
def read_product(product_id: Id, db: Database) -> Product:
    return products.get(db, product_id)


@router.get("")
def list_products(
    db: Database,
    search: Annotated[str, Query(max_length=100)] = "",
    limit: Limit = 20,
    offset: Offset = 0,
) -> list[Product]:
    return products.search(db, search, limit, offset)


@router.post("", status_code=201, responses=problems(NotAuthenticated))
def create_product(product: NewProduct, user: CurrentUser, db: Database) -> Product:
    return products.create(db, user, product)


@router.delete(
    "/{product_id}",
    status_code=204,
    responses=problems(NotAuthenticated, Forbidden, NotFound, Conflict),
)
def delete_product(product_id: Id, user: CurrentUser, db: Database) -> None:
    products.delete(db, user, product_id)
