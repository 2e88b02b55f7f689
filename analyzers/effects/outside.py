"""Calls that the flow analysis did not enter: a library's, or one on a value that is not known."""

import re

from ..evaluation.classes import library_bases
from ..evaluation.values import Class, Decorated, External, Function, Module
from ..flow.summary import CallSite, Closure, Summary
from ..flow.tables import HANDOFFS
from ..flow.values import NOTHING, SQL_CLAUSE, Flow, Method, Shape, Text
from ..python import nodes as n
from ..python.text import as_text, last_name
from . import names
from .arguments import closer_look, guess_from_arguments, is_uncommitted
from .changes import is_loaded
from .hooks import CALLS_BACK, HELPER_MAKERS, OF_THE_MODEL
from .index import function_in
from .libraries import CHANGES, DYNAMIC, OPAQUE, OPENS, SQL, STATEMENT, Does
from .origins import Origins
from .steps import Context, Steps, class_of, position_of, receiver_of, short_call

_CALLABLES = frozenset({Closure, Function, Decorated, Method})
_ONLY_NAMES_A_FUNCTION = re.compile(
    r"(inspect|typing|logging)\..*|.*\.(partial|wraps|reverse|url_for|getattr|hasattr|isinstance)"
)
_MAKES_AN_ERROR = re.compile(r".*\.[A-Z]\w*(Error|Exception|Warning)")


class Outside:
    def __init__(self, context: Context, summary: Summary) -> None:
        self.context, self.index = context, context.index
        self.origins = Origins(context, summary)
        self.steps = Steps(summary.function.scope.module.path)
        self._summary = summary

    def read(self, site: CallSite) -> None:
        ref, receiver, method = site.callee.ref, receiver_of(site), last_name(site.node)
        if type(ref) is External and self.context.is_idle(ref.name) and not class_of(site.receiver):
            self._handed(site)
            return
        before, cls = len(self.steps.acts), class_of(site.receiver)
        if type(ref) is External and ref.key == "builtins.setattr" and site.node.args:
            if is_loaded(self.context, self.origins, site.node.args[0], site.positional[0], ""):
                self._does((CHANGES,), site, "setattr on a model that is committed")
        elif type(receiver) is n.Call and last_name(receiver) == "super":
            self._of_super(site, method)
        elif cls and not self._is_stored(cls, site):
            self._of_instance(cls, site, method)
        elif type(ref) is External and receiver is not None and OPAQUE.fullmatch(ref.name):
            if self.context.does(ref.name):
                self._of_model(receiver, site)
                self._of_library(ref.name, site)
            else:
                self._of_unknown(receiver, site, method)
        elif receiver and self._of_helper(receiver, site, method):
            self._of_model(receiver, site)
        elif name := ref.name if type(ref) is External else self.origins.imported(site.node.func):
            self._of_library(name, site)
        elif receiver is not None:
            self._of_unknown(receiver, site, method)
        elif made := self.origins.named_class(site.node.func):
            if initializer := self.index.method(made, "__init__"):
                self._may_call(made, initializer, site)
        else:
            self._lose(method or "a computed callee", site)
        if all(act.name != "queue" for act in self.steps.acts[before:]):
            self._handed(site)

    def dispatch(self, cls: Class, name: str, site: CallSite) -> bool:
        """Follow the call into each override. Whether there is one."""
        found = self.index.overrides(cls, name)
        for function, heir in found.items():
            self._may_call(heir, function, site)
        return bool(found)

    def _may_call(self, cls: Class, function: Function, site: CallSite) -> None:
        callee = self.context.enter(cls, function, site.positional, site.named)
        self.steps.call(callee, position_of(site.node), "may call")

    def _is_stored(self, cls: Class, site: CallSite) -> bool:
        """`self.fetch(...)`, where that is a library's function."""
        ref = site.callee.ref
        return type(ref) is External and not any(
            ref.name.startswith(base.name) for base in library_bases(self.context.m, cls)
        )

    def _of_super(self, site: CallSite, method: str) -> None:
        owner, arguments = self._summary.function.owner, self._summary.arguments
        cls = class_of(arguments[0] if arguments else None) or owner
        if cls and owner and (later := self.index.next_method(cls, owner, method)):
            self._may_call(cls, later, site)
        elif cls and library_bases(self.context.m, cls):
            self._inherited(cls, site, method)

    def _of_instance(self, cls: Class, site: CallSite, method: str) -> None:
        if method not in names.HARMLESS_METHODS and self.dispatch(cls, method, site):
            return
        if self.index.has_field(cls, method):
            self._lose(f"{cls.node.name}.{method}", site)
        else:
            self._inherited(cls, site, method)

    def _inherited(self, cls: Class, site: CallSite, method: str) -> None:
        if is_uncommitted(site):
            return
        for base in library_bases(self.context.m, cls):
            found = self.context.does(f"{base.name}().{method}") or ()
            if not {SQL, STATEMENT, OPENS, DYNAMIC}.isdisjoint(found):
                self._does(found, site, f"{base.last}.{method}")
                return
        is_known = self.context.inherited(self.steps, cls, method, position_of(site.node))
        if not is_known and method not in names.HARMLESS_METHODS:
            self._lose(f"{cls.node.name}.{method}", site)

    def _of_library(self, name: str, site: CallSite) -> None:
        found = self.context.does(name)
        if found:
            self._does(found, site, short_call(name))
            method, receiver = last_name(site.node), receiver_of(site)
            if receiver and method.endswith("create") and method in OF_THE_MODEL:
                model = self.origins.project_class(receiver)
                self.context.write_through(self.steps, model, method, position_of(site.node))
        elif found is None and not _MAKES_AN_ERROR.fullmatch(name):
            # The call that made the value is listed already.
            is_on_a_result = "()." in name and last_name(site.node) in names.HARMLESS_METHODS
            if not (is_on_a_result and self.origins.is_from_a_library(site.node.func)):
                self._lose(short_call(name), site)

    def _of_model(self, receiver: n.Expr, site: CallSite) -> bool:
        """Follow the call into the class that the receiver was loaded as, if that defines it."""
        method = last_name(site.node)
        cls = self.origins.project_class(receiver) if self.index.defining(method) else None
        function = self.index.method(cls, method) if cls else None
        if cls and function:
            self._may_call(cls, function, site)
            self.dispatch(cls, method, site)
        return function is not None

    def _of_helper(self, receiver: n.Expr, site: CallSite, method: str) -> bool:
        """`self.get_serializer(...).save()`, where the view names the serializer's class."""
        is_helper = method in CALLS_BACK and self.origins.is_made_by(receiver, *HELPER_MAKERS)
        if cls := self.origins.project_class(receiver) if is_helper else None:
            self._inherited(cls, site, method)
        return cls is not None

    def _of_unknown(self, receiver: n.Expr, site: CallSite, method: str) -> None:
        ref, owner = (site.receiver or NOTHING).ref, last_name(receiver)
        is_harmless = method in names.HARMLESS_METHODS
        is_relation = type(receiver) is n.Attr and owner in self.index.relations
        if is_harmless and not is_relation and (type(ref) in (Text, Shape) or ref is SQL_CLAUSE):
            return
        if type(ref) is Decorated and method in names.ENQUEUES:
            self._does(("queue",), site, f"{owner}.{method}")
        elif self._of_model(receiver, site):
            return
        elif (made := self._made(receiver, site)) and self._is_the_librarys(made, method):
            self._of_library(made, site)
        else:
            found = names.guess(
                names.RELATION if is_relation else owner, method, self.index.imported
            )
            if found is None:
                found = guess_from_arguments(self.index, site, owner, method)
            self._does(found or (), site, f"{owner}.{method}")
            if is_harmless and not self.index.sounds_own(owner, method):
                return
            is_vague = is_harmless or type(ref) is Module
            by_name = [] if is_vague else self.index.likely(owner, method, not found)
            for cls, function in by_name:
                self._may_call(cls, function, site)
            if found is None and not by_name:
                self._lose(f"{owner}.{method}", site)

    def _made(self, receiver: n.Expr, site: CallSite) -> str:
        """The call's whole name, if a library's call made its receiver."""
        is_named = type((site.receiver or NOTHING).ref) is External
        made = "" if is_named else self.origins.library_name(receiver)
        return made and f"{made}.{last_name(site.node)}"

    def _is_the_librarys(self, name: str, method: str) -> bool:
        """A library may hand back one of the project's objects, as `random.choice` does."""
        may_be_own = method not in names.HARMLESS_METHODS and self.index.defining(method)
        return not OPAQUE.fullmatch(name) and bool(self.context.does(name) or not may_be_own)

    def _passes_on(self, site: CallSite) -> bool:
        """Whether it is a wrapper's call of what it wraps, which is followed by itself."""
        node, function = site.node, self._summary.function
        if names.PASSES_ON.fullmatch(last_name(node)):
            return True
        if len(node.args) == 3 and as_text(node.args[0]) == "scope":
            return True
        forwards = any(type(a) is n.Star for a in node.args) or None in dict(node.keywords)
        is_free = type(node.func) is n.Name and not self.origins.is_local(node.func.id)
        return forwards and is_free and self.index.is_nested(function)

    def _lose(self, name: str, site: CallSite) -> None:
        if not self._passes_on(site):
            self.steps.lose(name, position_of(site.node), f"calls {name}, which was not followed")

    def _does(self, found: Does, site: CallSite, call: str) -> None:
        at = position_of(site.node)
        for name in () if is_uncommitted(site) else found:
            if name == DYNAMIC:
                self._lose(call, site)
            elif (effects := closer_look(self.origins, name, site)) is None:
                message = f"calls {call} with SQL that is not known"
                self.steps.lose(f"SQL in {self._summary.function.name}", at, message)
            else:
                self.steps.act(effects, at, f"calls {call}")

    def _handed(self, site: CallSite) -> None:
        """A function that a library is given may be called."""
        m = self.context.m
        for flow in (*site.positional, *site.named.values()):
            if type(flow.ref) not in _CALLABLES:
                continue
            if last_name(site.node) in HANDOFFS or _ONLY_NAMES_A_FUNCTION.fullmatch(site.name):
                return
            target, given = flow.ref, list[Flow]()
            while type(target) is Method:
                given, target = [*target.given, *given], m.force(target.function)
            closure = target if type(target) is Closure else None
            if function := closure.function if closure else function_in(m, target):
                callee = self.context.graph.summaries.unmarked(function, given, {}, closure)
                self.steps.call(callee, position_of(site.node), "hands over")
