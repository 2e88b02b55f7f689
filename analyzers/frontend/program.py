"""Every script's facts, linked."""

import re
from collections.abc import Iterator
from functools import cached_property
from posixpath import commonpath, dirname, relpath

from ...core.diagnostics import Place
from ..fact_store import load_facts
from .clients import CREATE_CLIENT, Clients
from .model import Frontend, Notes, Request, UntypedClient
from .modules import Modules
from .nodes import Call, ScriptFacts
from .values import Evaluator, Frame, Library, Value

_TYPED_CLIENT = re.compile(r"openapi-fetch|orval|@hey-api/.*")
_TEST = re.compile(r"(^|/)(tests?|__tests__|__mocks__|e2e|cypress)/|\.(test|spec|cy|stories)\.\w+$")


class Program:
    def __init__(self, frontend: Frontend) -> None:
        analysis = frontend.analysis
        self.facts = load_facts(
            "frontend", frontend.scripts, ScriptFacts, analysis.cache, analysis.progress
        )
        self.modules = Modules(analysis.snapshot.files)
        self._evaluator = Evaluator(self.facts, self.modules)

    @cached_property
    def _calls(self) -> list[tuple[str, Call, Value]]:
        return [
            (path, call, self._evaluator.value(call.apply.callee, Frame(path)))
            for path, facts in self.facts.items()
            for call in facts.calls
        ]

    @cached_property
    def requests(self) -> list[Request]:
        """Tests are left out: they call mocks, and ask for missing paths on purpose."""
        calls = [entry for entry in self._calls if not _TEST.search(entry[0])]
        clients = Clients(self._evaluator, calls)
        requests = [request for entry in calls for request in clients.requests_of(*entry)]
        has_client = {
            path: any(map(_TYPED_CLIENT.fullmatch, self.modules.dependencies_of(path)))
            for path in {request.place.file for request in requests}
        }
        for request in requests:
            request.could_be_typed = request.kind == "raw" and has_client[request.place.file]
        return requests

    def notes(self) -> Notes:
        files = self.facts.items()
        return Notes(
            {path: facts.suppressions for path, facts in files if facts.suppressions},
            [(Place(path, *f.problem.start), f.problem.message) for path, f in files if f.problem],
            [*self._untyped_clients()],
            bool(self.requests),
        )

    def _untyped_clients(self) -> Iterator[UntypedClient]:
        for path, call, callee in self._calls:
            is_factory = isinstance(callee, Library) and callee.name in CREATE_CLIENT
            if is_factory and self.facts[path].is_typescript and not call.has_type_arguments:
                client = UntypedClient(Place(path, *call.start), Place(path, *call.callee_end))
                self._find_type(client, path)
                yield client

    def _find_type(self, client: UntypedClient, path: str) -> None:
        imports = [item for item in self.facts[path].imports if item.is_declaration]
        schemas = [name for name, facts in self.facts.items() if "paths" in facts.exported_types]
        at_hand = ["paths"] * (path in schemas) + [
            local
            for item in imports
            for name, local in item.names
            if name == "paths" and schemas and self.modules.resolve(item.source, path)
        ]
        shared = {schema: len(commonpath([schema, path])) for schema in schemas}
        nearest = [schema for schema in schemas if shared[schema] == max(shared.values())]
        if len(at_hand) == 1:
            client.type_name = at_hand[0]
        elif not at_hand and len(nearest) == 1 and imports:
            source = relpath(f"/{nearest[0]}", f"/{dirname(path)}")
            wants_suffix = any(re.match(r"\..*\.js$", item.source) for item in imports)
            source = re.sub(r"(\.d)?\.tsx?$", ".js" if wants_suffix else "", source)
            client.type_name = "paths"
            client.type_source = source if source.startswith("../") else f"./{source}"
            client.last_import = Place(path, *imports[-1].end)
