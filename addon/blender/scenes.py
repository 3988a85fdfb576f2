"""The scenes that show an object, and their frames."""

from typing import Any

import bpy

from ..core.arrays import Span
from .owned import users_own


def is_in(scene: Any, obj: Any) -> bool:
    return bool(scene.objects.get(obj.name) == obj)


def scenes_of(obj: Any) -> list[Any]:
    return [scene for scene in users_own(bpy.data.scenes) if is_in(scene, obj)]


def pace_of(scene: Any) -> float:
    """The frames of its animation that a scene's time remapping plays in one of its own."""
    return float(scene.render.frame_map_old / scene.render.frame_map_new)


def present_frame(scene: Any) -> float:
    """The frame of its animation that a scene shows now."""
    return float(scene.frame_current + scene.frame_subframe) * pace_of(scene)


def shown_frames(scene: Any) -> Span:
    """The frames of its animation that a scene plays or renders, time remapping included."""
    ends = [scene.frame_start, scene.frame_end]
    ends += [scene.frame_preview_start, scene.frame_preview_end] if scene.use_preview_range else []
    pace = pace_of(scene)
    return min(ends) * pace, max(ends) * pace


def go_to(scene: Any, frame: float, plays: int = 1) -> None:
    """Show this frame of the animation."""
    whole, part = divmod(frame / pace_of(scene), 1)
    for _ in range(plays):
        scene.frame_set(int(whole), subframe=part)


def shown_length(scene: Any, length: float) -> str:
    """In the scene's units."""
    units = scene.unit_settings
    if units.system == "NONE":
        return f"{length:.3g}"
    return str(bpy.utils.units.to_string(units.system, "LENGTH", length * units.scale_length, precision=2))


def rate_of(scene: Any) -> float:
    """The frames of its animation that it plays in a second."""
    return float(scene.render.fps / scene.render.fps_base) * pace_of(scene)
