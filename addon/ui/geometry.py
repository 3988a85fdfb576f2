"""The overlay's lines, built once per comparison and kept on the graphics card, in as few batches as will do."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from ..blender.comparison_store import load
from ..core.arrays import Array
from ..core.report import Finding, short_label
from ..core.rotation.quaternion import rotate_by_quaternion, shown_as
from ..core.rotation.vector import length, unit

Colour = Sequence[float]
FAULT, FAINT, PLAYHEAD = (1.0, 0.18, 0.15, 1.0), (0.55, 0.55, 0.55, 1.0), (0.35, 0.55, 0.95, 1.0)
AXIS_COLOURS = ((1.0, 0.25, 0.35, 0.7), (0.55, 0.86, 0.1, 0.7), (0.2, 0.58, 1.0, 0.7))
CHART_COLUMNS, MOST_TICKS, MOST_TRAIL_POINTS = 300, 250, 1200


def _line_shader() -> Any:
    return gpu.shader.from_builtin("POLYLINE_FLAT_COLOR")


def _strip(points: Array | Sequence[Any]) -> Array:
    """A path as separate segments."""
    return np.repeat(points, 2, axis=0)[1:-1]


def _batch(*parts: tuple[Array, Colour]) -> Any:
    """One batch of pairs of 2D or 3D points, each part in its colour."""
    points = np.concatenate([np.pad(part, ((0, 0), (0, 3 - part.shape[1]))) for part, _ in parts])
    colours = np.concatenate([np.tile(colour, (len(part), 1)) for part, colour in parts])
    content: Any = {"pos": np.ascontiguousarray(points, np.float32), "color": colours.astype(np.float32)}
    return batch_for_shader(_line_shader(), "LINES", content) if len(points) else None


class Pen:
    """Draws batches of lines, at a width in pixels."""

    submit: Any = staticmethod(gpu.types.GPUBatch.draw)

    def __init__(self, context: Any) -> None:
        self._shader, self.scale = _line_shader(), context.preferences.system.ui_scale
        self._shader.bind()
        self._shader.uniform_float("viewportSize", (context.region.width, context.region.height))

    def draw(self, batch: Any, width: float) -> None:
        if batch:
            self._shader.uniform_float("lineWidth", width * self.scale)
            self.submit(batch, self._shader)


def _spokes(tips: Array, inner: float, outer: float) -> Array:
    return (tips[:, None] * np.array([[inner], [outer]])).reshape(-1, 3)


def _trail(tips: Array, whole_frames: Array, colour: Colour) -> Any:
    travelled = np.append(0, length(np.diff(tips, axis=0)).cumsum())
    spacing = max(travelled[-1] / MOST_TRAIL_POINTS, 0.03)
    points = np.append(np.flatnonzero(np.diff(travelled // spacing, prepend=-1)), len(tips) - 1)
    ticks = whole_frames[:: len(whole_frames) // MOST_TICKS + 1]
    return _batch((_strip(tips[points]), colour), (_spokes(tips[ticks], 0.95, 1.05), colour))


@dataclass(frozen=True)
class Plot:
    """Curves in a unit square."""

    title: str
    top: float
    original: Any
    others: Any


def _plot(title: str, x: Array, rows: Array, colours: Sequence[Colour], marks: Array) -> Plot:
    top = max(float(rows.max()) * 1.05, 0.1)
    if len(x) > 2 * CHART_COLUMNS:
        # Keeping each column's least and greatest value keeps the spikes.
        edges = np.linspace(0, len(x), CHART_COLUMNS, endpoint=False).astype(int)
        extremes = [extreme.reduceat(rows, edges, axis=1) for extreme in (np.minimum, np.maximum)]
        x, rows = x[edges].repeat(2), np.stack(extremes, axis=-1).reshape(len(rows), -1)
    original, *others = (
        (_strip(np.column_stack([x, row / top])), colour) for row, colour in zip(rows, colours, strict=True)
    )
    axes, uprights = _strip([(0, 1), (0, 0), (1, 0)]), np.column_stack([marks.repeat(2), [0, 1] * len(marks)])
    return Plot(title, top, _batch(original), _batch((axes, FAINT), *others, (uprights, FAULT)))


def _marked(stored: Any, frames: Array, findings: Sequence[Finding]) -> Array:
    """The samples on which the compared track has faults."""
    compared = (stored.source.name if stored.source else "", stored.bone, stored.action)
    own = np.array([f.frame for f in findings if (f.place.object, f.place.bone, f.place.action) == compared])
    return frames.searchsorted(own[np.isfinite(own)] * stored.timing[0] + stored.timing[1]).clip(0, len(frames) - 1)


class Geometry:
    def __init__(self, stored: Any, axis: str, findings: Sequence[Finding]) -> None:
        comparison, figures = load(stored)
        frames, marked = comparison.frames, _marked(stored, comparison.frames, findings)
        self.layout: tuple[Any, Any] = None, None  # the room that the chart last had, and its layout there
        self.first, self.last = float(frames[0]), float(frames[-1])
        self.labels = [short_label(row.label) for row in figures]
        self.colours = colours = [(*row.colour, 1.0) for row in stored.rows]
        poses = shown_as(comparison.poses)
        tips = unit(rotate_by_quaternion(np.eye(3)["XYZ".index(axis)], poses))
        self.trails = [
            _trail(row, np.flatnonzero(frames % 1 == 0), colour) for row, colour in zip(tips, colours, strict=True)
        ]
        self.trail_marks = _batch((_spokes(tips[0, marked], 0.8, 1.25), FAULT))

        x = (frames - self.first) / (self.last - self.first)
        self.plots = [_plot("Speed, °/frame", (x[1:] + x[:-1]) / 2, comparison.speeds, colours, x[marked])]
        if len(figures) > 1:
            self.plots.append(
                _plot(
                    f"Distance from {self.labels[comparison.reference]}, °",
                    x,
                    comparison.deviations,
                    colours,
                    x[marked],
                )
            )

        turn = np.linspace(0, 2 * np.pi, 49)
        circle = _strip(np.column_stack([0 * turn, np.cos(turn), np.sin(turn)]))
        self.rings = [_batch((np.roll(circle, i, axis=1), colour)) for i, colour in enumerate(AXIS_COLOURS)]
        self.playhead = _batch((_strip([(0, 0), (0, 1)]), PLAYHEAD))
        self.panel = batch_for_shader(
            gpu.shader.from_builtin("UNIFORM_COLOR"), "TRI_STRIP", {"pos": [(0, 0), (1, 0), (0, 1), (1, 1)]}
        )
