import pytest

from nifra.analyzers.python.extract import MAX_TOKENS, extract
from nifra.core.files import source_file

from ..support.project import fastapi_app

CHAINS = {
    "operators": "return q" + " + q" * 500,
    "calls": "return q" + ".b()" * 250,
    "conditions": "return " + "q if q else " * 500 + "q",
    "elif": "if q: pass" + "\n    elif q: pass" * 500,
    "case": "match q:" + "\n        case 1: pass" * 500,
}


def test_too_many_tokens_hide_no_other_file(project):
    project.write({"app.py": fastapi_app("/a", "/a"), "table.py": "1," * (MAX_TOKENS // 2 + 1)})
    duplicate, refused = project.lint()["diagnostics"]
    assert (duplicate["code"], refused["file"]) == ("NF-R001", "table.py")
    assert "1,000,000 tokens" in refused["message"]


@pytest.mark.parametrize("start", ['blob = "', "# "])
def test_a_string_or_a_comment_is_one_token(start):
    text = start + "1," * MAX_TOKENS + '"'
    assert extract(source_file("blob.py", text.encode())).problem is None


@pytest.mark.parametrize("chain", CHAINS)
def test_a_chain_of_the_stated_length_is_read(project, chain):
    handler = f"@app.get('/b')\ndef b(q):\n    {CHAINS[chain]}\n"
    project.write({"app.py": fastapi_app("/a", "/a") + handler})
    assert project.findings() == [("NF-R001", "app.py", 5)]
