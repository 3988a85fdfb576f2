"""What the Graph Editor, the Dope Sheet and the Timeline show."""

from typing import Any

from .targets import Target, selected_targets, targets_of


def in_key_editor(context: Any) -> bool:
    return bool(context.area) and context.area.type in ("GRAPH_EDITOR", "DOPESHEET_EDITOR")


def _is_hidden(target: Target) -> bool:
    if not target.bone:
        return False
    bone = target.owner.bone
    in_view = not bone.collections or any(collection.is_visible_effectively for collection in bone.collections)
    return bool(getattr(target.owner, "hide", bone.hide)) or not in_view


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
    targets = [t for t in targets if t.obj.animation_data and (space.dopesheet.show_hidden or not _is_hidden(t))]
    if context.area.type != "GRAPH_EDITOR":
        return targets
    return [
        target
        for target in targets
        for clip in file.chosen_clips(target.obj, "ACTIVE")[:1]
        if not all(fcurve.hide for fcurve in clip.fcurves(target, target.mode.prop).values())
    ]
