from nifra.rules.testing import assert_reports

APP = """
from fastapi import FastAPI
app = FastAPI()
@app.get("/order_lines")  # expect: ACME-002
def lines(): ...
@app.get("/orders/{order_id}")
def order(order_id: int): ...
"""


def test_nifra_rule_pack(recipe):
    assert len(assert_reports(recipe.check, {"app.py": APP})) == 1
