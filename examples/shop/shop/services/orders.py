"""Orders, and the stock that they hold. To anyone but its buyer, an order does not exist."""

import sqlite3

from shop.errors import Conflict, NotFound
from shop.schemas import NewOrder, Order, User
from shop.services import products


def place(db: sqlite3.Connection, buyer: User, order: NewOrder) -> Order:
    product = products.get(db, order.product_id)
    with db:
        # One statement tests and takes the stock, so two buyers cannot both get the last item.
        taken = db.execute(
            "UPDATE products SET stock = stock - :quantity WHERE id = :id AND stock >= :quantity",
            {"id": product.id, "quantity": order.quantity},
        )
        if taken.rowcount == 0:
            raise Conflict("Not enough in stock.")
        row = db.execute(
            "INSERT INTO orders (buyer_id, product_id, quantity, total_cents) VALUES (?, ?, ?, ?)"
            " RETURNING *",
            (buyer.id, product.id, order.quantity, product.price_cents * order.quantity),
        ).fetchone()
    return Order(**row)


def placed_by(db: sqlite3.Connection, buyer: User, limit: int, offset: int) -> list[Order]:
    rows = db.execute(
        "SELECT * FROM orders WHERE buyer_id = ? ORDER BY id LIMIT ? OFFSET ?",
        (buyer.id, limit, offset),
    )
    return [Order(**row) for row in rows]


def get(db: sqlite3.Connection, buyer: User, order_id: int) -> Order:
    row = db.execute(
        "SELECT * FROM orders WHERE id = ? AND buyer_id = ?", (order_id, buyer.id)
    ).fetchone()
    if row is None:
        raise NotFound("No such order.")
    return Order(**row)


def cancel(db: sqlite3.Connection, buyer: User, order_id: int) -> None:
    with db:
        row = db.execute(
            "DELETE FROM orders WHERE id = ? AND buyer_id = ? RETURNING product_id, quantity",
            (order_id, buyer.id),
        ).fetchone()
        if row is None:
            raise NotFound("No such order.")
        db.execute(
            "UPDATE products SET stock = stock + ? WHERE id = ?",
            (row["quantity"], row["product_id"]),
        )
