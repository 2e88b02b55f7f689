import re
import runpy
import tomllib
from pathlib import Path

import msgspec
import pytest

from nifra.core.config import Config

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_list_of_rules_is_current():
    generator = runpy.run_path(str(ROOT / "docs" / "rules_page.py"))
    assert generator["PAGE"].read_text(encoding="utf-8") == generator["page"](), "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_config_page_is_a_valid_config_and_names_every_key():
    text = (ROOT / "docs" / "configuration.md").read_text(encoding="utf-8")
    sample = re.search(r"```toml\n(.*?)```", text, re.S)[1]
    assert msgspec.convert(tomllib.loads(sample), Config).app
    for field in msgspec.structs.fields(Config):
        assert f"| `{field.encode_name}` |" in text
