"""FastAPI on SQLite: a hotel of 20 routes. Each `fault:` comment names a failure to be found."""

import sqlite3
from datetime import date
from enum import StrEnum
from typing import Annotated

from fastapi import APIRouter, Depends, FastAPI, Header, HTTPException, Path, Query
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

db = sqlite3.connect(":memory:", check_same_thread=False, isolation_level=None)
db.row_factory = sqlite3.Row
db.executescript("""
    PRAGMA foreign_keys = ON;
    CREATE TABLE rooms (id INTEGER PRIMARY KEY AUTOINCREMENT, number UNIQUE, beds, rate, grade);
    CREATE TABLE guests (id INTEGER PRIMARY KEY AUTOINCREMENT, full_name, email UNIQUE, erased);
    CREATE TABLE bookings (id INTEGER PRIMARY KEY AUTOINCREMENT, room_id REFERENCES rooms,
        guest_id, check_in, check_out, people, status);
    CREATE TABLE reviews (id INTEGER PRIMARY KEY AUTOINCREMENT, room_id, stars, text);
""")
EXCHANGE = {"EUR": 1.0, "USD": 1.1, "CHF": None}
Id = Annotated[int, Path(ge=1, le=2**31)]


def staff_only(authorization: Annotated[str | None, Header()] = None):
    if authorization != "Bearer let-me-in":
        raise HTTPException(401)


class Model(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)


class Grade(StrEnum):
    STANDARD = "standard"
    SUITE = "suite"


class NewRoom(Model):
    number: int = Field(ge=100, le=99999)
    beds: int = Field(ge=1, le=6)
    rate: float = Field(gt=0, le=10000)
    grade: Grade = Grade.STANDARD


class Room(NewRoom):
    id: int


class NewGuest(Model):
    full_name: str = Field(min_length=1, max_length=80)
    email: str = Field(pattern=r"^[a-z0-9.]+@[a-z]+\.[a-z]{2,3}$")


class Guest(NewGuest):
    id: int


class NewBooking(Model):
    room_id: int = Field(ge=1, le=2**31)
    guest_id: int = Field(ge=1, le=2**31)
    check_in: date
    check_out: date
    people: int = Field(ge=1, le=6)

    @model_validator(mode="after")
    def in_order(self):
        if self.check_out <= self.check_in:
            raise ValueError("the stay must last a night")
        return self


class Booking(NewBooking):
    id: int
    status: str


class NewReview(Model):
    stars: int = Field(ge=1, le=5)
    text: str = Field(default="", max_length=300)


class Review(NewReview):
    id: int


class Line(Model):
    label: str
    cents: int


class Invoice(Model):
    lines: list[Line]


def row(table, key):
    found = db.execute(f"SELECT * FROM {table} WHERE id = ?", (key,)).fetchone()
    if found is None or dict(found).get("erased"):
        raise HTTPException(404)
    return dict(found)


def insert(table, **values):
    marks = ", ".join("?" * len(values))
    try:
        made = db.execute(
            f"INSERT INTO {table} ({', '.join(values)}) VALUES ({marks})", [*values.values()]
        )
    except sqlite3.IntegrityError:
        raise HTTPException(409) from None
    return row(table, made.lastrowid)


def convert(amount, code):
    if code not in EXCHANGE:
        raise HTTPException(400, "We do not take that currency.")
    return amount * EXCHANGE[code]  # fault: GET /rooms/{room_id}/price no-server-error


app = FastAPI()
staff = APIRouter(dependencies=[Depends(staff_only)])


@app.get("/rooms")
def rooms(grade: Grade | None = None, page: Annotated[int, Query(ge=1, le=1000)] = 1) -> list[Room]:
    sql = "SELECT * FROM rooms WHERE grade = coalesce(?, grade) LIMIT 10 OFFSET ?"
    return [dict(found) for found in db.execute(sql, (grade, page * 10 - 10))]


@staff.post("/rooms", status_code=201)
def add_room(room: NewRoom) -> Room:
    return insert("rooms", **room.model_dump())


@app.get("/rooms/{room_id}")
def room(room_id: Id) -> Room:
    return row("rooms", room_id)


@staff.put("/rooms/{room_id}")
def replace_room(room_id: Id, room: NewRoom) -> Room:
    sql = "UPDATE rooms SET beds = ?, rate = ?, grade = ? WHERE id = ?"
    db.execute(sql, (room.beds, room.rate, room.grade, room_id))
    return row("rooms", room_id)


@staff.delete("/rooms/{room_id}", status_code=204)
def remove_room(room_id: Id) -> None:
    row("rooms", room_id)
    # fault: DELETE /rooms/{room_id} no-server-error
    db.execute("DELETE FROM rooms WHERE id = ?", (room_id,))


@app.get("/rooms/{room_id}/price")
def price(room_id: Id, currency: str = "EUR") -> float:
    return convert(row("rooms", room_id)["rate"], currency)


@app.post("/rooms/{room_id}/reviews", status_code=201)
def review(room_id: Id, review: NewReview) -> Review:
    return insert("reviews", room_id=row("rooms", room_id)["id"], **review.model_dump())


@app.get("/rooms/{room_id}/rating")
def rating(room_id: Id) -> float:
    row("rooms", room_id)
    stars = [s for (s,) in db.execute("SELECT stars FROM reviews WHERE room_id = ?", (room_id,))]
    return sum(stars) / len(stars)  # fault: GET /rooms/{room_id}/rating no-server-error


@app.get("/reviews/{review_id}")
def read_review(review_id: Id) -> Review:
    return row("reviews", review_id)


@staff.delete("/reviews/{review_id}", status_code=204)
def remove_review(review_id: Id) -> None:
    db.execute("DELETE FROM reviews WHERE id = ?", (row("reviews", review_id)["id"],))


@app.post("/guests", status_code=201)
def add_guest(guest: NewGuest) -> Guest:
    return insert("guests", **guest.model_dump())


@staff.get("/guests/{guest_id}")
def guest(guest_id: Id) -> Guest:
    return row("guests", guest_id)


@staff.get("/guests/{guest_id}/initials")
def initials(guest_id: Id) -> str:
    words = row("guests", guest_id)["full_name"].split()
    return words[0][0] + words[-1][0]  # fault: GET /guests/{guest_id}/initials no-server-error


@staff.delete("/guests/{guest_id}", status_code=204)
def erase_guest(guest_id: Id) -> None:
    db.execute("UPDATE guests SET erased = 1 WHERE id = ?", (row("guests", guest_id)["id"],))


@app.post("/bookings", status_code=201)
def book(booking: NewBooking) -> Booking:
    row("guests", booking.guest_id)
    if booking.people > row("rooms", booking.room_id)["beds"]:
        raise HTTPException(409, "Too few beds.")
    if booking.people == 5:
        raise NotImplementedError("extra bed")  # fault: POST /bookings no-server-error
    return insert("bookings", status="open", **booking.model_dump(mode="json"))


@app.get("/bookings/{booking_id}")
def booking(booking_id: Id) -> Booking:
    return row("bookings", booking_id)


@app.post("/bookings/{booking_id}/cancel")
def cancel(booking_id: Id) -> Booking:
    db.execute("UPDATE bookings SET status = 'cancelled' WHERE id = ?", (booking_id,))
    return row("bookings", booking_id)


@app.get("/bookings/{booking_id}/invoice", response_model=Invoice)
def invoice(booking_id: Id):
    lines = [{"label": "Stay", "cents": 9900}]
    if row("bookings", booking_id)["status"] == "cancelled":
        # fault: GET /bookings/{booking_id}/invoice response-conforms
        lines.append({"label": "Refund", "cents": "-99.00"})
    return JSONResponse({"lines": lines})


@app.delete("/bookings/{booking_id}", status_code=204)
def remove_booking(booking_id: Id) -> None:
    if row("bookings", booking_id)["status"] == "open":
        # fault: DELETE /bookings/{booking_id} deleted-is-gone
        db.execute("DELETE FROM bookings WHERE id = ?", (booking_id,))


@app.get("/staff/takings")
def takings() -> int:  # fault: GET /staff/takings auth-required
    return db.execute("SELECT count(*) FROM bookings").fetchone()[0]


app.include_router(staff)
