"""An empty environment in a project, with distributions written straight into it."""

import json
import shutil
import subprocess
import venv
from collections.abc import Mapping
from pathlib import Path

from .project import Project


class Site:
    def __init__(self, project: Project) -> None:
        venv.create(project.root / ".venv", symlinks=True)
        self.python = project.root / ".venv/bin/python"
        self.folder = next(project.root.glob(".venv/lib/*/site-packages"))

    def install(
        self, name: str, files: Mapping[str, str | bytes], version: str = "1.0", readme: str = ""
    ) -> Path:
        """In place of any other version. Returns the `.dist-info` folder."""
        stem = name.replace("-", "_")
        for old in self.folder.glob(f"{stem}-*.dist-info"):
            for file in (old / "RECORD").read_text().splitlines():
                (self.folder / file.removesuffix(",,")).unlink()
            shutil.rmtree(old)
        info = f"{stem}-{version}.dist-info"
        metadata = f"Name: {name}\nVersion: {version}\n\n{readme}".encode()
        files = {**files, f"{info}/METADATA": metadata}
        record = "".join(f"{file},,\n" for file in files)
        Project(self.folder).write({**files, f"{info}/RECORD": record})
        return self.folder / info

    def install_editable(self, name: str, source: Path, hooks: Mapping[str, str]) -> None:
        origin = {"url": source.as_uri(), "dir_info": {"editable": True}}
        (self.install(name, hooks) / "direct_url.json").write_text(json.dumps(origin))

    def runs(self, code: str) -> bool:
        return not subprocess.run([self.python, "-IBc", code], capture_output=True).returncode
