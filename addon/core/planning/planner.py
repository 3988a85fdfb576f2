"""Planners: per-track logic that reads top to bottom while its fits are batched with every other track's.

A planner yields the motions that it needs fitted, is sent their fits, and returns its result.
"""

from collections.abc import Generator, Sequence
from typing import TypeVar

from ..errors import RotationError
from ..fitting.fit import fit_all
from ..fitting.motion import Motion
from ..fitting.splines import Fit

T = TypeVar("T")
Planner = Generator[list[Motion], list[Fit], T]


def _side_by_side(planners: Sequence[Planner[T]]) -> Planner[list[T | RotationError]]:
    results: dict[int, T | RotationError] = {}
    replies: dict[int, list[Fit] | None] = dict.fromkeys(range(len(planners)))
    while replies:
        wanted: dict[int, list[Motion]] = {}
        for number, reply in replies.items():
            try:
                wanted[number] = next(planners[number]) if reply is None else planners[number].send(reply)
            except StopIteration as stop:
                results[number] = stop.value
            except RotationError as error:
                results[number] = error
        fits = iter((yield [motion for motions in wanted.values() for motion in motions]) if wanted else ())
        replies = {number: [next(fits) for _ in motions] for number, motions in wanted.items()}
    return [results[number] for number in range(len(planners))]


def together(planners: Sequence[Planner[T]]) -> Planner[list[T]]:
    """Run planners as one. It fails if any of them does."""
    results = []
    for result in (yield from _side_by_side(planners)):
        if isinstance(result, RotationError):
            raise result
        results.append(result)
    return results


def run_all(planners: Sequence[Planner[T]]) -> list[T | RotationError]:
    """The result of each planner, or the error that stopped it."""
    planner = _side_by_side(planners)
    try:
        motions = next(planner)
        while True:
            motions = planner.send(fit_all(motions))
    except StopIteration as stop:
        return stop.value


def run(planner: Planner[T]) -> T:
    """The result of one planner."""
    [result] = run_all([planner])
    if isinstance(result, RotationError):
        raise result
    return result
