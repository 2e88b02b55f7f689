"""Which test in a gate is a rate limiter's."""

from __future__ import annotations

import re

from ...python import nodes as n
from ...python.text import last_name
from ...python.walk import walk

_TOO_MANY = re.compile(r"429|TOO_MANY|TooMany|Throttled|RateLimit\w*(Exceeded|Error|Exception)")


def when_over_limit(node: n.If, rest: list[n.Stmt]) -> bool | None:
    """For a rate limiter's test, the outcome that leads to 429."""
    if _answers_too_many(node.body):
        return True
    leaves = any(type(last) is n.Return for last in node.body[-1:])
    return False if _answers_too_many(node.orelse or rest * leaves) else None


def _answers_too_many(body: list[n.Stmt]) -> bool:
    plain = (node for node in body if isinstance(node, n.Raise | n.Return | n.Evaluate | n.Assign))
    return any(
        node.value == 429 if type(node) is n.Const else _TOO_MANY.search(last_name(node))
        for node in walk(plain)
        if isinstance(node, n.Const | n.Name | n.Attr)
    )
