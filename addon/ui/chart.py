"""The chart of speed and deviation in the viewport's corner."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import blf
import gpu

from .geometry import FAULT_COLOUR, Geometry, Pen, Plot
from .viewport import free_span

BACKGROUND, INK, FAINT, PLAYHEAD = (
    (0.09, 0.09, 0.09, 0.86),
    (0.88, 0.88, 0.88, 1.0),
    (0.55, 0.55, 0.55, 1.0),
    (0.35, 0.55, 0.95, 1.0),
)
WIDTH, PLOT_HEIGHT, LINE, MARGIN, GUTTER = 520, 64, 17, 10, 34  # pixels, before the interface scale


@contextmanager
def _in_box(x: float, y: float, width: float, height: float) -> Iterator[None]:
    with gpu.matrix.push_pop():
        gpu.matrix.translate((x, y))
        gpu.matrix.scale((width, height))
        yield


def _write(text: str, x: float, y: float, colour: Sequence[float], right_aligned: bool = False) -> None:
    blf.color(0, *colour)
    blf.position(0, x - (blf.dimensions(0, text)[0] if right_aligned else 0), y, 0)
    blf.draw(0, text)


def _legend(geometry: Geometry, width: float, gap: float) -> list[tuple[float, int]]:
    """Where each label goes: its offset, and its line."""
    places, x, line = [], 0.0, 0
    for label in geometry.labels:
        size = blf.dimensions(0, label)[0]
        if x and x + size > width:
            x, line = 0.0, line + 1
        places.append((x, line))
        x += size + gap
    return places


def _draw_plot(
    pen: Pen, geometry: Geometry, plot: Plot, box: tuple[float, float, float, float], share: float
) -> None:
    x, y, width, height = box
    _write(plot.title, x, y + height + 4 * pen.scale, INK)
    _write(
        f"{plot.top:.{0 if plot.top >= 20 else 1}f}",
        x - 4 * pen.scale,
        y + height - 8 * pen.scale,
        FAINT,
        True,
    )
    _write("0", x - 4 * pen.scale, y, FAINT, True)
    gpu.state.blend_set("ALPHA")
    with _in_box(*box):
        pen.draw(geometry.axes, FAINT, 1.0)
        if geometry.chart_marks:
            pen.draw(geometry.chart_marks, FAULT_COLOUR, 1.5)
        for number, (curve, colour) in enumerate(zip(plot.curves, geometry.colours, strict=True)):
            # The original is wider, so that it still shows under a method that matches it.
            pen.draw(curve, colour, 1.6 if number or len(plot.curves) == 1 else 3.6)
        if 0 <= share <= 1:
            gpu.matrix.translate((share, 0))
            pen.draw(geometry.upright, PLAYHEAD, 2.0)


def draw_chart(context: Any, geometry: Geometry) -> None:
    pen = Pen(context)
    plot_height, line, margin, gutter = (size * pen.scale for size in (PLOT_HEIGHT, LINE, MARGIN, GUTTER))
    first, last = free_span(context.area, context.region, context.preferences.system.use_region_overlap)
    width = min(WIDTH * pen.scale, last - first - 2 * margin)
    left, inner = last - margin - width + gutter, width - gutter - margin
    blf.size(0, 11 * pen.scale)
    legend = _legend(geometry, inner, margin)
    height = len(geometry.plots) * (plot_height + 1.3 * line) + (legend[-1][1] + 2) * line + margin
    if inner < 120 * pen.scale or height > 0.7 * context.region.height:
        return
    gpu.state.blend_set("ALPHA")
    with _in_box(left - gutter, margin, width, height):
        shader = gpu.shader.from_builtin("UNIFORM_COLOR")
        shader.bind()
        shader.uniform_float("color", BACKGROUND)
        geometry.panel.draw(shader)
    share = (context.scene.frame_current_final - geometry.first) / (geometry.last - geometry.first)
    for number, plot in enumerate(reversed(geometry.plots)):
        _draw_plot(
            pen,
            geometry,
            plot,
            (left, margin + line + number * (plot_height + 1.3 * line), inner, plot_height),
            share,
        )
    _write(f"frame {geometry.first:g}", left, margin + 0.25 * line, FAINT)
    _write(f"{geometry.last:g}", left + inner, margin + 0.25 * line, FAINT, True)
    for label, colour, (offset, row) in zip(geometry.labels, geometry.colours, legend, strict=True):
        _write(label, left + offset, margin + height - (row + 1) * line, colour)
    gpu.state.blend_set("NONE")
