"""The Scan and Repair panel, and its list."""

from typing import Any

from .. import results
from ..core.report import LABELS, Finding, counted
from ..options import ScanOptions
from .forms import SidebarPanel, draw_options, draw_report, draw_text, job_button

PAGE = 5


def _draw_finding(layout: Any, context: Any, index: int, finding: Finding) -> None:
    box, chosen = layout.box().column(align=True), finding is results.findings.chosen
    # A row is as tall whether it is chosen or not, so that a click moves nothing from under the pointer.
    row, title = box.row(align=True), f"{finding.amount}  {finding.place.bone or finding.place.object}"
    icon = "MODIFIER" if finding.safe else "QUESTION"
    button = row.operator("rotation_lab.show_finding", text=title, icon=icon, depress=chosen, translate=False)
    button.index, remedy = -1 if chosen else index, row.row(align=True)
    remedy.ui_units_x = 3.2
    if finding.kind == "JITTER":
        job_button(remedy, context, "smooth", text="Smooth").finding = index
    elif finding.mendable:
        job_button(remedy, context, "repair", "scan", text="Repair").finding = index
    details = box.column(align=True)
    details.active = chosen
    draw_text(details, context, f"{finding.place.action}, frame {finding.frame:g}")
    draw_text(details, context, f"{LABELS[finding.kind]}. {finding.remedy}")


class ROTATION_LAB_PT_faults(SidebarPanel):
    bl_label = "Scan and Repair"
    tasks = ("CLEAN",)

    def draw(self, context: Any) -> None:
        layout, items = self.layout, results.findings.items
        draw_options(layout, context.scene.rotation_lab.scan, ScanOptions, context)
        row = layout.row(align=True)
        job_button(row, context, "scan", text="Scan", icon="VIEWZOOM")
        job_button(row, context, "repair", "scan", text="Repair Safe").listed = any(f.kind != "JITTER" for f in items)
        if count := sum(finding.kind == "POP" for finding in items):
            button = job_button(layout, context, "repair", "scan", text=f"Bridge {counted(count, 'Pop')}")
            button.listed = button.pops = True
        draw_report(layout, context, "repair" if "repair" in results.reports else "scan")
        pages = -(-len(items) // PAGE)
        if pages > 1:
            layout.prop(context.window_manager, "rotation_lab_page", text=f"Page (1 to {pages})")
        first = max(min(context.window_manager.rotation_lab_page, pages) - 1, 0) * PAGE
        for index, finding in enumerate(items[first : first + PAGE], first):
            _draw_finding(layout, context, index, finding)
        if context.scene.rotation_lab.focus.rows:
            layout.operator("rotation_lab.show_finding", text="Hide the Fault's Trail", icon="HIDE_ON").index = -1


CLASSES = (ROTATION_LAB_PT_faults,)
