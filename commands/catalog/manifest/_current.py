from __future__ import annotations

from typing import TYPE_CHECKING

from ...command import Context

if TYPE_CHECKING:
    from ....ladder.manifest.build import Current


def current(context: Context) -> Current:
    from ....ladder.manifest.build import current_manifest, source_of

    with context.analysis() as analysis:
        source = source_of(analysis, context.env_files)
    context.progress("Asking the running router", 0, 0)
    return current_manifest(source, context.cancellation)
