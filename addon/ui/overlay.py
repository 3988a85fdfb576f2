"""The viewport overlay's two draw handlers. Until there is a comparison or a lesson, they load and draw nothing."""

from typing import Any

import bpy

from .. import live, results

_cache: dict[str, Any] = {}


def _drawing(context: Any) -> tuple[Any, Any] | None:
    """The comparison to show and its geometry, which is rebuilt only when what it shows has changed."""
    settings = context.scene.rotation_lab
    stored = settings.focus if settings.focus.rows else settings.comparison
    if not (stored.rows and context.space_data.overlay.show_overlays):
        return None
    key = stored.stamp, stored.reference, settings.overlay.axis, results.findings.chosen
    if _cache.get("key") != key or _cache["findings"] is not results.findings.items:
        from .geometry import Geometry

        findings = results.findings.items
        _cache.update(key=key, findings=findings, geometry=Geometry(stored, settings.overlay.axis, findings, key[-1]))
    return stored, _cache["geometry"]


def _lesson(context: Any) -> str:
    return str(context.scene.rotation_lab.lesson) if context.space_data.overlay.show_overlays else ""


def draw_in_scene() -> None:
    if drawing := _drawing(bpy.context):
        from .trails import draw_trails

        draw_trails(bpy.context, *drawing)
    if lesson := _lesson(bpy.context):
        from .lesson import draw_figure

        draw_figure(bpy.context, lesson)


def draw_on_screen() -> None:
    context: Any = bpy.context
    live.notice_scene(context)
    if drawing := _drawing(context):
        from .chart import draw_chart
        from .trails import draw_labels

        draw_labels(context, *drawing)
        if context.scene.rotation_lab.overlay.chart:
            draw_chart(context, drawing[1])
    if lesson := _lesson(context):
        from .lesson import draw_words

        draw_words(context, lesson)


def release() -> None:
    _cache.clear()


HANDLERS: Any = ((draw_in_scene, "POST_VIEW"), (draw_on_screen, "POST_PIXEL"))
