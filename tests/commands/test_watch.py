"""`check --watch`, as a real process."""

import json
import signal
import subprocess
import threading

import psutil

from ..support.project import NIFRA, fastapi_app


def test_it_follows_changes_outlives_a_bad_config_and_stops_cleanly(project):
    paths = [f"/p{n}" for n in range(300)]
    project.write({"app.py": fastapi_app(*paths), "nifra.toml": "ap = 1"})
    command = [NIFRA, "check", "--lints-only", "--watch", "--json", "-C", project.root]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A shell's background job inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as watcher:
        deadline = threading.Timer(90, watcher.kill)
        deadline.start()

        def after(files):
            project.write(files)
            return json.loads(watcher.stdout.readline())

        try:
            assert "unknown key" in after({})["error"]["message"]
            (project.root / "nifra.toml").unlink()
            assert after({"server.log": "no run"})["ok"]
            sizes = []
            for count in range(1, 8):
                project.write({"next": fastapi_app(*paths, *paths[:count])})
                (project.root / "next").replace(project.root / "app.py")
                assert after({})["errors"] == count
                sizes.append(psutil.Process(watcher.pid).memory_info().rss)
            assert sizes[-1] - sizes[2] < 3_000_000
        finally:
            watcher.send_signal(signal.SIGINT)
            errors = watcher.communicate()[1]
            deadline.cancel()
    assert watcher.returncode == 0 and b"Traceback" not in errors
