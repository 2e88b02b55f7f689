import secrets
from collections.abc import Iterator
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from shop.main import app


@pytest.fixture
def client(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[TestClient]:
    """A caller who has not logged in, on an empty database."""
    monkeypatch.setenv("SHOP_DATABASE", str(tmp_path / "shop.db"))
    with TestClient(app) as client:
        yield client


@pytest.fixture
def seller(client: TestClient) -> TestClient:
    return logged_in(client, "seller")


@pytest.fixture
def buyer(client: TestClient) -> TestClient:
    return logged_in(client, "buyer")


@pytest.fixture
def product_id(seller: TestClient) -> int:
    teapot = {"name": "Teapot", "price_cents": 1250, "stock": 3}
    return seller.post("/api/products", json=teapot).json()["id"]


def logged_in(client: TestClient, username: str) -> TestClient:
    credentials = {"username": username, "password": secrets.token_urlsafe()}
    client.post("/api/users", json=credentials)
    token = client.post("/api/tokens", json=credentials).json()["access_token"]
    return TestClient(app, headers={"Authorization": f"Bearer {token}"})
