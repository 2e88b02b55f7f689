import os

import pytest

from nifra.core.cache import Cache
from nifra.core.files import take_snapshot
from nifra.core.ignoring import unignored
from nifra.core.workspace import open_workspace


def names_in(project):
    return [*take_snapshot(open_workspace(project.root)).files]


def test_paths_that_are_not_utf8_are_read_in_silence(project, capfd):
    names = (b"a\xff.py", b"b\xff/in/c.py", b"b\xff/node_modules/d.py", b"e\xff.png", b"z.py")
    project.write(dict.fromkeys(map(os.fsdecode, names), ""))
    assert names_in(project) == ["a\ufffd.py", "b\ufffd/in/c.py", "z.py"]
    assert capfd.readouterr().err == ""


def test_a_skipped_folder_hides_no_neighbour(project):
    kept = ["env.py", "env2/a.py", "z/env/a.py"]
    project.write(dict.fromkeys(["env/pyvenv.cfg", "env/lib/deep/a.py", *kept], ""))
    assert names_in(project) == kept


def test_ctrl_c_ends_the_walk(project):
    def interrupted(path):
        raise KeyboardInterrupt

    project.write({"app.py": ""})
    with pytest.raises(KeyboardInterrupt):
        [*unignored(project.root, (), interrupted)]


def test_a_named_pipe_in_the_cache_is_a_miss(project):
    folder = project.root / ".nifra" / "cache"
    folder.mkdir(parents=True)
    os.mkfifo(folder / "entry")
    assert Cache(project.root).memo("entry", None, int, lambda: 1) == 1
