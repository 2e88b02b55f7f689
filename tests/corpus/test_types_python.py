"""What `nifra types` offers from Python packages, held against what Python imports."""

import ast
import sysconfig
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nifra.corpus_gen.declarations.python.skeleton import parse_skeleton

from ..support.site import Site

LIBRARY = {
    "lib/__init__.py": """
        import os, sys
        from typing import TYPE_CHECKING
        from other import Shared as Shared
        from ._impl import Client, helper as renamed
        from .starred import *
        if TYPE_CHECKING:
            from ._impl import OnlyForCheckers
        try:
            from absent import fast
        except ImportError:
            HAS_FAST = False
        else:
            HAS_FAST = True
        try:
            try:
                import absent as codec
            except ImportError:
                import absent_too as codec
        except ImportError:
            codec = None
        backend = None
        for candidate in ("json",):
            backend = candidate
        if backend is None:
            raise ImportError
        if codec is not None:
            def compress(): ...
        if HAS_FAST:
            def accelerate(): ...
        if sys.version_info >= (3, 8):
            def modern(a): ...
        else:
            def modern(b): ...
            def ancient(): ...
        if os.environ.get("LIB_DEBUG"):
            def debug(): ...
        def gone(): ...
        del gone
    """,
    "lib/_impl.py": '''
        from typing import Annotated, overload
        from other import Base, Left, Right
        def Doc(text): ...
        class OnlyForCheckers: ...
        def helper(): ...
        class Client(Left, Right):
            """Talks to the server.

            At length.
            """
            retries: int = 3
            def __init__(self, url: Annotated[str, Doc("Where it is.")], *, timeout=5):
                #: The address.
                self.url = url
                self._hidden = 1
            @overload
            def get(self, key: int) -> int: ...
            @overload
            def get(self, key: str) -> str: ...
            def get(self, key):
                text = """
        def not_a_method(self): pass
                """
            fetch = get
            def _private(self): ...
    ''',
    "lib/starred.py": """
        from . import listed
        from .listed import *
        __all__ = ["first"] + listed.__all__
        __all__ += ["second"]
        def first(): ...
        def second(): ...
        def unlisted(): ...
    """,
    "lib/listed.py": "__all__ = ['third']\ndef third(): ...\n",
    "lib/extra.py": "from .needy import x\ndef feature(): return x\n",
    "lib/needy.py": "try:\n    import absent\nexcept ImportError:\n    raise RuntimeError\nx = 1\n",
    "lib/lazy.py": """
        from importlib import import_module
        from typing import TYPE_CHECKING
        if TYPE_CHECKING:
            from absent import Optional
            from ._impl import Client
        __all__ = ["Client", "helper", "Optional"]
        _WHERE = {"Client": "lib._impl", "helper": "lib._impl", "Optional": "absent"}
        def __getattr__(name):
            if name not in _WHERE:
                raise AttributeError(name)
            return getattr(import_module(_WHERE[name]), name)
    """,
    "lib/attached.py": """
        from other import attach
        attach(__name__, by_module={"lib._impl": ["helper"]})
    """,
    "lib/typed.py": 'def parse(text, strict=False):\n    """From the source."""\n',
    "lib/typed.pyi": "class Imagined: ...\ndef parse(text: str) -> int: ...\n",
}
OTHER = {
    "other.py": """
        class Shared: ...
        class Base:
            def close(self, force=False): ...
            def who(self, base): ...
        class Left(Base): ...
        class Right(Base):
            def who(self, right): ...
        def untyped(x): ...
        def attach(name, by_module):
            import sys
            for module, names in by_module.items():
                vars(sys.modules[name]).update({n: vars(sys.modules[module])[n] for n in names})
    """
}
OFFERED = "Client renamed Shared first second third modern HAS_FAST lazy.Client lazy.helper typed"
OFFERED += " attached.helper"
NOT_IMPORTABLE = "OnlyForCheckers fast compress accelerate ancient debug gone extra.feature"


@pytest.fixture
def site(project):
    site = Site(project)
    site.install("lib", LIBRARY)
    site.install("other", OTHER, "2.5")
    return site


def only(project, *arguments):
    (match,) = project.json("types", *arguments)["matches"]
    return match


def test_it_offers_what_imports_and_nothing_else(project, site):
    imports = [only(project, f"lib.{name}")["import"] for name in OFFERED.split()]
    assert site.runs("\n".join(imports))
    for name in (*NOT_IMPORTABLE.split(), "lazy.Optional", "typed.Imagined"):
        assert not site.runs("from {} import {}".format(*f"lib.{name}".rsplit(".", 1))), name
        assert project.json("types", f"lib.{name}")["matches"] == [], name


@pytest.mark.parametrize("name", ["lib.os", "lib._impl.Client", "lib.starred.unlisted"])
def test_what_is_not_meant_for_others_is_not_offered(project, site, name):
    assert project.run("types", name).exit_code == 1


UNLOADABLE = {
    "trap/__init__.py": "",
    "trap/base.py": "from .features import Features\nclass Wrapper: ...\n",
    "trap/features.py": "from .base import Wrapper\nclass Features: ...\n",
    "trap/console.py": "import sys\nassert sys.platform == 'win32'\ndef paint(): ...\n",
    "trap/dlls.py": "from ctypes import windll\ndef load(): ...\n",
    "trap/shim.py": """
        class Shim:
            def require(self, *, loudly=True):
                try:
                    import absent
                except ImportError as error:
                    if loudly:
                        raise ImportError("Install the extra.") from error
            def probe(self, loudly=False):
                try:
                    import absent
                except ImportError:
                    if loudly:
                        raise
        shim = Shim()
    """,
    "trap/aio.py": "from . import shim\nshim.shim.require()\nclass Session: ...\n",
    "trap/tolerant.py": "from .shim import shim\nshim.probe()\nclass Session: ...\n",
    "trap/size.py": """
        try:
            import fcntl
            answer = fcntl.ioctl(999, 0)
            WIDTH = 1
        except (ImportError, OSError):
            WIDTH = None
    """,
    "trap/templates/plain/env.py": "def migrate(): ...\nfilled_in_later\n",
    "trap/testing/__init__.py": "class Wrapper: ...\n",
    "trap/testing/suite/__init__.py": "class Case: ...\nrequirements\n",
    "trap/proxy.py": "def fill(to): to['run'] = print\nfill(globals())\n",
    "trap/proxy.pyi": "config: int\ndef run() -> None: ...\n",
}


def test_what_fails_as_it_loads_is_not_offered(project, site):
    site.install("trap", UNLOADABLE)
    failing = "features.Features console.paint dlls.load aio.Session size.answer proxy.config"
    for name in (*failing.split(), "templates.plain.env.migrate", "testing.suite.Case"):
        assert not site.runs("from {} import {}".format(*f"trap.{name}".rsplit(".", 1))), name
        assert project.json("types", f"trap.{name}")["matches"] == [], name
    assert "import `trap.base` first" in project.json("types", "trap.features.Features")["notes"][0]
    assert "`absent` is not installed" in project.json("types", "trap.aio.Session")["notes"][0]
    assert "only on Windows" in project.json("types", "load")["notes"][0]
    for name in ("tolerant.Session", "size.WIDTH", "proxy.run", "testing.Wrapper"):
        assert site.runs(only(project, f"trap.{name}")["import"])


def test_what_is_current_comes_before_shims_and_test_harnesses(project, site):
    shim = "import warnings\nwarnings.warn('Moved.', DeprecationWarning)\nclass Model: ...\n"
    files = {"a/old.py": shim, "a/v1.py": "class Model: ...", "a/new/models.py": "class Model: ..."}
    files |= {"a/testing/__init__.py": "class Model: ...", "a/testing/suite.py": ""}
    site.install("a", files)
    paths = [match["path"] for match in project.json("types", "Model")["matches"]]
    assert paths == ["a.new.models.Model", "a.old.Model", "a.v1.Model"]
    assert "deprecated" in project.json("types", "a.old.Model")["notes"][0]


def test_what_only_checkers_see_is_completed_with_what_runs(project, site):
    code = """
        from typing import TYPE_CHECKING
        if TYPE_CHECKING:
            import absent as transport
        else:
            import other as transport
        class memoized:
            def __init__(self, getter): ...
        if TYPE_CHECKING:
            lazy = property
        else:
            lazy = memoized
        class Client(transport.Base):
            if TYPE_CHECKING:
                def close(self) -> None: ...
    """
    site.install("masked", {"masked.py": code})
    assert "def __init__(self, getter)" in only(project, "masked.lazy")["declaration"]
    close = only(project, "masked.Client.close")["declaration"]
    assert close.endswith("# At run time:\ndef close(self, force=False): ...")


@pytest.mark.parametrize("name", ["typed.parse", "@lib.typed.parse", "src/lib/typed.py:parse"])
def test_a_name_may_be_written_as_in_code_or_by_its_file(project, site, name):
    assert only(project, name)["path"] == "lib.typed.parse"


def test_a_missing_dependency_is_named_and_installing_it_is_seen(project, site):
    assert "lib/needy.py raises" in project.json("types", "lib.extra.feature")["notes"][0]
    site.install("absent", {"absent.py": "def fast(): ...\n"})
    assert site.runs(only(project, "lib.extra.feature")["import"])
    assert site.runs(only(project, "lib.accelerate")["import"])


def test_a_class_has_its_fields_overloads_and_what_it_inherits(project, site):
    match = only(project, "lib.Client")
    text = match["declaration"]
    names = [getattr(n, "name", None) or n.target.id for n in ast.parse(text).body[0].body]
    assert names == ["retries", "__init__", *["get"] * 3, *["fetch"] * 3, "url", "who", "close"]
    assert "def __init__(self, url: str, *, timeout=5): ..." in text
    assert "# The address.\n    url: str" in text
    assert "# Inherited from other.Right\n    def who(self, right)" in text
    assert match["doc"] == "Talks to the server."
    assert only(project, "Client.close")["declaration"] == "def close(self, force=False): ..."


def test_long_documentation_comes_only_when_asked_for(project, site):
    assert "Where it is." not in project.run("types", "lib.Client").stdout
    match = only(project, "lib.Client", "--docs")
    assert "# Where it is.\n        url: str," in match["declaration"]
    assert match["doc"].endswith("At length.")


def test_a_re_export_names_both_versions(project, site):
    match = only(project, "lib.Shared")
    assert (match["package"], match["version"], match["definedIn"]) == ("lib", "1.0", "other 2.5")


def test_a_stub_gives_the_types_and_the_source_what_the_stub_lacks(project, site):
    match = only(project, "lib.typed.parse")
    assert match["declaration"] == (
        "def parse(text: str) -> int: ...\n# At run time:\ndef parse(text, strict=False): ..."
    )
    assert match["doc"] == "From the source."


def test_a_package_of_stubs_describes_only_what_is_installed(project, site):
    stub = "def untyped(x: bytes) -> None: ...\n"
    site.install("types-other", {"other-stubs/__init__.pyi": stub, "no-stubs/__init__.pyi": stub})
    assert only(project, "untyped")["declaration"] == stub.strip()
    assert only(project, "untyped")["package"] == "other"


def test_syntax_newer_than_the_running_python_keeps_its_type_parameters(project, site):
    code = (
        "type Pair[T] = tuple[T, T]\ndef first[T: int](pair: Pair[T]) -> T:\n    return pair[0]\n"
    )
    site.install("new", {"new.py": code})
    assert only(project, "new.Pair")["declaration"] == "type Pair[T] = tuple[T, T]"
    assert only(project, "first", "--package", "new")["declaration"].startswith(
        "def first[T: int]("
    )


def test_crlf_a_bom_tabs_and_other_alphabets_change_nothing(project, site):
    code = "\ufeffclass Größe:\r\n\tdef é(self, ü: 'ä' = 'ö'):\r\n\t\treturn 1\r\n\tn: int\r\n"
    site.install("odd", {"odd.py": code.encode()})
    expected = "class Größe:\n    def é(self, ü: 'ä' = 'ö'): ...\n    n: int"
    assert only(project, "Größe")["declaration"] == expected


def test_a_broken_package_costs_only_its_own_entries(project, site):
    files = {
        "bad/__init__.py": "from .a import *\nclass Loop(Loop): ...\nx = y\ny = x\n",
        "bad/a.py": "from . import *\nfrom .a import me as me\ndef sound(): ...\n",
        "bad/syntax.py": "def Client(:\n",
        "bad/binary.py": b"\xff\0",
        "bad/deep.py": "x = " + "1+" * 50_000 + "1",
    }
    info = site.install("bad", files)
    (info / "METADATA").write_bytes(b"\xff\0")
    (site.folder / "empty-1.dist-info").mkdir()
    assert only(project, "Client")["package"] == "lib"
    assert only(project, "bad.Loop")["version"] == "1.0"
    assert only(project, "sound")["import"] == "from bad import sound"
    assert "syntax error on line 1" in project.json("types", "bad.syntax.Client")["notes"][0]


def outline(tree):
    kinds = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
    return [
        (
            node.name,
            node.lineno,
            ast.get_docstring(node),
            outline(node) if isinstance(node, ast.ClassDef) else ast.dump(node.args),
        )
        if isinstance(node, kinds)
        else (node.lineno, type(node))
        for node in tree.body
    ]


BODIES = ["pass", 'x = """\ndef no():\n  pass\n"""', "y = (\n1)", "# it's\n  z = '\"\"\"'", "'doc'"]
BODIES += ["a = 1 + \\\n2", "def inner():\n    pass", '"doc" "more"; b = 1', "'''d'''\n\n#: c\n  c"]
HEADS = ["def f():", "async def g(\n  a='):',  # (\n) -> 'x':  # :", "def h(k=lambda:\n 1):"]
FUNCTIONS = st.builds("{}\n  {}\n".format, st.sampled_from(HEADS), st.sampled_from(BODIES))
OTHERS = st.sampled_from(["def one(): return 1\n", "s = '''\ndef no():\n  x'''\n", "v = 1\n"])


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(FUNCTIONS | OTHERS, max_size=5))
def test_skipping_bodies_changes_no_declaration(parts):
    text = "".join(parts)
    assert outline(parse_skeleton(text)[0]) == outline(ast.parse(text))


@pytest.mark.parametrize("name", ["argparse.py", "doctest.py", "typing.py"])
def test_skipping_bodies_agrees_on_real_modules(name):
    text = Path(sysconfig.get_path("stdlib"), name).read_text()
    assert outline(parse_skeleton(text)[0]) == outline(ast.parse(text))
