"""`nifra_run` through the SDK's client, on the example app: a fresh process, and a warm one."""

import sys
from typing import Any

from harness.bench import Bench
from harness.cases import Case, Target, expect

PRODUCT = {"name": "Tea", "price_cents": 250, "stock": 3}


def cases(bench: Bench) -> list[Case]:
    app = bench.fresh_shop()
    server = bench.serve(app, env={"VIRTUAL_ENV": sys.prefix})
    login = {"username": "alice", "password": "correct horse"}
    bearer = {"Authorization": "Bearer {{1.access_token}}"}
    server.call(
        "nifra_run",
        requests=[
            {"method": "POST", "path": "/api/users", "body": login},
            {"method": "POST", "path": "/api/tokens", "body": login},
            {"method": "POST", "path": "/api/products", "body": PRODUCT, "headers": bearer},
        ],
        warm=True,
    )

    def verify(answer: Any) -> None:
        is_right = answer["status"] == 200 and answer["body"].items() >= PRODUCT.items()
        expect(is_right, "give the product", answer)

    def case(name: str, *, warm: bool, **role: Any) -> Case:
        def get() -> Any:
            return server.call("nifra_run", path="/api/products/1", warm=warm)

        return Case(name, get, verify=verify, server_pid=server.pid, **role)

    return [
        case("fresh run", warm=False, is_peer=True),
        case("warm run", warm=True, target=Target("fresh run", 1 / 20)),
    ]
