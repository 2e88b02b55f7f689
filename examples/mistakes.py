"""Small mistakes in the example shop, each with the rung that catches it."""

from pathlib import Path
from typing import NamedTuple


class Mistake(NamedTuple):
    what: str
    level: int
    says: str  # a rule's code, or words of the rung's reason
    file: str
    old: str
    new: str
    imports: str = ""  # a line that the new code needs above it

    def make(self, project: Path) -> None:
        path = project / self.file
        text = path.read_text(encoding="utf-8")
        if text.count(self.old) != 1:
            raise ValueError(f"{self.file} must hold {self.old!r} exactly once")
        path.write_text(self.imports + text.replace(self.old, self.new), encoding="utf-8")


MISTAKES = [
    Mistake(
        "a field that the model does not have",
        0,
        "NF-C001",
        "shop/services/orders.py",
        "product.price_cents * order.quantity",
        "product.price * order.quantity",
    ),
    Mistake(
        "a renamed path that the frontend still calls",
        0,
        "NF-C005",
        "shop/routers/tokens.py",
        'prefix="/tokens"',
        'prefix="/sessions"',
    ),
    Mistake(
        "an import that is not declared",
        0,
        "NF-C007",
        "shop/routers/health.py",
        "from fastapi",
        "import yaml\nfrom fastapi",
    ),
    Mistake(
        "/{name} above /me",
        0,
        "NF-R002",
        "shop/routers/users.py",
        '@router.get("/me"',
        '@router.get("/{name}")\ndef greet(name: str) -> None: ...\n\n\n@router.get("/me"',
    ),
    Mistake(
        "a forgotten include_router",
        0,
        "NF-R004",
        "shop/main.py",
        "api.include_router(health.router)\n",
        "",
    ),
    Mistake(
        "a blocking helper in an async handler",
        0,
        "NF-R005",
        "shop/routers/health.py",
        '    return Health(status="ok")',
        '    wait()\n    return Health(status="ok")\n\n\ndef wait() -> None:\n    time.sleep(1)',
        "import time\n",
    ),
    Mistake(
        "an f-string WHERE fragment, through a helper",
        0,
        "NF-S008",
        "shop/services/products.py",
        """
        "SELECT * FROM products WHERE instr(lower(name), lower(?)) ORDER BY id LIMIT ? OFFSET ?",
        (text, limit, offset),
    )
    return [Product(**row) for row in rows]
""",
        """
        f"SELECT * FROM products WHERE {named(text)} ORDER BY id LIMIT ? OFFSET ?",
        (limit, offset),
    )
    return [Product(**row) for row in rows]


def named(text: str) -> str:
    return f"name LIKE '%{text}%'"
""",
    ),
    Mistake(
        "a password hash in a response",
        0,
        "NF-S009",
        "shop/schemas.py",
        "    id: int\n    username: str\n",
        '    id: int\n    username: str\n    hashed_password: str = ""\n',
    ),
    Mistake(
        "a dropped auth dependency",
        1,
        "`authenticated` is missing on GET /api/users/{user_id}",
        "shop/routers/users.py",
        "    dependencies=[Depends(current_user)],\n",
        "",
    ),
    Mistake(
        "a GET that writes",
        2,
        "GET /api/products writes",
        "shop/services/products.py",
        "    rows = db.execute(\n",
        '    db.execute("DELETE FROM products WHERE stock = 0")\n    rows = db.execute(\n',
    ),
    Mistake(
        "a response field made optional",
        3,
        "`total_cents` in the response is now optional (breaking)",
        "shop/schemas.py",
        "    total_cents: int\n",
        "    total_cents: int | None = None\n",
    ),
    Mistake(
        "a crash on one valid value",
        4,
        "POST /api/products breaks no-server-error",
        "shop/services/products.py",
        "product.price_cents, product.stock),",
        "product.price_cents, product.stock + 0 // (product.stock - 7351)),",
    ),
]
