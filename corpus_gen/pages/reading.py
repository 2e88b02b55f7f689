"""One page or docstring to its sections and snippets."""

import re
from collections.abc import Iterator

from msgspec.structs import asdict, replace

from .completion import ImportFor
from .markup import Block, Heading, scan
from .records import Corpus, Entry, Section
from .snippets import Snippets

LONGEST_SECTION = 3_500
_LONGEST_TITLE = 160
_FRONT_MATTER = re.compile(r"---\n[\w-]+:.{0,4000}?\n---\n", re.S)
_DECORATION = re.compile(r"<[^<>]{0,300}>|\{ ?#[^{}]{0,100}\}|\]\([^()]{0,300}\)|!?\[|[`*]")
# What a README says of earlier versions.
_HISTORY = re.compile(
    r"(?i)(^| > )(change ?log|changes|release (notes|history|information))( > |$)|> v?\d+\.\d+\.\d"
)
_BADGE = re.compile(
    r"\s*(\[?!\[|</?(p|a|img|div|picture|source|br)\b|\.\. (\|.*\| )?image::|:target:)"
)


def read_page(text: str, page: Entry, corpus: Corpus) -> None:
    """A section for each heading. `page.title` stands for a first heading where there is none."""
    into = corpus._replace(sections=[], snippets=[])
    _read_page(text, page, into)
    corpus.sections.extend(each for each in into.sections if not _HISTORY.search(each.title))
    corpus.snippets.extend(
        each for each in into.snippets if not _HISTORY.search(each.example.title)
    )


def _read_page(text: str, page: Entry, into: Corpus) -> None:
    if front := _FRONT_MATTER.match(text):
        text = "\n" * front[0].count("\n") + text[front.end() :]
    lines = text.expandtabs(4).split("\n")
    snippets = Snippets(lambda _: None)
    trail: list[Heading] = []
    entry, start, prose = page, 0, 0
    blocks: list[Block] = []
    for found in scan(lines, is_markdown=_is_markdown(page.source, text)):
        if isinstance(found, Heading):
            into.sections.extend(_sections(entry, lines, start, found.start, blocks))
            trail = [*(each for each in trail if each.level < found.level), found]
            titles = (_DECORATION.sub("", each.text[:1000]).strip() for each in trail)
            title = " > ".join(filter(None, titles))[-_LONGEST_TITLE:]
            entry, start, blocks = replace(page, title=title or page.title), found.end, []
        else:
            blocks.append(found)
            above = "\n".join(lines[prose : found.start])
            if snippet := snippets.of(found, entry, above, found.start + 1):
                into.snippets.append(snippet)
        prose = found.end
    into.sections.extend(_sections(entry, lines, start, len(lines), blocks))


def read_docstring(text: str, entry: Entry, line: int, import_for: ImportFor, into: Corpus) -> None:
    """One section, whatever its headings. `line` is that of the definition."""
    lines = text.expandtabs(4).split("\n")
    blocks = [found for found in scan(lines, is_markdown=False) if isinstance(found, Block)]
    parts = _sections(entry, lines, 0, len(lines), blocks)
    into.sections.extend(replace(part, line=line) for part in parts)
    snippets, prose = Snippets(import_for), 0
    for block in blocks:
        if snippet := snippets.of(block, entry, "\n".join(lines[prose : block.start]), line):
            snippet.example.about = " ".join(text[:400].partition("\n\n")[0].split())
            into.snippets.append(snippet)
        prose = block.end


def _is_markdown(source: str, text: str) -> bool:
    return not source.endswith(".rst") and (source.endswith("md") or "\n.. " not in text)


def _sections(
    entry: Entry, lines: list[str], start: int, end: int, blocks: list[Block]
) -> Iterator[Section]:
    """A long one comes in parts, cut between paragraphs where that is possible."""
    in_code = {at for block in blocks for at in range(block.start, block.end - 1)}
    kept: list[str] = []
    first, size = start, 0

    def parts() -> Iterator[Section]:
        text = re.sub(r"\n{4,}", "\n\n\n", "\n".join(kept)).strip()
        for at in range(0, len(text), 2 * LONGEST_SECTION):
            yield Section(**asdict(entry), text=text[at : at + 2 * LONGEST_SECTION], line=first + 1)

    for at in range(start, end):
        if not kept:
            first = at
        if at in in_code or not (_BADGE.match(lines[at][:200]) or not (kept or lines[at].strip())):
            kept.append(lines[at].rstrip())
            size += len(lines[at]) + 1
        if size > LONGEST_SECTION and not lines[at].strip() and at not in in_code:
            yield from parts()
            kept, size = [], 0
    yield from parts()
