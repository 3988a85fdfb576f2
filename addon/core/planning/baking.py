"""An interpolation method written as keys."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, Span, stretches
from ..channels import Channels
from ..curves.curve import BREAKDOWN, FINEST_STEP, GENERATED, MERGE_DISTANCE, as_played, uses_only
from ..curves.soundness import check_sound
from ..curves.track import Track
from ..errors import RotationError
from ..fitting.request import FitRequest, KeyPolicy, Metric
from ..interpolation.keys import Sampler
from ..measuring.goal import Goal, spans_between, within
from .beyond_keys import in_other_mode, in_same_mode
from .converting import Conversion, converted
from .holding import Draft, Measured, held, measured
from .own_handles import on_own_handles
from .paths import Poses
from .planner import Planner
from .playback import playback_of
from .recipes import Recipe, requested
from .short_way import short_way_notes
from .splicing import keyed_on, on_keyed_values, spliced
from .tracing import gaps_around, is_pose, traced_gaps

TRACED_NOTE = "hold Generated keys that are the only record of their motion, and stay. Delete those to bake there"
VALUES_NOTE = "stay as they were where the method cannot arrive at the keyed values, which something else uses"


@dataclass(frozen=True, eq=False)
class Baking:
    recipe: Recipe
    mode: Channels
    tolerance: float
    seen: Span
    every_frame: bool = False
    frames: Span | None = None
    turn: Array | None = None  # a constant rotation to take in, with a change of mode
    keeps_values: bool = False  # something blends or reads the channels, so each pose keeps its very values


def _inside(frames: Array, first: float, last: float) -> Array:
    return (frames >= first) & (frames <= last)


def _part_of(request: FitRequest, track: Track, first: float, last: float) -> FitRequest:
    source, kept = request.source, request.kept
    start = track.values_at(np.array([first]))[0]
    source = replace(source, joints=source.joints[_inside(source.joints, first, last)], start=start)
    return replace(request, source=source, kept=kept.keys_at(_inside(kept.frames, first, last)))


def _request(track: Track, baking: Baking, mode: Channels) -> tuple[FitRequest, Poses]:
    request, poses = requested(track, baking.recipe, Metric(mode, baking.tolerance))
    if baking.every_frame:
        policy = KeyPolicy(every_frame=True, short_arcs=request.policy.short_arcs)
        request = FitRequest(request.source, request.kept, request.metric, policy)
    return request, poses


def _goal(track: Track, baking: Baking, request: FitRequest, asked: Array) -> Goal:
    source = request.source
    assert not isinstance(source.motion, Track)
    values: Sampler = source.motion
    method = baking.recipe.method
    if len(asked) and (not method.hits_keys or (method.name == "EULER_BEZIER" and not track.is_aligned)):
        # Where only some channels have a key, the others follow their own handles through it.
        apart = asked[1:, 0] != asked[:-1, 1]
        asked = np.column_stack([asked[np.append(True, apart), 0], asked[np.append(apart, True), 1]])
    poses = (lambda at: source.kind.poses(values(at))) if method.on_angles else values
    return Goal(track, baking.seen, asked=asked, motion=poses)


def _turned_round(poses: Poses, asked: Array) -> tuple[str, ...]:
    return short_way_notes(asked[np.isin(asked[:, 0], poses.turned_round)]) if len(poses.turned_round) else ()


def _left_notes(gaps: Array, why: str) -> tuple[str, ...]:
    return (f"frames {gaps[0, 0]:g} to {gaps[-1, 1]:g} {why}",) if len(gaps) else ()


def _pinned(track: Track, baking: Baking) -> Planner[tuple[Track, Span]]:
    """The track with a pose on each end of the range, and those ends."""
    if baking.frames is None:
        return track, (track.frames[0], track.frames[-1])
    first, last = max(baking.frames[0], track.frames[0]), min(baking.frames[1], track.frames[-1])
    if last <= first + MERGE_DISTANCE:
        raise RotationError(f"it has no keyed motion from frame {baking.frames[0]:g} to {baking.frames[1]:g}")
    ends = as_played(np.array([first, last]))
    nearest = track.frames[np.abs(track.frames - ends[:, None]).argmin(axis=1)]
    ends = np.where(np.abs(nearest - ends) <= MERGE_DISTANCE, nearest, ends)
    # The very middle of a flip has no orientation to pin.
    ends += track.kind.without_pose(track.values_at(ends))[0] * np.array([FINEST_STEP, -FINEST_STEP])
    if uses_only(track.types, GENERATED):
        track = track.with_curves([curve and replace(curve, types=0 * curve.types) for curve in track.curves])
    traced = gaps_around(track.frames[is_pose(track)])[traced_gaps(track)]
    pins = ends[~within(traced, ends)]
    if len(pins):
        track = yield from keyed_on(track, pins, baking.tolerance, BREAKDOWN)
    return track, (ends[0], ends[1])


def _in_own_mode(track: Track, baking: Baking) -> Planner[Draft]:
    """The method between the poses in range, and the old keys everywhere else."""
    old, span = yield from _pinned(track, baking)
    poses = old.frames[is_pose(old)]
    gaps, traced = spans_between(poses), traced_gaps(old)[1:-1]
    in_range = _inside(gaps, *span).all(axis=1)
    notes = _left_notes(gaps[in_range & traced], TRACED_NOTE)
    if not (in_range & ~traced).any():
        return Draft(track, Goal(track, baking.seen), notes)
    request, keyed = _request(old, baking, old.kind)
    asked = gaps[in_range & ~traced]
    is_whole = len(asked) == len(gaps) and (poses[0], poses[-1]) == (old.frames[0], old.frames[-1])
    is_own_curve = baking.recipe.method.name == "EULER_BEZIER" and request.source.kind is old.kind
    if is_whole and is_own_curve and not (baking.frames or len(keyed.turned_round)):
        new = yield from on_own_handles(old, request)
    elif is_whole and not baking.keeps_values:
        new = old.with_curves((yield [request])[0])
    else:
        parts = [_part_of(request, old, *poses[rows]) for rows in stretches(in_range & ~traced)]
        pieces = [old.with_curves(spline) for spline in (yield parts)]
        if baking.keeps_values:
            pieces = [part for piece in pieces for part in on_keyed_values(old, piece, poses, baking.tolerance)]
        ends = np.array([piece.frames[[0, -1]] for piece in pieces]).reshape(-1, 2)
        reached = within(ends, asked.mean(axis=1))
        notes, asked = notes + _left_notes(asked[~reached], VALUES_NOTE), asked[reached]
        new = track
        if pieces:
            new = spliced((yield from keyed_on(old, ends.ravel(), baking.tolerance)), pieces, baking.keeps_values)
    return Draft(in_same_mode(track, new), _goal(track, baking, request, asked), _turned_round(keyed, asked) + notes)


def _unrolled(track: Track, baking: Baking) -> Planner[Draft]:
    """Channels that cycle apart have no one cycle to bake, so every repeat that is seen becomes poses."""
    metric, keep = Metric(track.kind, baking.tolerance), is_pose(track)
    request = playback_of(track, keep, metric, KeyPolicy(), track.key_values[0], span=baking.seen, joint_type=BREAKDOWN)
    request = replace(request, source=replace(request.source, start=track.values_at(request.source.joints[:1])[0]))
    draft = yield from _in_own_mode(track.with_curves((yield [request])[0]), baking)
    first, last = request.source.joints[[0, -1]].tolist()
    note = f"its channels cycled apart, so their repeats are now keyed, from frame {first:g} to {last:g}"
    goal = replace(draft.goal, before=track, seen=(first, last), endless=False)
    return Draft(draft.track, goal, (note, *draft.notes))


def _under_modifiers(track: Track, baking: Baking) -> Planner[Draft]:
    """The bake in the track's own mode. Modifiers stay on top of the keys, and are no part of the goal."""
    bare = track.unmodified()
    if any(c.modified and c.modified.repeats and not track.spans(c) for c in track.keyed):
        raise RotationError(
            "a restricted Cycles modifier repeats a channel with keys of its own. Key all channels alike"
        )
    if baking.keeps_values or track.is_modified or track.has_offset:
        # A turn made shorter would arrive at other values.
        path = "AS_KEYED" if baking.recipe.path == "AUTO" else baking.recipe.path
        baking = replace(baking, keeps_values=True, recipe=replace(baking.recipe, path=path))
    return (yield from (_in_own_mode if bare.cycles_as_one else _unrolled)(bare, baking))


def _in_new_mode(track: Track, baking: Baking) -> Planner[Draft]:
    mode, poses = baking.mode, is_pose(track)
    goes_on_alike = track.cycles_as_one and not (track.is_modified or track.drifts)
    if goes_on_alike and not baking.frames and poses[[0, -1]].all() and not traced_gaps(track).any():
        request, keyed = _request(track, baking, mode)
        [spline] = yield [replace(request, source=replace(request.source, turn=baking.turn))]
        asked = spans_between(track.frames[poses])
        goal = replace(_goal(track, baking, request, asked), turn=baking.turn)
        return Draft(next(in_other_mode(goal, Track(mode, spline, mode.rest))), goal, _turned_round(keyed, asked))
    # What lies outside the bake belongs to the old mode, so bake there and then convert the whole.
    half = baking.tolerance / 2
    first = yield from _judged(lambda: _under_modifiers(track, replace(baking, tolerance=half)), baking, half)
    conversion = Conversion(mode, half, baking.seen, baking.turn, True, baking.every_frame)
    second = yield from converted(first.track.under_modifiers_of(track), conversion)
    endless = first.goal.endless and second.goal.endless
    goal = replace(first.goal, turn=baking.turn, seen=second.goal.seen, endless=endless)
    # With modifiers, what is asked for is their effect on the baked keys, which the first goal leaves out.
    return Draft(second.track, second.goal if track.is_modified else goal, first.notes + second.notes)


def _judged(drafting: Callable[[], Planner[Draft]], baking: Baking, tolerance: float) -> Planner[Measured]:
    if baking.every_frame:
        return (yield from measured((yield from drafting()), tolerance, bounded=False))
    return (yield from held(drafting, tolerance))


def baked(track: Track, baking: Baking) -> Planner[Measured]:
    """Curves in the baking's mode that follow its recipe through the animator's poses."""
    check_sound(track.unmodified())
    if baking.mode is not track.kind:
        return (yield from _judged(lambda: _in_new_mode(track, baking), baking, baking.tolerance))
    result = yield from _judged(lambda: _under_modifiers(track, baking), baking, baking.tolerance)
    note = "its modifiers still act on top of the baked keys"
    return replace(result, notes=(*result.notes, note)) if track.is_modified else result
