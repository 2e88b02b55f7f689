"""Real frameworks, through the SDK's client."""

import pytest

from ..checkout import copy_shop, replace
from ..support.mcp import served
from .apps import FRAMEWORKS

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("framework", FRAMEWORKS)
async def test_requests_share_cookies_and_each_has_its_own_logs_and_errors(project, framework):
    project.write(FRAMEWORKS[framework])
    requests = [
        {"method": "post", "path": "/echo?q=a ü", "body": {"n": [1]}},
        {"path": "/boom"},
        {"path": "/seen"},
    ]
    async with served(project.root) as nifra:
        result = await nifra.call("nifra_run", requests=requests, warm=True)
        page = await nifra.call("nifra_render", path="/page", warm=True)
        alone = await nifra.call("nifra_run", path="/seen", warm=True)
    echo, boom, seen = result["responses"]

    assert (result["ok"], result["untrusted"]) == (False, True)
    assert (echo["status"], echo["body"]) == (200, {"hello": {"n": [1]}, "q": "a ü"})
    assert echo["headers"]["set-cookie"].startswith("seen=[redacted]")
    assert echo["errors"] == []
    assert echo["logs"] == [
        {"level": "stdout", "text": "printed"},
        {"level": "warning", "text": "logged 1", "logger": "site"},
    ]
    (error,) = boom["errors"]
    frame = error["frames"][-1]
    assert (boom["status"], error["name"], error["message"]) == (500, "KeyError", "'boom'")
    lines = next(project.root.rglob(frame["file"])).read_text().splitlines()
    assert lines[frame["line"] - 1].strip() == frame["code"] == 'raise KeyError("boom")'
    assert (seen["body"], seen["logs"], seen["errors"]) == ({"seen": "yes-indeed"}, [], [])
    assert (page["status"], page["html"], page["untrusted"]) == (200, "<h1>Grüße</h1>", True)
    assert alone["body"] == {"seen": None}


async def test_check_fix_check_run_and_test_on_the_example(tmp_path):
    shop = copy_shop(tmp_path)
    (shop / "nifra.manifest.json").unlink()  # the mended route has another parameter's name
    replace(shop / "shop/routers/products.py", '.get("/{product_id}"', '.get("/{product}"')
    login = {"username": "alice", "password": "correct horse"}
    bearer = {"Authorization": "Bearer {{1.access_token}}"}
    product = {"name": "Tea", "price_cents": 250, "stock": 3}
    requests = [
        {"method": "POST", "path": "/api/users", "body": login},
        {"method": "POST", "path": "/api/tokens", "body": login},
        {"method": "POST", "path": "/api/products", "body": product, "headers": bearer},
        {"path": "/api/products/{{2.id}}"},
    ]
    async with served(shop) as nifra:
        assert not (await nifra.call("nifra_check", lintsOnly=True))["ok"]
        assert (await nifra.call("nifra_fix", unsafe=True, lintsOnly=True))["applied"]
        assert (await nifra.call("nifra_check"))["diagnostics"] == []
        answers = (await nifra.call("nifra_run", requests=requests))["responses"]
        tests = await nifra.call("nifra_test", tests=["tests/test_products.py"])

    assert [answer["status"] for answer in answers] == [201, 200, 201, 200]
    assert answers[1]["body"]["access_token"] == "[redacted]"
    assert answers[3]["body"].items() >= product.items()
    assert tests["ok"]
    assert tests["counts"]["passed"]
