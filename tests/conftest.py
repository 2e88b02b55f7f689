from collections.abc import Iterator
from pathlib import Path

import pytest

from .support.live import LiveApps
from .support.project import Project


@pytest.fixture
def anyio_backend() -> str:
    return "asyncio"


@pytest.fixture
def project(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Project:
    """An empty project, in an environment that does not force colour on or off."""
    for name in ("NO_COLOR", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)
    root = tmp_path / "project"
    root.mkdir()
    return Project(root)


@pytest.fixture(scope="session")
def live() -> Iterator[LiveApps]:
    apps = LiveApps()
    yield apps
    apps.close()
