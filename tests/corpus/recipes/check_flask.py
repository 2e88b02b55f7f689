import io

import pytest
from werkzeug.security import generate_password_hash


@pytest.fixture
def client(recipe):
    return recipe.app.test_client()


def test_flask_login(recipe, client):
    recipe.HASHES["ada"] = generate_password_hash("right", "pbkdf2:sha256:1")
    assert client.post("/login", data={"name": "ada", "password": "no"}).status_code == 401
    assert client.get("/me").status_code == 401
    client.post("/login", data={"name": "ada", "password": "right"})
    assert client.get("/me").json == {"name": "ada"}
    client.post("/logout")
    assert client.get("/me").status_code == 401


def test_flask_token(client):
    assert client.get("/api/stats", headers={"Authorization": "Bearer right"}).json == {"orders": 3}
    assert client.get("/api/stats", headers={"Authorization": "Bearer no"}).status_code == 401


def test_flask_upload(client):
    name = client.post("/files", data={"file": (io.BytesIO(b"text"), "../a")}).json["name"]
    assert client.get(f"/files/{name}").data == b"text"
    assert client.post("/files", data={"file": (io.BytesIO(bytes(2**23)), "a")}).status_code == 413


def test_flask_pagination(client):
    last = client.get(client.get("/products?size=44").json["next"]).json
    assert last == {"items": [{"id": 45}], "next": None}
    assert len(client.get("/products?page=x&size=-1").json["items"]) == 1


def test_flask_background(recipe, client):
    job = client.post("/jobs", data={"text": "two words"}).json["id"]
    recipe.pool.shutdown()
    assert client.get(f"/jobs/{job}").json == {"done": True, "words": 2}


def test_flask_factory(recipe):
    client = recipe.create_app({"CURRENCY": "CHF"}).test_client()
    assert client.get("/products/").json["currency"] == "CHF"


def test_flask_errors(client):
    assert client.get("/orders/2").json == {"error": "Not Found", "detail": "No such order"}
    refused = client.post("/orders/1")
    assert (refused.status_code, "GET" in refused.headers["Allow"]) == (405, True)
