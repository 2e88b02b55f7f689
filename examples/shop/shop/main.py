"""The app."""

from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager

from fastapi import APIRouter, FastAPI

from shop import database
from shop.problems import install_problem_handlers
from shop.routers import health, orders, products, tokens, users

API_PREFIX = "/api"

api = APIRouter(prefix=API_PREFIX)
api.include_router(health.router)
api.include_router(tokens.router)
api.include_router(users.router)
api.include_router(products.router)
api.include_router(orders.router)


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncGenerator[None]:
    database.create_tables()
    yield


app = FastAPI(title="Shop", version="1.0.0", lifespan=lifespan)
install_problem_handlers(app)
app.include_router(api)
