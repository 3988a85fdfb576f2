"""The panels of the jobs that rewrite curves."""

from collections.abc import Hashable
from functools import lru_cache
from typing import Any, ClassVar

import bpy

from .. import live, results, unreduced
from ..blender.clips import fcurves_of
from ..blender.targets import active_target
from ..core.report import counted
from ..properties import SETTINGS
from .forms import SidebarPanel, draw_cells, draw_common_options, draw_rare_options, draw_report, draw_text, job_button


def _state_of(rig: Any) -> Hashable:
    """Changes when a bone or a curve comes or goes."""
    return tuple(rig.pose.bones.keys()), tuple((own.session_uid, len(fcurves_of(own))) for own in bpy.data.actions)


@lru_cache(maxsize=16)
def _unturned(name: str, _state: Hashable) -> list[str]:
    from ..blender.usage import Usage

    rig = next(obj for obj in bpy.context.selected_objects or () if obj.name == name)
    return [target.bone for target in Usage().unturned_bones(rig)]


class JobPanel(SidebarPanel):
    """A job's options, its button and its latest report."""

    bl_options = {"DEFAULT_CLOSED"}
    tasks = ("CLEAN",)
    job: ClassVar[str]
    button: ClassVar[tuple[str, str]]  # text and icon

    def draw_preview(self, context: Any) -> None:
        """What the job would do, for the jobs that can say."""

    def draw(self, context: Any) -> None:
        settings = getattr(context.scene.rotation_lab, self.job), SETTINGS[self.job]
        draw_common_options(self.layout, *settings, context)
        self.draw_preview(context)
        job_button(self.layout, context, self.job, text=self.button[0], icon=self.button[1])
        self.draw_outcome(context)
        draw_rare_options(self.layout, *settings, context)

    def draw_outcome(self, context: Any) -> None:
        draw_report(self.layout, context, self.job)


class ROTATION_LAB_PT_bake(JobPanel):
    bl_label = "Bake"
    job, button = "bake", ("Bake", "IPO_BEZIER")
    bl_options, tasks = set(), ("ANIMATE",)

    def draw_outcome(self, context: Any) -> None:
        layout, settings = self.layout, context.scene.rotation_lab
        row = layout.row(align=True)
        row.prop(settings, "live", toggle=True)
        for job in ("update", "restore"):
            job_button(row, context, job, "bake", text=job.title())
        layout.menu("ROTATION_LAB_MT_turns", text="Turns at the Playhead")
        if settings.live and live.state.waiting_for:
            draw_text(layout, context, f"Live waits for {live.state.waiting_for}", "TIME")
        draw_report(layout, context, "bake", "update", "restore", "set_turns")


class ROTATION_LAB_PT_convert(JobPanel):
    bl_label = "Convert"
    job, button = "convert", ("Convert", "ORIENTATION_GIMBAL")

    def draw_outcome(self, context: Any) -> None:
        super().draw_outcome(context)
        if places := results.to_flatten():
            text = f"Flatten {counted(len(places), 'Target')} Left Alone"
            button = job_button(self.layout, context, "flatten", text=text, icon="NLA_PUSHDOWN")
            button.left_alone, button.use_range = True, False

    def draw_preview(self, context: Any) -> None:
        settings = context.scene.rotation_lab.convert
        rigs = [obj for obj in context.selected_objects if obj.pose] if context.mode == "OBJECT" else []
        modes = [rig.pose.bones[name].rotation_mode for rig in rigs for name in _unturned(rig.name, _state_of(rig))]
        if count := len(modes) - modes.count(settings.mode):
            verb = "Leaves" if settings.animated_only else "Also changes"
            draw_text(self.layout, context, f"{verb} {counted(count, 'unanimated bone')}", "INFO")
        if settings.mode != "BEST_EULER":
            return
        job_button(self.layout, context, "rank_orders", "convert", text="Rank Orders", icon="SORTSIZE")
        if not results.rankings:
            return
        active = active_target(context)
        busiest = max(results.rankings, key=lambda place: results.rankings[place][0].keys)
        place = (
            active.place
            if active and active.place in results.rankings and results.rankings[active.place][0].keys
            else busiest
        )
        table = self.layout.box().column(align=True)
        draw_text(table, context, place.bone or place.object, "BONE_DATA" if place.bone else "OBJECT_DATA")
        draw_cells(table, ("Order", "Keys", "From Lock"), 0.25)
        for rank in results.rankings[place]:
            draw_cells(table, (rank.order, f"{rank.keys:,}", f"{rank.lock_distance:.0f}°"), 0.25)
        if len(results.rankings) > 1:
            draw_text(table, context, "Make another target active to see its ranking")


class ROTATION_LAB_PT_smooth(JobPanel):
    bl_label = "Smooth"
    job, button = "smooth", ("Smooth", "MOD_SMOOTH")


class ROTATION_LAB_PT_reduce(JobPanel):
    bl_label = "Reduce"
    job, button = "reduce", ("Reduce", "MOD_DECIM")
    bl_options = set()

    def draw_outcome(self, context: Any) -> None:
        super().draw_outcome(context)
        if unreduced.has_any():
            row = self.layout.row(align=True)
            ghost = row.operator("rotation_lab.compare", text="Ghost the Motion as It Was", icon="GHOST_ENABLED")
            ghost.methods, ghost.orders, ghost.layout, ghost.unreduced = set(), set(), "GHOST", True
            row.operator("rotation_lab.remove_comparison", text="", icon="X")


class ROTATION_LAB_PT_flatten(JobPanel):
    bl_label = "Flatten"
    job, button = "flatten", ("Flatten", "NLA_PUSHDOWN")


class ROTATION_LAB_PT_deliver(SidebarPanel):
    bl_label = "Deliver"
    bl_options, tasks = {"DEFAULT_CLOSED"}, ("CLEAN",)

    def draw(self, context: Any) -> None:
        self.layout.operator("rotation_lab.export_gltf", text="Export glTF…", icon="EXPORT")
        draw_report(self.layout, context, "export")


CLEANING = (
    ROTATION_LAB_PT_smooth,
    ROTATION_LAB_PT_convert,
    ROTATION_LAB_PT_reduce,
    ROTATION_LAB_PT_flatten,
    ROTATION_LAB_PT_deliver,
)
