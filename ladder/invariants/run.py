"""One run of L4, from the source to the report."""

import os
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from ...analyzers.analysis import open_analysis
from ...analyzers.contracts.model import operation_key
from ...analyzers.python.modules import ModuleIndex
from ...core.config import Invariants
from ...core.errors import NifraError
from ...core.lifetime import Cancellation
from ...core.progress import Progress
from ...core.suggest import did_you_mean
from ...core.workspace import Workspace
from ...runtime.launch import plan_launch
from ...runtime.records import Request
from ...runtime.target import locate
from ...runtime.wire import check_request
from ..manifest.router import Running
from .credentials import every_set_of_headers, example_values
from .executor import Executor
from .facts import Facts, facts_of
from .gaps import gaps_in
from .judge import Finding, Key
from .operations import Operation, operations_of
from .records import Call, Failure, Gap, Report
from .replays import MOST_STEPS, confirmed
from .reporting import ConfigRedactor, Reporter
from .trials import Trials

_MOST_OF_A_KIND = 5  # for one route and invariant


class Options(NamedTuple):
    seed: int
    only: Collection[str] | None
    env_files: Sequence[Path]
    replay: Sequence[Call]


def run(
    workspace: Workspace, options: Options, cancellation: Cancellation | None, progress: Progress
) -> Report:
    config, cancellation = workspace.config.invariants, cancellation or Cancellation()
    for headers in every_set_of_headers(config):
        check_request(Request(path="/", headers=headers))
    with open_analysis(workspace, progress=progress) as analysis:
        facts = facts_of(analysis)
        index = ModuleIndex(analysis.snapshot.files, workspace.root.name)
    target = locate(config.executor or "", workspace.root, index)
    launch = plan_launch(workspace, target, options.env_files)
    launch = launch._replace(redactor=(redactor := ConfigRedactor(launch.redactor, config)))
    progress("Starting the executor", 0, 0)
    with closing(Executor(launch, config, facts.inert_modules, cancellation)) as executor:
        running = _router_of(executor, options)
        operations, gaps = operations_of(running, facts, config, lambda t: redactor.code(t) == t)
        _check_examples(config, operations)
        trials = Trials(executor, operations)
        reporter = _reporter(workspace, options, redactor)
        if options.replay:
            chosen, gaps, failures = _replay(trials, options.replay, reporter)
        else:
            from .campaign import run_campaign

            chosen, gaps = _chosen(operations, gaps, options.only, facts)
            run_campaign(trials, chosen, example_values(config), options.seed, progress)
            gaps += gaps_in(chosen, trials.tallies, trials.findings)
            failures = _failures(trials, chosen, reporter, progress)
    return Report(
        ok=not (failures or gaps),
        seed=options.seed,
        routes=len({operation.listed_as for operation in chosen}),
        requests=executor.requests,
        failures=failures,
        gaps=gaps,
    )


def _router_of(executor: Executor, options: Options) -> Running:
    """jsonschema and hypothesis are imported while the child imports the app."""
    with ThreadPoolExecutor(1) as pool:
        pool.submit(import_module, ".validation", __package__)
        if not options.replay:
            pool.submit(import_module, ".campaign", __package__)
        return executor.router()


def _check_examples(config: Invariants, operations: list[Operation]) -> None:
    labels = [operation.label for operation in operations]
    for label in config.examples.keys() - {*labels}:
        raise _no_such_route(label, labels, "[invariants.examples]")


def _no_such_route(label: str, labels: list[str], where: str) -> NifraError:
    remedy = did_you_mean(label, labels) + "Write it as `nifra routes` does: `GET /items/{id}`."
    return NifraError(f"{where} names `{label[:200]}`, which the executor does not serve.", remedy)


def _chosen(
    operations: list[Operation], gaps: list[Gap], only: Collection[str] | None, facts: Facts
) -> tuple[list[Operation], list[Gap]]:
    if only is None:
        nothing = Gap(
            "* /", "The executor serves no route that is known.", "Give it the whole app."
        )
        return operations, gaps if operations or gaps else [nothing]

    def key(label: str) -> str:
        return operation_key(*label.partition(" ")[::2])

    labels = [label for o in operations for label in (o.label, o.listed_as)]
    labels += [f"{route.method} {route.path}" for route in facts.routes]
    for label in only:
        if key(label) not in map(key, labels):
            raise _no_such_route(label, labels, "`route`")
    wanted = {*map(key, only)}
    chosen = [o for o in operations if wanted & {key(o.label), key(o.listed_as)}]
    return chosen, [gap for gap in gaps if key(gap.route) in wanted]


def _reporter(workspace: Workspace, options: Options, redactor: ConfigRedactor) -> Reporter:
    command = ["nifra", "invariants"]
    for file in options.env_files:
        command += "--env-file", os.path.relpath(file, workspace.root)
    routes = [word for label in sorted(options.only or ()) for word in ("--route", label)]
    return Reporter(redactor, command, ["--seed", str(options.seed), *routes])


def _failures(
    trials: Trials, chosen: list[Operation], reporter: Reporter, progress: Progress
) -> list[Failure]:
    order = {operation.listed_as: at for at, operation in enumerate(chosen)}
    kinds: dict[tuple[str, str], list[Finding]] = {}
    for key in sorted((k for k in trials.findings if k[0] in order), key=lambda k: order[k[0]]):
        kinds.setdefault(key[:2], []).append(trials.findings[key])
    findings = [finding for alike in kinds.values() for finding in alike[:_MOST_OF_A_KIND]]
    failures: list[Failure] = []
    for done, finding in enumerate(findings):
        progress("Replaying the failures", done, len(findings))
        alone = confirmed(trials.executor, finding)
        failures.append(reporter.failure(alone or finding, is_alone=bool(alone)))
    return failures


def _replay(
    trials: Trials, calls: Sequence[Call], reporter: Reporter
) -> tuple[list[Operation], list[Gap], list[Failure]]:
    """The last call is the one that is judged."""
    if len(calls) > MOST_STEPS:
        raise NifraError(f"A replay has over {MOST_STEPS} calls.", "Copy one from a failure.")
    for call in calls:
        if call.route not in trials.operations:
            raise _no_such_route(call.route, [*trials.operations], "The replay")
    chosen = [trials.operations[call.route] for call in calls]
    for call in calls:
        trials.latest = dict[Key, Finding]()
        if trials.send(call) is None:
            reason = "It could not be sent: its input is unfit, or quotes what no answer holds."
            return chosen, [Gap(call.route, reason, "Run `nifra invariants` again.")], []
    return chosen, [], [reporter.failure(f, is_alone=True) for f in trials.latest.values()]
