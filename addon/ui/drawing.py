"""Lines, rectangles and text in the viewport."""

from collections.abc import Sequence
from typing import Any

import blf
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from ..core.arrays import Array

Colour = Sequence[float]


def _line_shader() -> Any:
    return gpu.shader.from_builtin("POLYLINE_FLAT_COLOR")


def strip(points: Array | Sequence[Any]) -> Array:
    """A path as separate segments."""
    return np.repeat(points, 2, axis=0)[1:-1]


def lines(*parts: tuple[Array, Colour]) -> Any:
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


def width_of(text: str) -> float:
    return blf.dimensions(0, text)[0]


def write(texts: Sequence[tuple[str, float, float, Colour]], font: int = 0) -> None:
    for text, x, y, colour in texts:
        blf.color(font, *colour)
        blf.position(font, x, y, 0)
        blf.draw(font, text)


def fill(rectangle: tuple[float, float, float, float], colour: Colour) -> None:
    x, y, width, height = rectangle
    shader, corners = (
        gpu.shader.from_builtin("UNIFORM_COLOR"),
        [(x + i, y + j) for j in (0, height) for i in (0, width)],
    )
    shader.bind()
    shader.uniform_float("color", colour)
    gpu.state.blend_set("ALPHA")
    Pen.submit(batch_for_shader(shader, "TRI_STRIP", {"pos": corners}), shader)
