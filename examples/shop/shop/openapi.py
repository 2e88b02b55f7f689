"""`python -m shop.openapi` prints the contract from which the frontend's types are generated."""

import json

from shop.main import app

if __name__ == "__main__":
    print(json.dumps(app.openapi(), indent=2))
