"""Which file an import means, where the configs are odd."""

import json

import pytest

from nifra.analyzers.frontend.modules import Modules, parse_config
from nifra.core.files import source_file

ALIASED = {"compilerOptions": {"paths": {"lib": ["src/lib.ts"]}}}


def resolved(configs):
    texts = {"src/lib.ts": "", **{name: json.dumps(config) for name, config in configs.items()}}
    files = {name: source_file(name, text.encode()) for name, text in texts.items()}
    return Modules(files).resolve("lib", "main.ts")


def test_a_config_that_is_extended_by_many_ways_is_read_once():
    layers = {f"tsconfig.{n}.json": {"extends": [f"./tsconfig.{n + 1}"] * 2} for n in range(60)}
    top = {"tsconfig.json": {"extends": "./tsconfig.0"}, "tsconfig.60.json": ALIASED}
    assert resolved(layers | top) == "src/lib.ts"


def test_configs_may_extend_each_other():
    base = {"extends": "./tsconfig", **ALIASED}
    configs = {"tsconfig.json": {"extends": "./tsconfig.base"}, "tsconfig.base.json": base}
    assert resolved(configs) == "src/lib.ts"


def test_comments_and_trailing_commas_count_only_outside_strings():
    text = b'{"a": "// /* ,]", /* b */ "c": [1, ], // d\n}'
    assert parse_config(text) == {"a": "// /* ,]", "c": [1]}


@pytest.mark.parametrize("piece", [b'\\"', b"/* "])
def test_what_is_never_closed_is_searched_once(piece):
    assert parse_config(b"{" + piece * 1_000_000) is None
