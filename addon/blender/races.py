"""Drivers that race the keys of the same property."""

import re
from itertools import chain, count
from typing import Any

from .clips import animated_paths
from .drivers import animated_data, drivers_of
from .transaction import Transaction

_NEVER_REWRITTEN = re.compile(r'pose\.bones\[.*|\[".*"\]|key_blocks\[.*\]\.value', re.DOTALL)
PLAYS_IN_A_RACE = 6  # one play of a frame was stale 1 time in 25, and three plays 1 time in 40,000


def races_its_keys(block: Any) -> bool:
    """Whether Blender 5.2 writes the block's driven properties back as they were, on a thread beside its keys.

    Muted drivers count. Now and then, a key on any channel of such a property loses, and the frame before stays.
    """
    return not all(_NEVER_REWRITTEN.fullmatch(fcurve.data_path) for fcurve in drivers_of(block))


def plays_needed() -> int:
    """How often to play a frame of this file before it is read. Keys that have won a race once stay."""
    racing = filter(races_its_keys, animated_data())
    is_felt = any(animated_paths(block) & {own.data_path for own in drivers_of(block)} for block in racing)
    return PLAYS_IN_A_RACE if is_felt else 1


def set_aside(transaction: Transaction, fcurve: Any) -> None:
    """Move a driver of a transform channel to a new custom property of its object or bone, where it races no key."""
    owner_path, _, prop = fcurve.data_path.rpartition(".")
    owner = fcurve.id_data.path_resolve(owner_path) if owner_path else fcurve.id_data
    stem = f"driver of {prop} {fcurve.array_index}"
    name = next(own for own in chain([stem], (f"{stem}.{n:03}" for n in count(1))) if own not in owner)
    transaction.set_item(owner, name, 0.0)
    transaction.set(fcurve, "data_path", f'{owner_path}["{name}"]')
    transaction.set(fcurve, "array_index", 0)
