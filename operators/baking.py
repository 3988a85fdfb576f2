"""The operators that write a track from the animator's original."""

from typing import TYPE_CHECKING, Any

from ..addon import options
from ..addon.blender.editors import in_key_editor, shown_channels
from ..addon.blender.targets import Target, target_at
from ..addon.core.errors import RotationError
from .base import JobOperator, has_selection, in_working_mode, with_options

if TYPE_CHECKING:
    from ..addon.core.report import Job
    from ..addon.edits.file import File


class EditorOperator(JobOperator):
    """From an animation editor, it acts on the curves that the editor shows."""

    needs_keys = True

    @classmethod
    def poll(cls, context: Any) -> bool:
        return in_working_mode(cls, context) if in_key_editor(context) else has_selection(cls, context, True)

    def shown_in(self, context: Any, file: "File") -> list[Target]:
        """The targets, after telling the file which of their curves count."""
        if not self.options.is_repeat:  # Adjust Last Operation can be opened over any area
            self._shown = shown_channels(context) if in_key_editor(context) else None
        if self._shown is None:
            return self.targets(context)
        file.shown = {target: own for place, own in self._shown.items() if (target := target_at(place))}
        if not file.shown:
            raise RotationError("The editor shows no rotation keys. Select an animated target, or clear its filters")
        return list(file.shown)


class SegmentOperator(EditorOperator):
    """From an animation editor, it acts on the selected keys."""

    def given(self, context: Any) -> dict[str, Any]:
        if not self.properties.is_property_set("selected_keys"):
            self.selected_keys = in_key_editor(context)
        return super().given(context)


@with_options
class ROTATION_LAB_OT_bake(SegmentOperator):
    """Join the rotation keys with an interpolation method, written as ordinary F-curves. Your own curves are kept"""

    bl_idname = "rotation_lab.bake"
    bl_label = "Bake Rotation"
    job_options = options.BakeOptions

    def start(self, context: Any, file: "File", options: options.BakeOptions) -> "Job":
        from ..addon.jobs.bake import bake

        return bake(file, self.shown_in(context, file), options)


@with_options
class ROTATION_LAB_OT_set_turns(SegmentOperator):
    """Choose the way round, and the extra turns, of the segment under the playhead or between the selected keys"""

    bl_idname = "rotation_lab.set_turns"
    bl_label = "Set Turns"
    job_options = options.TurnsOptions

    def start(self, context: Any, file: "File", options: options.TurnsOptions) -> "Job":
        from ..addon.jobs.set_turns import set_turns

        return set_turns(file, self.shown_in(context, file), options, context.scene)


@with_options
class ROTATION_LAB_OT_update(EditorOperator):
    """Refit baked and converted curves where you have keyed or retimed them since"""

    bl_idname = "rotation_lab.update"
    bl_label = "Update Baked Rotation"
    job_options = options.RecordOptions

    def start(self, context: Any, file: "File", options: options.RecordOptions) -> "Job":
        from ..addon.jobs.update import update

        return update(file, self.shown_in(context, file), options)


@with_options
class ROTATION_LAB_OT_restore(SegmentOperator):
    """Bring back your own curves from before the bake, with the poses and times that you have edited since"""

    bl_idname = "rotation_lab.restore"
    bl_label = "Restore Original Rotation"
    job_options = options.RestoreOptions

    def start(self, context: Any, file: "File", options: options.RestoreOptions) -> "Job":
        from ..addon.jobs.restore import restore

        return restore(file, self.shown_in(context, file), options)


CLASSES = (ROTATION_LAB_OT_bake, ROTATION_LAB_OT_set_turns, ROTATION_LAB_OT_update, ROTATION_LAB_OT_restore)
