import json
import re
import shlex
import tomllib

import msgspec
import pytest

from nifra.core.config import Config
from nifra.corpus_gen.lessons import LESSONS

from ..support.project import invoke
from .teaching import Taught


def test_the_path_leads_from_install_to_l4():
    outline = json.loads(invoke("learn", "--json").stdout)
    steps, at = [], outline["next"]
    while at:
        answer = json.loads(invoke("learn", str(at), "--json").stdout)
        steps, at = steps + answer["steps"], answer.get("next")
    assert [step["title"] for step in steps] == [step["title"] for step in outline["steps"]]
    assert re.findall(r"--min (\d)", str(steps)) == [*"01234"]
    assert "nifra levels --min 4" in invoke("learn", str(len(steps))).stdout
    assert invoke("learn", "0").exit_code == invoke("learn", "99").exit_code == 2


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.title)
def test_its_commands_and_config_exist(lesson):
    for command in [*lesson.commands, lesson.verify, *re.findall("`(.*?)`", lesson.text)]:
        if command.startswith("nifra "):
            assert invoke(*shlex.split(command)[1:], "--help").exit_code == 0, command
    if lesson.config:
        msgspec.convert(tomllib.loads(lesson.config)["tool"]["nifra"], Config)


def test_each_step_leads_on_to_the_manual(project):
    taught = Taught(project.root)
    for lesson in LESSONS:
        assert taught.sections(lesson.more)[0]["source"].startswith("docs/"), lesson.more
