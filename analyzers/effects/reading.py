"""Reading one summary: each call that the flow analysis entered, and each that it did not."""

import re

from ..evaluation.classes import library_bases
from ..evaluation.values import Class, Decorated, External, Function, Module, Object
from ..flow.strings import statement_in
from ..flow.summary import CallSite, Closure, Edge, Summary
from ..flow.tables import HANDOFFS
from ..flow.typing_flows import resolved
from ..flow.values import NOTHING, SQL_CLAUSE, Flow, Method, Shape, Text
from ..python import nodes as n
from ..python.text import last_name
from ..routes.registry import Link
from . import hooks, libraries, names
from .index import function_in, is_abstract
from .libraries import CHANGES, OPAQUE, READ, WRITE, Does
from .origins import Origins
from .statements import effects_of_sql, is_a_fragment
from .steps import Context, Steps, class_of, position_of, short_call

_SQL_KEYWORDS = ("sql", "query", "statement", "raw_query", "operation", "text")
_MODE = re.compile(r"[rwaxbt+]{1,3}([:|]\w*)?")
_BUILT_WRITE = re.compile(r"\.(insert|update|delete)\(\)")
_ONLY_NAMES_A_FUNCTION = re.compile(
    r"(inspect|typing|logging)\..*|.*\.(partial|wraps|reverse|url_for|getattr|hasattr|isinstance)"
)
_MAKES_AN_ERROR = re.compile(r".*\.[A-Z]\w*(Error|Exception|Warning)")


def steps_of(context: Context, summary: Summary) -> Steps:
    return _Reading(context, summary).read()


def _receiver_of(site: CallSite) -> n.Expr | None:
    func = site.node.func
    return func.value if type(func) is n.Attr else None


class _Reading:
    def __init__(self, context: Context, summary: Summary) -> None:
        self.context, self.summary = context, summary
        self.m, self.index = context.m, context.index
        self.summaries = context.graph.summaries
        self.function = summary.function
        self.origins = Origins(context, summary)
        self.steps = Steps(self.function.scope.module.path)

    def read(self) -> Steps:
        summary, steps, node = self.summary, self.steps, self.function.node
        for effect in self.context.own.of_function.get(node, ()):
            steps.act((effect,), (node.line, -1), f"{node.name} is declared to have this effect")
        for edge in summary.edges:
            self._entered(edge)
        for function, given, site in summary.unentered:
            callee = self.summaries.unmarked(function, given + site.positional, site.named)
            steps.call(callee, position_of(site.node))
        for site in summary.outside:
            self._outside(site)
        for flow, line in summary.managers:
            cls = class_of(resolved(self.m, flow))
            for callee in self.context.methods(cls, hooks.ENTERS) if cls else ():
                steps.call(callee, (line, 0))
        for target, owner, line in summary.stores:
            if self._is_loaded(target.value, owner, target.name):
                steps.act((CHANGES,), (line, 0), f"sets {target.name} on a model, then commits")
        return steps

    def _entered(self, edge: Edge) -> None:
        callee, site, at = edge.callee, edge.site, position_of(edge.place)
        function = callee.function
        if callee.is_outline and type(site.callee.ref) is not Closure:
            callee = self.summaries.unmarked(function, edge.given + site.positional, site.named)
        self.steps.call(callee, at)
        if function.node.decorators:
            self._wrappers(site)
        cls = class_of(site.receiver or (edge.given or [None])[0])
        if cls and function.owner and function.node.name != "__init__":
            is_open = is_abstract(function)
            if is_open or self._may_be_a_subclass(site):
                is_found = self._dispatch(cls, function.node.name, site)
                if is_open and not is_found and (function.node.body or function.node.decorators):
                    name = f"{function.owner.node.name}.{function.node.name}"
                    self.steps.lose(name, at, f"no implementation of {name} was found")

    def _may_be_a_subclass(self, site: CallSite) -> bool:
        receiver, ref = _receiver_of(site), (site.receiver or NOTHING).ref
        if receiver is None or type(ref) is not Shape or last_name(receiver) == "self":
            return False
        return len(self.index.defining(site.name)) > 1 and not self.origins.is_fresh(receiver)

    def _dispatch(self, cls: Class, name: str, site: CallSite) -> bool:
        found = self.index.overrides(cls, name)
        for function, heir in found.items():
            self._may_call(heir, function, site)
        return bool(found)

    def _may_call(self, cls: Class, function: Function, site: CallSite) -> None:
        callee = self.context.enter(cls, function, site.positional, site.named)
        self.steps.call(callee, position_of(site.node), "may call")

    def _wrappers(self, site: CallSite) -> None:
        """The flow analysis looks through a helper's decorators, but they run too."""
        target = site.callee.ref
        target = self.m.force(target.function) if type(target) is Method else target
        while type(target) is Decorated:
            decoration, target = target.decoration, target.inner
            link = Link("decorator", decoration.callee, decoration.place)
            for wrapper in self.context.graph.doors.code_of(link):
                self.steps.call(wrapper, position_of(site.node), "passes through")

    def _outside(self, site: CallSite) -> None:
        ref, receiver = site.callee.ref, _receiver_of(site)
        method = last_name(site.node)
        if type(ref) is External and ref.key == "builtins.setattr" and site.node.args:
            if self._is_loaded(site.node.args[0], site.positional[0], ""):
                self.steps.act((CHANGES,), position_of(site.node), "changes a model, then commits")
            return
        before = len(self.steps.acts)
        cls = class_of(site.receiver)
        if type(receiver) is n.Call and last_name(receiver) == "super":
            self._of_super(site, method)
        elif cls and not self._is_a_field(cls, site):
            self._of_instance(cls, site, method)
        elif type(ref) is External:
            self._of_library(ref.name, site)
        elif receiver is not None:
            self._of_unknown(receiver, site, method)
        elif not self._passes_on(site):
            self._lose(method or "a computed callee", site)
        if all(act.name != "queue" for act in self.steps.acts[before:]):
            self._handed(site)

    def _is_a_field(self, cls: Class, site: CallSite) -> bool:
        """`self.fetch(...)`, where a library's function is stored there."""
        ref = site.callee.ref
        return type(ref) is External and not any(
            ref.name.startswith(base.name) for base in library_bases(self.m, cls)
        )

    def _of_super(self, site: CallSite, method: str) -> None:
        cls = class_of(self.summary.arguments[0] if self.summary.arguments else None)
        cls, owner = cls or self.function.owner, self.function.owner
        later = self.index.next_method(cls, owner, method) if cls and owner else None
        if cls and later:
            self._may_call(cls, later, site)
        elif cls and library_bases(self.m, cls):
            self._inherited(cls, site, method)

    def _inherited(self, cls: Class, site: CallSite, method: str) -> None:
        if method == "save" and _is_uncommitted(site):
            return
        for base in library_bases(self.m, cls):
            found = self.context.does(f"{base.name}().{method}") or ()
            if any(" " in name for name in found):
                return self._does(found, site, f"{base.last}.{method}")
        is_known = self.context.inherited(self.steps, cls, method, position_of(site.node))
        if not is_known and method not in names.HARMLESS_METHODS and not self._passes_on(site):
            self._lose(f"{cls.node.name}.{method}", site)

    def _of_instance(self, cls: Class, site: CallSite, method: str) -> None:
        if method not in names.HARMLESS_METHODS and self._dispatch(cls, method, site):
            return
        if self.index.has_field(cls, method) and not self._passes_on(site):
            self._lose(f"{cls.node.name}.{method}", site)
        else:
            self._inherited(cls, site, method)

    def _of_library(self, name: str, site: CallSite) -> None:
        found, receiver = self.context.does(name), _receiver_of(site)
        if receiver is not None and OPAQUE.fullmatch(name):
            if not found:
                return self._of_unknown(receiver, site, last_name(site.node))
            self._of_model(receiver, site)
        if found is None:
            if not _MAKES_AN_ERROR.fullmatch(name):
                self._lose(short_call(name), site)
        elif found:
            self._does(found, site, short_call(name))

    def _of_model(self, receiver: n.Expr, site: CallSite) -> bool:
        cls, method = self.origins.project_class(receiver), last_name(site.node)
        function = self.index.method(cls, method) if cls else None
        if cls and function:
            self._may_call(cls, function, site)
            self._dispatch(cls, method, site)
        return function is not None

    def _of_unknown(self, receiver: n.Expr, site: CallSite, method: str) -> None:
        ref, owner = (site.receiver or NOTHING).ref, last_name(receiver)
        if type(ref) is Text or type(ref) is Shape or ref is SQL_CLAUSE:
            if method in names.HARMLESS_METHODS and owner not in self.index.relations:
                return
        if type(ref) is Decorated and method in names.ENQUEUES:
            return self._does(("queue",), site, f"{owner}.{method}")
        if type(ref) is not External and (made := self.origins.library_name(receiver)):
            if self.context.does(name := f"{made}.{method}") or not self.index.defining(method):
                return self._of_library(name, site)
        is_defined = bool(self.index.defining(method))
        if is_defined and self._of_model(receiver, site):
            return
        is_relation = type(receiver) is n.Attr and owner in self.index.relations
        found = names.guess(names.RELATION if is_relation else owner, method, self.index.imported)
        if found is None and (found := self._by_arguments(site, method)) is None:
            if method in names.HARMLESS_METHODS:
                return
            family = self.index.only_family_with(method) if type(ref) is not Module else []
            for cls in family:
                if function := self.index.method(cls, method):
                    self._may_call(cls, function, site)
            if not family and not self._passes_on(site):
                self._lose(f"{owner}.{method}", site)
        else:
            self._does(found, site, f"{owner}.{method}")

    def _by_arguments(self, site: CallSite, method: str) -> Does | None:
        first = (site.get(0) or NOTHING).ref
        if method.startswith(("exec", "fetch")) and type(first) is Text:
            return (libraries.SQL,) if statement_in(first.text) else None
        if self.index.imported.isdisjoint(names.ALCHEMY):
            return None
        if method in ("get", "query") and type(first) is Class and self.index.is_mapped(first):
            return READ
        receiver = _receiver_of(site)
        if method == "get" and len(site.positional) == 2 and type(first) is not Text:
            return READ if receiver and last_name(receiver) == "session" else None
        return None

    def _passes_on(self, site: CallSite) -> bool:
        """Whether it is a wrapper's call of what it wraps, which is followed by itself."""
        node, function = site.node, self.function
        if names.PASSES_ON.fullmatch(last_name(node)):
            return True
        name = node.func.id if type(node.func) is n.Name else ""
        is_local = name in self.context.body(function).sources or any(
            parameter.name == name for parameter in function.node.parameters
        )
        return bool(name) and not is_local and self.index.is_nested(function)

    def _lose(self, name: str, site: CallSite) -> None:
        self.steps.lose(name, position_of(site.node), f"calls {name}, which was not followed")

    def _does(self, found: Does, site: CallSite, call: str) -> None:
        if libraries.DYNAMIC in found:
            return self._lose(call, site)
        if call.endswith(".save") and _is_uncommitted(site):
            return
        for name in found:
            effects = self._closer_look(name, site)
            if effects is None:
                message = f"calls {call} with SQL that is not known"
                self.steps.lose(f"SQL in {self.function.name}", position_of(site.node), message)
            else:
                self.steps.act(effects, position_of(site.node), f"calls {call}")

    def _closer_look(self, name: str, site: CallSite) -> Does | None:
        if name == libraries.OPENS:
            return _of_mode(site)
        if name not in (libraries.SQL, libraries.FRAGMENT, libraries.STATEMENT):
            return (name,)
        flow = site.get(0, *_SQL_KEYWORDS)
        node = next(iter([*site.node.args, *(value for _, value in site.node.keywords)]), None)
        text, ref = self.origins.text(flow, node), (flow or NOTHING).ref
        if text is not None:
            is_part = name == libraries.FRAGMENT and is_a_fragment(text)
            return () if is_part else effects_of_sql(text)
        if node is None or ref is SQL_CLAUSE or self.origins.is_a_clause(node):
            return ()
        made = ref.name if type(ref) is External else self.origins.library_name(node)
        if _BUILT_WRITE.search(made) or self.origins.builds_a_write(node):
            return WRITE
        # A session refuses plain text, and a statement that writes counts where it is built.
        receiver = _receiver_of(site)
        takes_no_text = site.name.partition(".")[0] in names.ALCHEMY or (
            receiver is not None and names.SESSION.fullmatch(last_name(receiver))
        )
        is_built = made.partition(".")[0] in names.ALCHEMY
        is_read = is_built or (name == libraries.STATEMENT and takes_no_text)
        return READ if is_read and not made.endswith("text()") else None

    def _handed(self, site: CallSite) -> None:
        """A function that a library is given may be called."""
        for flow in (*site.positional, *site.named.values()):
            target, given = flow.ref, list[Flow]()
            if type(target) not in (Closure, Function, Decorated, Method):
                continue
            if last_name(site.node) in HANDOFFS or _ONLY_NAMES_A_FUNCTION.fullmatch(site.name):
                return
            while type(target) is Method:
                given, target = [*target.given, *given], self.m.force(target.function)
            closure = target if type(target) is Closure else None
            if function := closure.function if closure else function_in(self.m, target):
                callee = self.summaries.unmarked(function, given, {}, closure)
                self.steps.call(callee, position_of(site.node), "hands over")

    def _is_loaded(self, owner: n.Expr, flow: Flow, attribute: str) -> bool:
        """Whether the value may be a model that a SQLAlchemy session has loaded."""
        if self.function.node.name == "__init__" or self.index.imported.isdisjoint(names.ALCHEMY):
            return False
        flow = resolved(self.m, flow)
        ref, cls = flow.ref, class_of(flow)
        if type(ref) in (Class, Object, Module) or attribute.startswith("_"):
            return False
        if cls := cls or self.origins.project_class(owner):
            is_column = not attribute or self.index.has_field(cls, attribute)
            return is_column and self.index.is_mapped(cls) and not self.origins.is_fresh(owner)
        if type(ref) is External and not OPAQUE.fullmatch(f"{ref.name}.x"):
            return False
        if not attribute:
            return type(ref) is External and ref.name.partition(".")[0] in names.ALCHEMY
        return attribute in self.index.columns and last_name(owner) not in ("g", "state")


def _is_uncommitted(site: CallSite) -> bool:
    """A form's `save(commit=False)`."""
    return any(
        name == "commit" and type(value) is n.Const and not value.value
        for name, value in site.node.keywords
    )


def _of_mode(site: CallSite) -> Does:
    is_method = site.name.startswith(("pathlib.", "anyio.Path")) or "." not in site.name
    mode = site.get(0 if is_method else 1, "mode", "flags")
    if mode is None:
        return ("fs.read",)
    text = mode.ref.text if type(mode.ref) is Text else ""
    if not _MODE.fullmatch(text) or "+" in text:
        return ("fs.read", "fs.write")
    return ("fs.read",) if "r" in text[:2] else ("fs.write",)
