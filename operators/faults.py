"""The operators that find, show and mend faults."""

from dataclasses import replace
from glob import escape
from typing import TYPE_CHECKING, Any

import bpy

from ..addon import options, results
from ..addon.blender.owned import users_own
from ..addon.blender.targets import Target, select_only, selected_with_rigs, target_at, targets_of
from ..addon.core.errors import RotationError
from ..addon.core.report import Finding, Report
from .base import JobOperator, in_working_mode, with_options

if TYPE_CHECKING:
    from ..addon.core.report import Job
    from ..addon.edits.file import File


def _listed(index: int) -> tuple[Finding, Target]:
    """A finding in the sidebar's list, and its target."""
    if not 0 <= index < len(results.findings.items):
        raise RotationError("That fault is no longer listed. Scan again")
    finding = results.findings.items[index]
    if not (target := target_at(finding.place)):
        raise RotationError(f"{finding.place.target} has been renamed or deleted. Scan again")
    return finding, target


def _chosen_by(operator: Any) -> tuple[Finding, Target]:
    if operator.options.is_repeat_last:  # by now another has its place
        raise RotationError("Choose the next fault in the list")
    return _listed(operator.finding)


class FaultOperator(JobOperator):
    job_options = options.ScanOptions

    def targets(self, context: Any) -> list[Target]:
        selected = [] if self.properties.whole_file else selected_with_rigs(context)
        return selected or targets_of(users_own(bpy.data.objects))


@with_options
class ROTATION_LAB_OT_scan(FaultOperator):
    """List flips, wraps, gimbal trouble and other rotation faults. With nothing selected, read the whole file"""

    bl_idname = "rotation_lab.scan"
    bl_label = "Scan for Rotation Faults"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return True

    def start(self, context: Any, file: "File", options: options.ScanOptions) -> "Job":
        from ..addon.jobs.scan import scan

        return scan(file, self.targets(context), options)

    def done(self, context: Any, report: Report) -> None:
        results.list_findings(report, tuple(report.findings))
        context.window_manager.rotation_lab_page = 1
        context.window_manager.rotation_lab_task = "CLEAN"  # where the list is


@with_options
class ROTATION_LAB_OT_repair(FaultOperator):
    """Mend every fault that has a safe mend. Keyed poses stay where they are"""

    bl_idname = "rotation_lab.repair"
    bl_label = "Repair Rotation Faults"
    job_options = options.RepairOptions
    finding: bpy.props.IntProperty(
        name="Fault",
        description="Mend this one item of the scan's list instead",
        default=-1,
        options={"SKIP_SAVE", "HIDDEN"},
    )
    listed: bpy.props.BoolProperty(
        name="Listed",
        description="Work on the targets in the scan's list instead of the selection",
        options={"SKIP_SAVE", "HIDDEN"},
    )

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        return "Mend the chosen fault, even one that may be meant" if properties.finding >= 0 else ""

    @classmethod
    def poll(cls, context: Any) -> bool:
        return in_working_mode(cls, context)

    def start(self, context: Any, file: "File", options: options.RepairOptions) -> "Job":
        from ..addon.jobs.repair import repair

        if self.listed and not options.whole_file:
            listed = (target_at(finding.place) for finding in results.findings.items if finding.kind != "JITTER")
            if not (targets := list(dict.fromkeys(filter(None, listed)))):
                raise RotationError("What was listed has been renamed or deleted. Scan again")
            return repair(file, targets, options)
        if self.finding < 0:
            return repair(file, self.targets(context) if options.whole_file else selected_with_rigs(context), options)
        chosen, target = _chosen_by(self)
        return repair(file, [target], options, chosen)


@with_options
class ROTATION_LAB_OT_smooth(JobOperator):
    """Take the jitter out of captured rotations and locations, with no lag, after bridging their pops"""

    bl_idname = "rotation_lab.smooth"
    bl_label = "Smooth Capture"
    job_options = options.SmoothOptions
    finding: bpy.props.IntProperty(
        name="Fault",
        description="Smooth the rig and the action of this item of the scan's list, instead of the selection",
        default=-1,
        options={"SKIP_SAVE", "HIDDEN"},
    )

    @classmethod
    def poll(cls, context: Any) -> bool:
        return in_working_mode(cls, context)

    def start(self, context: Any, file: "File", options: options.SmoothOptions) -> "Job":
        from ..addon.edits.file import File
        from ..addon.jobs.smooth import smooth

        if self.finding < 0:
            return smooth(file, selected_with_rigs(context), options)
        finding, target = _chosen_by(self)
        return smooth(File((escape(finding.place.action),)), targets_of([target.obj]), replace(options, actions="ALL"))


class ROTATION_LAB_OT_show_finding(bpy.types.Operator):
    """Select the fault's target, go to its frame and draw its trail. Click again to hide the trail"""

    bl_idname = "rotation_lab.show_finding"
    bl_label = "Show Fault"
    bl_options = {"UNDO", "INTERNAL"}
    index: bpy.props.IntProperty(description="The place of the fault in the list, or -1 for none")

    def execute(self, context: Any) -> set[str]:
        from ..addon.blender.comparison.focus import focus_on, unfocus

        results.findings.chosen = None
        unfocus(context.scene)
        try:
            if self.index >= 0:
                results.findings.chosen, target = _listed(self.index)
                focus_on(context.scene, target, results.findings.chosen)
                select_only(target, context.view_layer)
        except RotationError as error:
            self.report({"WARNING"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}


CLASSES = (ROTATION_LAB_OT_scan, ROTATION_LAB_OT_repair, ROTATION_LAB_OT_smooth, ROTATION_LAB_OT_show_finding)
