"""Parsing source that is written for a newer Python than the one that runs nifra."""

import ast


def parse_any_version(text: str) -> ast.Module:
    return ast.parse(text)
