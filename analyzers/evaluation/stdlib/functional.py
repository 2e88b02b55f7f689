"""functools, itertools, inspect, typing and the descriptors."""

from functools import partial

from .. import containers
from ..arguments import Arguments
from ..library import LIBRARY
from ..values import (
    Bound,
    Class,
    Decorated,
    Descriptor,
    Dict,
    Function,
    Lazy,
    Module,
    Native,
    Seq,
    Unknown,
    Value,
    undecorated,
)
from .builtin_functions import filtered, names_in

_DESCRIPTORS = {
    "builtins.property": "property",
    "functools.cached_property": "property",
    "django.cached_property": "property",
    "werkzeug.cached_property": "property",
    "builtins.staticmethod": "staticmethod",
    "builtins.classmethod": "classmethod",
    "django.classonlymethod": "classmethod",
    "django.classproperty": "classproperty",
}


def _descriptor(kind: str, arguments: Arguments) -> Value:
    return Descriptor(kind, arguments.get(0, "fget"))


LIBRARY.functions.update({key: partial(_descriptor, kind) for key, kind in _DESCRIPTORS.items()})
LIBRARY.function("typing.cast")(lambda arguments: arguments.raw(1, "val"))
LIBRARY.constants["typing.TYPE_CHECKING"] = lambda m: False


@LIBRARY.function("functools.partial")
def _partial(arguments: Arguments) -> Value:
    return Bound(arguments.raw(0), arguments.positional[1:], arguments.named)


@LIBRARY.function("functools.update_wrapper")
def _update_wrapper(arguments: Arguments) -> Value:
    m = arguments.machine
    wrapper, wrapped = undecorated(arguments.get(0)), arguments.get(1, "wrapped")
    inner = undecorated(wrapped)
    if isinstance(wrapper, Function):
        if isinstance(inner, Function):
            wrapper.attrs.update(inner.attrs, __name__=m.attribute(inner, "__name__"))
        wrapper.attrs["__wrapped__"] = wrapped
    return arguments.raw(0)


@LIBRARY.function("functools.wraps")
def _wraps(arguments: Arguments) -> Value:
    wrapped = arguments.raw(0, "wrapped")
    return Native(lambda given: _update_wrapper(given.replaced(given.raw(0), wrapped)))


@LIBRARY.function("itertools.chain")
def _chain(arguments: Arguments) -> Value:
    m = arguments.machine
    return Seq(item for source in arguments.positional for item in containers.spread(m, source))


@LIBRARY.function("itertools.from_iterable")
def _chain_from_iterable(arguments: Arguments) -> Value:
    sources = arguments.machine.items(arguments.raw(0))
    return _chain(arguments.replaced(*(source.value for source in sources)))


@LIBRARY.function("collections.defaultdict")
def _default_dict(arguments: Arguments) -> Value:
    result = Dict()
    result.make_missing = arguments.get(0)
    return result


@LIBRARY.function("asyncio.run", "asyncio.create_task", "asyncio.ensure_future", "asyncio.wait_for")
def _run_coroutine(arguments: Arguments) -> Value:
    return arguments.raw(0)


@LIBRARY.function("inspect.getmembers")
def _members(arguments: Arguments) -> Value:
    m, owner, test = arguments.machine, arguments.get(0), arguments.get(1, "predicate")
    names = names_in(arguments, owner)
    if names is None:
        return Unknown("its members are not known")
    pairs = Seq(
        Seq([name, Lazy(partial(m.attribute, owner, name))], "tuple") for name in sorted(names)
    )
    if test is None:
        return pairs
    return filtered(arguments, pairs, lambda pair: m.call(test, arguments.replaced(pair[1])))


def _is_kind(kinds: tuple[type, ...], arguments: Arguments) -> Value:
    value = arguments.get(0)
    return value if isinstance(value, Unknown) else isinstance(value, kinds)


LIBRARY.function("inspect.isclass")(partial(_is_kind, (Class,)))
LIBRARY.function("inspect.ismodule")(partial(_is_kind, (Module,)))
LIBRARY.function("inspect.isfunction")(partial(_is_kind, (Function, Decorated)))
LIBRARY.function("inspect.ismethod")(partial(_is_kind, (Bound,)))


@LIBRARY.function("inspect.iscoroutinefunction", "asyncio.iscoroutinefunction")
def _is_async(arguments: Arguments) -> Value:
    function = undecorated(arguments.get(0))
    return function.node.is_async if isinstance(function, Function) else Unknown("it is not known")
