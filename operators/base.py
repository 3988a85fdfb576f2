"""What the operators share: options, progress, cancelling and reporting."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

import bpy

from ..addon import following, results
from ..addon.blender.targets import Target, selected_targets, skinned_to
from ..addon.core.batches import collection_paused
from ..addon.core.errors import RotationError
from ..addon.core.report import Report
from ..addon.options import NoOptions, built, declared
from ..addon.properties import properties_of
from ..addon.ui.forms import draw_options

if TYPE_CHECKING:  # enabling the add-on imports no job
    from ..addon.core.report import Job
    from ..addon.edits.file import File

PATIENCE = 0.3  # seconds of work between redraws, and before a progress line appears
MOST_LINES = 40  # of each kind, in the Info editor


def in_working_mode(cls: Any, context: Any) -> bool:
    cls.poll_message_set("Switch to Object or Pose mode")
    return context.mode in ("OBJECT", "POSE")


def has_selection(cls: Any, context: Any, animated: bool = False) -> bool:
    """A poll that says what to do next."""
    if not in_working_mode(cls, context):
        return False
    objects = [context.object] if context.mode == "POSE" else context.selected_objects
    if not (context.selected_pose_bones if context.mode == "POSE" else objects):
        cls.poll_message_set(
            "Select some bones" if context.mode == "POSE" else "Select an object, or bones in Pose mode"
        )
    elif animated and not any(obj.animation_data or obj.pose for obj in objects):
        rigs = skinned_to(context)
        way_out = f'Select its rig, "{rigs[0].name}"' if rigs else "Key a rotation first, or open an example"
        cls.poll_message_set(f'"{objects[0].name}" has no rotation keys. {way_out}')
    else:
        return True
    return False


def announce(operator: Any, context: Any, report: Report) -> set[str]:
    """Put a report in the panel, the Info editor and the status bar."""
    if report.job == "repair" or (report.edits and results.findings.items):
        from ..addon.jobs.relisting import list_after

        results.list_findings(report, list_after(report, results.findings.items))
    results.record(report)
    if report.edits and bpy.app.background:  # where no timer runs
        following.notice(keys=True)
        while following.advance(context):
            pass
    for area in context.screen.areas if context.screen else ():
        area.tag_redraw()
    for line in [*report.notes[:MOST_LINES], *report.findings[:MOST_LINES]]:
        operator.report({"INFO"}, str(line))
    for message in report.skipped[1:MOST_LINES]:
        operator.report({"WARNING"}, str(message))
    idle = report.skipped and not (report.changed or report.checks or report.glb)
    if idle or not all(check.passed for check in report.checks):
        operator.report({"ERROR"}, report.summary)
        return {"CANCELLED"}
    operator.report({"WARNING" if report.skipped or report.caveat else "INFO"}, report.summary)
    return {"FINISHED"}


def with_options(cls: Any) -> Any:
    """Give an operator a property for each of its job's options.

    Only one with a dialog remembers them. Elsewhere they would be at work unseen, in a call that does not name them.
    """
    flags = () if "PRESET" in cls.bl_options else ("SKIP_SAVE",)
    cls.__annotations__ = properties_of(cls.job_options, flags=flags) | dict(cls.__annotations__)
    return cls


class JobOperator(bpy.types.Operator):
    """Runs a job at once from a script. From the interface, a long one shows progress and Esc cancels it."""

    bl_options = {"REGISTER", "UNDO"}
    job_options: ClassVar[type] = NoOptions
    needs_keys: ClassVar[bool] = False
    _timer = None  # while it shows progress

    @classmethod
    def poll(cls, context: Any) -> bool:
        return has_selection(cls, context, cls.needs_keys)

    def start(self, context: Any, file: "File", options: Any) -> "Job":
        raise NotImplementedError

    def targets(self, context: Any) -> list[Target]:
        return selected_targets(context)

    def done(self, context: Any, report: Report) -> None:
        """A hook for what else the result changes in the interface."""

    def given(self, context: Any) -> dict[str, Any]:
        """The options that the caller has set, or that Blender remembers."""
        names = (name for name, _, _ in declared(self.job_options))
        return {name: getattr(self, name) for name in names if self.properties.is_property_set(name, ghost=False)}

    def _steps(self, context: Any) -> "Job":
        from ..addon.edits.file import File

        # Adjust Last Operation takes the job back, and a listed fault has to be the one that it was.
        if self.options.is_repeat:
            self._put_results_back()
        self._put_results_back: Callable[[], None] = results.remembered()
        return (yield from self.start(context, File(), built(self.job_options, self.given(context))))

    def _advance(self, context: Any, seconds: float) -> set[str]:
        deadline = time.perf_counter() + seconds
        try:
            while time.perf_counter() < deadline:
                with collection_paused():
                    self._progress = next(self._job)
        except StopIteration as stop:
            self.done(context, stop.value)
            return announce(self, context, stop.value)
        except RotationError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"RUNNING_MODAL"}

    def execute(self, context: Any) -> set[str]:
        self._job = self._steps(context)
        return self._advance(context, float("inf"))

    def invoke(self, context: Any, _event: Any) -> set[str]:
        self._job = self._steps(context)
        state = self._advance(context, float("inf") if bpy.app.background else PATIENCE)
        if "RUNNING_MODAL" in state:
            self._timer = context.window_manager.event_timer_add(0.01, window=context.window)
            context.window_manager.modal_handler_add(self)
            context.window.cursor_modal_set("WAIT")
        return state

    def modal(self, context: Any, event: Any) -> set[str]:
        # Every other event is swallowed, so nothing can change the file under the job.
        state = {"CANCELLED"}
        try:
            if event.type == "ESC":
                self.report({"INFO"}, "Cancelled; nothing was changed")
            else:
                state = self._advance(context, PATIENCE) if event.type == "TIMER" else {"RUNNING_MODAL"}
        finally:
            if "RUNNING_MODAL" in state:
                context.workspace.status_text_set(f"{self.bl_label}: {self._progress:.0%}    Esc to cancel")
            else:
                self.cancel(context)
        return state

    def cancel(self, context: Any) -> None:
        """Blender also calls this when a file dialog is dismissed, before any job has started."""
        if self._timer:
            self._job.close()
            context.window_manager.event_timer_remove(self._timer)
            context.window.cursor_modal_restore()
            context.workspace.status_text_set(None)

    def draw(self, context: Any) -> None:
        # Compare's option of that name hides the operator's own `layout`.
        draw_options(self.path_resolve("layout"), self, self.job_options, context)
