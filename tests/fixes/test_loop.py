"""The loop, with made-up findings; and the engine, with rules and codemods that fail."""

import pytest

from nifra.analyzers.analysis import open_analysis
from nifra.core.diagnostics import Diagnostic, Edit, Fix
from nifra.core.workspace import open_workspace
from nifra.fixes.codemod import Codemod
from nifra.fixes.loop import mend
from nifra.fixes.python import RenameParameter
from nifra.fixes.saving import save
from nifra.rules import Finding, Level, Place, rule
from nifra.rules.engine import run_rules
from nifra.rules.testing import assert_reports

from ..support.mending import snapshot_of
from ..support.project import fastapi_app


def replacing(files, **words):
    """Mend a project in which each of the words is a fault, with its replacement as the fix."""

    def check(snapshot):
        return [
            Diagnostic(word, word, Level.ERROR, word, path, number, 1, [], Fix(
                "", [Edit(path, number, at + 1, number, at + len(word) + 1, new)], True
            ))
            for path, file in snapshot.files.items()
            for number, line in enumerate(file.lines(), 1)
            for word, new in words.items()
            if (at := line.find(word)) >= 0
        ]  # fmt: skip

    snapshot = snapshot_of(files)
    return mend(snapshot, check(snapshot), check, lambda _: True)


def test_an_overlapping_fix_waits_for_the_next_round():
    outcome = replacing({"a.py": "abc\n"}, ab="xb", bc="y")
    assert outcome.snapshot.files["a.py"].data == b"xy\n"
    assert [d.code for d in outcome.applied] == ["ab", "bc"]


@pytest.mark.parametrize("words", [{"a": "b", "b": "a"}, {"a": "_b", "b": "_a"}])
def test_fixes_that_never_settle_change_nothing(words):
    outcome = replacing({"x.py": "a\n"}, **words)
    assert (outcome.is_settled, outcome.applied) == (False, [])
    assert outcome.snapshot.files["x.py"].data == b"a\n"


@pytest.mark.parametrize(
    ("path", "text", "new"),
    [
        ("a.py", "x = bad\n", "("),
        ("a.py", "def f(): bad\n", "await x"),
        ("a.ts", "const x = bad;\n", "("),
        ("a.toml", 'x = "bad"\n', '"'),
        ("a.json", '["bad"]', '"'),
        ("a.yaml", "x: bad\n", "["),
    ],
)
def test_a_fix_that_breaks_its_file_is_dropped_and_others_stay(path, text, new):
    outcome = replacing({path: text, "b.py": "old\n"}, bad=new, old="new")
    assert [file.data.decode() for file in outcome.snapshot.files.values()] == [text, "new\n"]
    assert [why for _, why in outcome.declined] == [f"{path} would no longer parse"]


def test_a_fix_that_leaves_its_finding_is_dropped():
    outcome = replacing({"a.py": "old\nbad\n"}, bad="bad_too", old="new")
    assert outcome.snapshot.files["a.py"].data == b"new\nbad\n"
    assert [why for _, why in outcome.declined] == ["the fix did not remove the finding"]


def test_a_file_that_changed_meanwhile_is_left_alone(project):
    files = {"a.py": "old\n", "b.py": "old\n"}
    project.write(files)
    with open_analysis(open_workspace(project.root)) as analysis:
        before = analysis.snapshot
    project.write({"a.py": "old  # edited\n"})
    left_alone = save(project.root, before, replacing(files, old="new"))
    assert left_alone == {"a.py": "a.py changed since it was read"}
    assert [(project.root / name).read_text() for name in files] == ["old  # edited\n", "new\n"]


class Prepend(Codemod, frozen=True):
    text: str

    def edits(self, snapshot):
        return [Edit("app.py", 1, 1, 1, 1, self.text.format())]


def pack_rule(codemod):
    @rule("ACME-001", "acme", Level.WARNING)
    def check(project):
        if not project.model.snapshot.files["app.py"].data.startswith(b"#"):
            yield Finding(Place("app.py"), "No header", "Add one.", codemod=codemod)

    return check


def report(project, *rules):
    with open_analysis(open_workspace(project.root)) as analysis:
        return run_rules(analysis, lints_only=True, extra=rules).diagnostics


def test_a_rule_that_raises_is_one_error_among_the_other_results(project):
    project.write({"app.py": fastapi_app("/a", "/a") + "x = 1  # nifra: ignore[ACME-001]\n"})
    failure, other = report(project, rule("ACME-001", "acme", Level.WARNING)(lambda _: {}["key"]))
    assert failure.message == "The rule ACME-001 (acme) failed: KeyError: 'key'"
    assert (failure.severity, other.code) == ("error", "NF-R001")


def test_a_codemod_that_raises_leaves_its_finding(project):
    project.write({"app.py": "x = 1\n"})
    [found] = report(project, pack_rule(Prepend("{missing}")))
    assert (found.message, found.fix.edits) == ("No header", [])
    assert "KeyError" in found.fix.description


def test_the_case_runner_holds_an_unregistered_rule_to_its_fixes():
    files = {"app.py": "x = 1  # expect: ACME-001\n"}
    assert len(assert_reports(pack_rule(Prepend("# Ours\n")), files)) == 1
    for text, fault in (("(", "no longer parse"), ("\n", "did not remove"), ("{x}", "KeyError")):
        with pytest.raises(AssertionError, match=fault):
            assert_reports(pack_rule(Prepend(text)), files)


def test_edits_stay_cached_while_their_file_is_unchanged(project, monkeypatch):
    project.write({"app.py": fastapi_app("/{item_id}").replace("0()", "0(itemid)")})
    [first] = report(project)
    monkeypatch.setattr(RenameParameter, "edits", lambda *_: [])
    project.write({"other.py": "x = 1\n"})
    assert report(project)[0].fix.edits == first.fix.edits != []
    project.write({"app.py": (project.root / "app.py").read_text() + "\n"})
    assert report(project)[0].fix.edits == []
