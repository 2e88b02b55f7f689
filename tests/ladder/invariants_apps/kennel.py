"""Litestar. Each `fault:` comment names a failure to be found."""

from dataclasses import dataclass, field
from itertools import count
from typing import Annotated, Literal

import msgspec
from litestar import Litestar, Response, delete, get, patch, post, websocket_listener
from litestar.datastructures import UploadFile
from litestar.enums import RequestEncodingType
from litestar.exceptions import HTTPException, NotAuthorizedException, NotFoundException
from litestar.params import Body, Parameter

ids = count(1)
pets = {}


def signed_in(connection, _handler) -> None:
    if connection.headers.get("Authorization") != "Bearer let-me-in":
        raise NotAuthorizedException


class NewPet(msgspec.Struct):
    name: Annotated[str, msgspec.Meta(min_length=1, max_length=20)]
    age: Annotated[int, msgspec.Meta(ge=0, le=5000)]
    kind: Literal["cat", "dog"] = "cat"
    tags: set[str] = set()


@dataclass
class Pet:
    id: int
    name: str
    age: int
    owner: str | None = None


@dataclass
class Change:
    name: str | None = None
    tricks: list[str] = field(default_factory=list)


@dataclass
class Photo:
    file: UploadFile
    caption: str = ""


def found(pet_id: int) -> Pet:
    if pet_id not in pets:
        raise NotFoundException
    return pets[pet_id]


@post("/pets", guards=[signed_in])
async def create(data: NewPet) -> Pet:
    if data.age == 1234 and data.kind == "dog":
        raise ValueError("too old")  # fault: POST /pets no-server-error
    pet = Pet(next(ids), data.name, data.age)
    pets[pet.id] = pet
    return pet


@get("/pets")
async def index(
    limit: Annotated[int, Parameter(ge=1, le=5)] = 5,
    old: bool | None = None,
    names: list[str] | None = None,
) -> list[Pet]:
    if old:
        raise HTTPException(status_code=418)
    return [*pets.values()][:limit]


@get("/pets/{pet_id:int}")
async def read(pet_id: int) -> Pet:
    return found(pet_id)


@patch("/pets/{pet_id:int}", guards=[signed_in])
async def change(pet_id: int, data: Change) -> Response[Pet]:
    # fault: PATCH /pets/{pet_id} response-conforms
    return Response({"id": pet_id, "name": data.name, "age": found(pet_id).age})


@delete("/pets/{pet_id:int}", guards=[signed_in])
async def remove(pet_id: int) -> None:
    found(pet_id)  # fault: DELETE /pets/{pet_id} deleted-is-gone


@post("/photos")
async def upload(data: Annotated[Photo, Body(media_type=RequestEncodingType.MULTI_PART)]) -> str:
    return "kept"


@get("/hidden", include_in_schema=False)
async def hidden(share: int) -> float:
    return 1 / (share + 41)  # fault: GET /hidden no-server-error


@websocket_listener("/live", guards=[signed_in])
async def live(data: str) -> str:
    return data


app = Litestar([create, index, read, change, remove, upload, hidden, live])
