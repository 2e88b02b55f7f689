import json
import os
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nifra.core.dotenv_files import app_environment
from nifra.core.errors import NifraError
from nifra.core.redaction import MASK, Redactor

quick = settings(max_examples=100, derandomize=True, database=None, deadline=None)
BODY = "a1B2c3D4" * 5
KEYS = [
    *(prefix + BODY for prefix in ("ghp" + "_", "sk" + "_live_", "sk" + "-proj-", "xox" + "b-1")),
    "AKI" + "A" + "Q7" * 8,
    "ey" + f"JhbGciOiJIUzI1NiJ9.{BODY}.{BODY}",
    f"-----BEGIN RSA {'PRIVATE'} KEY-----\n{BODY}\n-----END RSA PRIVATE KEY-----",
]


def test_later_files_win_and_the_process_wins_over_all(tmp_path, monkeypatch):
    (tmp_path / ".env").write_bytes(b'\xef\xbb\xbfA=1\r\nB=1\r\nC=1\r\nD=1\r\nM="x\r\ny"\r\nBARE')
    (tmp_path / ".env.local").write_text("export B=2\nC=2\nURL=${A}/${D}\nnot a line", "utf-16")
    (tmp_path / ".env.development").mkdir()
    (tmp_path / "extra").write_text("C=3\nD=3")
    monkeypatch.setenv("D", "4")
    before = dict(os.environ)
    found = app_environment(tmp_path, [tmp_path / "extra"])
    assert found == before | {"A": "1", "B": "2", "C": "3", "M": "x\ny", "URL": "1/4"}
    assert os.environ == before
    with pytest.raises(NifraError, match="missing cannot be read"):
        app_environment(tmp_path, [tmp_path / "missing"])


def test_a_projects_values_are_masked_and_ordinary_ones_are_not(tmp_path, monkeypatch):
    (tmp_path / ".env").write_text(
        "DEBUG=true\nHOST=localhost\nPORT=8000\nSTAGE=development\nVITE_TITLE=corner-store\n"
        "ORIGIN=http://localhost:5173\nDB_PASSWORD=postgres\nDJANGO_SETTINGS_MODULE=site.settings\n"
        "PARTNER=overridden-value\nDB=postgresql://me:p%40ss-word@db/app\nDOOR_PIN=tulip\n"
    )
    (tmp_path / ".env.local").write_text("PARTNER=current-value")
    (tmp_path / ".env.production").write_text("PARTNER=production-value")
    (tmp_path / ".env.example").write_text("PARTNER=example-value")
    monkeypatch.setenv("MAIL_API_KEY", "from-the-shell")
    monkeypatch.setenv("EDITOR", "some-editor")
    redactor = Redactor.for_project(tmp_path, [])
    ordinary = "true localhost 8000 development corner-store http://localhost:5173 postgres"
    ordinary += f" site.settings example-value some-editor tulips {os.getcwd()}"
    assert redactor.text(ordinary) == ordinary
    secrets = "overridden-value current-value production-value from-the-shell p@ss-word tulip"
    assert redactor.text(secrets).split() == [MASK] * 6


@pytest.mark.parametrize(
    "marked",
    [
        "redis://:«hunter2»@cache:6379/0 and postgres://me:«a@b»@db/x",
        "GET /login?user=ann&password=«hunter2»&next=/",
        '{"accessToken": "«a \\" b»", "token_type": "bearer"}',
        '"{\\"password\\": \\"«hunter2»\\"}"',
        "User(name='ann', hashed_password='«x y»')",
        "credentials=Login(password='«hunter2»')",
        "[(b'x-api-key', b'«abc»'), (b'host', b'localhost')]",
        "Cookie: «a=1; b=2»\nAuthorization: «Basic YTpi»\nAccept: */*",
        "sent Bearer «abcDEF123456789» today",
        "def login(password: str, token=None): token = make_token(user)",
        "http://localhost:8000/users/@ann max_tokens=5 Bearer authentication",
        "id=123e4567-e89b-12d3-a456-426614174000 sha=" + "0123abcd" * 8,
    ],
)
def test_only_the_marked_parts_are_masked(marked):
    expected = "".join(
        MASK if n % 2 else part for n, part in enumerate(marked.replace("»", "«").split("«"))
    )
    assert Redactor().text(marked.replace("«", "").replace("»", "")) == expected
    assert Redactor().text(expected) == expected


def test_data_and_headers_keep_their_shape():
    kept = {"id": 7, "token_type": "bearer", "has_password": True, "secret": None, "key": "a"}
    data = {"user": [kept | {"apiKey": 12, "note": KEYS[0]}], "credentials": {"a": ["b"]}}
    assert Redactor().value(data) == {
        "user": [kept | {"apiKey": MASK, "note": MASK}],
        "credentials": {"a": [MASK]},
    }
    headers = {"Authorization": "x", "Cookie": "a=1; b=2", "Set-Cookie": "s=1; Path=/", "A": "b"}
    masked = [MASK, f"a={MASK}; b={MASK}", f"s={MASK}; Path=/", "b"]
    assert Redactor().headers(headers) == dict(zip(headers, masked, strict=True))
    assert Redactor().headers([*headers.items()]) == [*zip(headers, masked, strict=True)]


@quick
@given(st.text(), st.sampled_from(KEYS), st.sampled_from(" \n\"'=/("), st.text())
def test_a_key_is_masked_wherever_it_stands(before, key, gap, after):
    text = before + gap + key + gap + after
    for shown in (Redactor().text(text), Redactor().text(json.dumps(text))):
        assert BODY not in shown and key not in shown


@quick
@given(st.text(min_size=4), st.text())
def test_a_known_value_is_masked_in_each_encoding(middle, around):
    secret = f"Zq{middle}qZ"
    for encode in (str, quote, quote_plus, json.dumps):
        assert "Zq" not in Redactor([secret]).text(encode(f"{around} {secret} {around}"))


@pytest.mark.parametrize(
    "unit",
    [
        *("a", "eyJ", "eyJaaaaaaaaa.", "://a:", "://a:b/", "password=", 'token="', "token=a("),
        *("token=a[", "cookie: a(", "sk-", "Bearer ", "('a", " ", ",a", "\\neyJ", "%20eyJ"),
        "-----BEGIN " + "PRIVATE KEY-----",
    ],
)
def test_a_key_is_found_after_text_that_a_quadratic_search_would_never_pass(unit):
    text = f"{unit * (200_000 // len(unit))}\n{KEYS[0]}"
    assert BODY not in str(Redactor(["a" * 9]).headers({"x": text, "cookie": text}))
