"""The conformance check passes a sound backend, and names what an unsound one does wrong."""

import pytest

from nifra.agent import protocol as p
from nifra.agent.conformance import check_backend

pytestmark = pytest.mark.anyio


class Literal:
    """It follows the check's requests, with at most one flaw."""

    name = "literal"

    def __init__(self, flaw=None, surroundings=None):
        self.flaw, self.surroundings = flaw, surroundings
        self.word = surroundings and surroundings.state and surroundings.state.decode()

    def open(self, surroundings):
        return Literal(self.flaw, surroundings)

    async def prompt(self, message, turn):
        if "Create the file" not in message:
            if "last replied" not in message:
                self.word = message.split(",")[0].split()[-1]
            if self.flaw != "forgets":
                turn.save(self.word.encode())
            await turn.emit(p.MessageDelta(self.word or ""))
            return
        file = self.surroundings.root / "note.txt"
        await turn.emit(p.ToolStarted("1", "edit", "write"))
        if self.flaw == "hasty":
            file.touch()
        if await turn.approve("edit", "write") or self.flaw == "deaf":
            file.touch()
        await turn.emit(p.ToolCompleted("2" if self.flaw == "muddled" else "1", file.exists()))

    async def close(self):
        pass


@pytest.mark.parametrize(
    ("flaw", "fault"),
    [
        (None, None),
        ("forgets", "The reply lacks"),
        ("hasty", "ran before its approval"),
        ("deaf", "The denied tool ran"),
        ("muddled", "completed before it started"),
    ],
)
async def test_a_backend(flaw, fault):
    faults = [check.fault for check in await check_backend(Literal(flaw)) if check.fault]
    assert fault in "\n".join(faults) if flaw else not faults
