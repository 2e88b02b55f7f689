"""Every rule on its page's examples, and on the projects in `cases/CODE.txt`."""

from pathlib import Path

import pytest

from nifra.rules.registry import all_rules
from nifra.rules.testing import assert_reports, examples_of

from ..support.cases import cases_in

RULES = all_rules()


@pytest.mark.parametrize("code", RULES)
def test_a_page_has_a_wrong_example_and_a_right_one(code):
    marked = {
        (kind, any(f"expect: {code}" in text for text in files.values()))
        for kind, files in examples_of(RULES[code])
    }
    assert marked == {("Wrong", True), ("Right", False)}


@pytest.mark.parametrize(
    ("rule", "files"),
    [
        pytest.param(rule, files, id=f"{code}-{kind}")
        for code, rule in RULES.items()
        for kind, files in examples_of(rule)
    ],
)
def test_page_example(rule, files):
    assert_reports(rule, files)


@pytest.mark.parametrize("case", cases_in(Path(__file__).with_name("cases")), ids=str)
def test_case(case):
    """The option `level:` states the severity where it is not the rule's own."""
    rule = RULES[case.topic]
    for diagnostic in assert_reports(rule, case.files):
        assert diagnostic.severity == case.options.get("level", rule.level)
