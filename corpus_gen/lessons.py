"""The path from installing nifra to the top of its ladder."""

from ..core.diagnostics import Record


class Lesson(Record):
    step: int
    title: str
    goal: str
    commands: list[str] = []
    text: str = ""
    config: str = ""
    """To add to pyproject.toml."""
    verify: str = ""
    """The command that exits with 0 once the step is done."""
    more: str = ""
    """A query for `nifra docs`."""


LESSONS = [
    Lesson(
        1,
        "Install",
        "nifra runs, and finds the app's interpreter.",
        ["pipx install /path/to/a/clone/of/nifra", "nifra doctor"],
        "Install from a path or a git URL, never by name: `nifra` on PyPI is an unrelated package."
        " The app keeps its own environment, and never imports nifra. The type check needs node.",
        verify="nifra doctor",
        more="which interpreter",
    ),
    Lesson(
        2,
        "See the app",
        "Every route is known.",
        ["nifra context", "nifra routes --chain"],
        "Neither command runs the app. If nifra finds no app, or the wrong one, name it in the"
        " config. Mend what is listed as unresolved: it fails the ladder from L1 on.",
        '[tool.nifra]\napp = "shop.main:app"\n',
        "nifra routes",
        "how apps are found",
    ),
    Lesson(
        3,
        "Look it up",
        "New code is written for the versions that are installed.",
        ["nifra types fastapi.APIRouter", 'nifra example "upload a file"', 'nifra docs "baseline"'],
        "`types` gives a declaration and an import that works, `example` only code that typechecks"
        " here, and `docs` the sections that match. `nifra init-agents` offers them, and the other"
        " commands, to a coding agent.",
        more="examples and docs for the installed versions",
    ),
    Lesson(
        4,
        "L0, a typed contract",
        "The types and the whole-app rules hold.",
        ["nifra check", "nifra fix"],
        "Each finding says how to mend it, and `fix` applies what is mechanical and safe. Check"
        " after every edit. In an older app, `nifra check --update-baseline` accepts today's"
        " findings, so that only new ones fail. Warnings do not fail this rung.",
        verify="nifra levels --min 0",
        more="the baseline",
    ),
    Lesson(
        5,
        "L1, route assurance",
        "Each route has the guards that a policy asks of it.",
        ["nifra init", "nifra assure"],
        "`init` writes a policy into the config, from the app as it is. Read its list of public"
        " routes: whatever stays there needs no guard. From then on, a route that loses its guard"
        " fails. The first rule that matches owns a route.",
        verify="nifra levels --min 1",
        more="assurance policy evidence",
    ),
    Lesson(
        6,
        "L2, a capability lockfile",
        "What each route can do has been reviewed.",
        ["nifra capabilities snapshot", "nifra capabilities check"],
        "The snapshot lists each route's effects, such as `db.write` or `net`. Review and commit"
        " capabilities.lock.json. Any difference then fails until the next snapshot, and"
        " `nifra capabilities explain` shows the calls that lead to an effect. A GET that writes"
        " fails even so: mend it, or name it in `accept-writes`.",
        verify="nifra levels --min 2",
        more="capabilities lockfile effects",
    ),
    Lesson(
        7,
        "L3, a route manifest",
        "The contract is written down, and agrees with the running app.",
        ["nifra manifest emit", "nifra manifest verify"],
        "This is the first step that starts the app, with its lifespan, in a child process. Commit"
        " nifra.manifest.json. `nifra manifest diff` tells breaking changes from compatible ones.",
        verify="nifra levels --min 3",
        more="manifest emit verify diff",
    ),
    Lesson(
        8,
        "L4, invariant-tested",
        "No generated request breaks an invariant, and no route is left untested.",
        ["nifra invariants"],
        "Requests go only to the executor that you name: an app with a throwaway database, and"
        " nothing real behind it. The headers let them past authentication. Each failure comes"
        " with a command that replays it. A route that no request got into is a gap, and fails too."
        " When all hold, put the command below into CI; `nifra prove` checks a single change.",
        '[tool.nifra.invariants]\nexecutor = "tests.isolated:app"\n'
        'headers = { Authorization = "Bearer test" }\n',
        "nifra levels --min 4",
        "invariants executor",
    ),
]
