"""The chart of speed and deviation in the viewport's corner."""

from dataclasses import dataclass
from typing import Any

import blf
import gpu
from mathutils import Matrix

from .drawing import Colour, Pen, fill, width_of, write
from .geometry import FAINT, Geometry
from .viewport import free_bottom, free_span

BACKGROUND, INK = (0.09, 0.09, 0.09, 0.86), (0.88, 0.88, 0.88, 1.0)
WIDTH, PLOT_HEIGHT, LINE, MARGIN, GUTTER = 520, 64, 17, 10, 34  # pixels, before the interface scale
ROOMY, SMALLEST = 700, 0.67  # in a lower viewport the chart shrinks, down to this share, to stay clear of the subject


@dataclass(frozen=True)
class Layout:
    """A rectangle, matrices that place the unit square, and texts with their positions and colours."""

    panel: tuple[float, float, float, float]
    plots: list[Any]
    texts: list[tuple[str, float, float, Colour]]
    height: float


def _box(x: float, y: float, width: float, height: float) -> Any:
    return Matrix.LocRotScale((x, y, 0), None, (width, height, 1))


def _layout_of(geometry: Geometry, first: int, last: int, bottom: int, scale: float) -> Layout:
    plot_height, line, margin, gutter, gap = (size * scale for size in (PLOT_HEIGHT, LINE, MARGIN, GUTTER, 4))
    width = min(WIDTH * scale, last - first - 2 * margin)
    left, inner, y = last - margin - width + gutter, width - gutter - margin, bottom + margin + line
    end, plots = f"{geometry.last:g}", []
    texts: list[tuple[str, float, float, Colour]] = [
        (f"frame {geometry.first:g}", left, y - line + gap, FAINT),
        (end, left + inner - width_of(end), y - line + gap, FAINT),
    ]
    for plot in reversed(geometry.plots):
        top = f"{plot.top:.{0 if plot.top >= 20 else 1}f}"
        texts += [
            (plot.title, left, y + plot_height + gap, INK),
            (top, left - gap - width_of(top), y + plot_height - 2 * gap, FAINT),
        ]
        plots.append(_box(left, y, inner, plot_height))
        y += plot_height + 1.3 * line
    legend, x, row = [], 0.0, 0
    for label in geometry.labels:
        if x and x + width_of(label) > inner:
            x, row = 0.0, row + 1
        legend.append((x, row))
        x += width_of(label) + margin
    for label, colour, (offset, own_row) in zip(geometry.labels, geometry.colours, legend, strict=True):
        texts.append((label, left + offset, y + gap + (row - own_row) * line, colour))
    height = y - bottom + (row + 1) * line - gap
    return Layout(
        (left - gutter, bottom + margin, width, height),
        plots[::-1],
        texts,
        height if inner > 120 * scale else float("inf"),
    )


def draw_chart(context: Any, geometry: Geometry) -> None:
    system = context.preferences.system
    scale = system.ui_scale * min(max(context.region.height / (ROOMY * system.ui_scale), SMALLEST), 1)
    blf.size(0, 11 * scale)
    overlap = system.use_region_overlap
    room = *free_span(context.area, context.region, overlap), free_bottom(context.area, overlap), scale
    if geometry.layout[0] != room:
        geometry.layout = room, _layout_of(geometry, *room)
    layout = geometry.layout[1]
    if layout.height > 0.7 * (context.region.height - room[2]):
        return
    share = (context.scene.frame_current_final - geometry.first) / (geometry.last - geometry.first)
    fill(layout.panel, BACKGROUND)
    with gpu.matrix.push_pop():  # type: ignore[attr-defined]
        pen = Pen(context)
        for plot, box in zip(geometry.plots, layout.plots, strict=True):
            gpu.matrix.load_matrix(box)
            # The original is wider, so that it still shows under a method that matches it.
            pen.draw(plot.original, 3.6 if len(geometry.labels) > 1 else 1.6)
            pen.draw(plot.others, 1.5)
            gpu.matrix.translate((share, 0))
            pen.draw(geometry.playhead if 0 <= share <= 1 else None, 2.0)
    write(layout.texts)
    gpu.state.blend_set("NONE")
