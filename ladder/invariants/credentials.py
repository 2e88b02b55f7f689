"""The configured headers, and the routes that are called as someone else."""

from typing import Any

from ...core.config import Invariants


def headers_for(config: Invariants, label: str) -> dict[str, str]:
    """An example with the name of a configured header takes its place."""
    own = {name.lower(): str(value) for name, value in config.examples.get(label, {}).items()}
    return {name: own.get(name.lower(), value) for name, value in config.headers.items()}


def every_set_of_headers(config: Invariants) -> list[dict[str, str]]:
    return [config.headers, *(headers_for(config, label) for label in config.examples)]


def example_values(config: Invariants) -> dict[str, dict[str, Any]]:
    """Without those that stand for a header."""
    headers = {*map(str.lower, config.headers)}
    return {
        label: {name: value for name, value in given.items() if name.lower() not in headers}
        for label, given in config.examples.items()
    }
