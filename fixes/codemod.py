"""A mechanical fix, as data. A rule describes one; it never writes a file."""

import msgspec

from ..core.diagnostics import Edit
from ..core.files import Snapshot


class Codemod(msgspec.Struct, frozen=True, tag=True):
    """Defining one must stay cheap: `edits` imports the parser that it needs."""

    @property
    def is_safe(self) -> bool:
        """Whether working code behaves as before. `nifra fix` applies others only with --unsafe."""
        return False

    def depends_on(self, snapshot: Snapshot) -> object:
        """The edits are cached until this changes: by default, until any file does."""
        return snapshot.digest

    def edits(self, snapshot: Snapshot) -> list[Edit]:
        """None where the code turns out not to have a shape that can be mended."""
        raise NotImplementedError
