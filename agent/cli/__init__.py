"""`nifra agent` and `nifra bus`. Their help needs nothing of the extra."""

from typing import Any

import click

from ...core.errors import NifraError

_OF_THE_EXTRA = ("acp", "filelock", "nats", "opentelemetry", "prompt_toolkit", "pydantic_ai")


class NeedsExtra(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        import gc

        gc.enable()  # unlike the other commands, these may run for hours
        try:
            return super().invoke(ctx)
        except ModuleNotFoundError as error:
            if error.name not in _OF_THE_EXTRA:
                raise
            raise NifraError(
                f"`nifra {self.name}` needs the extra `agent`: `{error.name}` is not installed.",
                'Install it from the clone or the git URL: pip install "/path/to/clone[agent]".',
            ) from None
