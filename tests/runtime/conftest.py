import sys

import pytest


@pytest.fixture(autouse=True)
def apps_run_in_the_environment_of_the_tests(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
