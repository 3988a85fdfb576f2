"""The operators that show rotations side by side, and check them."""

from typing import TYPE_CHECKING, Any

import bpy

from ..addon import options, results
from ..addon.blender.targets import active_target
from ..addon.core.report import Report
from ..addon.ui.viewport import frame_row
from .base import JobOperator, announce, in_working_mode, with_options

if TYPE_CHECKING:
    from ..addon.edits.file import File
    from ..addon.edits.planning import Job


@with_options
class ROTATION_LAB_OT_compare(JobOperator):
    """Put a copy beside the active object or bone for each chosen method, and chart how they differ"""

    bl_idname = "rotation_lab.compare"
    bl_label = "Compare Rotation Methods"
    job_options = options.CompareOptions
    needs_keys = True

    def start(self, context: Any, file: "File", options: options.CompareOptions) -> "Job":
        from ..addon.jobs.compare import compare

        self._is_first = not context.scene.rotation_lab.comparison.rows
        return compare(file, self.targets(context), options, context.scene, context.view_layer, active_target(context))

    def done(self, context: Any, report: Report) -> None:
        if self._is_first:
            frame_row(context, context.scene)


class ROTATION_LAB_OT_remove_comparison(bpy.types.Operator):
    """Delete the row of copies, and clear the overlay"""

    bl_idname = "rotation_lab.remove_comparison"
    bl_label = "Remove Comparison"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("There is no comparison. Press Compare first")
        return bool(context.scene.rotation_lab.comparison.rows or context.scene.rotation_lab.focus.rows)

    def execute(self, context: Any) -> set[str]:
        from ..addon.jobs.compare import remove_comparison

        remove_comparison(context.scene)
        results.reports.pop("compare", None)
        return announce(self, context, Report("remove_comparison", "Removed the comparison"))


@with_options
class ROTATION_LAB_OT_add_example(bpy.types.Operator):
    """Open a new scene that shows one rotation trouble"""

    bl_idname = "rotation_lab.add_example"
    bl_label = "Add Rotation Example"
    bl_options = {"REGISTER", "UNDO"}
    job_options = options.ExampleOptions

    @classmethod
    def poll(cls, context: Any) -> bool:
        return in_working_mode(cls, context)

    def execute(self, context: Any) -> set[str]:
        from ..addon.jobs.add_example import add_example

        scene, report = add_example(options.ExampleOptions(self.properties.example))
        (context.window or context.window_manager.windows[0]).scene = scene
        frame_row(context, scene)
        return announce(self, context, report)


class ROTATION_LAB_OT_cross_check(JobOperator):
    """Check each of the add-on's operations against Blender's, on the selected keys and on seeded cases"""

    bl_idname = "rotation_lab.cross_check"
    bl_label = "Cross-Check Rotation Maths"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return True

    def start(self, context: Any, file: "File", options: options.NoOptions) -> "Job":
        from ..addon.jobs.cross_check import cross_check

        return cross_check(file, self.targets(context), options)


CLASSES = (
    ROTATION_LAB_OT_compare,
    ROTATION_LAB_OT_remove_comparison,
    ROTATION_LAB_OT_add_example,
    ROTATION_LAB_OT_cross_check,
)
