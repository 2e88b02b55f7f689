"""The README and the manual say what is so. docs/contributing.md tells how fences are run."""

import re
import runpy
import shlex

import click
import msgspec
import pytest
from markdown_it import MarkdownIt

from nifra.commands.cli import nifra
from nifra.core.config import Config, DevDatabase
from nifra.core.errors import NifraError

from .checkout import ROOT
from .support.fences import fences_of, is_shown_by
from .support.reader import Reader, check_unrun, make_shop_environment

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture(scope="module")
def follow(tmp_path_factory):
    environment = make_shop_environment(tmp_path_factory.mktemp("environment"))

    def follow_page(text):
        with Reader(tmp_path_factory.mktemp("page"), environment) as reader:
            for fence in fences_of(text):
                try:
                    check_unrun(fence)
                    reader.follow(fence)
                except Exception as error:
                    error.add_note(f"in the fence on line {fence.line}")
                    raise

    return follow_page


def inline(page, kind):
    blocks = MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))
    return [token for block in blocks for token in block.children or () if token.type == kind]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_its_examples_work(page, follow):
    follow(page.read_text(encoding="utf-8"))


@each_page
def test_links_lead_somewhere(page):
    for link in inline(page, "link_open"):
        if not link.attrs["href"].startswith("https://"):
            path, _, anchor = link.attrs["href"].partition("#")
            target = page.parent / path if path else page
            assert target.exists()
            assert not anchor or anchor in anchors_of(target)


@each_page
def test_commands_in_prose_exist(page):
    for span in inline(page, "code_inline"):
        if span.content.startswith("nifra "):
            command, words = nifra, shlex.split(span.content)[1:]
            while isinstance(command, click.Group) and words and re.match("[a-z]", words[0]):
                command = command.get_command(click.Context(command), words.pop(0))
                assert command, span.content
            known = {flag for parameter in command.params for flag in parameter.opts}
            flags = {word for word in words if word.startswith("--")}
            assert flags <= {*known, "--help"}, span.content


@each_page
def test_source_files_in_prose_exist(page):
    folders = {path.parent.name for path in ROOT.glob("*/__init__.py")} | {"benchmarks", "docs"}
    for span in inline(page, "code_inline"):
        path = re.fullmatch(r"(\w+)/[a-z_/.-]*", span.content)  # capitals mark a placeholder
        assert not path or path[1] not in folders or (ROOT / span.content).exists()


def test_the_index_lists_every_page():
    listed = {link.attrs["href"] for link in inline(DOCS / "README.md", "link_open")}
    assert {page.name for page in DOCS.glob("*.md")} - listed == {"README.md"}


def test_the_list_of_rules_is_current():
    generator = runpy.run_path(str(DOCS / "rules_page.py"))
    assert generator["PAGE"].read_text(encoding="utf-8") == generator["page"](), "run `make docs`"


@pytest.mark.parametrize(("name", "table"), [("configuration", Config), ("database", DevDatabase)])
def test_every_config_key_is_described(name, table):
    text = (DOCS / f"{name}.md").read_text(encoding="utf-8")
    for field in msgspec.structs.fields(table):
        assert f"| `{field.encode_name}` |" in text


SKIP = "<!-- doc-check: skip - a reason -->\n"


@pytest.mark.parametrize(
    ("page", "complaint"),
    [
        ("```sh\nfalse | cat\n```", "exits 1"),
        ("- In a list:\n\n  ```bash\n  true  # exits with 1\n  ```", "exits 0"),
        ("```console\n$ echo one\ntwo\n```", "really prints"),
        ("```console\necho one\n```", "starts with"),
        ("```sh\ncurl http://127.0.0.1:8000\n```", "start the server first"),
        ("<!-- doc-check: skip -->\n```sh\nfalse\n```", "exits 1"),
        (f"{SKIP}```sh\ncd app && nifra -C app check --lint\n```", "No such option"),
        (f"{SKIP}```sh\nnifra db qeury 'SELECT 1'\n```", "No such command"),
        (f"{SKIP}```sh\nnifra check app.py\n```", "extra argument"),
        (f'{SKIP}```sh\neval "$(nifra completion csh)"\n```', "not one of"),
        ("```yaml\n- run: nifra levels --min 5 > report\n```", "not in the range"),
        ("```toml\n[tool.nifra]\nap = 'a:b'\n```", "unknown key"),
        ("In `shop/main.py`:\n\n```diff\n-no such line\n```", None),
        ("```\nnifra check\n```", "language"),
    ],
)
def test_a_wrong_page_fails(page, complaint, follow):
    with pytest.raises((AssertionError, click.UsageError, NifraError), match=complaint):
        follow(page)


@pytest.mark.parametrize(
    ("shown", "matches"),
    [
        ("a 1\nb\nc", True),
        ("a ...\n...\nc", True),
        ("...\na 1\nb\nc\n...", True),
        ("a 1\nb", False),
        ("a ...\nc", False),
        ("a .\nb\nc", False),
    ],
)
def test_shown_output_may_leave_out_only_what_it_marks(shown, matches):
    assert is_shown_by(shown, "a 1\nb\nc\n") == matches
