"""The Python time of one redraw of the overlay, with every method in the row."""

import time
from statistics import median
from types import SimpleNamespace
from typing import Any

import workloads
from bl_ext.user_default.rotation_lab.addon import api
from bl_ext.user_default.rotation_lab.addon.ui import chart, drawing, trails
from timing import duration, row, table
from window import Steps, drive, press, redraw, tap, viewport

spent: dict[str, list[float]] = {}


def time_calls(owner: Any, name: str) -> None:
    work = getattr(owner, name)

    def timed(*given: Any) -> None:
        start = time.perf_counter()
        work(*given)
        spent.setdefault(name, []).append(time.perf_counter() - start)

    setattr(owner, name, timed)


def redraw_time() -> float:
    return median(spent["draw_chart"]) + median(spent["draw_trails"])


def steps() -> Steps:
    tap("ESC")
    yield from redraw()
    time_calls(chart, "draw_chart")
    time_calls(trails, "draw_trails")
    workloads.add_rig(30, 3600, "XYZ", 20)
    press("compare", methods=set(api.METHODS))
    while viewport()[0].modal_operators:
        yield
    table("One redraw of the overlay: a bone, ten methods, 3,600 frames", "What", "Time")
    for label in ("With the drawing, where the processor stands in for a graphics card", "Python alone"):
        for _ in range(6):
            yield from redraw()
        row(label, duration(redraw_time()))
        spent.clear()
        drawing.Pen.submit = staticmethod(lambda *_: None)
        drawing.blf = SimpleNamespace(**vars(drawing.blf) | {"draw": lambda *_: None})


drive(steps())
