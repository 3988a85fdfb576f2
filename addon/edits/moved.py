"""Which targets a flatten takes, over which frames, and which parts of each need keys."""

from collections.abc import Collection, Sequence
from typing import Any

import bpy
import numpy as np

from ..blender.constraints import drops_axes
from ..blender.dependencies import (
    DELTAS,
    Dependencies,
    acting_constraints,
    chain_of,
    driven_target,
    has_plain_parent,
    is_simulated,
)
from ..blender.drivers import blocked_drivers, drivers_of
from ..blender.reading import present
from ..blender.scenes import shown_frames
from ..blender.targets import Target, existing, targets_of
from ..core.arrays import Span
from ..core.errors import RotationError
from ..core.report import Message, Report
from ..core.take import MOVE, SIZE, TURN
from ..options import LAST_FRAME
from .casts import kinds_of
from .file import File


def chains_of(file: File, obj: Any) -> list[set[Target]]:
    """For each constraint, the targets that it moves."""
    acting = set(acting_constraints(obj, [use.clip for use in file.playing(obj)]))
    return [
        {Target(obj, bone.name) if target.bone else target for bone in chain_of(target.owner, constraint)}
        for target in targets_of([obj])
        for constraint in target.owner.constraints
        if constraint in acting
    ]


def with_whole_chains(targets: Collection[Target], chains: Sequence[set[Target]]) -> set[Target]:
    """Switching off IK lets go of every bone in its chain."""
    whole = set(targets)
    while touched := [chain for chain in chains if not (chain <= whole or chain.isdisjoint(whole))]:
        whole.update(*touched)
    return whole


def _moved_parts(file: File, obj: Any, chosen: Collection[Target]) -> dict[Target, list[int]]:
    chains, clips = chains_of(file, obj), [use.clip for use in file.playing(obj)]
    steered = set().union(*chains, filter(None, (driven_target(obj, fcurve) for fcurve in drivers_of(obj))))
    steered |= {Target(obj)} if is_simulated(obj) else set()
    if not (has_plain_parent(obj) or not (obj.constraints or is_simulated(obj))) and Target(obj) in chosen:
        raise RotationError("it follows vertices or a path as well as a constraint. Clear its parent first")
    moved, whole = {}, with_whole_chains(chosen, chains)
    for target in (target for target in targets_of([obj]) if target in whole):
        is_steered = target in steered or any(
            present(clip, target, name) for clip in clips for name in (*DELTAS, "rotation_mode")
        )
        kinds = dict(zip((MOVE, TURN, SIZE), kinds_of(target), strict=True))
        if is_steered and target.bone and target.owner.bone.use_connect:
            del kinds[MOVE]
        if parts := [p for p, kind in kinds.items() if is_steered or any(present(c, target, kind.prop) for c in clips)]:
            moved[target] = parts
    return moved


def moved_parts(file: File, targets: Sequence[Target], report: Report) -> dict[Target, list[int]]:
    """The targets that anything moves, with the parts that it does."""
    by_object: dict[Any, set[Target]] = {}
    for target in targets:
        by_object.setdefault(target.obj, set()).add(target)
    moved: dict[Target, list[int]] = {}
    for obj, chosen in by_object.items():
        try:
            if own := _moved_parts(file, obj, chosen):
                Target(obj).check_editable()
                if blocked := next(blocked_drivers(Dependencies().objects_behind([obj])), None):
                    raise RotationError(blocked)
                if obj.animation_data and obj.animation_data.use_tweak_mode:
                    raise RotationError("an NLA strip is being tweaked. Leave tweak mode first")
            moved |= own
            text = "it is flattened too, since it shares an IK chain with a selected bone"
            report.notes += [Message(target.place, text) for target in own if target not in chosen]
        except RotationError as error:
            report.skipped.append(Message(Target(obj).place, str(error)))
    return moved


def span_for(file: File, scene: Any, objects: Collection[Any], given: Span | None) -> Span:
    """An end that is not given takes in the scene's frames, and the keys and strips that move these objects."""
    behind = Dependencies().objects_behind(objects)
    ends = [*shown_frames(scene), *(end for obj in behind for end in file.strip_ends(obj))]
    whole = np.clip([np.floor(min(ends)), np.ceil(max(ends))], -LAST_FRAME, LAST_FRAME)
    first, last = np.where(np.abs(given) < LAST_FRAME, given, whole).tolist() if given else whole.tolist()
    if last <= first:
        raise RotationError(f"The range from frame {first:g} to {last:g} is empty. Put its end after its start")
    return first, last


def _driven_by(file: File, target: Target) -> list[Target | None]:
    """For each driver that depends on its mode: the object or bone that it moves, if it does."""
    drivers = file.drivers.depending_on(target)
    return [driven_target(block, own) if isinstance(block, bpy.types.Object) else None for block, own in drivers]


def can_free(file: File, target: Target) -> bool:
    """Whether flattening can take away all that keeps a target in its mode."""
    return all(own and own.obj.is_editable for own in (target, *_driven_by(file, target)))


def with_obstacles(file: File, targets: Sequence[Target]) -> list[Target]:
    """The targets, and those whose drivers or Child Of constraints depend on how their rotation is represented."""
    chosen = set(targets)
    children = [
        target
        for target in targets_of(file.objects)
        for own in target.owner.constraints
        if drops_axes(own) and own in file.acting and existing(own.target, own.subtarget) in chosen
    ]
    driven = [own for target in targets for own in _driven_by(file, target) if own]
    return list(dict.fromkeys([*targets, *driven, *children]))
