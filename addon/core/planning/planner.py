"""Planners: per-track logic that reads top to bottom while its work is batched with every other track's.

A planner yields a list of fit requests or surveys, is sent their splines or readings, and returns its result.
"""

from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from ..arrays import Array
from ..batches import batches
from ..errors import RotationError
from ..fitting.fit import fit_all
from ..fitting.request import FitRequest
from ..measuring.survey import Survey, survey_all

T = TypeVar("T")
Work = Sequence[FitRequest | Survey]
Planner = Generator[Work, list[Any], T]


def _side_by_side(planners: Sequence[Planner[T]]) -> Planner[list[T | RotationError]]:
    results: dict[int, T | RotationError] = {}
    replies: dict[int, list[Any] | None] = dict.fromkeys(range(len(planners)))
    while replies:
        wanted: dict[int, Work] = {}
        for number, reply in replies.items():
            try:
                wanted[number] = next(planners[number]) if reply is None else planners[number].send(reply)
            except StopIteration as stop:
                results[number] = stop.value
            except RotationError as error:
                results[number] = error
        answers = iter((yield [item for work in wanted.values() for item in work]) if wanted else ())
        replies = {number: [next(answers) for _ in work] for number, work in wanted.items()}
    return [results[number] for number in range(len(planners))]


def together(planners: Sequence[Planner[T]]) -> Planner[list[T]]:
    """Run planners as one. It fails if any of them does."""
    results = []
    for result in (yield from _side_by_side(planners)):
        if isinstance(result, RotationError):
            raise result
        results.append(result)
    return results


def tightened(planner: Planner[T], share: float, density: int = 1, doubts: tuple[Array, ...] = ()) -> Planner[T]:
    """The planner with every fit made to a share of its tolerance, on more samples, and most of all on these frames."""

    def tighter(request: FitRequest) -> FitRequest:
        metric = replace(request.metric, tolerance=request.metric.tolerance * share)
        if doubts:
            metric = replace(metric, density=max(density, metric.density), doubts=doubts + metric.doubts)
        return replace(request, metric=metric)

    try:
        work = next(planner)
        while True:
            work = planner.send((yield [tighter(item) if isinstance(item, FitRequest) else item for item in work]))
    except StopIteration as stop:
        return stop.value


def _answers(work: Work) -> list[Any]:
    splines = iter(fit_all([item for item in work if isinstance(item, FitRequest)]))
    readings = iter(survey_all([item for item in work if isinstance(item, Survey)]))
    return [next(splines) if isinstance(item, FitRequest) else next(readings) for item in work]


def run_all(planners: Sequence[Planner[T]]) -> list[T | RotationError]:
    """The result of each planner, or the error that stopped it."""
    planner = _side_by_side(planners)
    try:
        work = next(planner)
        while True:
            work = planner.send(_answers(work))
    except StopIteration as stop:
        return stop.value


def _frames_of(item: FitRequest | Survey) -> float:
    return (
        float(item.source.joints[-1] - item.source.joints[0])
        if isinstance(item, FitRequest)
        else len(item.result.frames)
    )


def in_steps(planner: Planner[T]) -> Generator[float, None, T]:
    """Run one planner that has much to do, pausing after each batch with the frames that have been fitted so far."""
    done = 0.0
    try:
        work = next(planner)
        while True:
            answers = []
            for batch in batches(work, _frames_of):
                answers += _answers(batch)
                done += sum(_frames_of(item) for item in batch if isinstance(item, FitRequest))
                yield done
            work = planner.send(answers)
    except StopIteration as stop:
        return stop.value


def run(planner: Planner[T]) -> T:
    """The result of one planner."""
    [result] = run_all([planner])
    if isinstance(result, RotationError):
        raise result
    return result
