"""What the Graph Editor, the Dope Sheet and the Timeline show."""

from typing import Any

import bpy

from .targets import Target, selected_targets, targets_of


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


def _passes_filters(dopesheet: Any, target: Target) -> bool:
    """The search field goes by the names of channels, such as "X Euler Rotation (Head)"."""
    if (collection := dopesheet.filter_collection) and target.obj.name not in collection.all_objects:
        return False
    text, label = dopesheet.filter_text.lower(), target.owner.bl_rna.properties[target.mode.prop].name
    words = text.split() if dopesheet.use_multi_word_filter else [text]
    names = [
        f"{axis} {label}{f' ({target.bone})' * bool(target.bone)}".lower() for axis in "WXYZ"[-target.mode.width :]
    ]
    return not text or any(any(word in name for word in words) != dopesheet.use_filter_invert for name in names)


def shown_targets(context: Any) -> list[Target]:
    """The targets whose rotation keys can be seen and selected in the context's editor."""
    from .usage import Usage

    space, file = context.space_data, Usage()
    is_timeline = getattr(space, "mode", "") == "TIMELINE"
    if context.scene.show_keys_from_selected_only if is_timeline else space.dopesheet.show_only_selected:
        targets = selected_targets(context)
    else:
        is_one_action = getattr(space, "mode", "") == "ACTION"
        targets = targets_of(filter(None, [context.object]) if is_one_action else context.visible_objects)
    targets = [t for t in targets if t.obj.animation_data and (space.dopesheet.show_hidden or not is_hidden(t))]
    targets = [target for target in targets if is_timeline or _passes_filters(space.dopesheet, target)]
    if context.area.type != "GRAPH_EDITOR":
        return targets
    return [
        target
        for target in targets
        for clip in file.chosen_clips(target.obj, "ACTIVE")[:1]
        if not all(fcurve.hide for fcurve in clip.fcurves(target, target.mode.prop).values())
    ]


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
