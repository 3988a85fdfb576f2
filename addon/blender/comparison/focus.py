"""The overlay's view of a fault's track."""

from typing import Any

import numpy as np

from ...core.comparison import comparison_frames
from ...core.report import Finding
from ...options import LAST_FRAME
from ..clips import Clip
from ..reading import live_fcurves, played, read_track
from ..scenes import is_in
from ..targets import Target
from ..timeline import Timeline
from . import store
from .shapes import radius_of


def unfocus(scene: Any) -> None:
    store.clear(scene.rotation_lab.focus)


def _show(stored: Any, file: Timeline, target: Target, clip: Clip) -> None:
    track, clock = read_track(file, target, clip), file.clock(target.obj, clip)
    if track and len(known := track.frames[np.isfinite(track.frames)]):
        frames = comparison_frames(*clock.scene_span(*known[[0, -1]]))
        fcurves = live_fcurves(file, target, clip, target.mode)
        poses = played(fcurves, track.static, target.mode, clock.clip_frames(frames))
        store.store_rows(stored, [store.Row(store.ORIGINAL, "Original", store.ORIGINAL_COLOUR, track.key_count)])
        store.store_trace(stored, target, clip.action.name, clock.first_pass, radius_of(target))
        store.store_motion(stored, frames, poses=np.nan_to_num(poses)[None])


def focus_on(scene: Any, target: Target, finding: Finding) -> None:
    """Go to a fault's frame, and let the overlay show its track unless the comparison already does."""
    file, compared = Timeline(), scene.rotation_lab.comparison
    clip = next((clip for clip in file.all_clips(target.obj) if clip.place_of(target) == finding.place), None)
    scale, offset = file.clock(target.obj, clip).first_pass if clip else (1.0, 0.0)
    if abs(finding.frame * scale + offset) < LAST_FRAME:
        scene.frame_set(round(finding.frame * scale + offset))
    is_compared = clip and (store.source_of(compared), compared.action) == (target, clip.action.name)
    if clip and is_in(scene, target.obj) and not is_compared:
        _show(scene.rotation_lab.focus, file, target, clip)


def refresh_focus(scene: Any) -> None:
    """Show the track as it is now, or nothing if it is gone."""
    stored, file = scene.rotation_lab.focus, Timeline()
    source, action = store.source_of(stored), stored.action
    unfocus(scene)
    if source and is_in(scene, source.obj) and (clips := file.all_clips(source.obj)):
        _show(stored, file, source, next((clip for clip in clips if clip.action.name == action), clips[0]))
