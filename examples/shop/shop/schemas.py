"""What the API takes and gives. Every input is bounded, so that SQLite can store it."""

from typing import Literal

from pydantic import BaseModel, Field

MAX_ID = 2**31 - 1


class Problem(BaseModel):
    detail: str


class Health(BaseModel):
    status: Literal["ok"]


class Credentials(BaseModel):
    username: str = Field(min_length=3, max_length=32, pattern=r"^[a-z0-9_]+$")
    password: str = Field(min_length=8, max_length=128)


class IssuedToken(BaseModel):
    access_token: str
    expires_in: int


class User(BaseModel):
    id: int
    username: str


class NewProduct(BaseModel):
    name: str = Field(min_length=1, max_length=100)
    price_cents: int = Field(ge=0, le=100_000_000)
    stock: int = Field(ge=0, le=1_000_000)


class Product(BaseModel):
    id: int
    seller_id: int
    name: str
    price_cents: int
    stock: int


class NewOrder(BaseModel):
    product_id: int = Field(ge=1, le=MAX_ID)
    quantity: int = Field(ge=1, le=100)


class Order(BaseModel):
    id: int
    product_id: int
    quantity: int
    total_cents: int
