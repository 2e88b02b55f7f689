"""Inputs that hypothesis draws and shrinks: the usual call, with some of its values replaced."""

import threading
from collections.abc import Callable
from contextlib import suppress
from random import Random
from typing import Any
from unittest.mock import patch

import hypothesis
from hypothesis import strategies as st
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.errors import HypothesisException
from platformdirs import user_cache_path

from ...analyzers.contracts.choices import ANY_KIND
from ...analyzers.contracts.model import Schema
from .cases import Case
from .operations import Operation
from .samples import Slot, bounds_of, fields_in, format_of, inside, listed_in, text_for
from .values import constants_for

_EXAMPLES_A_SLOT = 12
_MOST_EXAMPLES = 60
_MOST_SHRINKS = 100
_DEEPEST = 3
_LETTERS = "ab01AZ _-.,:;/@#%&+='\"<>(){}[]\\*?\t\né漢𝄞\u200b²٣"

_TURN = threading.Lock()

Strategy = st.SearchStrategy[Any]


class _Enough(BaseException):
    pass


def _never(_: object) -> bool:
    return False


def fuzz(
    operation: Operation, slots: list[Slot], random: Random, fails: Callable[[Case], bool]
) -> None:
    """`fails` sends a case. After the first that does, it gets ever simpler ones."""
    changes = [st.tuples(st.just(s.place), _of_slot(operation, s)) for s in slots]
    cases = st.lists(st.one_of(changes), min_size=1, max_size=max(2, len(slots)))
    examples = min(_EXAMPLES_A_SLOT * len(slots), _MOST_EXAMPLES)
    left = examples + _MOST_SHRINKS

    def condition(drawn: list[Any]) -> bool:
        nonlocal left
        if (left := left - 1) < 0:  # its own limit is a time, which would differ between runs
            raise _Enough
        return fails(Case(tuple(sorted(drawn, key=lambda change: len(change[0])))))

    settings = hypothesis.settings(
        max_examples=examples,
        database=None,
        deadline=None,
        derandomize=False,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        verbosity=hypothesis.Verbosity.quiet,
    )
    set_hypothesis_home_dir(user_cache_path("nifra") / "hypothesis")
    # In a checkout it would draw constants from whichever of nifra's own modules are loaded.
    own_code = "hypothesis.internal.conjecture.providers.is_local_module_file"
    with _TURN, patch(own_code, _never, create=True), suppress(HypothesisException, _Enough):
        hypothesis.find(cases, condition, settings=settings, random=random)


def _of_slot(operation: Operation, slot: Slot) -> Strategy:
    drawn = _of_schema(operation, slot.schema, slot.name, 0)
    constants = constants_for(operation, slot, own=True)
    return drawn | st.sampled_from(constants) if constants else drawn


def _of_schema(operation: Operation, schema: Schema, name: str, depth: int) -> Strategy:
    choices = operation.samples.choices(schema)
    return st.one_of([_of_choice(operation, kind, one, name, depth) for kind, one in choices])


def _of_choice(operation: Operation, kind: str, one: Schema, name: str, depth: int) -> Strategy:
    usual = st.just(operation.samples.sample_of(kind, one, name, depth=depth))
    if listed := listed_in(one):
        return st.sampled_from(listed)
    if kind in ("integer", "number"):
        return _numbers(kind, one)
    if kind == "boolean":
        return st.booleans()
    if kind in ("string", ANY_KIND):
        return _texts(one, name) | st.integers() if kind == ANY_KIND else _texts(one, name)
    if kind == "null" or depth >= _DEEPEST or "prefixItems" in one:
        return usual
    if kind == "array":
        least = min(one.get("minItems", 0), 10)
        most = max(least, min(one.get("maxItems", 10), 10))
        item = _of_schema(operation, inside(one, "items"), name, depth + 1)
        return st.lists(item, min_size=least, max_size=most)
    fields = {k: _of_schema(operation, field, k, depth + 1) for k, field in fields_in(one).items()}
    required = {key: fields.pop(key) for key in one["required"] if key in fields}
    return st.fixed_dictionaries(required, optional=fields)


def _numbers(kind: str, one: Schema) -> Strategy:
    low, high = bounds_of(kind, one)
    if low is not None and high is not None and low > high:
        return st.just(low)
    if kind == "number":
        low, high = (bound and float(bound) for bound in (low, high))
        return st.floats(low, high, allow_nan=False, allow_infinity=False, allow_subnormal=False)
    return st.integers(low, high)


def _texts(one: Schema, name: str) -> Strategy:
    if one.get("format") == "date":
        return st.dates().map(str)
    if one.get("format") == "date-time":
        return st.datetimes().map(lambda moment: f"{moment.isoformat()}Z")
    least = min(one.get("minLength", 0), 200)
    most = max(least, min(one.get("maxLength", 30), 200))
    if "pattern" in one or format_of(one, name):
        sizes = st.integers(least, most) if "pattern" in one else st.none()
        return st.builds(text_for, st.just(one), st.just(name), st.integers(0, 10**9), sizes)
    return st.text(_LETTERS, min_size=least, max_size=most)
