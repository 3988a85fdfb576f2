"""Where the search for peaks begins. A *break* is a frame on which an error may have a corner; *nodes* lie between."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array, joined_ranges, offsets_of
from ..curves.curve import SAMPLE_SPACING, as_played
from ..curves.differences import unlike
from ..curves.joints import joints_between, joints_per_frame
from ..curves.track import Track
from .goal import Goal, within

GOLDEN = 0.6180339887  # multiples of it spread evenly, and fall on no grid
# Between two breaks. A cubic that follows a smooth motion has four humps of error, or a few more with free reaches.
NODES_PER_FRAME, LEAST_NODES, MOST_NODES = 2, 3, 12
CURVED = 3  # times as many, unless the goal is straight from key to key
SHORT_HANDLE = 0.28  # of its segment: a shorter one can put a hump of error between its key and the first node
CELLS_PER_STEP = 3  # where the motion has detail of its own, which may have corners that no one listed
MOST_DETAIL = 4096  # nodes between two breaks, where swings or noise ask for more
HORIZON = 2000.0  # frames beyond the keys, or to the end of what is seen, over which a drift has to hold
MOST_REPEATED = 4000  # joints looked at one by one on each side; a drift grows steadily, so further repeats are spread
FAR_REPEATS = 8
SHORTEST_CYCLE = 8.0  # frames: the stretch looked at as one repeat where the keys span less
FEW_BREAKS = 40  # searching so many is quicker than comparing their keys
SHARPEST_JOINS, JOIN_STRIDE = 6, 37  # of a key on every frame: a prime stride keeps in step with no rhythm


def frames_across(first: float, last: float, count: int) -> Array:
    """Evenly spaced, and on no grid."""
    return as_played(first + (last - first) * (np.arange(count) + GOLDEN) / count)


def spread_of(frames: Array, count: int) -> Array:
    """So many of them at most, in step with no rhythm."""
    return (
        np.unique(frames[(np.arange(count) * GOLDEN % 1 * len(frames)).astype(int)]) if len(frames) > count else frames
    )


def _beyond_the_keys(goal: Goal, tracks: Sequence[Track], first: float, last: float) -> list[Array]:
    """The breaks of tracks that go on by Cycles, extrapolation or modifiers."""
    low, high = min(first, goal.seen[0]), max(last, goal.seen[1])
    stretches, length = [(low, high)], max(last - first, SHORTEST_CYCLE)
    if goal.endless:
        # Two repeats show a mirrored cycle whole. Further ones only differ if values drift or periods do.
        near, far = 2 * length, np.zeros(0)
        if any(track.drifts or track.is_modified or not track.cycles_as_one for track in tracks):
            shown, density = max(first - low, high - last), max(map(joints_per_frame, tracks))
            near = max(near, min(shown, MOST_REPEATED / density if density else shown))
            if not any(track.is_modified for track in tracks):
                far = np.geomspace(near, max(HORIZON, shown, near), FAR_REPEATS)
        stretches = [(first - near, last + near)]
        stretches += [(edge, edge + length) for reach in far for edge in (first - reach - length, last + reach)]
    found = [joints_between(track, *stretch) for track in tracks for stretch in stretches]
    return [*found, as_played(np.ravel(stretches))]


def _telling_joins(goal: Goal, result: Track) -> tuple[Array, Array]:
    """The breaks of a straight key on every frame, and which of them begin a join that could be the worst.

    A straight join strays by as much as the keys around it bend, and a key that is off shows as a bend too.
    """
    frames, poses = result.frames, np.append(goal.asked[:, 0], goal.asked[-1, 1])
    values = np.array([curve.values for curve in result.keyed])
    bends = values[:, 2:] + values[:, :-2] - 2 * values[:, 1:-1]
    bends = np.einsum("cn,cn->n", bends, bends)
    bends[frames[1:-1].searchsorted(poses[1:-1])] = 0  # a corner on a pose is no error
    sharpest = bends.argpartition(-SHARPEST_JOINS)[-SHARPEST_JOINS:]
    opens = np.zeros(len(frames), dtype=bool)
    opens[sharpest] = opens[sharpest + 1] = opens[:-1:JOIN_STRIDE] = True
    breaks = opens.copy()
    breaks[1:] |= opens[:-1]
    breaks[frames.searchsorted(poses)] = True
    return frames[breaks], opens[breaks]


def _is_keyed_on_every_frame(goal: Goal, result: Track) -> bool:
    """And all through one method, whose poses are far apart."""
    frames, asked = result.frames, goal.asked
    return bool(
        result.is_aligned
        and 0 < len(asked) < len(frames) / 4 - SHARPEST_JOINS
        and (asked[0, 0], asked[-1, 1]) == (frames[0], frames[-1])
        and (asked[1:, 0] == asked[:-1, 1]).all()
        and (frames[1:] - frames[:-1]).max() <= SAMPLE_SPACING
        and not (result.goes_on or goal.before.goes_on)
        and all(curve.is_straight for curve in result.keyed)
    )


def _tips_of_short_handles(result: Track) -> Array:
    """A curve bends sharply between a key and the tip of a short handle, so the tip counts as a break."""
    curves = [curve for curve in result.moving if not curve.is_straight]
    if not curves:
        return np.zeros(0)
    frames, left, right = np.concatenate([(c.frames, c.left[:, 0], c.right[:, 0]) for c in curves], axis=1)
    start, end, left, right = frames[:-1], frames[1:], left[1:], right[:-1]
    short = SHORT_HANDLE * (end - start)
    return np.append(right[(start < right) & (right - start < short)], left[(left < end) & (end - left < short)])


def _is_plain(goal: Goal, bounded: bool) -> bool:
    """Whether few nodes will do from one break to the next."""
    return not bounded if goal.motion else all(curve.is_straight for curve in goal.before.moving)


def _breaks(goal: Goal, result: Track, bounded: bool) -> tuple[Array, Array]:
    """The breaks, and from which of them to the next there is anything to look for."""
    tracks = goal.before, result
    if goal.keeps_motion and not (goal.before.moving or result.moving):
        return np.append(goal.before.frames, 0.0)[:1], np.zeros(1, dtype=bool)
    every = (curve.corners for track in tracks for curve in track.keyed)
    found = list({(frames.dtype, frames.tobytes()): frames for frames in every}.values())
    if _is_plain(goal, bounded):
        found.append(_tips_of_short_handles(result))
    if not goal.keeps_motion:
        ends = np.concatenate([goal.asked, goal.free]).ravel()
        found.append(ends[np.isfinite(ends)])
    breaks = np.unique(np.concatenate([*found, np.zeros(0)]))
    if goal.before.goes_on or result.goes_on:
        first, last = breaks[[0, -1]] if len(breaks) else goal.seen
        breaks = np.unique(np.concatenate([breaks, *_beyond_the_keys(goal, tracks, first, last)]))
    breaks = breaks if len(breaks) else np.zeros(1)
    opens = np.ones(len(breaks), dtype=bool)
    if len(goal.free):
        opens[:-1] = ~within(goal.free, (breaks[1:] + breaks[:-1]) / 2)
    if len(goal.asked) and len(breaks) > FEW_BREAKS and goal.before.kind is result.kind and goal.turn is None:
        # The same keys play the same, so a small edit of a long track is a small search.
        is_asked = within(goal.asked, (breaks[1:] + breaks[:-1]) / 2)
        if is_asked.mean() < 0.5 and not (goal.before.goes_on or result.goes_on):
            opens[:-1] &= is_asked | unlike(result, goal.before, breaks)
    return breaks, opens


def nodes_for(pairs: Sequence[tuple[Goal, Track, bool]]) -> tuple[Array, Array, Array]:
    """The nodes of each goal and result, joined; their runs; and which runs have a node on each peak.

    The flag says if there is a tolerance to hold.
    """
    dense = [not bounded and _is_keyed_on_every_frame(goal, result) for goal, result, bounded in pairs]
    every = [_telling_joins(*pair[:2]) if own else _breaks(*pair) for pair, own in zip(pairs, dense, strict=True)]
    sizes = [len(own) for own, _ in every]
    (breaks, opens), runs = map(np.concatenate, zip(*every, strict=True)), offsets_of(sizes)
    opens[runs[1:] - 1] = False
    widths = np.diff(breaks, append=0) * opens
    steps = [min(goal.longest_step, goal.before.longest_step, result.longest_step) for goal, result, _ in pairs]
    plain = [_is_plain(goal, bounded) for goal, _, bounded in pairs]
    cells = np.minimum(NODES_PER_FRAME * widths + LEAST_NODES, MOST_NODES) * np.where(plain, 1, CURVED).repeat(sizes)
    cells = (
        np.maximum(cells, np.minimum(CELLS_PER_STEP * widths / np.repeat(steps, sizes), MOST_DETAIL)) * opens
    ).astype(np.intp)
    # Each break is followed by one node in each of its cells, off the cell's middle so as to lie on no grid.
    counts = cells + 1
    place, cells = joined_ranges(0 * counts, counts), cells.repeat(counts)
    shares = np.maximum(place - GOLDEN, 0) / np.maximum(cells, 1)
    # Whatever is sharp lies beside a break, so the nodes gather there, as far as that leaves enough in the middle.
    gathered = np.flatnonzero(cells > 2 * LEAST_NODES)
    shares[gathered] = 0.5 - 0.5 * np.cos(np.pi * shares[gathered])
    nodes = as_played(breaks.repeat(counts) + widths.repeat(counts) * shares)
    # A short, straight join under a smooth motion strays most at its middle, where one of its nodes is.
    return nodes, offsets_of(counts)[runs], np.array(dense) & (np.array(steps) == np.inf)
