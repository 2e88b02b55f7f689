"""The one exception that users see."""


class NifraError(Exception):
    """Wrong usage or config: shown with its remedy and no traceback, with exit status 2."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause}\n{remedy}")
        self.cause = cause
        self.remedy = remedy

    @property
    def as_reason(self) -> str:
        """For a proof, which fails where another command would stop."""
        return f"{self.cause.removesuffix('.')}. {self.remedy}"
