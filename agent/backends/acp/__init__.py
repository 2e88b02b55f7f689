"""Any agent that speaks the Agent Client Protocol on stdio."""

import os
from collections.abc import Sequence

from ....core.errors import NifraError
from ....core.system import require_posix
from ...backend import Conversation, Surroundings
from .conversation import AcpConversation

__all__ = ["AcpBackend"]


class AcpBackend:
    name = "acp"

    def __init__(self, command: Sequence[str]) -> None:
        require_posix("An ACP agent")
        if not command or not command[0]:
            raise NifraError("The agent's command is empty.", "Give --acp-command CMD.")
        program, *arguments = command
        # The agent runs in the project, which may not be where this was typed.
        self._command = [os.path.abspath(program) if os.sep in program else program, *arguments]

    def open(self, surroundings: Surroundings) -> Conversation:
        return AcpConversation(self._command, surroundings)
