"""Facts for many files: from the cache where the content is known, else extracted on all cores."""

from collections.abc import Callable
from importlib import import_module
from typing import TypeVar

import msgspec

from ..core.cache import Cache
from ..core.files import SourceFile
from ..core.progress import Progress
from ..core.recursion import deep_recursion

F = TypeVar("F")

_BYTES_WORTH_A_WORKER = 200_000
_FILES_PER_TASK = 12
_REPLACED_KEPT = 64
_DIGEST_BYTES = 16


def load_facts(
    language: str,
    files: list[SourceFile],
    shape: type[F],
    cache: Cache,
    progress: Progress,
    earlier: dict[bytes, msgspec.Raw] | None = None,
) -> dict[str, F]:
    """`language` names the subpackage whose `extract.extract` reads one file.

    `earlier` is filled with the facts of recently replaced contents, by their digest.
    """
    store = f"{language}-facts"
    stored = cache.read(store, None, dict[bytes, msgspec.Raw]) or {}
    wanted = {_key(file): file for file in files}
    missing = {key: file for key, file in wanted.items() if key not in stored}
    if missing:
        stored.update(
            zip(missing, _extract_all(language, [*missing.values()], progress), strict=True)
        )
    replaced = {key: raw for key, raw in stored.items() if key not in wanted}
    if missing:
        recent = dict([*replaced.items()][-_REPLACED_KEPT:])
        cache.write(store, None, recent | {key: stored[key] for key in wanted})
    decode = msgspec.msgpack.Decoder(shape).decode
    if earlier is not None:
        earlier.update((key[:_DIGEST_BYTES], raw) for key, raw in replaced.items())
    return {file.path: decode(stored[_key(file)]) for file in files}


def _key(file: SourceFile) -> bytes:
    """The suffix chooses the grammar, so it is part of the content."""
    return file.digest + file.path.rpartition(".")[2].encode()


def _extract_all(language: str, files: list[SourceFile], progress: Progress) -> list[msgspec.Raw]:
    extract: Callable[[SourceFile], object] = import_module(
        f".{language}.extract", __package__
    ).extract
    tasks = [files[at : at + _FILES_PER_TASK] for at in range(0, len(files), _FILES_PER_TASK)]

    def run(task: int) -> bytes:
        with deep_recursion():
            return msgspec.msgpack.encode([extract(file) for file in tasks[task]])

    workers = sum(len(file.data) for file in files) // _BYTES_WORTH_A_WORKER
    if workers > 1:
        from ..core.parallel import map_on_all_cores

        results = map_on_all_cores(run, len(tasks), workers)
    else:
        results = ((task, run(task)) for task in range(len(tasks)))
    done: dict[int, list[msgspec.Raw]] = {}
    for task, encoded in results:
        done[task] = msgspec.msgpack.decode(encoded, type=list[msgspec.Raw])
        progress("Reading files", min(len(done) * _FILES_PER_TASK, len(files)), len(files))
    return [facts for task in range(len(tasks)) for facts in done[task]]
