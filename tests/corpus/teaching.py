"""A project with an environment of its own, which holds only what a test puts there."""

import json
import venv
from importlib.metadata import distribution

from ..checkout import site_packages
from ..support.project import Project


class Taught(Project):
    def __init__(self, root):
        super().__init__(root)
        venv.create(root / ".venv", symlinks=True)
        self.site = site_packages(root / ".venv")

    def install(self, name, version, files, readme=""):
        for old in self.site.glob(f"{name}-*.dist-info"):
            old.rename(self.root.parent / old.name)
        info = f"{name}-{version}.dist-info"
        metadata = f"Name: {name}\nVersion: {version}\n\n{readme}".encode()
        files = files | {f"{info}/METADATA": metadata}
        Project(self.site).write(files | {f"{info}/RECORD": "".join(f"{f},,\n" for f in files)})

    def borrow(self, *names):
        """From the environment of the tests."""
        for found in map(distribution, names):
            for top in {file.parts[0] for file in found.files} - {"..", "__pycache__"}:
                if not (self.site / top).exists():
                    (self.site / top).symlink_to(found.locate_file(top))

    def examples(self, task, *options):
        return self.json("example", task, "--limit", "20", *options)["examples"]

    def example_titles(self, task, *options):
        return sorted(found["title"] for found in self.examples(task, *options))

    def sections(self, query, *options):
        return self.json("docs", *options, "--", query)["sections"]

    def json(self, command, *arguments):
        return json.loads(self.run(*command.split(), "--json", *arguments).stdout)


def page(**snippets):
    """Markdown with a heading for each snippet."""
    return "".join(f"# {title}\n\n```python\n{code}\n```\n\n" for title, code in snippets.items())
