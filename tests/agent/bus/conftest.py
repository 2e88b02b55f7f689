import pytest

from .harness import KIT, new_project, source


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """One bus for a file's tests, with the component `kit`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WEATHER_API_KEY", "key-of-the-weather")
        with new_project(tmp_path_factory.mktemp("bus")).up() as bus:
            assert (added := bus.add("kit", source(KIT)))["ok"], added
            yield bus


@pytest.fixture
def fresh(tmp_path):
    """A project whose bus is not running."""
    return new_project(tmp_path / "project")
