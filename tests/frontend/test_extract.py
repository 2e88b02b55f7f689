"""The facts of one script."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nifra.analyzers.frontend.extract import extract
from nifra.core.files import MAX_FILE_BYTES, SourceFile

from ..support.project import fastapi_app

STATEMENTS = (
    'import a, { type B } from "./é";',
    'export const url = `/api/${a}/😀` + "x";',
    'const é = "😀"; fetch(url, { ...a, method: "PUT" }); // nifra: ignore[NF-C005]',
    "export default class K { b = 1; m({ c }, [d] = []) { this.b++; return a.get(this.b); } }",
    'export * as all from "./b"; const lazy = import("./c");',
    "a.defaults.baseURL = /[({]/.source;",
    'type In<in out T> = import("x").Y<T>[]; let open = "(";',
)
SCRAPS = (*"{}()[]`'\"<>=,.;\\\n", "${", "import ", "export ", "<script>", "</script>", "fetch(")
SUFFIXES = st.sampled_from(["ts", "tsx", "js", "vue"])
quick = settings(max_examples=100, derandomize=True, deadline=None, database=None)


def facts_of(text: str, suffix: str = "ts"):
    return extract(SourceFile(f"a.{suffix}", text.encode(), b""))


@quick
@given(st.lists(st.sampled_from(STATEMENTS + SCRAPS) | st.text(max_size=3), max_size=12), SUFFIXES)
def test_any_text_gives_the_same_facts_with_crlf_and_a_bom(pieces, suffix):
    text = "".join(pieces).replace("\r", "").replace("\ufeff", "")
    text = f"<script>{text}</script>" if suffix == "vue" else text
    assert facts_of("\ufeff" + text.replace("\n", "\r\n"), suffix) == facts_of(text, suffix)


@quick
@given(st.lists(st.sampled_from(STATEMENTS), unique=True), st.sampled_from(["ts", "tsx"]))
def test_valid_code_has_no_problem_and_columns_count_characters(lines, suffix):
    facts = facts_of("\n".join(lines), suffix)
    assert facts.problem is None
    for comment in facts.suppressions:
        assert lines[comment.line - 1][comment.column - 1 :].startswith("// nifra")
    if STATEMENTS[-1] not in lines:  # which the grammar misreads
        assert len(facts.suppressions) == (STATEMENTS[2] in lines)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("const a = 1;\nfunction f() {\n  return 1;\n", 2),
        ("f(1);\n}\n", 2),
        ("const a = ;\n", 1),
        ("f();\n<<<<<<< ours\na();\n=======\nb();\n>>>>>>> theirs\n", 2),
    ],
)
def test_a_sure_syntax_error_is_reported(project, text, line):
    project.write({"a.ts": text})
    assert project.findings() == [("NF-C008", "a.ts", line)]


def test_build_assets_are_never_reported(project):
    call = 'fetch("/api/missing");'
    project.write(
        {
            "app.py": fastapi_app("/api/books"),
            "web/own-bootstrap.js": call,
            "web/packed.js": call * 500,
            "web/huge.js": b"{\n" * MAX_FILE_BYTES,
            "web/assets/index-B3x9aZqL.js": call,
            "web/vendor/lib.js": call,
        }
    )
    assert project.findings() == [("NF-C005", "web/own-bootstrap.js", 1)]


def test_an_edit_on_either_side_is_seen_through_the_cache(project):
    project.write({"app.py": fastapi_app("/api/books"), "a.ts": 'fetch("/api/books");'})
    assert project.findings() == []
    project.write({"app.py": fastapi_app("/api/loans")})
    assert project.findings() == [("NF-C005", "a.ts", 1)]
    project.write({"a.ts": 'fetch("/api/loans");'})
    assert project.findings() == []
