"""A Postgres server of the tests' own, which listens only on a unix socket.

NIFRA_TEST_POSTGRES names the folder of another version's programs.
"""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import psycopg

from nifra.core.processes import Child

SUPERUSER = "owner"
READER = "reader"


def programs() -> Path:
    if named := os.environ.get("NIFRA_TEST_POSTGRES"):
        return Path(named)
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    found = debian[-1] if debian else shutil.which("initdb")
    assert found, "these tests need Postgres: apt-get install postgresql"
    return Path(found).parent


class Server:
    def __init__(self, home: Path) -> None:
        self.home = home
        self._numbers = count()

    def url(self, database: str, role: str = READER) -> str:
        return f"postgresql://{role}@/{database}?host={self.home}"

    def connect(self, database: str = "postgres", role: str = SUPERUSER) -> psycopg.Connection:
        return psycopg.connect(self.url(database, role), autocommit=True)

    def execute(self, database: str, script: str) -> None:
        with self.connect(database) as connection:
            connection.execute(script)

    def create(self, script: str) -> str:
        """A new database, by name."""
        name = f"db_{next(self._numbers)}"
        self.execute("postgres", f"CREATE DATABASE {name}")
        self.execute(name, script)
        return name


@contextmanager
def running_server() -> Iterator[Server]:
    """Each process gets its own folder, so any number may run at once."""
    # Not under pytest's folder: only its owner may enter that, and a socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="nifra-pg-", dir="/tmp") as folder:
        home, as_user = Path(folder), []
        if os.geteuid() == 0:  # Postgres refuses root
            user = pwd.getpwnam("nobody")
            os.chown(home, user.pw_uid, user.pw_gid)
            as_user = [
                "setpriv",
                f"--reuid={user.pw_uid}",
                f"--regid={user.pw_gid}",
                "--clear-groups",
            ]
        initdb = ["-D", "data", "-U", SUPERUSER, "-A", "trust", "-E", "UTF8", "--locale=C", "-N"]
        subprocess.run(
            [*as_user, programs() / "initdb", *initdb],
            cwd=home,
            check=True,
            stdout=subprocess.DEVNULL,
        )
        options = [
            "-D",
            "data",
            "-k",
            folder,
            "-h",
            "",
            "-p",
            "5432",
            "-F",
            "--log-min-messages=panic",
        ]
        with Child([*as_user, programs() / "postgres", *options], cwd=home) as child:
            server = Server(home)
            _wait_for(server, child)
            server.execute("postgres", f"CREATE ROLE {READER} LOGIN IN ROLE pg_read_all_data")
            try:
                yield server
            finally:
                child.process.send_signal(signal.SIGQUIT)  # so that it frees its shared memory
                child.process.wait(30)


def _wait_for(server: Server, child: Child) -> None:
    deadline = time.monotonic() + 60
    while True:
        try:
            return server.connect().close()
        except psycopg.OperationalError:
            assert child.process.poll() is None, child.wait().stderr.decode()
            assert time.monotonic() < deadline, "Postgres did not start"
            time.sleep(0.05)
