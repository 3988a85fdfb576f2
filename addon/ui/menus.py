"""The jobs in Blender's own menus, where search finds them."""

from typing import Any

import bpy

from ..blender.editors import in_key_editor
from ..options import ConvertOptions, declared
from .forms import job_button

TURNS = {0: "Short Way", -1: "Other Way Round", 1: "One More Turn", 2: "Two More Turns"}


class ROTATION_LAB_MT_turns(bpy.types.Menu):
    bl_label = "Set Turns"
    layout: Any

    def draw(self, context: Any) -> None:
        for turns, text in TURNS.items():
            self.layout.operator("rotation_lab.set_turns", text=text).turns = turns


class ROTATION_LAB_MT_jobs(bpy.types.Menu):
    bl_label = "Rotation Lab"
    layout: Any

    def draw(self, context: Any) -> None:
        layout = self.layout
        layout.operator_context = "INVOKE_DEFAULT"
        on_keys = in_key_editor(context)
        job_button(layout, context, "bake", **({"text": "Bake Selected Keys"} if on_keys else {}))
        layout.menu(ROTATION_LAB_MT_turns.__name__)
        job_button(layout, context, "update", "bake")
        job_button(layout, context, "restore", "bake", **({"text": "Restore Selected Keys"} if on_keys else {}))
        layout.prop(context.scene.rotation_lab, "live")
        layout.separator()
        job_button(layout, context, "smooth")
        job_button(layout, context, "reduce")
        job_button(layout, context, "flatten")
        convert = layout.operator_menu_enum("rotation_lab.convert", "mode")
        for name in (name for name, _, _ in declared(ConvertOptions) if name != "mode"):
            setattr(convert, name, getattr(context.scene.rotation_lab.convert, name))
        layout.separator()
        job_button(layout, context, "scan")
        job_button(layout, context, "repair", "scan")
        layout.separator()
        job_button(layout, context, "compare")
        layout.operator("rotation_lab.remove_comparison")
        layout.operator("rotation_lab.cross_check")
        layout.operator_menu_enum("rotation_lab.add_example", "example")
        layout.separator()
        for job in ("rotate_about_axis", "aim"):
            job_button(layout, context, job)


def _draw_jobs(menu: Any, _context: Any) -> None:
    menu.layout.separator()
    menu.layout.menu(ROTATION_LAB_MT_jobs.__name__)


def _draw_export(menu: Any, _context: Any) -> None:
    menu.layout.operator("rotation_lab.export_gltf", text="glTF with Fitted Animation (.glb)")


_KEY_MENUS = ("GRAPH_MT_key", "DOPESHEET_MT_key", "DOPESHEET_MT_context_menu", "GRAPH_MT_context_menu")
ENTRIES = dict.fromkeys(("VIEW3D_MT_object_animation", *_KEY_MENUS), _draw_jobs) | {
    "TOPBAR_MT_file_export": _draw_export
}
CLASSES = (ROTATION_LAB_MT_turns, ROTATION_LAB_MT_jobs)
