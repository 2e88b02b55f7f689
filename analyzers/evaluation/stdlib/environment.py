"""Environment variables. None is set, so each read gives its default."""

from ..arguments import Arguments
from ..library import LIBRARY, LibraryClass
from ..values import MISSING, Dict, Native, Object, Unknown, Value, as_default

_TRUE_WORDS = ("1", "true", "yes", "on", "y", "t")


def _environ(_: object) -> Dict:
    variables = Dict()
    variables.holds_settings = True
    return variables


LIBRARY.constants["os.environ"] = _environ


@LIBRARY.function("os.getenv")
def _getenv(arguments: Arguments) -> Value:
    m = arguments.machine
    return m.call(m.attribute(m.resolve("os.environ", "."), "get"), arguments)


def _default_of(arguments: Arguments, position: int | None, cast: Value = None) -> Value:
    value = arguments.get(position, "default", MISSING)
    name = arguments.get(0)
    if value is MISSING:
        return Unknown(f"the setting `{name}` has no default", setting=str(name))
    if isinstance(value, str) and getattr(cast, "name", cast) in ("bool", "builtins.bool"):
        value = value.lower() in _TRUE_WORDS
    return as_default(value, name)


@LIBRARY.function("decouple.config")
def _decouple(arguments: Arguments) -> Value:
    return _default_of(arguments, 1, arguments.get(2, "cast"))


def _typed_reader(env: Object, name: str) -> Value:
    """django-environ and environs: `env.bool("DEBUG", False)`, `env("URL", default=...)`."""

    def read(arguments: Arguments) -> Value:
        variable = arguments.get(0)
        scheme = env.arguments.named.get(variable) if isinstance(variable, str) else None
        declared = arguments.machine.plain_items(scheme)
        if declared and len(declared) == 2 and not arguments.has("default"):
            return as_default(declared[1])
        return _default_of(arguments, 1 if name in ("str", "bool", "int") else None, name)

    return Native(read, name)


LIBRARY.add_class(LibraryClass(fallback=_typed_reader), "environ.Env", "environs.Env")
LIBRARY.add_class(
    LibraryClass(
        {"__call__": lambda _, arguments: _default_of(arguments, 2, arguments.get(1, "cast"))}
    ),
    "starlette.Config",
)
