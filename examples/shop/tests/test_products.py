import pytest
from fastapi.testclient import TestClient


@pytest.mark.parametrize(("text", "found"), [("", 1), ("POT", 1), ("%", 0), ("' OR 1=1 --", 0)])
@pytest.mark.usefixtures("product_id")
def test_search_takes_its_text_literally(client: TestClient, text: str, found: int) -> None:
    assert len(client.get("/api/products", params={"search": text}).json()) == found


def test_only_the_seller_removes_a_product(
    seller: TestClient, buyer: TestClient, product_id: int
) -> None:
    assert buyer.delete(f"/api/products/{product_id}").status_code == 403
    assert seller.delete(f"/api/products/{product_id}").status_code == 204
    assert buyer.get(f"/api/products/{product_id}").status_code == 404


def test_an_id_too_large_for_sqlite_is_refused(client: TestClient) -> None:
    assert client.get(f"/api/products/{2**63}").status_code == 422
