"""A row of copies beside the original, one for each method or Euler order."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..blender import comparison_store
from ..blender.clips import Clip
from ..blender.comparison_objects import OWNED, RowBuilder, remove_row
from ..blender.comparison_store import ORIGINAL_COLOUR, Row
from ..blender.original_track import original_row
from ..blender.reading import played, read_track
from ..blender.spaces import orientation_of, rotation_space
from ..blender.targets import Target
from ..blender.transaction import Transaction
from ..blender.writing import new_clip, play_by_clock, write_curves
from ..core.arrays import Array
from ..core.channels import EULERS
from ..core.clock import Clock
from ..core.comparison import comparison_frames
from ..core.curves.soundness import check_sound
from ..core.curves.track import Track
from ..core.diagnosis.faults import travel
from ..core.errors import RotationError
from ..core.interpolation.methods import METHODS
from ..core.planning.comparing import with_method, with_order
from ..core.planning.planner import run, together
from ..core.report import Message, Report, counted
from ..core.rotation.euler import ORDERS
from ..edits.file import File
from ..edits.planning import Job, no_keys_error
from ..options import CompareOptions

ORDER_COLOURS = (
    (0.95, 0.42, 0.42),
    (0.98, 0.72, 0.55),
    (0.55, 0.85, 0.62),
    (0.35, 0.72, 0.68),
    (0.55, 0.66, 0.98),
    (0.85, 0.55, 0.85),
)


def _subject(file: File, targets: Sequence[Target], active: Target | None) -> tuple[Target, Clip, Track]:
    """The active target if it turns, else the one that turns most. With nothing playing, any action serves."""
    targets = [target for target in targets if OWNED not in target.obj]
    for actions in ("ACTIVE", "ALL"):
        best, most = None, -1.0
        clips = {obj: file.chosen_clips(obj, actions) for obj in {target.obj for target in targets}}
        for target in sorted(targets, key=lambda target: target != active):
            for clip in clips[target.obj]:
                if (track := read_track(file, target, clip)) and len(track.frames) > 1:
                    if target == active and track.moving:
                        return target, clip, track
                    turned = np.nan_to_num(travel(track.kind.poses(track.key_values)), nan=np.inf)
                    if turned + bool(track.moving) > most:
                        best, most = (target, clip, track), turned + bool(track.moving)
        if best:
            return best
    raise RotationError(f"{no_keys_error(targets)}, on two frames or more" if targets else str(no_keys_error(targets)))


def _animate(transaction: Transaction, obj: Any, track: Track, clock: Clock, space: Array, frames: Array) -> Array:
    """Give a copy its curves. Gives what Blender plays of them."""
    copy, clip = Target(obj), new_clip(transaction, obj)
    obj.rotation_mode = track.kind.name
    # The delta rotation stands in for the original's parents and rest pose.
    setattr(obj, copy.as_delta.property_for(track.kind), track.kind.values_near(space, track.kind.rest).tolist())
    fcurves = write_curves(transaction, clip, copy, copy.property_for(track.kind), track.keyed)
    return played(fcurves, track.static, track.kind, clock.clip_frames(frames))


def compare(
    file: File,
    targets: Sequence[Target],
    options: CompareOptions,
    scene: Any,
    view_layer: Any,
    active: Target | None = None,
) -> Job:
    if not (options.methods or options.orders):
        raise RotationError("Nothing to compare. Choose a method or an order")
    stored = scene.rotation_lab.comparison
    if targets and all(OWNED in target.obj for target in targets) and (source := comparison_store.source_of(stored)):
        targets = [source]  # a copy stands for its original
    target, clip, track = _subject(file, targets, active)
    methods = [method for method in METHODS.values() if method.name in options.methods]
    yield 0.2
    try:
        check_sound(track)
        tracks = run(together([with_method(track, method, file.seen(target.obj, clip)) for method in methods]))
    except RotationError as error:
        raise RotationError(f"{clip.place_of(target)}: {error}") from error
    members = [(method.name, method.label, method.colour, own) for method, own in zip(methods, tracks, strict=True)]
    members += [
        (order, f"{order} Euler", colour, with_order(track, EULERS[order]))
        for order, colour in zip(ORDERS, ORDER_COLOURS, strict=True)
        if order in options.orders
    ]
    yield 0.8

    view_layer.update()
    clock = file.clock(target.obj, clip)
    frames = comparison_frames(*clock.scene_span(*track.frames[[0, -1]]))
    space, rows = (orientation_of(rotation_space(target)), [original_row(file, target, clip, track.key_count, frames)])
    with Transaction() as transaction:
        builder = RowBuilder(transaction, scene, view_layer, target)
        if builder.stage.has_own_shape:
            builder.label("Original", builder.stage.origin[0], builder.material("Original", ORIGINAL_COLOUR))
        for name, label, colour, own in members:
            obj = builder.copy(label, colour)
            rows.append(
                Row(name, label, colour, own.key_count, _animate(transaction, obj, own, clock, space, frames), obj)
            )
            builder.claim(obj.animation_data.action)
            if not clock.is_plain:
                play_by_clock(transaction, obj, clock)
    remove_comparison(scene)
    builder.take_free_names()
    comparison_store.store(stored, target, clip.action.name, clock.first_pass, frames, builder.stage.radius, rows)
    stored.collection = builder.collection
    report = Report("compare", f"Compared {counted(len(members), 'way')} of turning {target.place}", changed=True)
    report.comparison = comparison_store.load(stored)[1]
    if not any(use.clip is clip for use in file.playing(target.obj)):
        report.notes.append(Message(clip.place_of(target), "this action is not playing, so the original stands still"))
    return report


def remove_comparison(scene: Any) -> bool:
    """Remove the row and the overlay's data. Gives whether there was anything to remove."""
    settings = scene.rotation_lab
    collection, existed = (settings.comparison.collection, bool(settings.comparison.rows or settings.focus.rows))
    comparison_store.clear(settings.comparison)
    comparison_store.clear(settings.focus)
    if collection:
        remove_row(collection)
    return existed
