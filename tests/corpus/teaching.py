"""A project with an environment of its own, which holds only what a test puts there."""

import json
from importlib.metadata import distribution

from ..support.project import Project
from ..support.site import Site


class Taught(Project):
    def __init__(self, root):
        super().__init__(root)
        self._environment = Site(self)
        self.site = self._environment.folder

    def install(self, name, version, files, readme=""):
        self._environment.install(name, files, version, readme)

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
