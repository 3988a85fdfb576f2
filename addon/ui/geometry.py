"""The overlay's lines, built once per study and kept on the graphics card."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from ..blender.stored_study import load
from ..core.arrays import Array
from ..core.report import Finding
from ..core.rotation.quaternion import rotate_by_quaternion
from ..core.rotation.vector import unit

FAULT_COLOUR = (1.0, 0.18, 0.15, 1.0)
CHART_COLUMNS, MOST_TICKS = 600, 400


def lines(points: Array | Sequence[Any], kind: str = "LINE_STRIP") -> Any:
    given = np.asarray(points, dtype=np.float32)
    padded = np.zeros((len(given), 3), dtype=np.float32)
    padded[:, : given.shape[1]] = given
    return batch_for_shader(gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR"), kind, {"pos": padded})


class Pen:
    """Draws line batches in a colour and a width in pixels."""

    def __init__(self, context: Any) -> None:
        self._shader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
        self._size, self.scale = (
            (context.region.width, context.region.height),
            context.preferences.system.ui_scale,
        )

    def draw(self, batch: Any, colour: Sequence[float], width: float) -> None:
        shader = self._shader
        shader.bind()
        shader.uniform_float("viewportSize", self._size)
        shader.uniform_float("lineWidth", width * self.scale)
        shader.uniform_float("color", colour)
        batch.draw(shader)


def _spokes(tips: Array, inner: float, outer: float) -> Any:
    return (
        lines((tips[:, None] * np.array([[inner], [outer]])).reshape(-1, 3), "LINES") if len(tips) else None
    )


@dataclass(frozen=True)
class Plot:
    """Curves in a unit square."""

    title: str
    top: float
    curves: list[Any]


def _plot(title: str, x: Array, rows: Array) -> Plot:
    top = max(float(rows.max()) * 1.05, 0.1)
    if len(x) > 2 * CHART_COLUMNS:
        # Keeping each column's least and greatest value keeps the spikes.
        edges = np.linspace(0, len(x), CHART_COLUMNS, endpoint=False).astype(int)
        extremes = [extreme.reduceat(rows, edges, axis=1) for extreme in (np.minimum, np.maximum)]
        x, rows = x[edges].repeat(2), np.stack(extremes, axis=-1).reshape(len(rows), -1)
    return Plot(title, top, [lines(np.column_stack([x, row / top])) for row in rows])


class Geometry:
    def __init__(self, stored: Any, axis: str, findings: Sequence[Finding]) -> None:
        study, figures = load(stored)
        frames = study.frames
        self.first, self.last = float(frames[0]), float(frames[-1])
        self.labels = [row.label.split(" (")[0] for row in figures]
        self.colours = [(*row.colour, 1.0) for row in stored.rows]
        poses = np.where(study.poses.any(axis=-1, keepdims=True), study.poses, [0, 1, 0, 0])
        tips = unit(rotate_by_quaternion(np.eye(3)["XYZ".index(axis)], poses))
        whole = np.flatnonzero(frames % 1 == 0)
        self.trails = [lines(row) for row in tips]
        self.ticks = [_spokes(row[whole[:: len(whole) // MOST_TICKS + 1]], 0.95, 1.05) for row in tips]

        x = (frames - self.first) / (self.last - self.first)
        self.plots = [_plot("Speed, °/frame", (x[1:] + x[:-1]) / 2, study.speeds)]
        if len(figures) > 1:
            self.plots.append(_plot(f"Distance from {self.labels[study.reference]}, °", x, study.deviations))

        studied = (stored.source.name if stored.source else "", stored.bone, stored.action)
        own = [
            f.frame
            for f in findings
            if (f.place.object, f.place.bone, f.place.action) == studied and np.isfinite(f.frame)
        ]
        marked = frames.searchsorted(np.array(own) * stored.timing[0] + stored.timing[1]).clip(
            0, len(frames) - 1
        )
        self.trail_marks = _spokes(tips[0, marked], 0.8, 1.25)
        self.chart_marks = (
            lines([(x[i], y) for i in marked for y in (0, 1)], "LINES") if len(marked) else None
        )

        turn = np.linspace(0, 2 * np.pi, 49)
        self.rings = [
            lines(np.roll(np.column_stack([0 * turn, np.cos(turn), np.sin(turn)]), axis, axis=1))
            for axis in range(3)
        ]
        self.upright = lines([(0, 0), (0, 1)])
        self.axes = lines([(0, 1), (0, 0), (1, 0)])
        self.panel = batch_for_shader(
            gpu.shader.from_builtin("UNIFORM_COLOR"), "TRI_STRIP", {"pos": [(0, 0), (1, 0), (0, 1), (1, 1)]}
        )
