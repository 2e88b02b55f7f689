"""`[tool.nifra]` in pyproject.toml, or the same keys at the top of nifra.toml."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, cast

import msgspec

from .errors import NifraError
from .reading import read_bounded
from .suggest import did_you_mean

CONFIG_FILE = "nifra.toml"
PYPROJECT = "pyproject.toml"


class Section(msgspec.Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    """A table of the config."""


class Boundaries(Section, frozen=True):
    frontend: tuple[str, ...] = ()
    backend: tuple[str, ...] = ()


class AssuranceRule(Section, frozen=True):
    name: str
    paths: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    effects: tuple[str, ...] = ()
    require: tuple[str, ...] = ()
    forbid: tuple[str, ...] = ()


class Assurance(Section, frozen=True):
    evidence: dict[str, tuple[str, ...]] = {}
    rules: tuple[AssuranceRule, ...] = ()


class Unchecked(Section, frozen=True):
    """Routes that nifra cannot see, and that the team has reviewed by hand."""

    reason: Annotated[str, msgspec.Meta(pattern=r"\S")]
    file: str | None = None  # where routes are unresolved
    count: Annotated[int, msgspec.Meta(ge=1)] = 1  # at how many places in it
    paths: tuple[str, ...] = ()  # served, though the source does not show them


class Capabilities(Section, frozen=True):
    effects: dict[str, tuple[str, ...]] = {}
    accept_writes: tuple[str, ...] = ()


class Invariants(Section, frozen=True):
    executor: str | None = None
    headers: dict[str, str] = {}
    examples: dict[str, dict[str, Any]] = {}  # by route, then by an input's name
    timeout_ms: Annotated[int, msgspec.Meta(ge=1, le=600_000)] = 5000


class DevDatabase(Section, frozen=True):
    kind: Literal["sqlite", "postgres"]
    file: str | None = None
    url_env: str | None = None
    query: bool = True
    exclude: tuple[str, ...] = ()
    schemas: tuple[str, ...] = ("public",)
    redact_columns: tuple[str, ...] = ()
    reveal_columns: tuple[str, ...] = ()
    timeout_ms: Annotated[int, msgspec.Meta(ge=1, le=600_000)] = 5000
    max_rows: Annotated[int, msgspec.Meta(ge=1, le=100_000)] = 100
    allow_files: tuple[str, ...] = ()
    allow_hosts: tuple[str, ...] = ()
    allow_extensions: tuple[str, ...] = ()
    allow_functions: tuple[str, ...] = ()


class Config(Section, frozen=True):
    app: str | None = None
    python: str | None = None
    exclude: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    boundaries: Boundaries = Boundaries()
    rules: dict[str, Literal["error", "warning", "off"]] = {}
    assurance: Assurance = Assurance()
    unchecked: tuple[Unchecked, ...] = ()
    capabilities: Capabilities = Capabilities()
    invariants: Invariants = Invariants()
    dev_database: DevDatabase | None = None


def parse_toml(data: bytes) -> dict[str, Any]:
    """Raises ValueError when the bytes are not TOML."""
    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def table_at(document: object, *keys: str) -> dict[str, Any]:
    """The nested table, or an empty one where the document has something else or nothing."""
    table = cast("dict[str, Any]", document) if isinstance(document, dict) else {}
    return table_at(table.get(keys[0]), *keys[1:]) if keys else table


def read_toml(path: Path) -> dict[str, Any]:
    """The file's tables; none when it does not exist."""
    try:
        return parse_toml(read_bounded(path))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise NifraError(
            f"{path.name} cannot be read: {error}", "Correct it, and save it as UTF-8 TOML."
        ) from None


def load_config(root: Path) -> Config:
    """nifra.toml wins where both files hold a config."""
    name = CONFIG_FILE if (root / CONFIG_FILE).exists() else PYPROJECT
    return config_from(name, read_toml(root / name))


def config_from(name: str, document: dict[str, Any]) -> Config:
    source, table = name, document
    if name == PYPROJECT:
        _refuse_misplaced(document)
        source, table = f"[tool.nifra] in {PYPROJECT}", table_at(document, "tool", "nifra")
    try:
        return msgspec.convert(table, Config)
    except msgspec.ValidationError as error:
        raise _explained(str(error), source) from None


def _refuse_misplaced(pyproject: dict[str, Any]) -> None:
    """Remedies name a table as nifra.toml has it. Copied to pyproject.toml, it would do nothing."""
    for table in ("assurance", "capabilities", "invariants", "dev-database", "unchecked"):
        if table in pyproject:
            raise NifraError(
                f"{PYPROJECT} has a table `{table}` at its top, where nifra does not read it.",
                f"In this file, start its heading with `tool.nifra.{table}`.",
            )


def _explained(problem: str, source: str) -> NifraError:
    what, _, where = problem.partition(" - at `$.")
    keys = re.findall(r"[\w-]+|\[[^\]]*\]", where)
    section = _type_at(keys)
    place = f" under `{where.removesuffix('`').replace('[...]', '')}`" if where else ""
    unknown = re.search(r"unknown field `(.*)`", what)
    if unknown and isinstance(section, msgspec.inspect.StructType):
        known = [field.encode_name for field in section.fields]
        remedy = f"{did_you_mean(unknown[1], known)}The keys are: {', '.join(known)}."
        if (source, unknown[1], where) == (CONFIG_FILE, "tool", ""):
            remedy = "Keys go at the top of this file: leave `tool.nifra` out of the headings."
        return NifraError(f"{source}: unknown key `{unknown[1]}`{place}.", remedy)
    remedy = "Correct the value; docs/configuration.md describes every key."
    if isinstance(section, msgspec.inspect.LiteralType):
        remedy = f"Use one of: {', '.join(map(str, section.values))}."
    elif what == "Expected `array`, got `str`":
        remedy = 'Write a list, even of one: ["value"].'
    return NifraError(f"{source}: {what}{place}.", remedy)


def _type_at(keys: list[str]) -> msgspec.inspect.Type:
    types = msgspec.inspect
    found = types.type_info(Config)
    for key in keys:
        if isinstance(found, types.StructType):
            found = next(field.type for field in found.fields if field.encode_name == key)
        elif isinstance(found, types.DictType):
            found = found.value_type
        elif isinstance(found, types.CollectionType):
            found = found.item_type
        if isinstance(found, types.UnionType):
            found = found.types[0]
    return found
