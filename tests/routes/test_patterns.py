"""Generated URL patterns, against each framework's own matcher."""

import re

from django.urls.resolvers import RoutePattern
from hypothesis import given, settings
from hypothesis import strategies as st
from starlette.routing import compile_path
from werkzeug.routing import Map, Rule

from nifra.analyzers.routes.frameworks.django import DJANGO, parse_view_regex
from nifra.analyzers.routes.frameworks.fastapi import STARLETTE
from nifra.analyzers.routes.frameworks.flask import FLASK
from nifra.analyzers.routes.frameworks.litestar import LITESTAR
from nifra.analyzers.routes.frameworks.ninja import NINJA
from nifra.analyzers.routes.patterns import regex_of, text_of

quick = settings(max_examples=100, derandomize=True, database=None, deadline=None)
UUID = "123e4567-e89b-12d3-a456-426614174000"
WORDS = ["a", "v1.0", "a+b", "é"]
VALUES = [*WORDS, "v1x0", "7", "-7", "1.5", "a-b", "a/b", UUID, UUID.upper()]


@st.composite
def paths(draw, forms):
    """A pattern, how it should be shown, and requests that differ from it in few segments."""
    segments = draw(st.lists(st.sampled_from([*WORDS, *forms]), min_size=1, max_size=3))
    pattern = "".join("/" + segment.replace("NAME", f"p{n}") for n, segment in enumerate(segments))
    shown = "".join(f"/{{p{n}}}" if s in forms else f"/{s}" for n, s in enumerate(segments))
    near = (st.sampled_from(VALUES if s in forms else [s, s, "v1x0"]) for s in segments)
    requests = draw(st.lists(st.tuples(*near), min_size=3, max_size=3))
    return pattern, shown, ["/" + "/".join(request) for request in requests]


def assert_agrees(parsed, shown, requests, really_matches):
    assert text_of(parsed) == shown
    for request in requests:
        assert bool(re.fullmatch(regex_of(parsed), request)) == bool(really_matches(request))


@quick
@given(paths(["{NAME}", *(f"{{NAME:{c}}}" for c in ("str", "int", "float", "path", "uuid"))]))
def test_starlette(case):
    pattern, shown, requests = case
    assert_agrees(STARLETTE.parse(pattern), shown, requests, compile_path(pattern)[0].match)


@quick
@given(paths(["<NAME>", *(f"<{c}:NAME>" for c in ("string", "int", "float", "path", "uuid"))]))
def test_flask(case):
    pattern, shown, requests = case
    router = Map([Rule(pattern, endpoint="view")]).bind("localhost")
    assert_agrees(FLASK.parse(pattern), shown, requests, router.test)


@quick
@given(paths(["<NAME>", *(f"<{c}:NAME>" for c in ("str", "int", "slug", "path", "uuid"))]))
def test_django(case):
    pattern, shown, requests = case
    real = RoutePattern(pattern, is_endpoint=True)
    assert_agrees(DJANGO.parse(pattern), shown, requests, real.match)


@quick
@given(
    paths([r"(?P<NAME>\d+)", r"(?P<NAME>[^/)]+)", r"(?P<NAME>a|7)", r"(?P<NAME>(?:a-)?\w)"]),
    st.sampled_from(["", "$", r"\Z"]),
)
def test_django_regular_expressions(case, end):
    pattern, shown, requests = case
    regex = "^" + pattern.replace("a+b", r"a\+b") + end
    assert_agrees(parse_view_regex(regex), shown, requests, re.compile(regex).match)


@quick
@given(st.lists(st.sampled_from([*"{}<>()[]:/\\|?*+^$a1", "(?P<a>", "(?:", "(?!"])).map("".join))
def test_any_text_parses(text):
    for parse in (
        parse_view_regex,
        *(f.parse for f in (STARLETTE, FLASK, DJANGO, NINJA, LITESTAR)),
    ):
        assert all(part.text[0] == "{" for part in parse(text) if part.name)
