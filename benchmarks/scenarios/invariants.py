"""`nifra invariants` beside schemathesis, on two apps of 20 routes with 8 planted faults each.

schemathesis calls a server on the loopback interface, whose start is off the clock. nifra's time
includes starting the app. What each schemathesis run found is printed as it ends.
"""

import json
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from subprocess import CompletedProcess

from harness.bench import Bench, forget
from harness.cases import Case, Target, expect, require

PEERS = ["schemathesis==4.32.5"]
APPS = Path(__file__).resolve().parents[2] / "tests" / "ladder" / "invariants_apps"
# By default it leaves a route at its first finding, such as an undocumented 404.
MODES = {"schemathesis": [], "schemathesis --continue-on-failure": ["--continue-on-failure"]}


def cases(bench: Bench) -> list[Case]:
    found: list[Case] = []
    for name in ("tracker", "hotel"):
        folder = bench.empty_folder()
        shutil.copy(APPS / "nifra.toml", folder)
        shutil.copy(APPS / f"{name}.py", folder / "isolated.py")
        found += [_peer(bench, name, folder, mode) for mode in MODES]
        found.append(_own(bench, name, folder))
    return found


def _own(bench: Bench, name: str, folder: Path) -> Case:
    planted = sorted(
        re.findall(r"# fault: (\w+ \S+) ([\w-]+)", (folder / "isolated.py").read_text())
    )

    def verify(done: CompletedProcess[str]) -> None:
        require(done.returncode == 1, "find faults", done)
        report = json.loads(done.stdout)
        failures = sorted((f["route"], f["invariant"]) for f in report["failures"])
        require(failures == planted and not report["gaps"], "find each fault and no more", done)

    return Case(
        f"nifra invariants, {name}",
        [bench.nifra, "invariants", "--json"],
        folder,
        verify,
        prepare=lambda: forget(folder),
        target=Target(f"schemathesis, {name}", 0.2),
    )


def _peer(bench: Bench, name: str, folder: Path, mode: str) -> Case:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}/openapi.json"
    server = bench.enter_context(ExitStack())

    def start_afresh() -> None:
        server.close()
        command = [sys.executable, "-m", "uvicorn", "isolated:app", "--port", str(port)]
        log = server.enter_context((folder / "server.log").open("w+"))
        process = subprocess.Popen([*command, "--no-access-log"], cwd=folder, stderr=log)
        server.enter_context(process)
        server.callback(process.kill)
        while "running on" not in (said := (folder / "server.log").read_text()):
            expect(process.poll() is None, "say that the server runs", said)
            time.sleep(0.05)

    def verify(done: CompletedProcess[str]) -> None:
        server.close()
        require(done.returncode == 1 and "SUMMARY" in done.stdout, "find faults", done)
        summary = re.findall(r"ST\d+ (.+: \d+)", done.stdout.rpartition("SUMMARY")[2])
        print(f"{mode}, {name}: {'; '.join(summary)}", file=sys.stderr)

    options = ["--seed", "0", "--generation-database", "none", *MODES[mode]]
    command = [bench.peers / "st", "run", url, "-H", "Authorization: Bearer let-me-in", *options]
    return Case(
        f"{mode}, {name}", command, bench.empty_folder(), verify, start_afresh, is_peer=True
    )
