"""File > Export."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
from bpy_extras.io_utils import ExportHelper

from ..addon import options
from .base import JobOperator, in_working_mode, with_options

if TYPE_CHECKING:
    from ..addon.core.report import Job
    from ..addon.edits.file import File


@with_options
class ROTATION_LAB_OT_export_gltf(ExportHelper, JobOperator):  # type: ignore[misc]
    """Export a .glb whose animation has few keys, and stays within a distance and an angle of what the scene plays"""

    bl_idname = "rotation_lab.export_gltf"
    bl_label = "Export glTF"
    bl_options = {"PRESET"}
    job_options = options.ExportOptions
    filename_ext = ".glb"
    filter_glob: bpy.props.StringProperty(default="*.glb", description="The files to list", options={"HIDDEN"})

    @classmethod
    def poll(cls, context: Any) -> bool:
        return in_working_mode(cls, context)

    def start(self, context: Any, file: "File", options: options.ExportOptions) -> "Job":
        from ..addon.core.errors import RotationError
        from ..addon.gltf.exporting import export

        if not (name := bpy.path.basename(path := bpy.path.abspath(self.properties.filepath))):
            raise RotationError("Give the file a name")
        return export(file, Path(path).with_name(bpy.path.ensure_ext(name, self.filename_ext)), options, context.scene)


CLASSES = (ROTATION_LAB_OT_export_gltf,)
