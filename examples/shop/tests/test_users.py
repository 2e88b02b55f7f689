import secrets

import pytest
from fastapi.testclient import TestClient

from shop.services import tokens


def test_a_token_names_its_user_and_shows_no_password(buyer: TestClient) -> None:
    assert buyer.get("/api/users/me").json() == {"id": 1, "username": "buyer"}
    assert buyer.get("/api/users/1").json() == {"id": 1, "username": "buyer"}


def test_another_password_neither_opens_nor_takes_an_account(buyer: TestClient) -> None:
    credentials = {"username": "buyer", "password": secrets.token_urlsafe()}
    assert buyer.post("/api/tokens", json=credentials).status_code == 401
    assert buyer.post("/api/users", json=credentials).status_code == 409


def test_an_unknown_token_is_refused(client: TestClient) -> None:
    assert client.get("/api/users/me", headers={"Authorization": "Bearer x"}).status_code == 401


def test_an_expired_token_is_refused(client: TestClient, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(tokens, "LIFETIME_SECONDS", 0)
    credentials = {"username": "late", "password": secrets.token_urlsafe()}
    client.post("/api/users", json=credentials)
    token = client.post("/api/tokens", json=credentials).json()["access_token"]
    answer = client.get("/api/users/me", headers={"Authorization": f"Bearer {token}"})
    assert answer.status_code == 401


@pytest.mark.parametrize("password", ['"tiny"', "NaN", r'"half a pair \ud800"'])
def test_a_bad_password_is_refused_and_not_repeated(client: TestClient, password: str) -> None:
    answer = client.post(
        "/api/users",
        content=f'{{"username": "ada", "password": {password}}}',
        headers={"Content-Type": "application/json"},
    )
    assert answer.status_code == 422
    assert password not in answer.text
