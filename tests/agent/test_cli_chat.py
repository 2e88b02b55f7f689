"""The chat, in a real terminal."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager

from nifra.core.system.pipes import is_readable

from ..support.project import NIFRA
from ..support.waiting import are_gone

LOG_IN = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
QUESTION, PROMPT = r"Allow it\? \[y/N\]", r"\x1b\[\?2004h.*>"


class Screen:
    def __init__(self, terminal, process):
        self.terminal, self.process, self.unread = terminal, process, ""

    def type(self, keys):
        os.write(self.terminal, keys.encode())

    def wait_for(self, pattern):
        """What was printed up to it."""
        while not (found := re.search(pattern, self.unread, re.S)):
            assert is_readable(self.terminal, 90), f"no {pattern} in {self.unread!r}"
            self.unread += os.read(self.terminal, 65536).decode(errors="replace")
        seen, self.unread = self.unread[: found.end()], self.unread[found.end() :]
        assert "Traceback" not in seen and "Warning" not in seen
        return seen

    def say(self, line):
        seen = self.wait_for(PROMPT)
        self.type(f"{line}\r")
        self.wait_for(r"\x1b\[\?2004l")
        return seen


@contextmanager
def chat(project, *options):
    terminal, other_end = os.openpty()
    command = [sys.executable, "-c", LOG_IN, NIFRA, "agent", *options]
    variables = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    with subprocess.Popen(command, cwd=project.root, env=variables, stdin=other_end) as process:
        os.close(other_end)
        try:
            yield Screen(terminal, process)
        finally:
            process.kill()
            os.close(terminal)


def test_a_chat(project, home):
    file, go = project.root / "a.txt", home.folder / "go"
    with chat(project, *home.options("resume", "fork")) as screen:
        waits = "while not (HOME / 'go').exists(): await asyncio.sleep(0.02)"
        (home.folder / "slow.py").write_text(f"await say('word1 streamed\\n')\n{waits}")
        screen.say("word1 do: await run((HOME / 'slow.py').read_text()); await write('a.txt', '1')")
        screen.wait_for("streamed")
        screen.type("y\ry")
        screen.wait_for("y\r\ny")
        go.touch()
        assert "+1" in screen.wait_for(QUESTION)
        screen.type("\r")
        screen.wait_for("denied")
        assert not file.exists()

        screen.say("do: await write('a.txt', '2')")
        screen.wait_for(QUESTION)
        screen.type("y\r")
        screen.wait_for(r"\x1b\[\?2004l")
        screen.say("/checkpoints")
        assert file.read_text() == "2"
        assert screen.say("/restore").count("before: ") == 2
        assert "restored a.txt" in screen.say("/restore nothing") and not file.exists()
        assert "has no checkpoint" in screen.say("/what")
        assert "/fork" in screen.say("/fork")
        assert "a copy of" in screen.say("again")
        screen.wait_for("word1")

        screen.say("do: await write('a.txt', '3')")
        screen.wait_for(QUESTION)
        screen.type("\x03")
        screen.wait_for("ended as cancelled")
        screen.say("do: await say('busy\\n'); await cancelled.wait()")
        screen.wait_for("busy")
        screen.type("\x03")
        screen.wait_for("ended as cancelled")
        screen.wait_for(PROMPT)
        screen.type("dropped\x03")
        screen.wait_for(r"\x1b\[\?2004l")
        screen.wait_for(PROMPT)
        screen.type("\x04")
        assert screen.process.wait(60) == 0
    assert not file.exists() and are_gone(home.log("pid"))
    assert "dropped" not in (home.folder / "log").read_text()


def test_an_unanswered_question_runs_out_and_a_failed_turn_sets_the_status(project, home):
    with chat(project, *home.options(), "--approval-timeout", "1s") as screen:
        screen.say("do: await write('a.txt', '1'); agent.stop = 'refusal'")
        screen.wait_for("no answer came in time")
        assert "refused to go on" in screen.say("/quit")
        assert screen.process.wait(60) == 1
    assert not (project.root / "a.txt").exists()
