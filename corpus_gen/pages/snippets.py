"""The blocks of a page that are Python, each as an example that could be served."""

import re
from collections.abc import Iterator

from msgspec.structs import asdict

from .completion import LONGEST, ImportFor, Scope
from .markup import Block
from .records import Entry, Example, Snippet

_PYTHON = frozenset({"python", "py", "python3", "py3", "pycon", "python-console", "python-repl"})
_SKIP = re.compile(r"(?:#|<!--|\.\.)[ \t]*doc-check:[ \t]*skip\b(.*)")
_PATH = r"((?:\w{1,60}/){0,8}\w{1,60}\.py)"
_NAMED = re.compile(rf"""(?:title=["']?|:caption: +){_PATH}""", re.A)
_NAMED_ABOVE = re.compile(rf"[`*]*{_PATH}[`*]*:?", re.A)
_NAMED_INSIDE = re.compile(rf"# *{_PATH}$", re.A | re.M)
_WARNING = re.compile(
    r"(?i)[\W_]{0,6}(wrong|bad|incorrect|don.t|do not|never|avoid|instead of|not this)\b"
    r"|\W{0,6}before\W*$|.{0,6}[❌🚫👎]"
)
_LONGEST_ABOUT = 400
_SHOWN_OUTPUT = 3
_MOST_FILES = 20


class Snippets:
    """For one page, whose blocks are given in order."""

    def __init__(self, import_for: ImportFor) -> None:
        self._scope = Scope(import_for)
        self._files: dict[str, Example] = {}

    def of(self, block: Block, entry: Entry, above: str, line: int) -> Snippet | None:
        """`above` is the prose between the block and whatever came before it."""
        if block.language and block.language not in _PYTHON:
            return None
        code = block.code.strip("\n")
        if is_session := code.startswith(">>>"):
            code = "\n".join(_typed_in(code))
        paragraphs = [" ".join(part.split()) for part in above.split("\n\n") if part.strip()]
        last = above.rstrip().rpartition("\n")[2].strip()
        marker = _SKIP.search(code) or _SKIP.match(last)
        skip = marker[1].strip().removesuffix("-->").strip(" -:\u2013\u2014") if marker else None
        about = next((text for text in reversed(paragraphs) if text.count(" ") > 1), "")
        heading = entry.title.rpartition(" > ")[2]
        comment = code if code.startswith("#") else ""
        is_warning = any(_WARNING.match(text) for text in (heading, last, comment))
        completed = self._scope.complete(f"{code}\n", lends=not is_warning and skip is None)
        is_stated = bool(block.language) or is_session
        if not code or not (is_stated or (completed and completed.modules)):
            return None
        named = _NAMED.search(block.options) or _NAMED_ABOVE.fullmatch(last)
        named = named or _NAMED_INSIDE.match(code)
        example = Example(
            **asdict(entry),
            code=completed.code if completed else f"{code}\n",
            about=about[:_LONGEST_ABOUT],
            line=line,
            file=named[1] if named else "",
        )
        if completed is None:
            return Snippet(example, False, is_warning, skip)
        self._add_files(example, completed.modules)
        size = len(example.code) + sum(map(len, example.files.values()))
        is_whole = completed.is_whole and completed.does_something and size <= LONGEST
        return Snippet(example, is_whole, is_warning, skip)

    def _add_files(self, example: Example, modules: list[str]) -> None:
        folder = example.file.rpartition("/")[0]
        imports = {name.partition(".")[0] for name in modules}
        for module in modules:
            parts = [*filter(None, (folder if module[0] == "." else "", *module.split(".")))]
            for path in ("/".join(parts), "/".join(parts[:-1])):
                if (other := self._files.get(f"{path}.py")) and other.file != example.file:
                    example.files |= other.files | {other.file: other.code}
                    imports.update(other.imports)
        example.imports = sorted(imports - {""})
        if example.file and len(example.files) < _MOST_FILES:
            self._files[example.file] = example


def _typed_in(session: str) -> Iterator[str]:
    """What follows the prompts, with short output as comments. What raises is left out."""
    for exchange in re.split(r"(?m)^>>>(?: |$)", session)[1:]:
        first, *rest = exchange.rstrip().split("\n")
        typed = [first]
        for line in rest:
            if not (line.startswith("... ") or line == "..."):
                break
            typed.append(line[4:])
        output = rest[len(typed) - 1 :]
        if not (output and output[0].startswith("Traceback")):
            yield re.sub(r" {0,8}# doctest:.*", "", "\n".join(typed)).rstrip()
            yield from (f"# {line}" for line in output if len(output) <= _SHOWN_OUTPUT)
