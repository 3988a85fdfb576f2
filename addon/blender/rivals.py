"""*Rivals* are clips of one take that all fit an object: an action, and the copies that jobs have made of it."""

from collections.abc import Iterable, Iterator
from itertools import permutations
from typing import Any

from .clips import Clip
from .lineage import absorbed_among, claim_of, take_of
from .targets import targets_of


def _fitness(obj: Any, clip: Clip) -> tuple[int, int]:
    """First that few of its rotations are keyed for another mode, then that it was made for the object."""
    turned = {bone for bone, prop in clip.index if prop.startswith("rotation_")}
    dead = sum(own.bone in turned and not clip.fcurves(own, own.mode.prop) for own in targets_of([obj]))
    return -dead, claim_of(obj, clip.action)


def _are_rivals(one: Clip, other: Clip) -> bool:
    """A flatten keys more bones. What it has replaced is still the object's, to play again."""
    actions = one.action, other.action
    return (one.bones <= other.bones or other.bones <= one.bones) and not absorbed_among(actions, actions)


def outdone(obj: Any, clips: Iterable[Clip]) -> Iterator[Clip]:
    """Those of the object's clips that have a rival which suits it better."""
    by_take: dict[str, list[Clip]] = {}
    for clip in clips:
        by_take.setdefault(take_of(clip.action), []).append(clip)
    for own in (own for own in by_take.values() if len(own) > 1):
        fitness = {clip: _fitness(obj, clip) for clip in own if clip.paths}
        yield from {a for a, b in permutations(fitness, 2) if fitness[a] < fitness[b] and _are_rivals(a, b)}
