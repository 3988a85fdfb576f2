"""Many small pieces of work done as a few large ones, which is where NumPy's speed is."""

import gc
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
BATCH_FRAMES = 30_000  # bounds memory, and the wait for a cancel


@contextmanager
def collection_paused() -> Iterator[None]:
    """Planning makes many small objects and few cycles, so looking for those on the way is a tenth of a job wasted."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def batches(items: Sequence[T], frames_of: Callable[[T], float]) -> Iterator[list[T]]:
    batch: list[T] = []
    size = 0.0
    for item in items:
        batch.append(item)
        size += frames_of(item)
        if size >= BATCH_FRAMES:
            yield batch
            batch, size = [], 0.0
    if batch:
        yield batch


def in_batches(
    items: Sequence[T],
    sort_of: Callable[[T], Hashable],
    frames_of: Callable[[T], float],
    work: Callable[[Sequence[T]], Sequence[R]],
) -> list[R]:
    """The result for each item, in order. `work` is given items of one sort at a time."""
    sorts: dict[Hashable, list[int]] = {}
    for number, item in enumerate(items):
        sorts.setdefault(sort_of(item), []).append(number)
    results: dict[int, R] = {}
    for numbers in sorts.values():
        for batch in batches(numbers, lambda number: frames_of(items[number])):
            results.update(zip(batch, work([items[number] for number in batch]), strict=True))
    return [results[number] for number in range(len(items))]
