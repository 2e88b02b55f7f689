import pytest
from litestar.testing import TestClient


@pytest.fixture
def client(recipe):
    with TestClient(recipe.app) as client:
        yield client


def test_litestar_guards(recipe, client):
    recipe.SESSIONS.update(a=recipe.User("ada", True), b=recipe.User("bob", False))
    responses = [client.get("/reports", headers={"Authorization": f"Bearer {t}"}) for t in "abc"]
    assert [response.status_code for response in responses] == [200, 403, 401]


def test_litestar_upload(client, tmp_path):
    name = client.post("/files", files={"data": b"text"}).json()["name"]
    assert (tmp_path / "uploads" / name).read_bytes() == b"text"
    assert client.post("/files", files={"data": bytes(2**23)}).status_code == 413


def test_litestar_pagination(client):
    page = client.get("/products?limit=1&offset=2").json()
    assert page == {"items": [{"id": 3}], "total": 250}
    assert client.get("/products?limit=101").status_code == 400


def test_litestar_websocket(client):
    with client.websocket_connect("/shout") as socket:
        socket.send_json({"text": "hi"})
        assert socket.receive_json() == {"text": "HI"}


def test_litestar_background(recipe, client):
    assert client.post("/sign-ups", json={"email": "a@example.com"}).status_code == 202
    assert recipe.outbox == ["a@example.com"]


def test_litestar_dependencies(client):
    assert client.get("/products").json() == ["tea"]
