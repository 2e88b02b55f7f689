"""Work spread over forked copies of this process, which already hold its input."""

from collections.abc import Callable, Iterator

from .system.forks import forked, usable_cores


def map_on_all_cores(
    run: Callable[[int], bytes], tasks: int, most_workers: int
) -> Iterator[tuple[int, bytes]]:
    """Yield `(task, run(task))` for every task below `tasks`, in any order.

    A pool would pickle each input, and its workers would outlive a killed parent. These end when
    their pipe closes. What a worker fails to deliver is done here, where its error can be seen.
    """
    pending = set(range(tasks))
    workers = min(most_workers, tasks, usable_cores())
    if workers > 1:
        for task, result in forked(run, tasks, workers):
            pending.remove(task)
            yield task, result
    for task in sorted(pending):
        yield task, run(task)


def in_order(results: Iterator[tuple[int, bytes]]) -> Iterator[bytes]:
    """Each result as soon as those of all earlier tasks have come."""
    early: dict[int, bytes] = {}
    due = 0
    for task, result in results:
        early[task] = result
        while due in early:
            yield early.pop(due)
            due += 1
