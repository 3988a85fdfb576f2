"""The panels of the jobs that rewrite curves."""

from typing import Any, ClassVar

from .. import live, results, unreduced
from ..blender.targets import active_target
from ..properties import SETTINGS
from .forms import SidebarPanel, draw_cells, draw_options, draw_report, draw_text, job_button


class JobPanel(SidebarPanel):
    """A job's options, its button and its latest report."""

    bl_options = {"DEFAULT_CLOSED"}
    job: ClassVar[str]
    button: ClassVar[tuple[str, str]]  # text and icon

    def draw_preview(self, context: Any) -> None:
        """What the job would do, for the jobs that can say."""

    def draw(self, context: Any) -> None:
        draw_options(self.layout, getattr(context.scene.rotation_lab, self.job), SETTINGS[self.job], context)
        self.draw_preview(context)
        job_button(self.layout, context, self.job, text=self.button[0], icon=self.button[1])
        draw_report(self.layout, context, self.job)


class ROTATION_LAB_PT_bake(JobPanel):
    bl_label = "Bake"
    job, button = "bake", ("Bake", "IPO_BEZIER")

    def draw(self, context: Any) -> None:
        layout, settings = self.layout, context.scene.rotation_lab
        draw_options(layout, settings.bake, SETTINGS["bake"], context)
        job_button(layout, context, "bake", text=self.button[0], icon=self.button[1])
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

    def draw_preview(self, context: Any) -> None:
        if context.scene.rotation_lab.convert.mode != "BEST_EULER":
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


class ROTATION_LAB_PT_reduce(JobPanel):
    bl_label = "Reduce"
    job, button = "reduce", ("Reduce", "MOD_DECIM")

    def draw(self, context: Any) -> None:
        super().draw(context)
        if unreduced.has_any():
            row = self.layout.row(align=True)
            ghost = row.operator("rotation_lab.compare", text="Ghost the Motion as It Was", icon="GHOST_ENABLED")
            ghost.methods, ghost.orders, ghost.layout, ghost.unreduced = set(), set(), "GHOST", True
            row.operator("rotation_lab.remove_comparison", text="", icon="X")


CLASSES = (ROTATION_LAB_PT_bake, ROTATION_LAB_PT_convert, ROTATION_LAB_PT_reduce)
