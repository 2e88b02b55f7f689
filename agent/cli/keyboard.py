"""What a person types: messages, and answers to approvals."""

import re

import click
from prompt_toolkit import PromptSession
from prompt_toolkit.input.typeahead import clear_typeahead

from ...commands.terminal import plain, styled
from ..protocol import ApprovalRequired

_REORDERING = re.compile("[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")


class Keyboard:
    def __init__(self) -> None:
        self._messages: PromptSession[str] = PromptSession()

    async def message(self) -> str | None:
        """None at Ctrl-D. Ctrl-C drops the line."""
        try:
            return (await self._messages.prompt_async("> ", handle_sigint=False)).strip()
        except KeyboardInterrupt:
            return ""
        except EOFError:
            return None

    async def approval(self, question: ApprovalRequired) -> bool | None:
        """None at Ctrl-C."""
        action, detail = (_REORDERING.sub("\ufffd", t) for t in (question.action, question.detail))
        click.echo(styled(f"\nApproval needed ({question.capability}): {action}", "warning"))
        for line in detail.replace("\r\n", "\n").split("\n") if detail else ():
            click.echo(f"  | {plain(line)}")
        asking: PromptSession[str] = PromptSession()
        # What was typed before the question is no answer to it.
        clear_typeahead(asking.input)
        with asking.input.raw_mode():
            while asking.input.read_keys():
                pass
        try:
            answer = await asking.prompt_async("Allow it? [y/N] ", handle_sigint=False)
        except (KeyboardInterrupt, EOFError):
            return None
        return answer.strip().lower() in ("y", "yes")
