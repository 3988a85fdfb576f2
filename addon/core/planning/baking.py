"""An interpolation method written as keys."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array
from ..channels import Channels
from ..curves.curve import BEZIER, FREE, Curve, uses_only
from ..curves.editing import with_fixed_handles
from ..curves.track import Track
from ..errors import RotationError
from ..fitting.motion import Motion
from ..fitting.splines import Fit
from .beyond_keys import cycles_as_one, drifts, in_other_mode, in_same_mode, with_curves_of
from .converting import converted
from .planner import Planner
from .recipes import Recipe, following, with_own_handles
from .splicing import pinned, spliced


@dataclass(frozen=True)
class Baking:
    recipe: Recipe
    tolerance: float
    every_frame: bool = False
    frames: tuple[float, float] | None = None


def _within(motion: Motion, first: float, last: float) -> Motion:
    def inside(frames: Array) -> Array:
        return (frames > first - 0.011) & (frames < last + 0.011)

    return replace(
        motion, keys=motion.keys.keys_at(inside(motion.keys.frames)), joints=motion.joints[inside(motion.joints)]
    )


def _keeping_handles(dense: Curve | None, own: Curve | None) -> Curve | None:
    """Linear keys ignore their handles, so the animator's can stay for the next bake to read."""
    if not (dense and own):
        return dense
    rows, left, right = dense.frames.searchsorted(own.frames - 0.005), dense.left.copy(), dense.right.copy()
    handle_types = dense.handle_types.copy()
    left[rows], right[rows], handle_types[rows] = own.left, own.right, FREE
    return replace(dense, left=left, right=right, handle_types=handle_types)


def _written(
    track: Track, baking: Baking, mode: Channels, frames: tuple[float, float] | None, delta: Array | None = None
) -> Planner[Fit]:
    motion, poses = following(track, baking.recipe, mode, baking.tolerance)
    motion = replace(_within(motion, *frames) if frames else motion, delta=delta)
    first, last = motion.joints[[0, -1]]
    is_own_curve = baking.recipe.method.name == "EULER_BEZIER" and motion.source_mode == track.kind == mode
    own = with_own_handles(track) if is_own_curve and not (frames or len(poses.turned_round)) else None
    if baking.every_frame:
        [fit] = yield [replace(motion, every_frame=True)]
        if own:
            fit = replace(fit, curves=tuple(map(_keeping_handles, fit.curves, own.curves)))
    elif own:
        at = np.append(own.frames, (own.frames[1:] + own.frames[:-1]) / 2)
        same = own.key_count == track.key_count and all(uses_only(c.interpolation, BEZIER) for c in track.keyed)
        curves = tuple(with_fixed_handles(curve) if curve and not same else curve for curve in own.curves)
        fit = Fit(curves, at, own.poses_at(at))
    else:
        [fit] = yield [motion]
    turned = poses.turned_round[(poses.turned_round >= first) & (poses.turned_round < last)]
    ends = poses.frames[poses.frames.searchsorted(turned, side="right")]
    return replace(
        fit,
        notes=tuple(f"frames {a:g} to {b:g} now take the short way round" for a, b in zip(turned, ends, strict=True)),
    )


def _in_place(track: Track, baking: Baking) -> Planner[Fit]:
    """The bake in the track's own mode."""
    if not cycles_as_one(track):
        raise RotationError("its channels cycle with different periods. Convert it first, which keys their effect")
    if baking.frames is None:
        return in_same_mode(track, (yield from _written(track, baking, track.kind, None)))
    first, last = max(baking.frames[0], track.frames[0]), min(baking.frames[1], track.frames[-1])
    if last <= first:
        raise RotationError(f"it has no keyed motion from frame {baking.frames[0]:g} to {baking.frames[1]:g}")
    old = pinned(track, first, last)
    fit = yield from _written(old, baking, track.kind, (first, last))
    # At gimbal lock the new keys may not join up with the old, so the frames outside are checked too.
    outside = np.append(track.frames, [first - 0.5, last + 0.5])
    outside = outside[
        ((outside < first) | (outside > last)) & (outside >= track.frames[0]) & (outside <= track.frames[-1])
    ]
    fit = replace(
        fit,
        curves=spliced(old, old.with_curves(fit.curves)),
        check_frames=np.append(fit.check_frames, outside),
        expected=np.vstack([fit.expected, track.poses_at(outside)]),
    )
    return in_same_mode(track, fit)


def _under_modifiers(track: Track, fit: Fit) -> Fit:
    """New keys for curves whose modifiers stay on top of them."""
    ranges = {
        (old.frames[0], old.frames[-1], old.cycles) if old else None
        for old, new in zip(track.curves, fit.curves, strict=True)
        if new and not new.is_still
    }
    if len(ranges) > 1 and any(curve.cycles for curve in track.keyed):
        raise RotationError("its channels have different modifiers. Convert it first, which keys their effect")
    curves = tuple(
        replace(new, modified=old.modified) if new and old is not None else new
        for old, new in zip(track.curves, fit.curves, strict=True)
    )
    return replace(fit, curves=curves, notes=(*fit.notes, "its modifiers still act on top of the baked keys"))


def baked(
    track: Track, baking: Baking, mode: Channels, span: tuple[float, float], delta: Array | None = None
) -> Planner[Fit]:
    """Curves in `mode` that follow the recipe through the animator's keys."""
    bare = track.unmodified()
    bare.check()
    if mode == track.kind:
        fit = yield from _in_place(bare, baking)
        return _under_modifiers(track, fit) if track.is_modified else fit
    if track.is_modified:
        raise RotationError("its modifiers act on the old mode's channels. Convert it first, which keys their effect")
    if baking.frames is None and cycles_as_one(track) and not drifts(track):
        fit = yield from _written(track, baking, mode, None, delta)
        carried = in_other_mode(track, Track(mode, fit.curves, mode.rest), baking.tolerance, delta)
        assert carried
        return with_curves_of(fit, carried)
    # What lies outside the bake belongs to the old mode, so bake there and then convert the whole.
    first = yield from _in_place(track, replace(baking, tolerance=baking.tolerance / 2))
    halfway = track.with_curves([new or old for old, new in zip(track.curves, first.curves, strict=True)])
    fit = yield from converted(halfway, mode, baking.tolerance / 2, span, delta, keep_all=baking.every_frame)
    return replace(fit, notes=first.notes + fit.notes)
