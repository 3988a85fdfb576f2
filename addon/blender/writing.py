"""Curves into F-curves, each step recorded in a transaction."""

from collections.abc import Sequence
from typing import Any

from ..core.curves.curve import Curve
from .clips import RETIRED, Clip, assign, fcurves_of, slot_of
from .keys import plain_cycles, replace_keys, selection_of, write_keys
from .modifiers import StoredModifiers, copy_modifiers
from .targets import Target
from .transaction import Transaction

_CARRIED = ("hide", "select", "auto_smoothing")


def retire(transaction: Transaction, clip: Clip, fcurve: Any) -> None:
    """Free a curve's data path now, and delete the curve when the transaction ends."""
    transaction.set(fcurve, "data_path", fcurve.data_path + RETIRED)
    transaction.delete_at_end(clip.container().fcurves, fcurve)


def _usual_group(transaction: Transaction, container: Any, target: Target) -> Any:
    name = target.bone or "Object Transforms"
    if name not in container.groups:
        # With slots, a group goes by itself when its last curve does.
        transaction.on_rollback(lambda: name in container.groups and container.groups.remove(container.groups[name]))
        container.groups.new(name)
    return container.groups[name]


def _counterpart(fcurves: dict[int, Any], channel: int, width: int) -> Any:
    """The old curve that is about the same axis as a new one, or else any."""
    old_width = (
        3
        if next(iter(fcurves.values())).data_path.removesuffix(RETIRED).endswith(("euler", "location", "scale"))
        else 4
    )
    return fcurves.get(channel + old_width - width) or next(iter(fcurves.values()))


def _new_fcurve(transaction: Transaction, container: Any, path: str, channel: int, width: int, old: Any) -> Any:
    """A curve that looks and behaves in the editors as the old one did."""
    fcurve = transaction.new(container.fcurves, path, index=channel)
    fcurve.color_mode = "AUTO_YRGB" if width == 4 else "AUTO_RGB"
    if old:
        for name in _CARRIED:
            setattr(fcurve, name, getattr(old, name))
        if old.color_mode == "CUSTOM":
            fcurve.color_mode, fcurve.color = old.color_mode, old.color
    return fcurve


def write_curves(
    transaction: Transaction,
    clip: Clip,
    target: Target,
    prop: str,
    curves: Sequence[Curve | None],
    drop: Sequence[str] = (),
    playing: Sequence[Curve | None] = (),
) -> dict[int, Any]:
    """Write a property's channels, after dropping the curves of the properties in `drop`. Gives its F-curves.

    `playing` holds the curves that play now, as they were read. Any other that is written is replaced whole.
    """
    container = clip.container(ensure=True)
    dropped = [own for name in drop if (own := clip.fcurves(target, name))]
    fcurves = {} if prop in drop else dict(clip.fcurves(target, prop))
    models = dict(fcurves) or next(iter(dropped), {})
    for own in dropped:
        for fcurve in own.values():
            retire(transaction, clip, fcurve)
    for channel, curve in enumerate(curves):
        if curve is None:
            continue
        old, as_read = fcurves.get(channel), playing[channel] if playing else None
        stored = curve.modified if isinstance(curve.modified, StoredModifiers) else None
        # Samples cannot be edited, and Cycles cannot be put beneath other modifiers.
        if (
            old
            and as_read is not None
            and not (old.sampled_points or stored)
            and (not (curve.cycles and old.modifiers) or plain_cycles(old))
        ):
            replace_keys(transaction, old, as_read, curve)
            continue
        if old:
            retire(transaction, clip, old)
        model = _counterpart(models, channel, len(curves)) if models else None
        group = model.group if model else _usual_group(transaction, container, target)
        fcurve = fcurves[channel] = _new_fcurve(
            transaction, container, target.path_of(prop), channel, len(curves), model
        )
        if group:
            fcurve.group = group
        write_keys(transaction, fcurve, curve, selection_of(model) if model else None)
        if stored:
            stored.put_on(fcurve)
        if old and as_read is not None:
            copy_modifiers(old, fcurve)
    return fcurves


def keyed_range(action: Any) -> tuple[float, float] | None:
    """The frames that an action's keys span once its retired curves are gone."""
    ends = [
        fc.range()
        for fc in fcurves_of(action)
        if (fc.keyframe_points or fc.sampled_points) and not fc.data_path.endswith(RETIRED)
    ]
    return (min(end[0] for end in ends), max(end[1] for end in ends)) if ends else None


def hold(transaction: Transaction, holder: Any, clip: Clip) -> None:
    """Make animation data, a strip or a constraint use a clip."""
    before = holder.action, slot_of(holder)
    transaction.on_rollback(lambda: assign(holder, *before))
    assign(holder, clip.action, clip.slot)


def new_clip(transaction: Transaction, obj: Any) -> Clip:
    """A new action, assigned to the object."""
    if not obj.animation_data:
        transaction.on_rollback(obj.animation_data_clear)
        obj.animation_data_create()
    clip = Clip.new(transaction, obj.name)
    hold(transaction, obj.animation_data, clip)
    return clip
