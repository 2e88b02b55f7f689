import ast
import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nifra.analyzers.python.newer_syntax import parse_any_version

# Newer syntax, and older syntax with the same tree.
EQUIVALENTS = [
    ("def f[T: (int, str), *Ts, **P](x): g(x)", "def f(x): g(x)"),
    ("async def f[T = int, *Ts = *tuple[int], **P = [é]](): g()", "async def f(): g()"),
    ("@d()\nclass A[\n  T,  # é ]\n\n  U: f'{a['b']}',\n](B): g()", "@d()\nclass A(B): g()"),
    ("def f[T: lambda a, *b: a](): g()", "def f(): g()"),
    ("type X[T] = list[T]", "X = list[T]"),
    ("if é: type X = (a, b); type type[T] = g(); h()", "if é: X = (a, b); type = g(); h()"),
    ("if a: \\\n  type X = g()", "if a: X = g()"),
    ("# comment \\\ntype X = f'{g('é')}'", "X = f'{g(\"é\")}'"),
    ("try: a\nexcept A,b.C:g()", "try: a\nexcept (A, b.C): g()"),
    ("try: a\nexcept* (A), \\\n  h(),: g()", "try: a\nexcept* (A, h()): g()"),
    ("lazy import a.b as c; lazy from . import d; g()", "import a.b as c; from . import d; g()"),
    ('f"é{a["k"]}{{{g("é") == 1!r}}}"; h()', "f\"é{a['k']}{{{g('é') == 1!r}}}\"; h()"),
    ('f"{"\\n".join(a)}"', "f\"\"\"{'''\n'''.join(a)}\"\"\""),
    ('f"a{\n  g()  # } "\n\n}b"; h()', 'f"a{g()}b"; h()'),
    ('f"{a:{g("w")}.{p}f}"', "f\"{a:{g('w')}.{p}f}\""),
    ('f"{f"{f"{g()}"}"}"', "f'''{f\"{f'{g()}'}\"}'''"),
    ('f"{g("a") = }{b=:>3}{c=!s}"', "f'{g(\"a\") = }{b=:>3}{c=!s}'"),
    ('f"\\N{BULLET}\\x41{a, (b)}" rf"\\n\\{c}"', 'f"•A{(a, b)}\\\\n\\\\{c}"'),
    ('("a\\t"  # f"{b}"\n f"{g("c")}" r"\\d" "" f\'\')', "f'a\\t{g(\"c\")}\\\\d'"),
    ('t"a{g("é")!r:>{w}}" Rt"\\d{b=}"; h()', "Template(g('é'), w, b); h()"),
    ("t''", "Template()"),
]

LOOKALIKES = [
    "from lazy import a\nfrom . lazy import b\nfrom \\\n  lazy import c\nraise lazy from e",
    "type = lazy = 1\ntype in [a]\nfor type in [a]: type(b)[0]\nprototype = undef[0]",
    "'type X = 1'  # def f[T](): f'{\n'''\nexcept A, B:\n'''",
    "try: a\nexcept (A, B) as e: b, c\nexcept g(1, 2): d, e",
    "a if'{'else b",
]

FAULTS = [
    ("x = = 1", 1, "invalid syntax"),
    ("x = (1,\n2", 1, "never closed"),
    ("if a:\nb", 2, "expected an indented block"),
    ("x = 'a", 1, "unterminated string"),
    ("x = = 1\nf'{'", 1, "invalid syntax"),
    ("x = '\0'", 1, "U+0000"),
    ("x = '\ud800'", 1, "U+D800"),
    ("def f[](): pass", 1, "cannot be empty"),
    ("def f[T(): pass", 1, "never closed"),
    ("def f[T)(): pass", 1, "does not match"),
    ("def f[T][U](): pass", 1, "invalid syntax"),
    ("def f[\nT,\n1](): pass", 3, "invalid syntax"),
    ("def f[*Ts: int](): pass", 1, "cannot have a bound"),
    ("class A[T, T]: pass", 1, "duplicate"),
    ("class A[T = int, U]: pass", 1, "follows default"),
    ("type X[T]", 1, "invalid syntax"),
    ("type X = a = b", 1, "invalid syntax"),
    ("type X = (a), (b)", 1, "invalid syntax"),
    ("type X = yield", 1, "invalid syntax"),
    ("a = type X = b", 1, "invalid syntax"),
    ("try: a\nexcept A, B as e: b", 2, "must be parenthesized"),
    ("try: a\nexcept A, *B: b", 2, "invalid syntax"),
    ("f'{}'", 1, "valid expression required"),
    ("f'{a'", 1, "expecting '}'"),
    ("f'a}'", 1, "single '}'"),
    ("f'{a!x}'", 1, "invalid conversion"),
    ("f'{a:\n}'", 1, "newlines are not allowed"),
    ("f'{a for a in b}'", 1, "invalid syntax"),
    ("f'''\n{\na +* b}'''", 3, "invalid syntax"),
    ("f'\\xZ{a}'", 1, "unicode error"),
    ("f'{a}", 1, "unterminated f-string"),
    ("f'{" * 500, 1, "nested too deeply"),
    ("f'{a}' b''", 1, "cannot mix"),
    ("t'{a}' 'b'", 1, "cannot mix"),
]

PREAMBLE = 'type A[T = int] = T\nclass B[\n  T\n]: x = f"{\n  a["b"]\n}"\nlazy import c\n'


@pytest.mark.parametrize(("newer", "older"), EQUIVALENTS)
def test_newer_syntax_gives_the_tree_of_its_older_spelling(newer: str, older: str):
    assert ast.unparse(parse_any_version(newer)) == ast.unparse(ast.parse(older))


@pytest.mark.parametrize("newer", [newer for newer, _ in EQUIVALENTS])
def test_nodes_stand_where_their_text_is(newer: str):
    text = PREAMBLE + newer
    for node in ast.walk(parse_any_version(text)):
        if isinstance(node, ast.Name | ast.Call | ast.Compare | ast.Tuple | ast.JoinedStr):
            segment = ast.get_source_segment(text, node)
            assert segment is not None
            if segment and not segment.startswith(":"):  # not `Template`, nor a format spec
                assert ast.unparse(parse_any_version(f"({segment})")).strip("()") == (
                    ast.unparse(node).strip("()")
                )


def test_statements_begin_at_their_soft_keyword():
    tree = parse_any_version("é; type X[\nT] = a; lazy import b; lazy from c import d")
    spans = [(node.lineno, node.col_offset, node.end_lineno) for node in tree.body[1:]]
    assert spans == [(1, 4, 2), (2, 8, 2), (2, 23, 2)]


@pytest.mark.parametrize("text", LOOKALIKES)
def test_older_syntax_is_left_alone(text: str):
    expected = ast.dump(ast.parse(text), include_attributes=True)
    assert ast.dump(parse_any_version(text), include_attributes=True) == expected


@pytest.mark.parametrize(("text", "line", "message"), FAULTS, ids=lambda v: ascii(v)[:30])
def test_the_real_fault_is_reported(text: str, line: int, message: str):
    with pytest.raises(SyntaxError) as caught:
        parse_any_version(PREAMBLE + text)
    assert caught.value.lineno == PREAMBLE.count("\n") + line
    assert message in caught.value.msg


def test_an_error_points_into_the_original_line():
    text = 'x = f"éé{a["b"]}" + $'
    with pytest.raises(SyntaxError) as caught:
        parse_any_version(text)
    assert (caught.value.text, caught.value.offset) == (text, len(text))


SPLINTERS = [*"{}[]()\"'\\\n\r\f\0:;!=,*# é\ufeff", "", '"""', 'f"', "t'", "type ", "except "]
EDITS = st.tuples(st.integers(0, 200), st.integers(0, 3), st.sampled_from(SPLINTERS))


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::SyntaxWarning")
@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.sampled_from([newer for newer, _ in EQUIVALENTS]), st.lists(EDITS, max_size=4))
def test_mutated_source_gives_a_tree_or_a_syntax_error(
    text: str, edits: list[tuple[int, int, str]]
):
    for at, removed, inserted in edits:
        at %= len(text) + 1
        text = text[:at] + inserted + text[at + removed :]
    with contextlib.suppress(SyntaxError):
        assert isinstance(parse_any_version(text), ast.Module)
