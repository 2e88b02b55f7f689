from fastapi.testclient import TestClient


def test_an_order_holds_stock_until_it_is_cancelled(buyer: TestClient, product_id: int) -> None:
    two = {"product_id": product_id, "quantity": 2}
    order = buyer.post("/api/orders", json=two).json()
    assert order["total_cents"] == 2500
    assert buyer.get("/api/orders").json() == [order]
    assert buyer.post("/api/orders", json=two).status_code == 409

    assert buyer.delete(f"/api/orders/{order['id']}").status_code == 204
    assert buyer.get(f"/api/products/{product_id}").json()["stock"] == 3


def test_only_its_buyer_sees_an_order(
    buyer: TestClient, seller: TestClient, product_id: int
) -> None:
    order = buyer.post("/api/orders", json={"product_id": product_id, "quantity": 1}).json()
    assert buyer.get(f"/api/orders/{order['id']}").json() == order
    assert seller.get(f"/api/orders/{order['id']}").status_code == 404
    assert seller.delete(f"/api/orders/{order['id']}").status_code == 404


def test_an_ordered_product_stays(buyer: TestClient, seller: TestClient, product_id: int) -> None:
    buyer.post("/api/orders", json={"product_id": product_id, "quantity": 1})
    assert seller.delete(f"/api/products/{product_id}").status_code == 409
