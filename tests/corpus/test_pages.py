from textwrap import dedent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nifra.corpus_gen.pages.reading import LONGEST_SECTION, read_docstring, read_page
from nifra.corpus_gen.pages.records import Corpus, Entry


def read(text, source="page.md"):
    corpus = Corpus("lib", "1", [], [])
    read_page(dedent(text).lstrip("\n"), Entry(source, "lib", "1", "guide", source), corpus)
    return corpus


def served(corpus):
    return [each.example.code for each in corpus.snippets if each.may_be_served]


def fenced(*codes, language="python"):
    return "".join(f"```{language}\n{code}\n```\n\n" for code in codes)


def test_markdown_is_cut_at_headings_and_not_at_comments():
    corpus = read("""
        ---
        name: skill
        ---
        [![badge](a.svg)](b)
        # `Top` [link](x)

        Opening.

        ````sh
        # a comment
        ```
        ````

        Setext
        ------
        Inner.

        # Next
        Last.
    """)
    assert [(s.title, s.line, s.text.split("\n")[0]) for s in corpus.sections] == [
        ("Top link", 7, "Opening."),
        ("Top link > Setext", 16, "Inner."),
        ("Next", 19, "Last."),
    ]


def test_restructured_text():
    text = """
        =====
        Title
        =====

        Use
        ~~~

        .. code-block:: python
            :caption: app.py

            print(1)

        .. code-block:: sh

            ls()

        .. note::

            Or this::

                import os
                os.getcwd()

        Not Python::

            $ pip install lib
    """
    corpus = read(text, "page.rst")
    assert [section.title for section in corpus.sections] == ["Title > Use"]
    assert served(corpus) == ["print(1)\n", "import os\nos.getcwd()\n"]
    assert corpus.snippets[0].example.file == "app.py"


def test_a_session_loses_its_prompts_and_what_raises():
    corpus = read("""
        >>> for n in range(1):  # doctest: +SKIP
        ...     print(n)
        0

        >>> int("x")
        Traceback (most recent call last):
        ValueError
    """)
    assert served(corpus) == ["for n in range(1):\n    print(n)\n# 0\n"]


def test_a_snippet_borrows_only_what_it_needs_from_earlier_ones():
    first = "from lib import App, Other\nunused = Other()\napp = App()\napp.run()"
    later = "from __future__ import annotations\napp.stop(os.getcwd())"
    assert served(read(fenced(first, later, "nobody.knows()")))[1:] == [
        "from __future__ import annotations\nfrom lib import App, Other\nimport os\n\n"
        "app = App()\n\napp.stop(os.getcwd())\n"
    ]


def test_a_parameter_does_not_hide_an_earlier_name():
    later = "def wrap(app): ...\napp = wrap(app)"
    assert served(read(fenced("app = 1", later))) == [f"app = 1\n\n{later}\n"]


def test_what_awaits_is_put_into_a_function():
    assert served(read(fenced("await asyncio.sleep(1)"))) == [
        "import asyncio\n\nasync def main():\n    await asyncio.sleep(1)\n"
    ]


def test_a_docstring_is_given_the_imports_that_it_takes_for_granted():
    corpus = Corpus("lib", "1", [], [])
    entry = Entry("lib.add", "lib", "1", "docstring", "lib.py")
    read_docstring("Adds.\n\n>>> add(1)\n2", entry, 7, {"add": "from lib import add"}.get, corpus)
    assert served(corpus) == ["from lib import add\n\nadd(1)\n# 2\n"]
    assert (corpus.snippets[0].example.about, corpus.sections[0].line) == ("Adds.", 7)


def test_a_named_file_goes_with_the_snippets_that_import_it():
    corpus = read(
        "`shop/db.py`:\n\n"
        + fenced("def connect(): ...", "# shop/api.py\nfrom .db import connect\nconnect()")
        + fenced("from shop import api\nprint(api)")
        + '```python title="../../out.py"\nprint(1)\n```\n'
    )
    assert [(s.example.file, [*s.example.files]) for s in corpus.snippets] == [
        ("shop/db.py", []),
        ("shop/api.py", ["shop/db.py"]),
        ("", ["shop/db.py", "shop/api.py"]),
        ("", []),
    ]


@pytest.mark.parametrize(
    ("above", "is_served"),
    [
        ("## Wrong", False),
        ("**Don't** do this:", False),
        ("Before:", False),
        ("Instead of:", False),
        ("## Changelog", False),
        ("# Lib\n## v1.2.3 (2020)", False),
        ("Before you start, run this:", True),
        ("If you don't have one:", True),
    ],
)
def test_what_not_to_do_and_history_are_not_served(above, is_served):
    assert bool(served(read(f"{above}\n\n{fenced('print(1)')}"))) is is_served


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("<!-- doc-check: skip - a fragment -->\n" + fenced("f()"), "a fragment"),
        (fenced("# doc-check: skip: yours\nf()"), "yours"),
        (".. doc-check: skip - old\n\n.. code-block:: python\n\n    f()\n", "old"),
        ("<!-- doc-check: skip -->\n" + fenced("f()"), ""),
        ("Write `<!-- doc-check: skip - why -->`.\n" + fenced("f()"), None),
    ],
)
def test_skip_markers(text, reason):
    assert [each.skip for each in read(text).snippets] == [reason]


def test_a_long_section_comes_in_parts_with_its_code_whole():
    code = "\n\n".join(["print(1)"] * 300)
    sections = read("# T\n\n" + "word word\n\n" * 200 + fenced(code) + "word\n\n" * 900).sections
    assert len(sections) > 2
    assert sum(code in section.text for section in sections) == 1
    assert max(len(section.text) for section in sections) <= 2 * LONGEST_SECTION


LINES = ["# h", "```", "```python", "~~~", "===", "", "a::", "  f(x)", ">>> x = (", "... )", "\0"]
LINES += [".. code:: python", "  :a:", "import é", "from . import *", "x = 1; y = x", "\f", "\\"]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(LINES), max_size=25), st.sampled_from(["a.md", "a.rst"]))
def test_any_page_can_be_read(lines, source):
    corpus = read("\n".join(lines), source)
    assert all(each.text and 1 <= each.line <= len(lines) for each in corpus.sections)
