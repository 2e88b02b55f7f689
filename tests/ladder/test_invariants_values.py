"""The parts of L4 that need no app."""

import re

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from nifra.ladder.invariants.quotes import Quote, abridged, expanded
from nifra.ladder.invariants.regexes import matching
from nifra.ladder.invariants.samples import Samples
from nifra.ladder.invariants.shrinking import shrunk
from nifra.ladder.invariants.validation import Validators

PATTERNS = [r"^[A-Z]{2}-\d{4}$", r"^(red|green)+$", r"^[^\s@]+@\w+\.[a-z]{2,}$", r"^#?[\da-f]{6}$"]
TREE = {
    "type": "object",
    "required": ["a"],
    "properties": {"a": {"type": "array", "items": {"$ref": "#/schemas/Tree"}}},
}
SCHEMAS = [
    {"type": "integer", "exclusiveMinimum": 10, "multipleOf": 7},
    {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
    {"type": "integer", "maximum": -3.0},
    {"type": "string", "minLength": 12, "pattern": r"^\d+$"},
    {"type": "array", "minItems": 3, "uniqueItems": True, "items": {"type": "string"}},
    {"type": "array", "prefixItems": [{"const": 4}, {"type": "boolean"}], "maxItems": 2},
    {"$ref": "#/schemas/Tree"},
]


@seed(0)
@settings(database=None, deadline=None)
@given(st.sampled_from(PATTERNS), st.integers(0, 10**9), st.integers(0, 40))
def test_a_text_matches_its_pattern(pattern: str, variant: int, length: int) -> None:
    assert re.search(pattern, matching(pattern, variant, length))


@pytest.mark.parametrize("schema", SCHEMAS)
def test_a_sample_is_valid(schema: dict) -> None:
    named = {"Tree": TREE}
    assert Validators(named).of_response(schema, Samples(named).sample(schema)) == []


@pytest.mark.parametrize(
    ("schema", "coerced", "invalid"),
    [
        ({"type": "integer"}, "12", "x"),
        ({"type": "boolean"}, 1, [1]),
        ({"type": "string", "maxLength": 2}, " ab ", "abc"),
        ({"type": "string"}, 1, None),
        ({"enum": ["a", "b"]}, "A", "c"),
        ({"type": "string", "format": "date"}, "1 May 2040", "soon"),
        ({"properties": {"a": {"type": "integer"}}}, {"a": None}, {"a": "x"}),
    ],
)
def test_only_what_no_coercion_explains_is_invalid(schema, coerced, invalid) -> None:
    validators = Validators({})
    assert not validators.of_request(schema, coerced)
    assert validators.of_request(schema, invalid)


def test_a_schema_that_cannot_be_read_is_no_pass() -> None:
    validators = Validators({})
    validators.of_response({"$ref": "#/schemas/Missing"}, 1)
    assert validators.is_unreadable


def test_quotations_and_long_texts_come_back() -> None:
    quote = Quote("POST /lists/{id}/items", ("got", "rows", 0, "id"), 1)
    assert Quote.parse(quote.text) == quote
    assert expanded(abridged("a" * 5000)) == "a" * 5000
    assert len(abridged("a" * 5000)) < 20


def test_shrinking_keeps_only_what_the_fault_needs() -> None:
    def fails(given: dict) -> bool:
        return given.get("n", 0) > 300 and "bad" in given.get("tags", ())

    found = {"n": 2**40, "note": "long", "tags": ["a", "bad", "b"]}
    assert shrunk(found, {"n": 1}, fails, 100, by_steps=True) == {"n": 301, "tags": ["bad"]}
