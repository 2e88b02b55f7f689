"""Whether the committed manifest is that of the running app."""

from ...analyzers.openapi_files import MANIFEST
from .build import Current
from .changes import changes_between
from .document import EMIT, Manifest


def faults_of(committed: Manifest, current: Current) -> list[str]:
    if committed.hash == current.manifest.hash:
        return current.problems
    changes = [
        f"{change.route}: {change.message}{' (breaking)' * change.breaking}."
        for change in changes_between(committed, current.manifest)
    ]
    stale = f"{MANIFEST} is out of date. Review `nifra manifest diff`, then run `{EMIT}`."
    return [*current.problems, stale, *changes]
