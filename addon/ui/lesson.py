"""A lesson's figure in the scene, and its caption and formula over it, large enough for a projector."""

import textwrap
from functools import lru_cache
from typing import Any

import blf
import gpu
import numpy as np
from bpy_extras.view3d_utils import location_3d_to_region_2d
from gpu_extras.batch import batch_for_shader

from ..blender.scenes import present_frame
from ..core.lessons.figure import GREY, WHITE, Figure
from ..core.lessons.table import LESSONS
from ..options import EXAMPLES
from .drawing import Pen, fill, lines, width_of, write
from .viewport import free_span, free_top, gizmo_width

COLUMNS, ROWS = 70, 30  # of text that the viewport has to hold
CAPTION_COLUMNS = 78
CHANGED = "That was before the white dart's keys were changed"
MONOSPACE = 1  # Blender's second built-in font
BACKGROUND = (0.07, 0.07, 0.07, 1.0)


@lru_cache(maxsize=1)
def _figure(name: str, frame: float) -> Figure | None:
    """None for a lesson of a later version."""
    return LESSONS[name].on_frame(frame) if name in LESSONS else None


def draw_figure(context: Any, name: str) -> None:
    if not (figure := _figure(name, present_frame(context.scene))):
        return
    gpu.state.blend_set("ALPHA")
    gpu.state.depth_test_set("LESS_EQUAL")
    gpu.state.depth_mask_set(True)
    if figure.solids:
        shader, (corners, colours) = (
            gpu.shader.from_builtin("FLAT_COLOR"),
            map(np.concatenate, zip(*figure.solids, strict=True)),
        )
        content: Any = {
            "pos": np.ascontiguousarray(corners, np.float32),
            "color": np.float32(np.insert(colours, 3, 1, axis=1)),
        }
        batch_for_shader(shader, "TRIS", content).draw(shader)
    gpu.state.depth_mask_set(False)
    pen = Pen(context)
    for parts, width in ((figure.thin, 2.0), (figure.thick, 4.0)):
        pen.draw(parts and lines(*((points, (*colour, 1.0)) for points, colour in parts)), width)
    gpu.state.depth_test_set("NONE")
    gpu.state.blend_set("NONE")


def draw_words(context: Any, name: str) -> None:
    if not (figure := _figure(name, present_frame(context.scene))):
        return
    region, overlapping = context.region, context.preferences.system.use_region_overlap
    (first, last), top = free_span(context.area, region, overlapping), free_top(context.area, region, overlapping)
    last -= gizmo_width(context)
    size = max(min((last - first) / (0.62 * COLUMNS), region.height / ROWS), 8)
    blf.size(0, size)
    places = (
        (text, location_3d_to_region_2d(region, context.region_data, at.tolist()), c) for text, at, c in figure.labels
    )
    write([(text, at.x - width_of(text) / 2, at.y - size / 3, (*colour, 1.0)) for text, at, colour in places if at])

    settings, formula = context.scene.rotation_lab, figure.formula
    if settings.comparison.rows and settings.comparison.keys_mark != settings.lesson_mark:
        formula = [*((text, GREY) for text, _ in formula), (CHANGED, WHITE)]
    caption = textwrap.wrap(EXAMPLES[name][1], CAPTION_COLUMNS)
    heights = top - 1.4 * size * np.cumsum([1.0] * len(caption) + [1.3] + [1.0] * (len(formula) - 1))
    fill((first, heights[-1] - 0.7 * size, last - first, top - heights[-1] + 0.7 * size), BACKGROUND)
    left = first + 0.7 * size
    write([(text, left, y, (*WHITE, 1.0)) for text, y in zip(caption, heights, strict=False)])
    blf.size(MONOSPACE, size)
    rows = zip(formula, heights[len(caption) :], strict=True)
    write([(text, left, y, (*colour, 1.0)) for (text, colour), y in rows], MONOSPACE)
