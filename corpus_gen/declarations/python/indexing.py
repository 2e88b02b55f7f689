"""A package's Python files to its index."""

import ast
import re
import warnings
from collections.abc import Callable
from functools import cached_property
from importlib.util import decode_source

import msgspec

from ....core.files import read_source
from ....core.parallel import map_on_all_cores
from ...contents import COMPILED
from ...packages import Package
from .. import secrets
from .blocks import Blocks, Statement, imported_module
from .definitions import Definer
from .exports import lazy_names, read_exports
from .facts import Binding, ModuleFacts, Need, PackageIndex, When, is_public_module
from .skeleton import parse_skeleton
from .writing import Writer, docstring, dotted, last_name

_FILES_A_TASK = 16
_TASKS_A_WORKER = 3
_DYNAMIC = ("globals()", "locals()", "vars()", "sys.modules[__name__]", "exec(")
_GLOBAL = re.compile(r"global ([\w, ]+)\n")
_encode = msgspec.msgpack.encode


class _Read(msgspec.Struct, array_like=True):
    facts: msgspec.Raw
    needs: msgspec.Raw
    names: list[str]
    stars: list[str]


def build_index(package: Package) -> PackageIndex:
    index = PackageIndex()
    files: list[tuple[str, str]] = []
    for file, module in package.modules.items():
        if file.endswith(COMPILED):
            index.compiled[module] = file
        elif not re.search(r"(^|\.)(tests|conftest)(\.|$)", module):
            files.append((file, module))
    conceal = None if package.origin == "installed" else secrets.conceal
    tasks = [files[at : at + _FILES_A_TASK] for at in range(0, len(files), _FILES_A_TASK)]

    def run(task: int) -> bytes:
        return _encode([_read(package.files[f], f, module, conceal) for f, module in tasks[task]])

    results = dict(map_on_all_cores(run, len(tasks), len(tasks) // _TASKS_A_WORKER))
    names: dict[str, dict[str, None]] = {}
    tops = {module.partition(".")[0] for _, module in files}
    for number, task in enumerate(tasks):
        reads = msgspec.msgpack.decode(results[number], type=list[_Read])
        for (file, module), read in zip(task, reads, strict=True):
            if file.endswith(".pyi"):
                index.stubs[module] = read.facts
            else:
                index.sources[module], index.needs[module] = read.facts, read.needs
            is_public = is_public_module(module)
            parent, _, last = module.rpartition(".")
            if parent and is_public:
                names.setdefault(last, {})[parent] = None
            for name in read.names:
                names.setdefault(name, {}).update({module: None} if is_public else {})
            index.gatherers += [module] if read.stars and is_public else []
            index.gathers_abroad |= not tops.issuperset(s.partition(".")[0] for s in read.stars)
    index.names = "".join(f"\n{name} {' '.join(modules)}" for name, modules in names.items()) + "\n"
    return index


def _read(path: str, file: str, module: str, conceal: Callable[[str], str] | None) -> _Read:
    facts, needs = read_module(path, file, module, conceal)
    offered = (n for n, bound in facts.bindings.items() if any(b.is_offered for b in bound))
    listed = (name for part in facts.exports for name in part.names)
    names = [*{**dict.fromkeys(offered), **dict.fromkeys(listed), **facts.lazy}]
    stars = [star.module for star in facts.stars]
    return _Read(msgspec.Raw(_encode(facts)), msgspec.Raw(_encode(needs)), names, stars)


def read_module(
    path: str, file: str, module: str, conceal: Callable[[str], str] | None = None
) -> tuple[ModuleFacts, list[Need]]:
    source = read_source(path, file)
    problem = source.problem
    try:
        if not problem:
            with warnings.catch_warnings(action="ignore"):  # about escapes in its strings
                return _Reader(decode_source(source.data), file, module, conceal).read()
    except SyntaxError as error:
        problem = f"it has a syntax error on line {error.lineno or 1}"
    except (ValueError, LookupError, RecursionError, MemoryError):
        problem = "it is not text, or is nested too deeply"
    return ModuleFacts(file), [Need((), "", [], f"{file} cannot be read: {problem}")]


class _Reader:
    def __init__(
        self, text: str, file: str, module: str, conceal: Callable[[str], str] | None
    ) -> None:
        self._text = text
        self._tree, source = parse_skeleton(text)
        self._writer = Writer(source, conceal)
        self._is_stub = file.endswith(".pyi")
        self._is_package = file.rpartition("/")[2].startswith("__init__.")
        self._package = module if self._is_package else module.rpartition(".")[0]
        self._module = module
        self._top = module.partition(".")[0]
        self._facts = ModuleFacts(file, docstring(self._tree.body))
        self._needs: list[Need] = []

    def read(self) -> tuple[ModuleFacts, list[Need]]:
        facts = self._facts
        blocks = Blocks(self._writer, self._package)
        block = [*blocks.statements(self._tree.body)]
        for statement in block:
            self._read_statement(statement)
        valued = (each for each in block if self._is_stub or not _only_annotates(each.node))
        changing = {*re.findall(r"\w+", " ".join(_GLOBAL.findall(self._text)))}
        for when, made in Definer(self._writer, blocks).definitions(valued):
            made.value = "" if made.name in changing else made.value
            binding = Binding(made.line, when, True, definition=msgspec.Raw(_encode(made)))
            facts.bindings.setdefault(made.name, []).append(binding)
        for bindings in facts.bindings.values():
            bindings.sort(key=lambda binding: binding.line)
        facts.lazy = lazy_names(block, self._package)
        facts.is_dynamic = any(sign in self._text for sign in _DYNAMIC)
        read_exports(block, facts, self._text)
        return facts, self._needs

    def _read_statement(self, statement: Statement) -> None:
        node, when = statement.node, statement.when
        bindings, line = self._facts.bindings, node.lineno
        needs = list[Need]() if statement.is_guarded else self._needs
        if type(node) is ast.Import:
            for alias in node.names:
                module = alias.name if alias.asname else alias.name.partition(".")[0]
                binding = Binding(line, when, alias.asname == alias.name, module)
                bindings.setdefault(alias.asname or module, []).append(binding)
                needs.append(Need(when, alias.name, [], line=line))
        elif type(node) is ast.ImportFrom and node.module != "__future__":
            module = imported_module(node, self._package) or "."
            needs.append(Need(when, module, [alias.name for alias in node.names], line=line))
            for alias in node.names:
                if alias.name == "*":
                    self._facts.stars.append(Binding(line, when, True, module))
                else:
                    binding = Binding(
                        line, when, self._offers(node, alias, module), module, alias.name
                    )
                    bindings.setdefault(alias.asname or alias.name, []).append(binding)
        elif type(node) is ast.Delete:
            for name in (target.id for target in node.targets if type(target) is ast.Name):
                bindings.setdefault(name, []).append(Binding(line, when))
        elif type(node) is ast.Raise:
            needs.append(Need(when, "", [], f"{self._facts.file} raises on line {line}"))
        elif type(node) is ast.Assert and "platform" in (test := self._writer.text(node.test)):
            problem = f"{self._facts.file} is for another platform"
            needs.append(Need((*when, f"not ({self._writer.conceal(test)})"), "", [], problem))
        elif type(node) is ast.Expr and type(node.value) is ast.Call:
            self._read_call(node.value, when, needs)

    def _read_call(self, call: ast.Call, when: When, needs: list[Need]) -> None:
        parts = dotted(call.func).split(".")
        if "warn" in parts[-1]:
            given = (call.func, *call.args, *(keyword.value for keyword in call.keywords))
            signs = " ".join(map(last_name, given)).lower()
            self._facts.is_deprecated |= not when and "deprecat" in signs
        elif parts[-1] and not call.args and not call.keywords:
            bound = self._facts.bindings.get(parts[0], [Binding(0, (), module=self._module)])[-1]
            if bound.module.partition(".")[0] == self._top:
                names = [bound.name] if bound.name else []
                needs.append(Need(when, bound.module, names, line=call.lineno, call=parts[-1]))

    def _offers(self, node: ast.ImportFrom, alias: ast.alias, module: str) -> bool:
        """Whether the name is imported for the sake of others, and not for the module's own."""
        if alias.asname == alias.name or self._is_stub:
            return alias.asname == alias.name
        if self._is_package and module.partition(".")[0] == self._top and not self._marks_exports:
            return True
        if module in ("typing", "typing_extensions", "collections.abc"):
            return False
        if re.search(rb"(?i)noqa(?!:)|F401", self._writer.lines(node)):
            return True
        return not self._is_used(alias.asname or alias.name)

    @cached_property
    def _marks_exports(self) -> bool:
        return re.search(r"import (\w+) as \1\b", self._text) is not None

    def _is_used(self, name: str) -> bool:
        text, seen, at = self._text, 0, -1
        while seen < 2 and (at := text.find(name, at + 1)) >= 0:
            around = text[at - 1 : at] + text[at + len(name) : at + len(name) + 1]
            seen += not any(each.isalnum() or each == "_" for each in around)
        return seen > 1


def _only_annotates(node: ast.stmt) -> bool:
    return type(node) is ast.AnnAssign and node.value is None
