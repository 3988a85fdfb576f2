"""Timing and table printing for the benchmark."""

import time
from collections.abc import Callable
from typing import Any


def fastest(
    work: Callable[[], Any], prepare: Callable[[], Any] = lambda: None, budget: float = 2.0, most: int = 5
) -> float:
    """The least time of up to `most` runs, each from a fresh start, stopping once `budget` seconds are spent."""
    times: list[float] = []
    while len(times) < most and sum(times) < budget:
        prepare()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.0f} µs"


def row(*cells: object) -> None:
    """One row of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def table(title: str, *header: str) -> None:
    print(f"\n### {title}\n")
    row(*header)
    row(*["---"] * len(header))
