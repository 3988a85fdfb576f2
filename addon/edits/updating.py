"""The plan that follows the animator's edits of a target. It looks at the rest of the file only if it has to."""

from collections.abc import Sequence

from ..blender.clips import Clip
from ..blender.targets import Target
from ..core.curves.differences import same_values
from ..core.curves.gaps import Gaps
from ..core.planning.baking import Baked, updated
from ..core.planning.planner import Planner
from ..core.planning.refitting import Writing
from .file import File
from .plans import Plan
from .recording import Recorded, rewriting_records


def _keeps_values(found: Recorded, done: Baked) -> bool:
    """Whether the same channels have the same values on every pose, so that nothing that uses them can notice."""
    old, new = found.track.unmodified(), done.result.track
    if not done.record or [curve is None for curve in old.curves] != [curve is None for curve in new.curves]:
        return False
    return bool(same_values(Gaps(old, done.record.stops).values, Gaps(new, done.record.stops).values).all())


def updating(file: File, target: Target, clips: Sequence[Clip]) -> Planner[Plan]:
    noticed = False

    def work(found: Recorded) -> Planner[Baked | None]:
        nonlocal noticed
        record, track = found.record, found.track
        is_renamed = found.key is not None and not file.originals(found.clip).is_under(found.key, target.bone)
        if not (record and (found.is_edited or is_renamed or record.stale.any())):
            return None
        seen = file.seen(target.obj, found.clip) if track.goes_on else (record.stops[0], record.stops[-1])
        done = yield from updated(record, track, Writing(target.mode, seen))
        if _keeps_values(found, done):
            return done
        noticed = True
        if file.values_matter(target):
            return (yield from updated(record, track, Writing(target.mode, seen, keeps_values=True)))
        return done

    plan = yield from rewriting_records(file, target, clips, work)
    plan.guarded = plan.makes_motion = noticed
    return plan
