"""What the Graph Editor, the Dope Sheet and the Timeline show."""

from typing import Any

import bpy

from ..core.report import Place
from .owned import users_own
from .targets import Target, targets_of


def in_key_editor(context: Any) -> bool:
    """Whether it is one that shows the keys of objects and bones."""
    is_editor = context.area and context.area.type in ("GRAPH_EDITOR", "DOPESHEET_EDITOR")
    return bool(is_editor) and context.area.spaces.active.mode in ("FCURVES", "DOPESHEET", "ACTION", "TIMELINE")


def is_hidden(target: Target) -> bool:
    if not target.bone:
        return False
    bone = target.owner.bone
    in_view = not bone.collections or any(collection.is_visible_effectively for collection in bone.collections)
    return bool(getattr(target.owner, "hide", bone.hide)) or not in_view


def shown_channels(context: Any) -> dict[Place, list[int]]:
    """The rotation channels of each target that the context's editor shows, whatever its filters."""
    from .clips import Clip, is_set, slot_of

    visible, users = set(context.visible_fcurves or ()), dict[Any, list[Any]]()
    for obj in users_own(context.scene.objects):
        if (animation := obj.animation_data) and is_set(animation):
            users.setdefault((animation.action, slot_of(animation)), []).append(obj)
    shown = {}
    for holding, objects in users.items():
        clip = Clip(*holding)
        # A curve does not say for which of its users it is shown.
        for target in targets_of([obj for obj in objects if obj.select_get()] or objects):
            if own := [i for i, fcurve in clip.fcurves(target, target.mode.prop).items() if fcurve in visible]:
                shown[target.place] = own
    return shown


def last_keying(context: Any) -> int:
    """A number for the user's last operator if it inserted keys, else 0."""
    last = context.window_manager.operators[-1:]
    return last[0].as_pointer() if last and "_OT_keyframe_insert" in last[0].bl_idname else 0


def _is_on_a_key(context: Any, window: Any, area: Any) -> bool:
    """A field that is being dragged or typed in points into the keys, and is no operator."""
    for region in area.regions if area.type == "GRAPH_EDITOR" and area.spaces.active.show_region_ui else ():
        if region.type == "UI":
            with context.temp_override(window=window, area=area, region=region):
                if (field := context.property) and "keyframe_points" in field[1]:
                    return True
    return False


def what_is_running(context: Any) -> str:
    """The name of anything during which curves must not be edited."""
    if bpy.app.is_job_running("RENDER") or context.window_manager.is_interface_locked:
        return "the render"
    for window in context.window_manager.windows:
        if window.screen.is_animation_playing or window.screen.is_scrubbing:
            return "playback"
        for operator in window.modal_operators:
            return operator.name if operator else "an operator"
        if any(_is_on_a_key(context, window, area) for area in window.screen.areas):
            return "the key's field"
    return ""
