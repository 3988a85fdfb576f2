"""The overlay's view of a track as Blender plays it: a comparison's original, or a fault's target."""

from typing import Any

import numpy as np

from ..blender import stored_study
from ..blender.clips import Clip
from ..blender.reading import live_fcurves, played, read_track, unkeyed_values
from ..blender.row import stage_for
from ..blender.stored_study import ORIGINAL, ORIGINAL_COLOUR, Row
from ..blender.targets import Target
from ..core.arrays import Array
from ..core.report import Finding, Report
from ..core.study import study_frames
from ..options import LAST_FRAME
from .plans import File, place_of


def original_row(file: File, target: Target, clip: Clip, keys: int, frames: Array) -> Row:
    mode, (scale, offset) = target.mode, file.timing(target.obj, clip)
    poses = played(
        live_fcurves(file, target, clip, mode),
        unkeyed_values(file, target, clip, mode),
        mode,
        (frames - offset) / scale,
    )
    return Row(ORIGINAL, "Original", ORIGINAL_COLOUR, keys, np.nan_to_num(poses))


def unfocus(scene: Any) -> None:
    stored_study.clear(scene.rotation_lab.focus)


def focus_on(scene: Any, target: Target, finding: Finding) -> None:
    """Go to a fault's frame, and let the overlay show its track unless the comparison already does."""
    file, compared = File(), scene.rotation_lab.comparison
    clip = next((clip for clip in file.all_clips(target.obj) if place_of(target, clip) == finding.place), None)
    scale, offset = timing = file.timing(target.obj, clip) if clip else (1.0, 0.0)
    if abs(finding.frame * scale + offset) < LAST_FRAME:
        scene.frame_set(round(finding.frame * scale + offset))
    if not clip or (stored_study.source_of(compared), compared.action) == (target, clip.action.name):
        return
    track = read_track(file, target, clip)
    if track and len(known := track.frames[np.isfinite(track.frames)]):
        frames = study_frames(*(known[[0, -1]] * scale + offset))
        rows = [original_row(file, target, clip, track.key_count, frames)]
        stored_study.store(
            scene.rotation_lab.focus, target, clip.action.name, timing, frames, stage_for(target).radius, rows
        )


def refresh_originals(scene: Any, report: Report) -> None:
    """Bring the overlay's "Original" up to date where a job has rewritten it."""
    for stored in (scene.rotation_lab.comparison, scene.rotation_lab.focus):
        source = stored_study.source_of(stored)
        if not source or not any(edit.place.target == source.place.target for edit in report.edits):
            continue
        file = File()
        clips = file.all_clips(source.obj)
        clip = next((clip for clip in clips if clip.action.name == stored.action), clips[0])
        if track := read_track(file, source, clip):
            row = original_row(file, source, clip, track.key_count, stored_study.load(stored)[0].frames)
            stored_study.replace_original(stored, clip.action.name, row)
