"""The static table of each project in `cases/`, against the same project running.

A case's options:
    live:     `module:expression` for the app, or a Django settings module
    path:     the folders that Python imports from, where not the top one
    switches: environment variables under which the conditional routes exist too
    request:  a path to GET, whose chain is compared with what appended itself to `seen.SEEN`
    openapi:  compare parameters and types with this (for Ninja, this API's) OpenAPI document
"""

import re
from pathlib import Path

import pytest

from ..support.cases import cases_in

CASES = cases_in(Path(__file__).with_name("cases"))
MATCHED_IN_ORDER = ("fastapi", "starlette", "django", "rest_framework")


def having(option):
    return pytest.mark.parametrize("case", [c for c in CASES if option in c.options], ids=str)


def write(project, case):
    project.write(case.files | {"seen.py": "SEEN = []\n"})


def rows(routes):
    """A library's handler is known by its last name: the module that defines it is not read."""
    return [
        [r["method"], r["path"], r["handler"] if r["file"] else r["handler"].rpartition(".")[2]]
        for r in routes
    ]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_table_is_the_running_router(case, project, live):
    write(project, case)
    table = project.json("routes")
    running = live.ask("routes", project.root, case.options)
    listed = rows(route for route in table["routes"] if not route["conditional"])

    assert running
    assert table["unresolved"] == []
    assert sorted(listed) == sorted(running)
    if case.topic in MATCHED_IN_ORDER:
        assert [row[1] for row in listed] == [row[1] for row in running]
    if switches := case.options.get("switches"):
        running = live.ask("routes", project.root, case.options | {"env": switches})
    assert sorted(rows(table["routes"])) == sorted(running)


@having("request")
def test_the_chain_is_what_a_request_passes_through(case, project, live):
    write(project, case)
    (route,) = project.json("routes", "--path", case.options["request"])["routes"]
    chain = [link["name"].rpartition(".")[2] for link in route["chain"]]
    assert chain == live.ask("chain", project.root, case.options)


@having("openapi")
def test_parameters_and_types_are_those_of_the_openapi_document(case, project, live):
    write(project, case)
    document = live.ask("openapi", project.root, case.options)
    models = set(document["components"]["schemas"])

    def named_in(value):
        return models.intersection(re.findall(r"\w+", str(value)))

    for route in project.json("routes")["routes"]:
        operation = document["paths"][route["path"]][route["method"].lower()]
        in_url = [p for p in route.get("parameters", ()) if p["in"] not in ("body", "form")]
        assert {(p["in"], p["name"], p["required"]) for p in in_url} == {
            (p["in"], p["name"], p["required"]) for p in operation.get("parameters", ())
        }
        assert ("body" in route) == ("requestBody" in operation)
        if route.get("body", "{")[0] != "{":
            assert named_in(route["body"]) == named_in(operation["requestBody"])
        success = [reply for code, reply in operation["responses"].items() if code[0] == "2"]
        assert named_in(route.get("response")) == named_in(success)
