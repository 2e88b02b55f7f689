"""The project's classes, by what they inherit from and by the methods that they define."""

import re
from collections.abc import Iterator
from functools import cached_property

from ...core.files import is_test_file
from ..evaluation.classes import find_in_class, library_bases, mro_of, namespace_of, project_bases
from ..evaluation.machine import Machine
from ..evaluation.values import MISSING, Class, Descriptor, Function, Value, undecorated
from ..python import nodes as n
from ..python.text import last_name
from ..python.walk import find_all
from .names import ALCHEMY

_CLASS = re.compile(rb"class[ \t]+([^\s(:\[]+)(?:\[[^\]]*\])?[ \t]*\(([^)]*)")
_LARGEST_FAMILY = 8
_MOST_ALIKE = 2
_LAST_WORD = re.compile(r"([A-Z]+|[A-Z][^A-Z]+)$")
_WORD = re.compile(r"\w+")
_RELATED_NAME = re.compile(rb"""(?:related_name|backref)\s*=\s*(?:[\w.]+\(\s*)?["'](\w+)""")
_DECLARES = rb"^[ \t]+(\w+)[ \t]*(?::[^=]{1,200})?=[\s(]*[\w.]*(?:%s)\("
_RELATION = re.compile(_DECLARES % rb"ManyToManyField|GenericRelation|[rR]elationship", re.M)
_COLUMN = re.compile(
    rb"^[ \t]+(\w+)[ \t]*(?::[ \t]*[\w.]*Mapped\[|[:=][^\n]{0,200}?(?:\bC|_c)olumn\()", re.M
)
_FIELD = re.compile(rb"^    (\w+)[ \t]*:", re.M)


def function_in(m: Machine, member: Value) -> Function | None:
    """Under its decorators."""
    value = undecorated(m.force(member))
    while isinstance(value, Descriptor):
        value = undecorated(m.force(value.function))
    return value if isinstance(value, Function) else None


def is_empty(function: Function) -> bool:
    body = function.node.body
    return all(type(s) is n.Evaluate and type(s.value) in (n.Name, n.Const) for s in body)


def is_a_placeholder(function: Function) -> bool:
    """Whether it leaves the work to whatever overrides it."""
    node = function.node
    if any(last_name(decorator.value) == "abstractmethod" for decorator in node.decorators):
        return True
    last = node.body[0] if len(node.body) == 1 else None
    if type(last) is n.Raise:
        return last.value is not None and last_name(last.value) == "NotImplementedError"
    return function.owner is not None and _is_protocol(function.owner) and is_empty(function)


def _is_protocol(cls: Class) -> bool:
    return any(last_name(base) == "Protocol" for base in cls.node.bases)


class Index:
    """Files are searched as text, so that only the modules with a likely class are loaded."""

    def __init__(self, m: Machine) -> None:
        self._m = m
        self._facts = {p: f for p, f in m.codebase.facts.items() if not is_test_file(p)}
        self._subclasses: dict[Class, list[Class]] = {}
        self._overrides: dict[tuple[Class, str], dict[Function, Class]] = {}
        self._imports: dict[str, dict[str, str]] = {}
        self._defining: dict[str, list[tuple[str, str]]] = {}

    @cached_property
    def imported(self) -> frozenset[str]:
        """The top-level names of all that the project imports."""
        imports = (item for facts in self._facts.values() for item in facts.imports)
        return frozenset(item.module.partition(".")[0] for item in imports if not item.level)

    def library_imports(self, path: str) -> dict[str, str]:
        """Each name that the file binds to a library's, with that dotted name."""
        if path not in self._imports:
            self._imports[path] = {
                item.alias or item.name or item.module: ".".join(
                    filter(None, (item.module, item.name))
                )
                for item, own in self._m.codebase.imports_of(path)
                if not own and not item.level
            }
        return self._imports[path]

    @cached_property
    def relations(self) -> set[str]:
        return self._declared(_RELATED_NAME, b"related_name", b"backref") | self._declared(
            _RELATION, b"ManyToManyField", b"GenericRelation", b"elationship("
        )

    @cached_property
    def columns(self) -> set[str]:
        """The attributes of SQLAlchemy's models."""
        fields = self._declared(_FIELD, b" table=True", b",table=True")
        return (
            self._declared(_COLUMN, b"Mapped[", b"Column(", b"mapped_column(")
            | fields
            | self.relations
        )

    def _declared(self, pattern: re.Pattern[bytes], *signs: bytes) -> set[str]:
        texts = (self._m.codebase.snapshot.files[path].data for path in self._facts)
        likely = (text for text in texts if any(sign in text for sign in signs))
        return {name.decode() for text in likely for name in pattern.findall(text)}

    def is_mapped(self, cls: Class) -> bool:
        """Whether a SQLAlchemy session tracks changes to its instances."""
        packages = {base.name.partition(".")[0] for base in library_bases(self._m, cls)}
        if "sqlmodel" in packages:
            return any(name == "table" for name, _ in cls.node.keywords)
        return not packages.isdisjoint(ALCHEMY) or any(
            find_in_class(self._m, cls, name) is not MISSING
            for name in ("__tablename__", "__table__")
        )

    def method(self, cls: Class, name: str) -> Function | None:
        return function_in(self._m, find_in_class(self._m, cls, name))

    def next_method(self, cls: Class, owner: Class, name: str) -> Function | None:
        """What `super()` finds in a method of `owner`, on an instance of `cls`."""
        bases = project_bases(self._m, cls)
        later = bases[bases.index(owner) + 1 :] if owner in bases else []
        members = (namespace_of(self._m, base).vars.get(name) for base in later)
        return function_in(self._m, next(filter(None, members), None))

    def has_field(self, cls: Class, name: str) -> bool:
        return find_in_class(self._m, cls, name) is not MISSING or any(
            name in base.annotations for base in project_bases(self._m, cls)
        )

    def is_nested(self, function: Function) -> bool:
        """Whether it is defined in another function, whose variables it may use."""
        return function.owner is None and function.node not in self._top_level(function)

    def _top_level(self, function: Function) -> list[n.Stmt]:
        return self._m.codebase.facts[function.scope.module.path].body

    @cached_property
    def _heirs(self) -> dict[str, list[tuple[str, str]]]:
        heirs: dict[str, list[tuple[str, str]]] = {}
        for path, facts in self._facts.items():
            declared = _CLASS.findall(self._m.codebase.snapshot.files[path].data)
            aliases = {i.alias: i.name for i in facts.imports if i.alias} if declared else {}
            for name, bases in declared:
                for word in _WORD.findall(bases.decode(errors="replace")):
                    heir = path, name.decode(errors="replace")
                    heirs.setdefault(aliases.get(word) or word, []).append(heir)
        return heirs

    def _load(self, places: list[tuple[str, str]]) -> Iterator[Class]:
        m = self._m
        for path, name in places:
            module = m.load(m.codebase.index.key_of(path))
            if isinstance(cls := undecorated(m.read(module.scope.vars.get(name))), Class):
                yield cls

    def subclasses(self, cls: Class) -> list[Class]:
        if cls not in self._subclasses:
            found = self._subclasses[cls] = []
            for heir in self._load(self._heirs.get(cls.node.name, [])):
                if heir is not cls and cls in mro_of(self._m, heir):
                    found += (heir, *self.subclasses(heir))
            found[:] = dict.fromkeys(found)
        return self._subclasses[cls]

    @cached_property
    def _files_by_function(self) -> dict[str, list[str]]:
        files: dict[str, list[str]] = {}
        for path, facts in self._facts.items():
            for name in facts.functions:
                files.setdefault(name, []).append(path)
        return files

    def defining(self, name: str) -> list[tuple[str, str]]:
        """The file and the name of each class with such a method."""
        if name not in self._defining:
            self._defining[name] = [
                (path, node.name)
                for path in self._files_by_function.get(name, ())
                for node in self._facts[path].body
                if type(node) is n.ClassDef
                and any(type(s) is n.FunctionDef and s.name == name for s in node.body)
            ]
        return self._defining[name]

    def overrides(self, cls: Class, name: str) -> dict[Function, Class]:
        """What else `name` may be on a value that is declared to be a `cls`."""
        if (cls, name) not in self._overrides:
            own, found = self.method(cls, name), dict[Function, Class]()
            if len(self.defining(name)) >= (2 if own else 1):
                fitting = self._fitting(cls, name) if _is_protocol(cls) else ()
                for candidate in (*self.subclasses(cls), *fitting):
                    if (function := self.method(candidate, name)) and function is not own:
                        found.setdefault(function, candidate)
            self._overrides[cls, name] = found
        return self._overrides[cls, name]

    def _fitting(self, protocol: Class, name: str) -> list[Class]:
        """Each has the protocol's rarest method, so a common name such as `run` costs no more."""
        wanted = [s.name for s in protocol.node.body if type(s) is n.FunctionDef]
        is_common = len(self.defining(name)) > _LARGEST_FAMILY
        rarest = min([name, *wanted * is_common], key=lambda word: len(self.defining(word)))
        holders = [*self._load(self.defining(rarest))]
        heirs = [heir for holder in holders for heir in self.subclasses(holder)]
        return [c for c in (*holders, *heirs) if all(self.method(c, word) for word in wanted)]

    def named_like(self, variable: str) -> Iterator[Class]:
        """The subclasses of anything that are called `BlogPost`, for `blog_post`."""
        return self._load(self._by_name.get(variable.replace("_", "").lower(), []))

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[str, str]]]:
        found: dict[str, list[tuple[str, str]]] = {}
        for place in sorted({place for places in self._heirs.values() for place in places}):
            found.setdefault(place[1].lower(), []).append(place)
        return found

    def sounds_own(self, owner: str, name: str) -> bool:
        """Whether `repo.get` may be a `UserRepository`'s, and not a dict's."""
        word = owner.rpartition("_")[2]
        kinds = (_LAST_WORD.search(cls) for _, cls in self.defining(name) if len(word) > 2)
        return any(kind and kind[0].lower().startswith(word) for kind in kinds)

    def likely(self, owner: str, name: str, by_method_alone: bool) -> list[tuple[Class, Function]]:
        """What `owner.name` may be: by the receiver's name, or by a distinctive method name."""
        owner = owner.removeprefix("current_")  # `current_user` is a User
        places, stem = self.defining(name), owner.replace("_", "").lower()
        alike = [p for p in places if len(stem) > 3 and p[1].lower().endswith(stem)]
        alike = [p for p in alike if p[1].lower() == stem] or alike * (len(alike) <= _MOST_ALIKE)
        classes = [*self._load(alike)] or [*self.named_like(owner)] if places else []
        if not classes and by_method_alone and "_" in name and len(places) <= _LARGEST_FAMILY:
            classes = [*self._load(places)]
            if not any(all(a in project_bases(self._m, b) for b in classes) for a in classes):
                return []
        found = {f: cls for cls in classes if (f := self.method(cls, name))}
        for cls in classes:
            if (function := self.method(cls, name)) and is_a_placeholder(function):
                found |= self.overrides(cls, name)
        return [(cls, function) for function, cls in found.items()]

    def decorated_with(self, decorators: frozenset[str]) -> Iterator[Function]:
        m, signs = self._m, [f".{name}".encode() for name in decorators]
        for path, facts in self._facts.items():
            if any(sign in m.codebase.snapshot.files[path].data for sign in signs):
                for node in find_all(n.FunctionDef, facts.body, nested=True):
                    if any(last_name(d.value) in decorators for d in node.decorators):
                        yield Function(node, m.load(m.codebase.index.key_of(path)).scope)
