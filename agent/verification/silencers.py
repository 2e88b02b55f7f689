"""Comments, marks and hooks that silence a rule, the type checker or a test."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from typing import NamedTuple

from ...core.files import SCRIPT_SUFFIXES
from .sources import Edited, Weakening, outline, text_of

_SILENCER = re.compile(
    r"(?:nifra|type|pyright):\s*ignore\b(?:\s*\[[^\]\n]*\])?|#\s*pyright:.*|\bno_type_check\b"
    r"|\bmark\s*\.\s*(?:skip\w*|xfail)|\bpytest\s*\.\s*(?:skip|xfail|importorskip|exit)\b"
    r"|\b(?:skipTest|SkipTest|skipIf|skipUnless|expectedFailure|__test__)\b|@(?:unittest\.)?skip\b"
    r"|\b(?:collect_ignore\w*|pytest_(?:ignore_collect|collection\w*|runtest\w*|pyfunc_call"
    r"|sessionfinish|report_teststatus|pycollect\w*|make_collect_report|cmdline_main))\b"
    r"|\bfrom\s+pytest\s+import\b.*\b(?:skip|xfail|importorskip)\b|\bdef\s+load_tests\b"
    r"|\bconfig\.option\.\w+\s*\+?=(?!=)|\bif\s+not\s+(?:\w+\.)?TYPE_CHECKING\b"
)
_ALIKE = 0.6  # a line that is this much like a removed one was edited, not added
_LONGEST_LINE = 300


class _Silencer(NamedTuple):
    mark: str
    context: str
    line: int


def _silencers(text: str) -> list[_Silencer]:
    lines = text.split("\n")
    return [
        # A decorator or a comment of its own is about the line below it.
        _Silencer("".join(found[0].split()), " ".join(about.split())[:_LONGEST_LINE], number)
        for number, line in enumerate(lines, 1)
        for found in _SILENCER.finditer(line)
        for about in [" ".join(lines[number - 1 : number + (line.lstrip()[0] in "@#/")])]
    ]


def new_silencers(files: Mapping[str, Edited]) -> Iterator[Weakening]:
    """Not one that moved with its line, even to another file, or whose line was edited."""
    sources = {p: f for p, f in files.items() if p.endswith((".py", ".pyi", *SCRIPT_SUFFIXES))}
    old = {path: _silencers(text_of(file.old)) for path, file in sources.items()}
    new = {path: _silencers(text_of(file.new)) for path, file in sources.items()}
    for path, file in sources.items():
        has_same_marks = new[path] and [s.mark for s in old[path]] == [s.mark for s in new[path]]
        if has_same_marks and (kept := outline(file.old)) and kept == outline(file.new):
            old[path] = new[path] = []  # it was only laid out anew
    moved = [s for path, file in sources.items() if file.new is None for s in old[path]]
    unmatched = Counter(s[:2] for silencers in old.values() for s in silencers)
    added: list[tuple[str, _Silencer]] = []
    for path, silencers in new.items():
        for silencer in silencers:
            if unmatched[silencer[:2]]:
                unmatched[silencer[:2]] -= 1
            else:
                added.append((path, silencer))
    for path, one in added:
        gone = (s for s in (*old[path], *moved) if s.mark == one.mark and unmatched[s[:2]])
        if edited := next((s for s in gone if _is_alike(s, one)), None):
            unmatched[edited[:2]] -= 1
        else:
            yield Weakening("new-suppression", f"`{one.mark[:100]}` is new", path, one.line)


def _is_alike(old: _Silencer, new: _Silencer) -> bool:
    before, after = (re.findall(r"\w+", _SILENCER.sub("", s.context)) for s in (old, new))
    return SequenceMatcher(None, before, after).ratio() >= _ALIKE
