"""Contracts read from OpenAPI and from the source, and which changes to them break a caller."""

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nifra.analyzers.analysis import open_analysis
from nifra.analyzers.contracts.compare import differences
from nifra.analyzers.contracts.from_openapi import contracts_in
from nifra.analyzers.contracts.from_source import contracts_of
from nifra.analyzers.contracts.model import JSON, Body, Contract, Parameter
from nifra.core.workspace import open_workspace

TEXT, WHOLE, NULL = {"type": "string"}, {"type": "integer"}, {"type": "null"}


def thing(*required, **fields):
    return {"type": "object", "properties": fields, "required": [*required]}


def either(*choices):
    return {"anyOf": [*choices]}


def breaks(old, new, old_named=None, new_named=None):
    """Whether the change breaks a request, and whether a response; None where nothing differs."""

    def verdict(wrap):
        found = differences(wrap(old), old_named or {}, wrap(new), new_named or {})
        return any(difference.breaking for difference in found) if found else None

    return (
        verdict(lambda schema: Contract(body=Body(JSON, True, schema))),
        verdict(lambda schema: Contract(responses={"200": schema})),
    )


CAT, DOG = (thing("kind", kind={"const": name}, **{name: TEXT}) for name in ("cat", "dog"))
WIDENINGS = {
    "null is allowed": (TEXT, either(TEXT, NULL)),
    "a field is optional": (thing("a", a=TEXT), thing(a=TEXT)),
    "an integer becomes a number": (WHOLE, {"type": "number"}),
    "an enum grows": ({"enum": ["a"]}, {"enum": ["a", "b"]}),
    "an enum becomes text": ({"enum": ["a"]}, TEXT),
    "a maximum rises": (WHOLE | {"maximum": 1}, WHOLE | {"maximum": 2}),
    "a minimum falls": (TEXT | {"minLength": 2}, TEXT | {"minLength": 1}),
    "a pattern goes": (TEXT | {"pattern": "a"}, TEXT),
    "the schema goes": (TEXT, {}),
    "a union grows": ({"oneOf": [CAT]}, {"oneOf": [DOG, CAT]}),
    "in a list": ({"type": "array", "items": TEXT}, {"type": "array", "items": either(TEXT, NULL)}),
    "in a map": (
        {"type": "object", "additionalProperties": TEXT},
        {"type": "object", "additionalProperties": {"type": ["string", "null"]}},
    ),
}


@pytest.mark.parametrize("name", WIDENINGS)
def test_widening_breaks_a_response_and_narrowing_a_request(name):
    narrow, wide = WIDENINGS[name]
    assert breaks(narrow, wide) == (False, True)
    assert breaks(wide, narrow) == (True, False)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (thing(a=TEXT), thing(), (True, True)),
        (thing(), thing(a=TEXT), (False, False)),
        (thing(), thing("a", a=TEXT), (True, False)),
        (thing(), thing("a", a=TEXT | {"readOnly": True}), (None, False)),
        (thing(), thing() | {"additionalProperties": False}, (True, False)),
        (TEXT, WHOLE, (True, True)),
        (either(CAT, DOG), either(DOG, CAT), (None, None)),
        ({"allOf": [thing("a", a=TEXT), thing(b=TEXT)]}, thing("a", a=TEXT, b=TEXT), (None, None)),
    ],
)
def test_other_changes(old, new, expected):
    assert breaks(old, new) == expected


def test_a_model_that_holds_itself_and_is_renamed():
    def tree(name, leaf):
        itself = {"$ref": f"#/schemas/{name}"}
        return itself, {name: thing(value=leaf, left=either(itself, NULL), right=itself)}

    (old, old_named), (same, same_named), (new, new_named) = (
        tree("Node", TEXT),
        tree("Tree", TEXT),
        tree("Node", WHOLE),
    )
    assert breaks(old, same, old_named, same_named) == (None, None)
    assert breaks(old, new, old_named, new_named) == (True, True)


def test_parameters():
    def messages(old, new):
        return differences(Contract(old), {}, Contract(new), {})

    renamed = [Parameter("id", "path", True, WHOLE)], [Parameter("key", "path", True, WHOLE)]
    assert messages(*renamed) == []
    assert messages([], [Parameter("q", "query", True, TEXT)]) == [
        ("the query parameter `q` is new and required", True)
    ]


NAMES = st.sampled_from("ab")
SCHEMAS = st.recursive(
    st.sampled_from([TEXT, WHOLE, NULL, {}, {"type": "number"}, {"enum": ["a"]}, {"const": 1}])
    | st.builds(lambda low: WHOLE | {"minimum": low}, st.integers(0, 2)),
    lambda inner: (
        st.builds(either, inner, inner)
        | st.builds(lambda items: {"type": "array", "items": items}, inner)
        | st.builds(lambda need, a, b: thing(*need, a=a, b=b), st.sets(NAMES), inner, inner)
    ),
    max_leaves=4,
)
SCALARS = [None, "a", "z", 0, 1, 2, 0.5]
VALUES = [*SCALARS, [], {}, *([v] for v in SCALARS), *({k: v} for k in "ab" for v in SCALARS)]


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(SCHEMAS, SCHEMAS)
def test_a_change_that_is_called_compatible_is(old, new):
    was, now = (jsonschema.Draft202012Validator(schema).is_valid for schema in (old, new))
    request, response = breaks(old, new)
    assert breaks(old, old) == (None, None)
    assert request or all(now(value) for value in VALUES if was(value))
    assert response or all(was(value) for value in VALUES if now(value))


def test_older_documents_are_read_as_new_ones():
    body = {"name": "payload", "in": "body", "required": True}
    swagger = {
        "basePath": "/api",
        "definitions": {"Item": thing(n=WHOLE | {"minimum": 0, "exclusiveMinimum": True})},
        "paths": {
            "/items/{id}": {
                "parameters": [{"name": "id", "in": "path", "required": True, "type": "integer"}],
                "put": {
                    "parameters": [body | {"schema": {"$ref": "#/definitions/Item"}}],
                    "responses": {200: {"schema": TEXT | {"nullable": True}}},
                    "security": [{"key": []}],
                },
            }
        },
    }
    found = contracts_in(swagger)
    assert found.schemas == {"Item": thing(n=WHOLE | {"exclusiveMinimum": 0})}
    assert found.operations == {
        "PUT /api/items/{}": Contract(
            [Parameter("id", "path", True, WHOLE)],
            Body(JSON, True, {"$ref": "#/schemas/Item"}),
            {"200": either(TEXT, NULL)},
            secured=True,
        )
    }


def from_source(project):
    with open_analysis(open_workspace(project.root)) as analysis:
        (found,) = contracts_of(analysis).values()
    return found


def test_the_source_says_what_fastapi_publishes(project, live):
    source = """
        import enum, uuid
        from typing import Annotated, Generic, Literal, TypeVar
        from fastapi import FastAPI, Header, Query
        from pydantic import BaseModel, Field
        T = TypeVar("T")
        class Colour(str, enum.Enum):
            RED = "red"
            BLUE = "blue"
        class Base(BaseModel):
            name: str = Field(min_length=1, max_length=9)
            size: Annotated[int, Field(ge=0)] | None = None
        class Item(Base):
            key: uuid.UUID = Field(alias="id")
            colour: Colour
            kind: Literal["a", "b"] = "a"
            parts: list["Item"] = []
            counts: dict[str, float]
        class Page(BaseModel, Generic[T]):
            items: list[T]
        app = FastAPI()
        @app.put("/items/{number}")
        def put(number: int, item: Base, x_token: Annotated[str, Header()]) -> Item: ...
        @app.get("/items", response_model=Page[Item])
        def page(q: str | None = Query(None, max_length=3)): ...
    """
    project.write({"main.py": source})
    read = from_source(project)
    published = contracts_in(live.ask("openapi", project.root, {"live": "main:app"}))
    assert read.operations.keys() == published.operations.keys()
    for key, contract in read.operations.items():
        found = differences(contract, read.schemas, published.operations[key], published.schemas)
        assert found == [("status 422 is new", False)]


def test_a_rest_framework_serializer(project):
    urls = """
        from django.db import models
        from rest_framework import routers, serializers, viewsets
        class Note(models.Model):
            title = models.CharField(max_length=5)
            rank = models.IntegerField(null=True)
        class NoteSerializer(serializers.ModelSerializer):
            code = serializers.CharField(write_only=True, required=False)
            class Meta:
                model = Note
                fields = ["id", "title", "rank", "code"]
        class Notes(viewsets.ModelViewSet):
            serializer_class = NoteSerializer
        router = routers.SimpleRouter()
        router.register("notes", Notes, basename="note")
        urlpatterns = router.urls
    """
    project.write({"settings.py": 'ROOT_URLCONF = "urls"\nINSTALLED_APPS = []', "urls.py": urls})
    read = from_source(project)
    assert read.operations["POST /notes/"].body.schema == {"$ref": "#/schemas/NoteSerializer.input"}
    assert read.schemas["NoteSerializer.input"] == thing(
        "title", title=TEXT | {"maxLength": 5}, rank=either(WHOLE, NULL), code=TEXT
    )
    assert read.schemas["NoteSerializer.partial"]["required"] == []
    assert [*read.schemas["NoteSerializer.output"]["properties"]] == ["id", "title", "rank"]
