"""What each codemod writes, and what it leaves alone."""

from pathlib import Path

import pytest

from nifra.fixes import python
from nifra.fixes.suppression import RemoveSuppression

from ..support.cases import cases_in
from ..support.mending import finder, mended


@pytest.mark.parametrize("case", cases_in(Path(__file__).parent), ids=lambda case: case.title)
def test_case(case):
    others = dict(case.files)
    before = others.pop("before")
    after = others.pop("after", before)
    codemod = eval(case.options["codemod"], vars(python) | {"at": finder(before)})
    assert mended(before, codemod, others) == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("x = 1  # nifra: ignore[NF-R001]\n", "x = 1\n"),
        ("x = 1  # nifra: ignore[nf-r001, NF-R002]\n", "x = 1  # nifra: ignore[NF-R002]\n"),
        ("x = 1  # noqa  # nifra: ignore[NF-R001]  # why\n", "x = 1  # noqa  # why\n"),
        ("x = 1  # nifra: ignore[NF-R001] - an old alias\n", "x = 1  # an old alias\n"),
        ("a\n    # nifra: ignore[NF-R001]\nb\n", "a\nb\n"),
        ("f(); // nifra: ignore[NF-R001]", "f();"),
        ("f(/* nifra: ignore[NF-R001] */ 1);\n", "f( 1);\n"),
        ("f(); /* nifra: ignore[NF-R001] why */\n", "f(); /* why */\n"),
    ],
)
def test_a_suppression_goes_and_other_words_stay(before, after):
    opener = next(sign for sign in ("# nifra", "// nifra", "/* nifra") if sign in before)
    assert mended(before, RemoveSuppression(finder(before)(opener), "NF-R001", True)) == after
