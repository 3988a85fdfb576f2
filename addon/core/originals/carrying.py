"""One channel of the original, with the animator's edits of the written keys carried over to it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Array, joined_ranges, ratio
from ..curves.curve import (
    ALIGNED,
    AUTO_CLAMPED,
    BEZIER,
    CONSTANT,
    FREE,
    KEYFRAME,
    MERGE_DISTANCE,
    VECTOR,
    Curve,
    is_added,
    is_manual,
    plain_curve,
)
from ..curves.differences import same_values
from ..curves.evaluation import evaluate
from ..curves.gaps import rows_on
from .handle_edits import SAME_SLOPE, alike, are_as_cut, dragged, mirrored, offsets_of_handles, points_of, steps_beside
from .matching import Match

NUDGE = 0.01  # frames over which a slope is read
Placing = Callable[[int, Curve], Curve]  # gives a channel's curve with its automatic handles where Blender puts them


def _governing(curve: Curve, frames: Array) -> Array:
    return (curve.frames.searchsorted(frames + MERGE_DISTANCE) - 1).clip(0)


@dataclass(frozen=True, eq=False)
class KeyEdits:
    """What the animator did to one written channel's keys. The arrays have an entry for each stop."""

    curve: Curve
    written: Curve
    match: Match
    old_stops: Array

    @cached_property
    def rows(self) -> Array:
        return rows_on(self.curve.frames, self.match.stops)

    @cached_property
    def origins(self) -> Array:
        """The written key that each was, or −1."""
        sources, stops = self.match.sources, self.match.stops
        rows = rows_on(self.written.frames, np.where(sources < 0, stops, self.old_stops[sources]))
        is_old = (sources >= 0) | self.match.adopted | ~self.are_poses
        return np.where((self.rows >= 0) & is_old, rows, -1)

    @cached_property
    def _may_be_new(self) -> Array:
        """A new key may pass for an old one: by its values if a pose was pasted, or by its place if one has gone."""
        return (self.origins >= 0) & (self.written.frames[self.origins] != self.curve.frames[self.rows])

    @property
    def deleted(self) -> Array:
        sources = self.match.sources
        return (self.rows < 0) & (rows_on(self.written.frames, self.old_stops[sources]) >= 0) & (sources >= 0)

    @property
    def are_poses(self) -> Array:
        return ~is_added(self.curve.types[self.rows])

    @property
    def inserted(self) -> Array:
        is_own = self.are_poses | self.match.adopted
        return (self.rows >= 0) & is_own & ((self.origins < 0) | (self.match.sources < 0))

    @property
    def revalued(self) -> Array:
        return (self.origins >= 0) & ~same_values(self.curve.values[self.rows], self.written.values[self.origins])

    @cached_property
    def reinterpolated(self) -> Array:
        """A new key takes on the interpolation of the one before it, which is no choice of the animator's."""
        curve, old, rows = self.curve, self.written, self.rows
        kinds, governing = curve.interpolation[rows], _governing(old, self.match.stops)
        is_taken_on = (
            self._may_be_new & (kinds == old.interpolation[governing]) & (kinds != CONSTANT) & (kinds <= BEZIER)
        )
        origins = np.where((self.origins < 0) | is_taken_on, governing, self.origins)
        changed = kinds != old.interpolation[origins]
        if kinds.max() > BEZIER:
            eases = (curve.easing[rows] != old.easing[origins]) | (curve.settings[rows] != old.settings[origins]).any(
                axis=1
            )
            changed |= eases & (kinds > BEZIER)
        return changed & (rows >= 0)

    @cached_property
    def retyped(self) -> Array:
        changed = (self.origins < 0) | (self.curve.types[self.rows] != self.written.types[self.origins])
        return changed & (self.rows >= 0) & self.are_poses

    @cached_property
    def made_automatic(self) -> Array:
        """By side, then stop."""
        types = self.curve.handle_types[self.rows].T
        changed = types != np.where(self.origins < 0, AUTO_CLAMPED, self.written.handle_types[self.origins].T)
        return changed & ~is_manual(types) & (self.rows >= 0)

    @cached_property
    def shaped(self) -> Array:
        """By side, then stop: whether the animator has placed the handle."""
        curve, rows, known = self.curve, self.rows, self.origins >= 0
        found = np.zeros((2, len(rows)), dtype=bool)
        if curve.has_automatic_handles:
            return found
        found[:, known] = dragged(curve, rows[known], self.written, self.origins[known])
        is_new = ~known & (rows >= 0) & ~self.match.adopted
        found[:, is_new] = is_manual(curve.handle_types[rows[is_new]].T)
        if len(new := np.flatnonzero((is_new | self._may_be_new) & found.any(axis=0))):
            found[:, new] &= ~((curve.handle_types[rows[new]].T == ALIGNED) & self._are_as_inserted(new))
        return found

    def _are_as_inserted(self, stops: Array) -> Array:
        """Between manual handles Blender aligns those of a new key to the curve, where they would be automatic."""
        frames, offsets = self.match.stops[stops], offsets_of_handles(self.curve, self.rows[stops])
        slopes = np.diff(evaluate(self.written, (frames[:, None] + [-NUDGE, NUDGE]).ravel()))[::2] / (2 * NUDGE)
        along = np.abs(ratio(offsets[..., 1], offsets[..., 0]) - slopes) <= 10 * SAME_SLOPE * np.abs(slopes) + 1e-4
        return along.all(axis=0) | are_as_cut(self.curve, self.rows[stops], self.written)

    def as_in(self, original: Curve) -> Array:
        """By side, then stop: whether the written handle was the original's own manual one."""
        rows = rows_on(original.frames, self.old_stops[self.match.sources])
        ours, theirs = offsets_of_handles(self.written, self.origins), offsets_of_handles(original, rows)
        same = alike(np.abs(ours), np.abs(theirs), points_of(original, rows)).all(axis=-1)
        widths = steps_beside(self.written, self.origins)[..., 0], steps_beside(original, rows)[..., 0]
        same &= np.abs(widths[0] - widths[1]) <= MERGE_DISTANCE
        return (
            same
            & is_manual(original.handle_types[rows].T)
            & (rows >= 0)
            & (self.origins >= 0)
            & (self.match.sources >= 0)
        )


@dataclass(frozen=True, eq=False)
class Carrying:
    """Where the original's keys go."""

    match: Match
    old_stops: Array
    former: Array  # per stop, the frame that stood for it before the edits
    whole: Array  # per gap, whether the original's keys inside it still belong there
    passing: Array  # per stop, whether a new key there lies in a turn that the original's values do not spell out


def _inner_keys(original: Curve, carrying: Carrying) -> tuple[Array, Array]:
    """The original's keys between its stops that stay, and their new frames."""
    gaps, stops = np.flatnonzero(carrying.whole), carrying.match.stops
    starts, ends = (carrying.old_stops[carrying.match.sources[gaps + side]] for side in (0, 1))
    first = original.frames.searchsorted(starts, side="right")
    counts = original.frames.searchsorted(ends) - first
    rows, gaps, starts, ends = joined_ranges(first, counts), *(array.repeat(counts) for array in (gaps, starts, ends))
    return rows, stops[gaps] + (original.frames[rows] - starts) * (stops[gaps + 1] - stops[gaps]) / (ends - starts)


def _travelled(original: Curve, origins: Array, keys: Curve) -> Array:
    """The offsets of handles that keep their share of their segments, so that an ease keeps its shape."""
    every, offsets = np.arange(len(keys)), offsets_of_handles(original, origins)
    now, then = steps_beside(keys, every)[..., 0], steps_beside(original, origins)[..., 0]
    stretch = np.where((now != 0) & (then != 0), ratio(now, then), 1)
    kept = np.diff(origins) == 1
    retimed = np.where([np.append(False, kept), np.append(kept, False)], stretch, 1)
    for side, end in ((0, 0), (1, -1)):
        stretch[side, end] = retimed[side, end] = retimed[1 - side, end]
    # Aligned handles have to stay in line, whatever each side does.
    slowed = np.where((original.handle_types[origins] == ALIGNED).all(axis=1), np.sqrt(retimed.prod(axis=0)), retimed)
    return offsets * np.stack([stretch, stretch / slowed], axis=-1)


def carried(original: Curve | None, carrying: Carrying, keyed: Array, values: Array) -> tuple[Curve, Array]:
    """The original with these values on the `keyed` stops, and where each of those is among its keys."""
    match, frames = carrying.match, carrying.match.stops[keyed]
    if not original:
        rows = np.arange(len(frames))
        return plain_curve(frames, values[keyed], BEZIER).keys_at(rows), rows
    origins = np.where(match.sources < 0, -1, rows_on(original.frames, carrying.old_stops[match.sources]))[keyed]
    inner, inner_frames = _inner_keys(original, carrying)
    is_taken = np.bincount(origins + 1, minlength=len(original) + 1)[inner + 1] > 0
    inner, inner_frames = inner[~is_taken], inner_frames[~is_taken]
    models = np.where(origins < 0, _governing(original, carrying.former[keyed]), origins)
    every = np.concatenate([frames, inner_frames], dtype=original.frames.dtype)
    order = every.argsort(kind="stable")
    keys, origins = original.keys_at(np.concatenate([models, inner])[order]), np.concatenate([origins, inner])[order]
    rows = order.argsort(kind="stable")[: len(frames)]
    keys.frames[:], keys.values[rows] = every[order], values[keyed]
    new = origins < 0
    if original.has_automatic_handles:
        offsets = offsets_of_handles(original, origins)
    else:
        offsets = _travelled(original, np.where(new, -2, origins).clip(-len(original)), keys)
    turned = rows[(np.append(match.reversed, False) | np.append(False, match.reversed))[keyed] & ~new[rows]]
    offsets[:, turned] = mirrored(offsets_of_handles(original, origins[turned]))
    keys.handle_types[turned] = keys.handle_types[turned, ::-1]
    keys.handle_types[new], keys.types[new], offsets[:, new] = AUTO_CLAMPED, KEYFRAME, [[[-1, 0]], [[1, 0]]]
    keys.handle_types[rows[carrying.passing[keyed] & new[rows]]] = VECTOR
    left, right = (points_of(keys) + offsets).astype(np.float32)
    return replace(keys, left=left, right=right), rows


def with_key_edits(keys: Curve, rows: Array, keyed: Array, edits: KeyEdits, shaped: Array, slopes: Array) -> None:
    """Give keys that `carried` made the edits of a written channel, and `slopes` where their handles are `shaped`."""
    curve, theirs = edits.curve, edits.rows[keyed]
    for names, changed in (
        (("interpolation", "easing", "settings"), edits.reinterpolated),
        (("types",), edits.retyped),
    ):
        for name in names if changed.any() else ():
            getattr(keys, name)[rows[changed[keyed]]] = getattr(curve, name)[theirs[changed[keyed]]]
    for side, handles in enumerate((keys.left, keys.right)):
        automatic, placed = edits.made_automatic[side][keyed], shaped[side][keyed]
        if automatic.any():
            keys.handle_types[rows[automatic], side] = curve.handle_types[theirs[automatic], side]
        if placed.any():
            ours, own = rows[placed], theirs[placed]
            runs = offsets_of_handles(curve, own)[side, :, 0]
            stretch = ratio(steps_beside(keys, ours)[side, :, 0], steps_beside(curve, own)[side, :, 0])
            runs *= np.where(stretch == 0, 1, stretch)
            handles[ours] = points_of(keys, ours) + np.column_stack([runs, runs * slopes[side][keyed][placed]])
            keys.handle_types[ours] = FREE
            both = shaped[1 - side][keyed][placed]
            keys.handle_types[ours[both]] = curve.handle_types[own[both]]
