"""The overlay's view of a track as Blender plays it: a comparison's original, or a fault's target."""

from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.comparison import comparison_frames
from ..core.report import Finding, Report
from ..options import LAST_FRAME
from . import comparison_store
from .clips import Clip
from .comparison_objects import stage_for
from .comparison_store import ORIGINAL, ORIGINAL_COLOUR, Row
from .reading import live_fcurves, played, read_track, unkeyed_values
from .targets import Target
from .timeline import Timeline


def original_row(file: Timeline, target: Target, clip: Clip, keys: int, frames: Array) -> Row:
    mode = target.mode
    poses = played(
        live_fcurves(file, target, clip, mode),
        unkeyed_values(file, target, clip, mode),
        mode,
        file.clock(target.obj, clip).clip_frames(frames),
    )
    return Row(ORIGINAL, "Original", ORIGINAL_COLOUR, keys, np.nan_to_num(poses))


def unfocus(scene: Any) -> None:
    comparison_store.clear(scene.rotation_lab.focus)


def focus_on(scene: Any, target: Target, finding: Finding) -> None:
    """Go to a fault's frame, and let the overlay show its track unless the comparison already does."""
    file, compared = Timeline(), scene.rotation_lab.comparison
    clip = next((clip for clip in file.all_clips(target.obj) if clip.place_of(target) == finding.place), None)
    scale, offset = timing = file.clock(target.obj, clip).first_pass if clip else (1.0, 0.0)
    if abs(finding.frame * scale + offset) < LAST_FRAME:
        scene.frame_set(round(finding.frame * scale + offset))
    if not clip or (comparison_store.source_of(compared), compared.action) == (target, clip.action.name):
        return
    track = read_track(file, target, clip)
    if track and len(known := track.frames[np.isfinite(track.frames)]):
        frames = comparison_frames(*file.clock(target.obj, clip).scene_span(*known[[0, -1]]))
        rows = [original_row(file, target, clip, track.key_count, frames)]
        comparison_store.store(
            scene.rotation_lab.focus, target, clip.action.name, timing, frames, stage_for(target).radius, rows
        )


def refresh_originals(scene: Any, report: Report) -> None:
    """Bring the overlay's "Original" up to date where a job has rewritten it."""
    for stored in (scene.rotation_lab.comparison, scene.rotation_lab.focus):
        source = comparison_store.source_of(stored)
        if not source or not any(edit.place.target == source.place.target for edit in report.edits):
            continue
        file = Timeline()
        clips = file.all_clips(source.obj)
        clip = next((clip for clip in clips if clip.action.name == stored.action), clips[0])
        if track := read_track(file, source, clip):
            row = original_row(file, source, clip, track.key_count, comparison_store.load(stored)[0].frames)
            comparison_store.replace_original(stored, clip.action.name, row)
