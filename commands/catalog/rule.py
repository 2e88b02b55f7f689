from collections.abc import Iterator
from typing import Annotated

from ...core.diagnostics import Level, Record
from ...rules.registry import all_rules, find_rule
from ..command import Command, Context, Input, argument
from ..terminal import columns, markdown


class RuleInput(Input, kw_only=True):
    code: Annotated[str | None, argument("A rule's code or name.", all_rules)] = None


class RuleEntry(Record):
    code: str
    name: str
    level: Level
    summary: str
    page: str = ""


class RuleResult(Record):
    rules: list[RuleEntry]


def run(wanted: RuleInput, context: Context) -> RuleResult:
    """Show a rule's page, or list the rules."""
    chosen = [find_rule(wanted.code)] if wanted.code else all_rules().values()
    return RuleResult(
        [
            RuleEntry(r.code, r.name, r.level, r.summary, r.page if wanted.code else "")
            for r in chosen
        ]
    )


def render(result: RuleResult, wanted: RuleInput, context: Context) -> Iterator[str]:
    first = result.rules[0]
    if first.page:
        yield markdown(f"# {first.code} {first.name} ({first.level})\n\n{first.page}")
    else:
        yield from columns([(r.code, r.name, r.level, r.summary) for r in result.rules])


COMMAND = Command(RuleInput, run, render, needs_project=False)
