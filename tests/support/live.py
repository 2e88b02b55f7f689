"""Asking the real frameworks about a project. `live_server.py` is the other end."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any


class LiveApps:
    def __init__(self) -> None:
        self._server = subprocess.Popen(
            [sys.executable, "-B", "-P", Path(__file__).with_name("live_server.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def ask(self, question: str, root: Path, options: dict[str, str]) -> Any:
        """`question` is `routes`, `chain` or `openapi`; `options` are those of a case."""
        assert self._server.stdin and self._server.stdout
        print(json.dumps([question, str(root), options]), file=self._server.stdin, flush=True)
        reply = json.loads(self._server.stdout.readline())
        assert "error" not in reply, f"The project does not run:\n{reply['error']}"
        return reply["answer"]

    def close(self) -> None:
        self._server.communicate(timeout=30)
