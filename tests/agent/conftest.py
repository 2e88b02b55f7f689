from pathlib import Path

import pytest

from ..checkout import copy_shop


@pytest.fixture
def anyio_backend() -> str:
    return "asyncio"


@pytest.fixture
def shop(tmp_path: Path) -> Path:
    return copy_shop(tmp_path)
