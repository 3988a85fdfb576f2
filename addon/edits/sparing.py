"""An object's other actions, kept playing as they did when one is flattened. Blender leaves a property as the
last action set it, so each of them needs a key for whatever the flattened one now sets."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..blender.clips import Clip
from ..blender.dependencies import switches_of
from ..blender.keys import write_keys
from ..blender.targets import Target
from ..blender.transaction import Transaction
from ..blender.writing import write_curves
from ..core.curves.curve import CONSTANT, Curve, plain_curve
from ..core.curves.differences import same_values
from ..core.curves.track import Track


def _lone_key(frame: float, value: float) -> Curve:
    return plain_curve(np.array([frame]), np.array([value]), CONSTANT)


def key_once(transaction: Transaction, clip: Clip, path: str, index: int, frame: float, value: float) -> None:
    fcurve = transaction.new(clip.container(ensure=True).fcurves, path, index=index)
    write_keys(transaction, fcurve, _lone_key(frame, value))


def keep_constraints_on(transaction: Transaction, others: Sequence[Clip], constraints: Sequence[Any]) -> None:
    for clip in others:
        first = clip.action.curve_frame_range[0]
        for constraint in (own for own in constraints if own.enabled and switches_of(own).isdisjoint(clip.paths)):
            key_once(transaction, clip, constraint.path_from_id("enabled"), 0, first, 1)


def keep_unkeyed_channels(
    transaction: Transaction, others: Sequence[Clip], every: Sequence[Clip], tracks: Mapping[tuple[Target, int], Track]
) -> None:
    """Those that none of `every` clip keyed, and that the new tracks move."""
    firsts = {clip: clip.action.curve_frame_range[0] for clip in others}
    for (target, _), track in tracks.items() if others else ():
        prop, values = track.kind.prop, target.values(track.kind)
        keyed = {channel for clip in every for channel in clip.fcurves(target, prop)}
        if len(keyed) < len(values) and (track.moving or not same_values(track.held_values, values).all()):
            for clip, first in firsts.items():
                curves = [None if channel in keyed else _lone_key(first, own) for channel, own in enumerate(values)]
                write_curves(transaction, clip, target, prop, curves)
