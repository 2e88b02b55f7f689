"""The codemod that keeps a Python import for type checkers alone."""

from ..core.diagnostics import Place
from .python import PythonCodemod


class ImportForTypeChecking(PythonCodemod, frozen=True):
    """An import whose names stand only in annotations moves under `if TYPE_CHECKING:`.

    Unsafe, since some libraries read annotations at run time.
    """

    module = "type_checking"
    statement: Place
