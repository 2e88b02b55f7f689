"""`nifra routes`, cold, beside importing the app, which is how other tools learn its routes."""

from subprocess import CompletedProcess

from harness.bench import Bench, forget
from harness.cases import Case, Target, require
from harness.downloads import install_dependencies

from .lints import main_routes, same, uncached

BUDGET_SECONDS = 20

# The installed copy, whose bytecode is compiled.
IMPORT = """
import inspect, os, pkgutil, sys

if ":" in sys.argv[1]:
    app = pkgutil.resolve_name(sys.argv[1])
    app = app() if inspect.isfunction(app) else app
else:
    os.environ["DJANGO_SETTINGS_MODULE"] = sys.argv[1]
    import django, django.urls
    django.setup()
    app = django.urls.get_resolver().url_patterns
print("built", bool(app))
"""


def cases(bench: Bench) -> list[Case]:
    app, home = bench.fresh_copy(), bench.empty_folder()
    routes = [bench.nifra, "routes"]
    listed = uncached(routes, app)
    name = main_routes(bench, app)[0]["app"]

    def built(done: CompletedProcess[str]) -> None:
        require("built True" in done.stdout, "build the app", done)

    return [
        Case(
            "importing the app",
            [install_dependencies(bench.wheel) / "bin" / "python", "-c", IMPORT, name],
            home,
            built,
            env={"HOME": str(home), "DO_NOT_TRACK": "1"},
            is_peer=True,
            needs_warm_up=True,
        ),
        Case(
            "nifra routes, cold",
            routes,
            app,
            verify=lambda done: same(done, listed),
            prepare=lambda: forget(app),
            target=Target("importing the app", 1 / 3),
        ),
    ]
