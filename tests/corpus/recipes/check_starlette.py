import pytest
from starlette.testclient import TestClient
from starlette.websockets import WebSocketDisconnect


@pytest.fixture
def client(recipe):
    with TestClient(recipe.app) as client:
        yield client


def test_starlette_authentication(recipe, client):
    recipe.SESSIONS["a"] = "ada"
    assert client.get("/me", headers={"Authorization": "Bearer a"}).json() == {"name": "ada"}
    assert client.get("/me", headers={"Authorization": "Bearer b"}).status_code == 401
    assert client.get("/me").status_code == 401


def test_starlette_upload(recipe, client, tmp_path):
    name = client.post("/files", files={"file": b"text"}).json()["name"]
    assert (tmp_path / "uploads" / name).read_bytes() == b"text"
    assert client.post("/files", files={"file": bytes(recipe.MAX_BYTES + 1)}).status_code == 413
    assert client.post("/files", data={"file": "text"}).status_code == 400


def test_starlette_pagination(client):
    assert client.get("/orders").json()["next"] == 20
    assert client.get("/orders?after=43").json() == {"items": [44, 45], "next": None}
    assert client.get("/orders?after=x").status_code == 400


def test_starlette_websocket(client):
    with client.websocket_connect("/echo", headers={"Origin": "https://app.example.com"}) as socket:
        socket.send_json([1])
        assert socket.receive_json() == {"echo": [1]}
    with pytest.raises(WebSocketDisconnect), client.websocket_connect("/echo"):
        pass


def test_starlette_background(recipe, client):
    assert client.post("/exports/7").status_code == 202
    assert recipe.exported == [7]


def test_starlette_middleware(client):
    assert client.get("/").headers["X-Request-ID"] != client.get("/").headers["X-Request-ID"]
