import pytest
from fastapi.testclient import TestClient


@pytest.fixture
def client(recipe):
    with TestClient(recipe.app) as client:
        yield client


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_fastapi_jwt_login(recipe, client):
    recipe.USERS["ada"] = (b"salt", recipe.hash_password("right", b"salt"))
    assert client.post("/token", data={"username": "ada", "password": "no"}).status_code == 401
    assert client.post("/token", data={"username": "bob", "password": "no"}).status_code == 401
    issued = client.post("/token", data={"username": "ada", "password": "right"}).json()
    assert client.get("/me", headers=bearer(issued["access_token"])).json() == {"name": "ada"}
    assert client.get("/me", headers=bearer("forged")).status_code == 401
    assert client.get("/me").status_code == 401


def test_fastapi_api_key(client):
    assert client.get("/internal/stats", headers={"X-API-Key": "right"}).json() == {"orders": 3}
    assert client.get("/internal/stats", headers={"X-API-Key": "wrong"}).status_code == 401
    assert client.get("/internal/stats").status_code == 401


def test_fastapi_roles(recipe, client):
    recipe.SESSIONS.update(a=recipe.User("ada", {"admin"}), b=recipe.User("bob", set()))
    statuses = [client.get("/reports", headers=bearer(token)).status_code for token in "abc"]
    assert statuses == [200, 403, 401]


def test_fastapi_upload(recipe, client):
    def send(content, kind):
        return client.post("/images", files={"file": ("../a.png", content, kind)})

    assert (recipe.UPLOADS / send(b"png", "image/png").json()["name"]).read_bytes() == b"png"
    assert send(b"text", "text/html").status_code == 415
    assert send(bytes(recipe.MAX_BYTES + 1), "image/png").status_code == 413


def test_fastapi_pagination(client):
    assert client.get("/products?limit=1&offset=2").json() == {"items": [{"id": 3}], "total": 250}
    assert client.get("/products?limit=101").status_code == 422


def test_fastapi_websocket(client):
    with client.websocket_connect("/chat") as one, client.websocket_connect("/chat") as other:
        other.send_text("hello")
        assert (one.receive_text(), other.receive_text()) == ("hello", "hello")


def test_fastapi_background(recipe, client):
    assert client.post("/sign-ups", json={"email": "a@example.com"}).status_code == 202
    assert recipe.outbox == ["a@example.com"]


def test_fastapi_database(client):
    created = client.post("/notes", json={"text": "tea"}).json()
    assert client.get(f"/notes/{created['id']}").json() == {"id": 1, "text": "tea"}
    assert client.get("/notes/2").status_code == 404


def test_fastapi_settings(client, monkeypatch):
    monkeypatch.setenv("SHOP_PAGE_SIZE", "5")
    assert client.get("/about").json() == {"name": "Shop", "pageSize": 5}


def test_fastapi_cors(client):
    def allowed(origin):
        headers = client.get("/health", headers={"Origin": origin}).headers
        return headers.get("Access-Control-Allow-Origin")

    assert allowed("https://app.example.com") == "https://app.example.com"
    assert allowed("https://other.example") is None


def test_fastapi_lifespan(client):
    assert client.get("/ready").json() is True


def test_fastapi_errors(client):
    response = client.post("/orders/coffee")
    assert (response.status_code, response.json()["code"]) == (409, "out-of-stock")


def test_fastapi_streaming(client):
    response = client.get("/progress")
    assert response.headers["Content-Type"].startswith("text/event-stream")
    assert response.text.endswith('\n\ndata: {"percent": 100}\n\n')
