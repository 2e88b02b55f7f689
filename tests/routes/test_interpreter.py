"""Generated programs that compute a prefix: nifra gives Python's answer, or says it has none."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from nifra.analyzers.analysis import open_analysis
from nifra.core.workspace import open_workspace

START = 's, t = "ab", "c-d"\nxs, ys = ["b", "a"], ["c"]\nd = {"a": "x", "b": "y"}\n'
RESULT = 'prefix = "/" + "/".join([s, t, *xs, *ys, *d, *d.values()])\n'
APP = """
from fastapi import FastAPI
app = FastAPI()
def view(): ...
app.add_api_route(prefix, view)
"""

# S, L and B stand for a generated text, list and test.
GRAMMAR = {
    "S": [
        "s", "t", "'a'", "''", "(S + S)", "S.upper()", "S.strip('a')", "S.replace('a', S)", "S[1:]",
        "S[::-1]", "(S * 2)", "'-'.join(L)", "('%s.%s' % (S, S))", "'{}_{x}'.format(S, x=S)",
        "f'{s}{len(xs)}'", "f'{t!r}'", "f'{len(s):03d}'", "L[0]", "L[-1]", "d.get(S, S)", "d['a']",
        "(S if B else S)", "(S or S)", "(S and S)", "str(len(L))", "str(B)", "max(L)",
        "next(iter(L), S)", "(lambda v, w=S: v + w)(S)", "min(L, key=len)",
    ],
    "L": [
        "xs", "ys", "[S, S]", "[]", "(L + L)", "[*L, S]", "L[1:]", "L[:]", "sorted(L)", "(L * 2)",
        "sorted(L, key=len, reverse=True)", "list(reversed(L))", "S.split('-')", "list(d)",
        "list(d.values())", "[v + S for v in L]", "[v for v in L if B]", "list(filter(None, L))",
        "[v + w for v, w in zip(L, L)]", "[str(n) + v for n, v in enumerate(L, 1)]",
        "list(map(str.upper, L))", "list(map(lambda v, w: v + w, L, L))", "list({v: 1 for v in L})",
        "sorted(set(L))", "sorted({*L, S})", "[v + w for v, w in sorted(zip(L, L))]",
    ],
    "B": [
        "True", "(S == S)", "(S in L)", "(S not in d)", "(S in S)", "(not L)", "(L == L)",
        "(0 < len(L) < 3)", "S.startswith(S)", "any(L)", "all(L)", "(B and B)", "(S < S)",
    ],
}  # fmt: skip
STATEMENTS = [
    "s = S", "t += S", "s, t = t, S", "xs = L", "ys = xs", "xs += L", "s, *ys = L", "xs.append(S)",
    "ys.extend(L)", "xs.insert(1, S)", "xs.remove('a')", "s = xs.pop()", "xs.sort()",
    "xs.reverse()", "xs.clear()", "xs[0] = S", "xs[:1] = L", "xs[::-1] = xs[:]",
    "d[S] = S", "d.update(a=S)", "d.setdefault(S, S)", "t = d.pop(S, S)", "d = {**d, S: S}",
    "d |= {S: S}", "d.clear()", "s, t = d.popitem()", "xs *= 2", "xs.sort(key=len, reverse=True)",
    "if B:\n    s = S\nelse:\n    xs.append(S)",
    "for v in L[:]:\n    if B:\n        continue\n    t += v",
    "for v in L[:]:\n    if B:\n        break\nelse:\n    s = S",
    "while len(s) < 4:\n    s += 'w'",
    "try:\n    s = d[S]\nexcept KeyError:\n    s = S",
    "try:\n    s = L[1]\nexcept ValueError:\n    s = 'v'\nexcept LookupError:\n    s = 'l'",
    "def f(v):\n    xs.append(v)\n    return v + s\nt = f(S)\ns = S",
    "def g():\n    global s\n    s = S\ng()",
    "match S:\n    case 'a' | 'ab':\n        t = S\n    case other:\n        t = other",
]  # fmt: skip


@st.composite
def expanded(draw, template, depth):
    text = ""
    for at, letter in enumerate(template):
        if letter in GRAMMAR and not template[at + 1 : at + 2].isalpha():
            forms = GRAMMAR[letter] if depth else [f for f in GRAMMAR[letter] if is_leaf(f)]
            letter = draw(expanded(draw(st.sampled_from(forms)), depth - 1))
        text += letter
    return text


def is_leaf(form):
    return GRAMMAR.keys().isdisjoint(form)


programs = st.lists(
    st.sampled_from(STATEMENTS).flatmap(lambda form: expanded(form, 2)), min_size=1, max_size=4
).map(lambda statements: START + "\n".join(statements) + "\n" + RESULT)


def static_table(files):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text)
        with open_analysis(open_workspace(Path(folder)), use_cache=False) as analysis:
            return analysis.table_record


def real_prefix(program):
    names = {}
    try:
        exec(program, names)
    except (LookupError, ValueError):
        return None
    return names["prefix"]


@pytest.mark.parametrize("imported", [False, True], ids=["beside the app", "in its own module"])
@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(program=programs)
def test_a_prefix_is_pythons_or_unresolved(imported, program):
    files = {"app.py": program + APP}
    if imported:
        files = {"app.py": "from config import prefix" + APP, "config.py": program}
    table, expected = static_table(files), real_prefix(program)
    assume(expected is not None)
    certain = [route.path for route in table.routes if not route.conditional]
    assert certain in ([], [expected])
    assert table.unresolved or expected in [route.path for route in table.routes]


@pytest.mark.parametrize("statement", ["del xs[0]", "del d['a']"])
def test_a_deletion_is_followed(statement):
    program = f"{START}{statement}\n{RESULT}"
    table = static_table({"app.py": program + APP})
    assert [route.path for route in table.routes] == [real_prefix(program)]


def test_star_imports_that_meet_again_do_not_multiply():
    files = {f"m{at}.py": f"from m{at + 1} import *\nfrom m{at + 2} import *\n" for at in range(60)}
    table = static_table(files | {"app.py": f"from m0 import *\nprefix = '/a'\n{APP}"})
    assert [route.path for route in table.routes] == [real_prefix("prefix = '/a'")]


def test_plain_operations_are_resolved():
    program = START + "xs.append(s.upper())\nd[t] = xs[0]\ns = '%s.%s' % (t, d['a'])\n"
    program += "t = f'{len(xs):02d}{t!r:>6}'\n" + RESULT
    table = static_table({"app.py": program + APP})
    assert [route.path for route in table.routes] == [real_prefix(program)]
