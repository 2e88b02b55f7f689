"""The script's way into a page, and past its CSP."""

import gzip
import itertools
import re
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nifra.runtime.child.dev.page import SCRIPT, SCRIPT_HASH, page_for
from nifra.runtime.child.dev.policy import admitting, verdict_on_report
from nifra.runtime.child.dev.ties import Served

TAG = f'<script data-nifra="r1">{SCRIPT}</script>'.encode()
HTML = [("Content-Type", "text/html")]
quick = settings(max_examples=100, derandomize=True, deadline=None)


def served(chunks, headers=HTML, status=200, **request):
    asked = {"host": "localhost:8000", "accept": "text/html"} | request
    page = page_for(Served("r1", asked), "GET", status, headers)
    if page is None:
        return None
    body = b"".join(page.feed(chunk, is_last=False) for chunk in chunks[:-1])
    body += page.feed(chunks[-1], is_last=True)
    return body, {name.lower(): value for name, value in page.headers}


DOCUMENTS = [
    b"<!DOCTYPE html><HTML lang='a>b'><HEAD>|<title><head></title></HEAD><body>\xff</body>",
    b'\xef\xbb\xbf<!-- <head> --><!doctype html>\r\n<head><meta charset="utf-8">|<script></script>',
    b"<html>|<script>1</script><meta charset=utf-8><p>",
    b"\xef\xbb\xbf|<header>no head</header>",
    b"|plain",
]


@quick
@given(st.sampled_from(DOCUMENTS), st.sets(st.integers(0, 90)), st.booleans())
def test_the_script_goes_to_one_place_however_the_page_is_cut(marked, cuts, is_packed):
    data = marked.replace(b"|", b"")
    data = gzip.compress(data) if is_packed else data
    ends = [0, *sorted(cut for cut in cuts if cut < len(data)), len(data)]
    chunks = [data[start:end] for start, end in itertools.pairwise(ends)]
    headers = [*HTML, ("Content-Length", str(len(data))), ("ETag", "1")]
    body, sent = served(chunks, headers + [("Content-Encoding", "gzip")] * is_packed)
    assert (gzip.decompress(body) if is_packed else body) == marked.replace(b"|", TAG)
    assert sent.get("content-length", str(len(body))) == str(len(body))
    assert "etag" not in sent


@quick
@given(st.lists(st.binary(max_size=40), min_size=1, max_size=4))
def test_nothing_else_of_a_page_changes(chunks):
    assert served(chunks)[0].replace(TAG, b"", 1) == b"".join(chunks)


def test_a_head_that_never_ends_is_not_held_for_ever():
    page = page_for(Served("r1", {"host": "localhost"}), "GET", 200, HTML)
    pieces = [b"<head><style>", *[b"a{b:c}" * 10] * 1000]
    assert TAG in b"".join(page.feed(piece, is_last=False) for piece in pieces)


def test_the_script_is_one_line_that_cannot_end_its_element():
    assert SCRIPT.isascii() and not re.search(r"\n|</script|<!--", SCRIPT)


def test_what_is_no_page_is_left_alone():
    page = [b"<html></html>"]
    assert served(page, [("Content-Type", "application/json")]) is None
    assert served(page, [*HTML, ("Content-Encoding", "br")]) is None
    assert served(page, [*HTML, ("Content-Disposition", "attachment")]) is None
    assert served(page, status=206) is None
    assert served(page, **{"sec-fetch-dest": "empty"}) is None
    assert served(page, host="rebound.example; script-src *") is None
    assert served([b"<li>a</li>"], accept="*/*")[0] == b"<li>a</li>"
    assert served([b"not gzip", b"!"], [*HTML, ("Content-Encoding", "gzip")])[0] == b"not gzip!"
    packed = served([zlib.compress(page[0])], [*HTML, ("Content-Encoding", "deflate")])[0]
    assert TAG in zlib.decompress(packed)


@pytest.mark.parametrize(
    ("policy", "widened"),
    [
        ("img-src *", "img-src *"),
        ("default-src 'self'", "default-src 'self'; script-src 'self' HASH"),
        ("Script-Src 'nonce-a' 'unsafe-inline'", "script-src 'nonce-a' 'unsafe-inline' HASH"),
        ("script-src 'self' 'unsafe-inline'", "script-src 'self' 'unsafe-inline'"),
        ("script-src 'none'; script-src-elem a", "script-src 'none'; script-src-elem a HASH"),
        ("connect-src 'none'", "connect-src http://localhost/__nifra/report"),
        ("script-src a, script-src b", "script-src a HASH, script-src b HASH"),
        ("default-src 'none'; img-src *", None),
        ("script-src; default-src *", None),
        ("script-src 'NONE'; script-src *", None),
        ("script-src *, sandbox allow-forms", None),
    ],
)
def test_a_policy_is_widened_by_the_script_alone(policy, widened):
    assert admitting(policy, "HASH", "localhost") == widened


def test_policies_in_meta_tags_and_those_that_only_report():
    meta = b'<head><meta content="script-src %s" http-equiv="Content-Security-Policy"></head>'
    assert f"script-src 'self' {SCRIPT_HASH}".encode() in served([meta % b"&#39;self&#39;"])[0]
    assert served([meta % b"'none'"])[0] == meta % b"'none'"
    reporting = [*HTML, ("Content-Security-Policy-Report-Only", "script-src 'none'")]
    assert TAG in served([b"<p>"], reporting)[0]


@pytest.mark.parametrize("length", ["", "200001", "-1", "1e3", "²"])
def test_a_report_needs_a_small_length(length):
    headers = {
        "host": "localhost",
        "origin": "http://localhost",
        "content-type": "application/json",
    }
    assert verdict_on_report("POST", headers | {"content-length": length}) == 413
