"""Copies of the subject beside the original or in its place, one for each method or Euler order."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .. import unreduced
from ..blender.comparison import store
from ..blender.comparison.ownership import Owner, release
from ..blender.owned import OWNED
from ..blender.reading import read_track
from ..blender.targets import Target, targets_of
from ..blender.transaction import Transaction
from ..blender.writing import write_curves
from ..core.arrays import Array
from ..core.channels import XYZ, Euler
from ..core.curves.soundness import check_sound
from ..core.errors import RotationError
from ..core.interpolation.methods import METHODS
from ..core.planning.comparing import keyed_as_angles
from ..core.report import Job, Message
from ..core.rotation.euler import ORDERS
from ..edits.casts import kinds_of
from ..edits.comparing import Comparing, playing_clips
from ..edits.copies import Copies
from ..edits.file import File
from ..edits.planning import finish, part_of
from ..options import BakeOptions, CompareOptions
from ..properties import panel_bake
from .bake import bake

ORDER_COLOURS = (
    (0.95, 0.42, 0.42),
    (0.98, 0.72, 0.55),
    (0.55, 0.85, 0.62),
    (0.35, 0.72, 0.68),
    (0.55, 0.66, 0.98),
    (0.85, 0.55, 0.85),
)
UNREDUCED = "UNREDUCED"
WAYS = {
    **{method.name: (method.label, method.colour) for method in METHODS.values()},
    **{order: (f"{order} Euler", colour) for order, colour in zip(ORDERS, ORDER_COLOURS, strict=True)},
    UNREDUCED: ("Before Reduce", (0.45, 0.8, 0.95)),
}
ALONG_X = np.array([1.0, 0, 0])


def _baked(file: Copies, targets: Sequence[Target], options: BakeOptions) -> Generator[float, None, list[Message]]:
    """Gives a note on each target that the bake leaves alone."""
    report = yield from bake(file, targets, options)
    skipped = [Message(file.original_place(message.place), message.text) for message in report.skipped]
    if skipped and not report.changed:
        raise RotationError(str(skipped[0]))
    return [replace(own, text=f"{METHODS[options.method].label} leaves it as it is: {own.text}") for own in skipped]


def _reorder(file: Copies, targets: Sequence[Target], order: str) -> None:
    with Transaction() as transaction:
        for target, clips in playing_clips(file, targets).items():
            for clip in () if isinstance(target.mode, Euler) else clips:
                if track := read_track(file, target, clip):
                    check_sound(track)
                    write_curves(
                        transaction, clip, target, XYZ.prop, keyed_as_angles(track), (XYZ.prop, track.kind.prop)
                    )
            target.owner.rotation_mode = order


def _unreduce(file: Copies) -> None:
    found = [
        (target, clip, track, old)
        for target in targets_of(file.objects)
        for clip in dict.fromkeys(use.clip for use in file.playing(target.obj))
        for kind in kinds_of(target)
        if (track := read_track(file, target, clip, kind)) and (old := unreduced.as_it_was(target, track))
    ]
    if not found:
        raise RotationError("None of these keys come from a Reduce since the file was opened, so there is no before")
    with Transaction() as transaction:
        for target, clip, track, old in found:
            write_curves(transaction, clip, target, track.kind.prop, old.curves, playing=track.curves)


def _row(comparing: Comparing, name: str, scene: Any) -> Generator[float, None, None]:
    file = comparing.copied(WAYS[name][0])
    targets = file.targets_for(comparing.turned)
    if name in METHODS:
        options = replace(panel_bake(scene, [target.obj for target in comparing.turned]), method=name)
        comparing.notes += yield from _baked(file, targets, options)
    elif name == UNREDUCED:
        _unreduce(file)
    else:
        _reorder(file, targets, name)
    comparing.add(name, *WAYS[name], file.copies)


def compare(
    file: File,
    targets: Sequence[Target],
    options: CompareOptions,
    scene: Any,
    view_layer: Any,
    active: Target | None = None,
    direction: Array = ALONG_X,
) -> Job:
    chosen = options.methods | options.orders | ({UNREDUCED} if options.unreduced else set())
    if not (ways := [name for name in WAYS if name in chosen]):
        raise RotationError("Nothing to compare. Choose a method or an order")
    if targets and all(OWNED in target.obj for target in targets):
        targets = store.targets_in(scene.rotation_lab.comparison)  # a copy stands for its original
    view_layer.update()
    comparing = Comparing(file, [target for target in targets if OWNED not in target.obj], view_layer, active)
    with Transaction() as transaction:
        comparing.begin(Owner(transaction), comparing.stride(direction) * (options.layout == "ROW"), options.unreduced)
        for number, name in enumerate(ways):
            yield from part_of(_row(comparing, name, scene), number, 2 * len(ways))
        played = yield from part_of(comparing.play(), 1, 2)
    store.clear(scene.rotation_lab.focus)
    comparing.show()
    return comparing.keep(played)


def compare_again(view_layer: Any) -> Job:
    """The scene's comparison from the keys as they are now. The copies show before their figures are known."""
    scene, stored = view_layer.id_data, view_layer.id_data.rotation_lab.comparison
    comparing = Comparing(File(), store.targets_in(stored), view_layer, store.source_of(stored))
    with Transaction() as transaction:
        # A comparison of format 1 names no targets, and runs along X.
        stride = np.array(stored.stride) if stored.targets else comparing.stride(ALONG_X)
        comparing.begin(Owner(transaction), stride, UNREDUCED in stored.rows)
        for name in stored.rows.keys()[1:]:
            yield 0.0
            finish(_row(comparing, name, scene))
    comparing.show()
    return comparing.keep((yield from comparing.play()))


def remove_comparison(scene: Any) -> None:
    """Remove the copies and the overlay's data."""
    settings = scene.rotation_lab
    collection = settings.comparison.collection
    store.clear(settings.comparison)
    store.clear(settings.focus)
    release(scene, collection)
