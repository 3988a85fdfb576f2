"""The operators that show the mathematics, and check it."""

from typing import TYPE_CHECKING, Any

import bpy

from ..addon import options
from ..addon.ui.viewport import frame_lesson, remember_view
from .base import JobOperator, announce, in_working_mode, with_options

if TYPE_CHECKING:
    from ..addon.core.report import Job
    from ..addon.edits.file import File


@with_options
class ROTATION_LAB_OT_add_example(bpy.types.Operator):
    """Open a new scene that plays one lesson"""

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
        remember_view(context)
        (context.window or context.window_manager.windows[0]).scene = scene
        frame_lesson(context, scene)
        return announce(self, context, report)

    def invoke(self, context: Any, _event: Any) -> set[str]:
        is_playing = context.screen and context.screen.is_animation_playing
        if is_playing:
            bpy.ops.screen.animation_cancel()
        state = self.execute(context)
        if not bpy.app.background:
            bpy.ops.screen.animation_play()
        return state


class ROTATION_LAB_OT_cross_check(JobOperator):
    """Check each of the add-on's operations against Blender's, on the selected keys and on seeded cases"""

    bl_idname = "rotation_lab.cross_check"
    bl_label = "Cross-Check Rotation Maths"
    bl_options = {"REGISTER"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return True

    def start(self, context: Any, file: "File", options: options.NoOptions) -> "Job":
        from ..addon.jobs.cross_check import cross_check

        return cross_check(file, self.targets(context), options)


CLASSES = (ROTATION_LAB_OT_add_example, ROTATION_LAB_OT_cross_check)
