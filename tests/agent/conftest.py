from pathlib import Path

import pytest

from ..checkout import copy_shop
from .acp_home import AgentHome


@pytest.fixture
def anyio_backend() -> str:
    return "asyncio"


@pytest.fixture
def shop(tmp_path: Path) -> Path:
    return copy_shop(tmp_path)


@pytest.fixture
def home(tmp_path_factory: pytest.TempPathFactory) -> AgentHome:
    return AgentHome(tmp_path_factory.mktemp("agent"))
