"""Facts for many files: from the cache where the content is known, else extracted on all cores."""

from collections.abc import Callable, Iterator
from importlib import import_module
from typing import TypeVar

import msgspec

from ..core.cache import Cache
from ..core.files import SourceFile
from ..core.progress import Progress
from ..core.recursion import deep_recursion

F = TypeVar("F")

_BYTES_WORTH_A_WORKER = 200_000
_BYTES_PER_TASK = 50_000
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
    stored = cache.read(store, None, dict[bytes, memoryview]) or {}
    keys = [*map(_key, files)]
    wanted = dict(zip(keys, files, strict=True))
    replaced = {key: encoded for key, encoded in stored.items() if key not in wanted}
    if missing := [file for key, file in wanted.items() if key not in stored]:
        stored.update(_extract_all(language, missing, progress))
        recent = dict([*replaced.items()][-_REPLACED_KEPT:])
        cache.write(store, None, recent | {key: stored[key] for key in wanted})
    if earlier is not None:
        earlier.update((key[:_DIGEST_BYTES], msgspec.Raw(old)) for key, old in replaced.items())
    decode = msgspec.msgpack.Decoder(shape).decode
    return {file.path: decode(stored[key]) for file, key in zip(files, keys, strict=True)}


def _key(file: SourceFile) -> bytes:
    """The suffix chooses the grammar, so it is part of the content."""
    return file.digest + file.path.rpartition(".")[2].encode()


def _extract_all(
    language: str, files: list[SourceFile], progress: Progress
) -> dict[bytes, memoryview]:
    extract: Callable[[SourceFile], object] = import_module(
        f".{language}.extract", __package__
    ).extract
    tasks = [*_tasks(files)]

    def run(task: int) -> bytes:
        encode = msgspec.msgpack.encode
        with deep_recursion():
            return encode({_key(file): encode(extract(file)) for file in tasks[task]})

    workers = sum(len(file.data) for file in files) // _BYTES_WORTH_A_WORKER
    if workers > 1:
        from ..core.parallel import map_on_all_cores

        results = map_on_all_cores(run, len(tasks), workers)
    else:
        results = ((task, run(task)) for task in range(len(tasks)))
    done: dict[bytes, memoryview] = {}
    for _, encoded in results:
        done |= msgspec.msgpack.decode(encoded, type=dict[bytes, memoryview])
        progress("Reading files", len(done), len(files))
    return done


def _tasks(files: list[SourceFile]) -> Iterator[list[SourceFile]]:
    """Large files first, so that the workers finish together."""
    task, size = list[SourceFile](), 0
    for file in sorted(files, key=lambda file: -(len(file.data) // _BYTES_PER_TASK)):
        task.append(file)
        if (size := size + len(file.data)) >= _BYTES_PER_TASK:
            yield task
            task, size = [], 0
    if task:
        yield task
