"""A pyright that is warm, or resumes from the cache, finds what a cold one finds with less work."""

import json
import os
import random
import re
import signal
import subprocess
import sys
import threading
import venv
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from nifra.analyzers.typecheck import Typecheck, plan, runner, warm
from nifra.analyzers.typecheck.interface import changed_names, outline_of
from nifra.core.cache import Cache
from nifra.core.files import SourceFile, take_snapshot
from nifra.core.lifetime import Cancellation, Cancelled, Session
from nifra.core.workspace import open_workspace

WRONG = "x: int = ''\n"
NUMBER, TEXT = "value: int = 1\n", "value: str = 'a'\n"


class Project:
    def __init__(self, root: Path, session: Session | None) -> None:
        self.root, self.session = root, session

    def write(self, files: dict[str, str | None]) -> None:
        for name, text in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True) if text is None else path.write_text(text)

    def typecheck(self, *, cached: bool = False, **options) -> Typecheck:
        workspace = open_workspace(self.root)
        cache = Cache(self.root, enabled=cached)
        return Typecheck(workspace, take_snapshot(workspace), cache, **options)

    def following(self, **options) -> Typecheck:
        return self.typecheck(**{"session": self.session, "cached": not self.session} | options)

    def after(self, files: dict[str, str | None], **options) -> list[str]:
        self.write(files)
        with self.following(**options) as running:
            result = running.result()
        assert result.failure == ""
        return [f"{problem.file}:{problem.line}" for problem in result.problems]

    def agrees_after(self, files: dict[str, str | None]) -> int:
        self.write(files)
        with self.following() as kept, self.typecheck() as cold:
            assert kept.result() == cold.result(), files
            return len(cold.result().problems)

    def pids(self) -> list[int]:
        return [child.pid for child in residents(psutil.Process(), self.root)]


def residents(parent: psutil.Process, root: Path) -> list[psutil.Process]:
    alive = (child for child in parent.children() if child.status() != psutil.STATUS_ZOMBIE)
    return [c for c in alive if str(plan.RESIDENT) in c.cmdline() and c.cwd() == str(root)]


@pytest.fixture
def project(tmp_path: Path, monkeypatch: pytest.MonkeyPatch):
    for name in ("PYTHONPATH", "UV_PROJECT_ENVIRONMENT", "NODE_OPTIONS"):
        monkeypatch.delenv(name, raising=False)
    root = tmp_path.resolve() / "my [app]"
    venv.create(root / ".venv", symlinks=True)
    with closing(Session()) as session:
        yield Project(root, session)
    assert residents(psutil.Process(), root) == []


@pytest.fixture(params=["warm", "resumed"])
def either(project, request):
    return project if request.param == "warm" else Project(project.root, None)


def test_a_new_process_checks_only_what_an_edit_reaches(project, monkeypatch):
    project, runs = Project(project.root, None), []
    trace_in = plan.Plan.trace_in

    def noting(self, scratch):
        skipped = json.loads((scratch / "skipped.json").read_text())
        runs.append("".join(sorted(Path(path).stem for path in skipped)))
        trace = trace_in(self, scratch)
        assert str(project.root / "c.py") not in trace.read.keys() & skipped  # none imports it
        return trace

    def left_out_after(files) -> tuple[list[str], list[str]]:
        runs.clear()
        return runs, project.after(files)

    monkeypatch.setattr(plan.Plan, "trace_in", noting)
    body, user = "def get() -> {}:\n    return {}\n", "import a\nn: int = a.get()\n"
    files = {"a.py": body.format("int", 1), "b.py": user, "c.py": WRONG, "web.ts": ""}
    assert left_out_after(files) == ([""], ["c.py:1"])
    assert left_out_after({"web.ts": "export {}"}) == ([], ["c.py:1"])
    assert left_out_after({"a.py": body.format("int", "''")}) == (["bc"], ["a.py:2", "c.py:1"])
    assert left_out_after({"a.py": body.format("str", "''")}) == (["c"], ["b.py:2", "c.py:1"])
    assert left_out_after({"c.py": None, "d.py": WRONG}) == (["ab"], ["b.py:2", "d.py:1"])
    assert left_out_after({"a.py": None}) == (["d"], ["b.py:1", "d.py:1"])
    assert left_out_after({"a.py": body.format("int", 1)}) == (["d"], ["d.py:1"])
    assert left_out_after({"enum.py": ""})[0] == [""]  # typeshed's stubs seek it


def test_one_process_follows_edits_new_files_renames_and_deletions(project):
    user = "from app.middle import get\nn: int = get()\n"
    middle = "from . import base\ndef get(): return base.value\n"
    files = {"app/__init__.py": "", "app/base.py": NUMBER, "app/middle.py": middle, "user.py": user}
    assert project.after(files) == []
    pids = project.pids()
    assert project.after({"app/base.py": TEXT, ".pytest_cache/v": "", "a.log": ""}) == ["user.py:2"]
    assert project.after({"app/base.py": None, "app/other.py": NUMBER}) == ["app/middle.py:1"]
    assert project.after({"app/base.py": TEXT + WRONG}) == ["app/base.py:2", "user.py:2"]
    assert project.after({"user.py": "import json\njson.value\n"}) == ["app/base.py:2", "user.py:2"]
    assert project.agrees_after({"json.py": NUMBER, "app/base.py": ""})
    assert project.agrees_after({"json.py": None}) == len(project.after({})) == 2
    assert project.pids() == pids != []


def test_stubs_packages_and_settings_count(either):
    project = either
    library = next(project.root.glob(".venv/lib/*/site-packages")) / "lib/__init__.py"
    assert project.after({"a.py": "import lib\nn: int = lib.value\n"}) == ["a.py:1"]
    assert project.after({library: TEXT}) == ["a.py:2"]
    assert project.after({library: NUMBER}) == []
    assert project.after({"typings/lib.pyi": "value: str\n"}) == ["a.py:2"]
    assert project.after({"pyrightconfig.json": '{"reportAssignmentType": false}'}) == []
    assert project.after({"pyrightconfig.json": '{"reportImportCycles": true}'}) == ["a.py:2"]
    local = "def f() -> None:\n    {}\n    print()\n"
    assert project.agrees_after({"a.py": "import b\n", "b.py": local.format("import a")}) == 1
    assert project.after({"b.py": local.format("import os")}) == []
    assert project.agrees_after({"pyrightconfig.json": '{"nonsense": 1}'}) == 0


def test_only_what_an_edit_reaches_is_checked_again(project):
    body = "def get() -> int:\n    return {}\n"
    project.after(
        {
            "a.py": body.format(1),
            "b.py": "import a\ndef use() -> None:\n    a.get().no\ndef passes(): return a.get()\n",
            "c.py": "import a, b\nb.use()\n",
            "d.py": "from b import passes\nn: int = passes()\nfrom os.path import *\n",
        }
    )

    def checked_after(a: str) -> tuple[str, list[str]]:
        found = project.after({"a.py": a})
        trace = (
            project.session.keep(warm.Pool, warm.Pool)._kept[project.root].scratch
        ) / "trace.json"
        return "".join(n for n in "abcd" if f'/{n}.py":true' in trace.read_text()), found

    assert checked_after("# more\n" + body.format("''")) == ("a", ["a.py:3", "b.py:3"])
    assert checked_after("import os\ndef new(): ...\n" + body.format(1)) == ("a", ["b.py:3"])
    assert checked_after("def get(): return ''\n") == ("abd", ["b.py:3", "d.py:2"])
    project.write({"e.py": WRONG})
    assert checked_after("def get(): return ''\n") == ("", ["b.py:3", "d.py:2", "e.py:1"])


# Each is base.py, as it is «before|after» an edit, and middle.py, whose `value` user.py takes.
TAKE, TAKE_ALL = "from base import value", "from base import *"
FAR_REACHING = {
    "wildcard": ("value = «1|''»", TAKE_ALL),
    "wildcard_over_all": ("__all__ = ['value']\n«other|value» = ''", TAKE_ALL),
    "all": ("value = 1\n__all__ = [«'value'|»]", TAKE_ALL),
    "renamed_module": ("a = «1|''»", "import base as b\nc = b\nvalue = c.a"),
    "missing_name": ("«other|value» = 1", TAKE),
    "getattr": ("«|def __getattr__(name) -> int: ...»", "import base\nvalue = base.value"),
    "protocol": ("__index__ = «lambda: 1|1»", "import base\nvalue = len(range(base))"),
    "quoted_annotation": ("T = «int|str»", "import base\nvalue: 'base.T'"),
    "type_comment": ("T = «int|str»", "import base\nvalue = eval('')  # type: base.T"),
    "alias": ("a = «1|''»\nvalue = a", TAKE),
    "assertion": ("a: object = eval('')\nassert isinstance(a, «int|str»)\nvalue = a", TAKE),
    "or_exit": ("a: int | None = eval('')\n«|a or exit()»\nvalue = a", TAKE),
    "else_exit": ("a: int | None = eval('')\nb = «1|1 if a else exit()»\nvalue = a", TAKE),
    "class_test": ("a: int | None = eval('')\nclass A: «pass|assert a»\nvalue = a", TAKE),
    "attribute": ("class A: a: int | str\nA.a = «1|''»\nvalue = A.a", TAKE),
    "order": ("a = 1\n«value = a\na = ''|a = ''\nvalue = a»", TAKE),
    "raise": ("«|raise OSError»\nvalue = ''", TAKE),
    "compatibility_letter": ("file = «1|''»", "from base import \ufb01le as value"),
    "no_return": (
        "from typing import NoReturn\ndef stop() -> «None|NoReturn»: raise OSError",
        "from base import stop\na = 1\nif input():\n a = ''\n stop()\nvalue = a",
    ),
}


def test_changes_that_reach_far(either):
    project = either
    old, new = {}, {}
    for kind, (base, middle) in FAR_REACHING.items():
        for files, side in ((old, r"\1"), (new, r"\2")):
            files[f"{kind}/base.py"] = re.sub(r"«([^|]*)\|([^»]*)»", side, base)
        user = "import middle\nn: int = middle.value\n"
        project.write({f"{kind}/middle.py": middle, f"{kind}/user.py": user})
    first = project.after(old)
    pids = project.pids()
    project.agrees_after(new)
    differing = {place.partition("/")[0] for place in {*first} ^ {*project.after({})}}
    assert differing == {*FAR_REACHING}
    assert (project.after(old), project.pids()) == (first, pids)


def test_a_wildcard_sees_a_submodule_come_and_go(either):
    project = either
    user = "from app import *\nn: int = late.value\n"
    project.after({"app/__init__.py": "__all__ = ['late']\n", "user.py": user})
    assert project.after({"app/late.py": TEXT}) == ["user.py:2"]
    project.agrees_after({"app/late.py": None})


def test_a_stub_passes_a_change_on(either):
    project = either
    user = "from middle import value\nn: int = value\n"
    files = {"base.py": NUMBER, "middle.pyi": "from base import value as value", "user.py": user}
    assert project.after(files) == []
    assert project.after({"base.py": TEXT}) == ["user.py:2"]


@pytest.mark.parametrize(
    ("template", "old", "new", "same"),
    [
        ("def f() -> int: return {}", "1", "'a'", True),
        ("class A:\n def f(self) -> int:\n  return {}\n", "1", "(\n2)  # why", True),
        ("def f(): return {}", "1", "'a'", False),
        ("def f(a={}) -> int: return 1", "'a'", '"a"', False),
        ("class A:\n def f(self) -> None:\n  a = {}\n  self.a = a", "1", "'a'", False),
        ("class A(Protocol):\n def f(self) -> None:\n  {}", "print()", "...", False),
        ("class A(P):\n def f(self) -> None:\n  {}", "f()", "raise NotImplementedError", False),
        ("def f() -> None:\n global a\n a = {}", "1", "'a'", False),
        ("async def f() -> AsyncIterator[int]:\n {} a", "return", "yield", False),
        ("a = [1, '']\n# {}", "note", "pyright: strictListInference=true", False),
        ("a = []  # type: {}", "list[int]", "list[str]", False),
        ("a = '''\n# {}\n'''", "one", "two", False),
        ("def f() -> int: return {}", "1", "(", False),
    ],
)  # fmt: skip
def test_what_importers_can_see(template, old, new, same):
    before, after = (SourceFile("a.py", template.format(t).encode(), b"") for t in (old, new))
    assert (changed_names(outline_of(before), outline_of(after)) == set()) is same


def random_module(choose: random.Random, names: list[str]) -> list[str]:
    """Its parts, each of which an edit may replace alone."""
    other, kind = choose.choice(names), choose.choice(["int", "str"])
    value = choose.choice(["1", "''", "other.value", "other.get()", "other.Box().item"])
    return [
        choose.choice([f"from . import {other} as other\n", f"import app.{other} as other\n"]),
        choose.choice(["", "", f"from .{other} import *\n", f"from .{other} import get, Box\n"]),
        f"value{choose.choice(['', f': {kind}'])} = {value}\n",
        f"def get(){choose.choice(['', f' -> {kind}', ' -> int'])}:\n",
        choose.choice([f"    return {value}\n", f"    a: str = {value}\n    return a\n"]),
        f"class Box:\n    def __init__(self) -> None:\n        self.item = {value}\n",
        f"used: tuple[{kind}, {kind}, {kind}] = other.get(), other.Box().item, other.value\n",
    ]


@pytest.mark.parametrize("seed", range(int(os.environ.get("NIFRA_WARM_SEEDS", "1"))))
def test_random_edits(either, seed):
    project = either
    choose, names = random.Random(seed), ["m0", "m1", "m2", "m3", "m4"]

    def module(name: str) -> list[str]:
        return random_module(choose, names[: names.index(name)] or ["base"])

    modules = {name: module(name) for name in names}
    base = NUMBER + "def get(): return 1\nclass Box: item = 1\n"
    start = {f"app/{name}.py": "".join(parts) for name, parts in modules.items()}
    project.after(start | {"app/__init__.py": "", "app/base.py": base})
    pids, counts = project.pids(), set()
    for step in range(24 if project.session else 8):  # each takes a new process
        name = choose.choice(names)
        for part in choose.choice([[4], [4], [3], [2], [5], [0, 1]]):
            modules[name][part] = module(name)[part]
        edit = {f"app/{name}.py": None if choose.random() < 0.15 else "".join(modules[name])}
        if step % 4 == 3:  # a cold run is slow, and a stale finding would last
            counts.add(project.agrees_after(edit))
        else:
            project.after(edit)
    assert len(counts) > 1 and project.pids() == pids


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_it_restarts_when_it_dies_or_hangs(project, monkeypatch, blow):
    monkeypatch.setattr(warm, "_LEAST_PATIENCE_SECONDS", 0.5)
    monkeypatch.setattr(warm, "_PATIENCE", 0)
    project.after({"a.py": ""})
    (first,) = project.pids()
    os.kill(first, blow)
    assert project.after({"a.py": WRONG}) == ["a.py:1"]
    assert len(project.pids()) == 1 and not psutil.pid_exists(first)


def test_it_never_passes_without_an_answer(project, monkeypatch):
    project.write({"a.py": WRONG, "exit.cjs": ""})
    with project.typecheck(session=project.session, seconds=0.01) as running:
        assert "did not finish" in running.result().failure
    monkeypatch.setattr(warm, "RESIDENT", project.root / "exit.cjs")
    assert project.after({}) == ["a.py:1"]  # by a cold run


def test_a_cached_answer_warms_it_and_an_edit_meanwhile_is_seen(project):
    project.write({"a.py": NUMBER, "b.py": "import a\nn: int = a.value\n"})
    with project.typecheck(cached=True) as cold:
        cold.result()
    assert project.after({}, cached=True) == []
    pids = project.pids()
    assert project.after({"a.py": TEXT}, cached=True) == ["b.py:2"]
    assert project.pids() == pids != []


@pytest.mark.parametrize("is_warm", [True, False])
def test_cancelling_ends_it(project, is_warm):
    project.write({"a.py": WRONG})
    cancellation = Cancellation()
    session = project.session if is_warm else None
    checking = project.typecheck(session=session, cancellation=cancellation)
    with pytest.raises(Cancelled), checking as running:
        threading.Timer(0.05, cancellation.cancel).start()
        running.result()
    assert project.pids() == []
    assert project.after({}) == ["a.py:1"]


def test_their_number_and_memory_are_bounded(project, monkeypatch):
    monkeypatch.setattr(warm, "MOST_ALIVE", 1)
    other = Project(project.root.with_name("other"), project.session)
    project.after({"a.py": ""})
    other.after({"a.py": ""})
    assert (len(project.pids()), len(other.pids())) == (0, 1)
    monkeypatch.setattr(warm, "MOST_BYTES", 1_000_000)
    assert other.after({"a.py": WRONG}) == ["a.py:1"]
    assert other.pids() == []


def test_watch_keeps_one_that_follows_changes_and_ends_with_it(project):
    project.write({"a.py": TEXT, "b.py": "import a\nn: int = a.value\n", "a.new": NUMBER})
    command = [Path(sys.executable).with_name("nifra"), "check", "--watch", "--json"]
    with subprocess.Popen(command, cwd=project.root, stdout=subprocess.PIPE) as watching:
        deadline = threading.Timer(120, watching.kill)
        deadline.start()

        def failing_files() -> list[str]:
            return [d["file"] for d in json.loads(watching.stdout.readline())["diagnostics"]]

        try:
            assert failing_files() == ["b.py"]
            (project.root / "b.py").rename(project.root / "c.py")
            assert failing_files() == ["c.py"]
            (project.root / "a.new").rename(project.root / "a.pyi")
            assert failing_files() == []
            (resident,) = residents(psutil.Process(watching.pid), project.root)
        finally:
            watching.kill()
            deadline.cancel()
    psutil.wait_procs([resident], timeout=2)
    assert not resident.is_running() or resident.status() == psutil.STATUS_ZOMBIE


def test_a_new_session_resumes_from_the_cache_until_its_pyright_is_ready(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "FILES_WORTH_SKIPPING", 1)
    root = tmp_path.resolve()
    venv.create(root / ".venv", symlinks=True)
    Project(root, None).after({"a.py": NUMBER, "b.py": WRONG, "c.py": NUMBER})
    with closing(Session()) as session:
        project = Project(root, session)
        project.after({}, cached=True)
        (resident,) = residents(psutil.Process(), root)
        resident.suspend()  # as slow as on the largest project
        assert project.after({"a.py": WRONG}, cached=True, seconds=120) == ["a.py:1", "b.py:1"]
        resident.resume()
        assert project.after({"b.py": NUMBER}) == ["a.py:1"]
        assert project.pids() == [resident.pid]
