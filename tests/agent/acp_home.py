"""The tests' side of acp_agent.py."""

import json
import shlex
import sys
from pathlib import Path

from nifra.agent.backends.acp import AcpBackend


class AgentHome:
    def __init__(self, folder):
        self.folder = folder

    def command(self, *traits):
        program = Path(__file__).with_name("acp_agent.py")
        return [sys.executable, "-P", str(program), str(self.folder), *traits]

    def backend(self, *traits):
        return AcpBackend(self.command(*traits))

    def options(self, *traits):
        return ["--backend", "acp", "--acp-command", shlex.join(self.command(*traits))]

    def log(self, key):
        """The value of the key, in each message that the agent received with it."""
        entries = map(json.loads, (self.folder / "log").read_text().splitlines())
        return [entry[key] for entry in entries if key in entry]
