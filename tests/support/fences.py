"""The code fences of a Markdown page, and the commands in them. See docs/contributing.md."""

import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt

SHELLS = ("sh", "bash", "shell", "zsh", "fish", "console")

_SKIP = re.compile(r"<!-- doc-check: skip - (\S.*?) -->")
_FILE = re.compile(r"`([\w./-]*\.\w+)`:$")
_STATUS = re.compile(r"#.*\bexits with (\d+)")


class Fence(NamedTuple):
    line: int
    language: str
    text: str
    file: str | None  # the name with which the paragraph above it ends
    skipped: str | None  # the reason


class Command(NamedTuple):
    text: str
    output: str = ""

    @property
    def status(self) -> int:
        stated = _STATUS.search(self.text)
        return int(stated[1]) if stated else 0


def fences_of(page: str) -> Iterator[Fence]:
    above = ""
    for token in MarkdownIt().parse(page):
        if token.type in ("inline", "html_block"):
            above = token.content.strip()
        elif token.type in ("fence", "code_block"):
            file, skip = _FILE.search(above), _SKIP.fullmatch(above)
            language = token.info.partition(" ")[0]
            yield Fence(
                token.map[0] + 1, language, token.content, file and file[1], skip and skip[1]
            )
            above = ""


def commands_of(fence: Fence) -> list[Command]:
    """In a console fence a command starts with `$ `, and what follows it is its output."""
    prompt = "$ " if fence.language == "console" else ""
    commands: list[Command] = []
    for line in fence.text.splitlines(keepends=True):
        if commands and _is_unfinished(commands[-1].text):
            commands[-1] = Command(commands[-1].text + line)
        elif line.startswith(prompt) and line.strip():
            commands.append(Command(line.removeprefix(prompt)))
        elif prompt:
            assert commands, "a console fence starts with `$ ` and a command"
            commands[-1] = commands[-1]._replace(output=commands[-1].output + line)
    return commands


def _is_unfinished(command: str) -> bool:
    try:
        shlex.split(command.rstrip("\n"), comments=True)
    except ValueError:  # an open quote, or a backslash at the end
        return True
    return False


def nifra_calls(script: str) -> Iterator[list[str]]:
    """The arguments of each `nifra` that a command line starts, also in a pipe or in `$(…)`."""
    for inner in re.findall(r"\$\((.*?)\)", script):
        yield from nifra_calls(inner)
    words = shlex.shlex(script.replace("\\\n", " "), posix=True, punctuation_chars=True)
    words.whitespace_split = True
    call: list[str] = []
    for word in [*words, ";"]:
        if word.strip(words.punctuation_chars) or not word:
            call.append(word)
            continue
        if call and call[0].rpartition("/")[2] == "nifra":
            yield call[1:]
        call = []


def is_shown_by(shown: str, printed: str) -> bool:
    """`...` stands for any text in a line, and alone on a line for any lines."""
    pattern = "".join(
        r"(?:.*\n)*?" if line.strip() == "..." else re.escape(line).replace(r"\.\.\.", ".*") + "\n"
        for line in _lines(shown)
    )
    return bool(re.fullmatch(pattern, "".join(f"{line}\n" for line in _lines(printed))))


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.strip("\n").splitlines()]
