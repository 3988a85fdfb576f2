"""The overlay's lines, built once per comparison and kept on the graphics card, in as few batches as will do."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..blender.comparison.store import array_of, load
from ..core.arrays import Array
from ..core.report import Finding, short_label
from ..core.rotation.quaternion import rotate_by_quaternion, shown_as
from ..core.rotation.vector import length, unit
from .drawing import Colour, lines, strip

FAULT, FAINT, PLAYHEAD = (1.0, 0.18, 0.15, 1.0), (0.55, 0.55, 0.55, 1.0), (0.35, 0.55, 0.95, 1.0)
CHOSEN = (1.0, 0.85, 0.2, 1.0)
AXIS_COLOURS = ((1.0, 0.25, 0.35, 0.7), (0.55, 0.86, 0.1, 0.7), (0.2, 0.58, 1.0, 0.7))
CHART_COLUMNS, MOST_TICKS, MOST_TRAIL_POINTS = 300, 250, 1200


def _stars(points: Array, size: float) -> Array:
    return (points[:, None, None] + size * np.eye(3)[:, None] * [[-1], [1]]).reshape(-1, 3)


def _trail(tips: Array, whole_frames: Array, colour: Colour, radius: float) -> Any:
    travelled = np.append(0, length(np.diff(tips, axis=0)).cumsum())
    spacing = max(travelled[-1] / MOST_TRAIL_POINTS, 0.03 * radius, 1e-9)
    points = np.append(np.flatnonzero(np.diff(travelled // spacing, prepend=-1)), len(tips) - 1)
    ticks = whole_frames[:: len(whole_frames) // MOST_TICKS + 1]
    return lines((strip(tips[points]), colour), (_stars(tips[ticks], 0.025 * radius), colour))


@dataclass(frozen=True)
class Plot:
    """Curves in a unit square."""

    title: str
    top: float
    original: Any
    others: Any


def _plot(title: str, x: Array, rows: Array, colours: Sequence[Colour], marks: Array, chosen: Array) -> Plot:
    top = max(float(rows.max()), 0.1)
    if len(x) > 2 * CHART_COLUMNS:
        # Keeping each column's least and greatest value keeps the spikes.
        edges = np.linspace(0, len(x), CHART_COLUMNS, endpoint=False).astype(int)
        extremes = [extreme.reduceat(rows, edges, axis=1) for extreme in (np.minimum, np.maximum)]
        x, rows = x[edges].repeat(2), np.stack(extremes, axis=-1).reshape(len(rows), -1)
    original, *others = (
        (strip(np.column_stack([x, row / top])), colour) for row, colour in zip(rows, colours, strict=True)
    )
    axes, uprights = strip([(0, 1), (0, 0), (1, 0)]), np.column_stack([marks.repeat(2), [0, 1] * len(marks)])
    boxes = [(strip([(at - 0.012, 0), (at - 0.012, 1), (at + 0.012, 1), (at + 0.012, 0)]), CHOSEN) for at in chosen]
    return Plot(title, top, lines(original), lines((axes, FAINT), *others, (uprights, FAULT), *boxes))


def _marked(stored: Any, frames: Array, findings: Sequence[Finding]) -> Array:
    """The samples on which the compared track has faults."""
    compared = (stored.source.name if stored.source else "", stored.bone, stored.action)
    own = np.array([f.frame for f in findings if (f.place.object, f.place.bone, f.place.action) == compared])
    return frames.searchsorted(own[np.isfinite(own)] * stored.timing[0] + stored.timing[1]).clip(0, len(frames) - 1)


class Geometry:
    def __init__(self, stored: Any, axis: str, findings: Sequence[Finding], chosen: Finding | None = None) -> None:
        comparison, figures = load(stored)
        frames, marked = comparison.frames, _marked(stored, comparison.frames, findings)
        self.layout: tuple[Any, Any] = None, None  # the room that the chart last had, and its layout there
        self.first, self.last = float(frames[0]), float(frames[-1])
        self.labels = [short_label(row.label) for row in figures]
        self.colours = colours = [(*row.colour, 1.0) for row in stored.rows]
        self.frames, self.centres = frames, array_of(stored, "centres", 3)
        if self.centres is None:  # no place in the world is known, so the trails are drawn round their target
            tips = stored.radius * unit(rotate_by_quaternion(np.eye(3)["XYZ".index(axis)], shown_as(comparison.poses)))
        else:
            tips = np.array([array_of(row, "tips", 3, 3) for row in stored.rows])[:, :, "XYZ".index(axis)]
        whole = np.flatnonzero(frames % 1 == 0)
        self.trails = [_trail(row, whole, colour, stored.radius) for row, colour in zip(tips, colours, strict=True)]
        self.trail_marks = lines((_stars(tips[0, marked], 0.15 * stored.radius), FAULT))

        x = (frames - self.first) / (self.last - self.first)
        marks = x[marked], x[_marked(stored, frames, [chosen] if chosen else [])]
        self.plots = [_plot("Speed, °/frame", (x[1:] + x[:-1]) / 2, comparison.speeds, colours, *marks)]
        if len(figures) > 1:
            self.plots.append(
                _plot(
                    f"Distance from {self.labels[comparison.reference]}, °",
                    x,
                    comparison.deviations,
                    colours,
                    *marks,
                )
            )

        turn = np.linspace(0, 2 * np.pi, 49)
        circle = strip(np.column_stack([0 * turn, np.cos(turn), np.sin(turn)]))
        self.rings = [lines((np.roll(circle, i, axis=1), colour)) for i, colour in enumerate(AXIS_COLOURS)]
        self.playhead = lines((strip([(0, 0), (0, 1)]), PLAYHEAD))
