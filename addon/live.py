"""Live: baked tracks and comparisons follow their keys by themselves. While nothing changes, nothing here runs.

An update is no undo step. It goes back with the edit that caused it, and is made again wherever an undo lands.
"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import bpy

from . import following, results
from .blender.editors import last_keying, what_is_running
from .blender.targets import selected_targets
from .core.batches import collection_paused

if TYPE_CHECKING:  # enabling the add-on imports no job
    from .jobs.live import Follower, Name, Step

WAIT, BREATH = 0.1, 0.01  # seconds until the next try while something runs, and until the next step
PATIENCE = 50  # tries


@dataclass
class State:
    follower: "Follower | None" = None
    queue: "list[Name]" = field(default_factory=list)
    is_due: bool = False  # an action has changed since the queue was made
    is_queued: bool = True  # False until the tracks that are not selected have joined the queue
    written: "Step | None" = None
    last_keying: int = 0
    waits: int = 0
    waiting_for: str = ""
    unseen: list[int] = field(default_factory=list)  # the other windows that are yet to have their turn
    serving: int = 0
    scenes: dict[int, int] = field(default_factory=dict)  # the last that each window drew


state = State()


def _redraw() -> None:
    for window in bpy.context.window_manager.windows:  # type: ignore[union-attr]
        for area in window.screen.areas:
            area.tag_redraw()


def advance(context: Any) -> bool:
    """One step. Gives whether there is more to look at."""
    from .jobs.live import Follower, adopt_keyed_over, recorded_names

    urgent, state.follower = 0, state.follower or Follower()
    if state.is_due:
        # An edit is nearly always of what is selected.
        selected = selected_targets(context)
        state.queue = [(target.obj.name, target.bone) for target in selected]
        if (keying := last_keying(context)) != state.last_keying:
            state.last_keying = keying
            if keying:
                adopt_keyed_over(context.scene, selected)
        urgent, state.is_due, state.is_queued = len(state.queue), False, False
    elif not state.is_queued:
        state.queue, state.is_queued = list(dict.fromkeys(recorded_names(context.scene.objects))), True
    with collection_paused():
        step = state.follower.step(context.scene, state.queue, urgent)
    state.written = step if step.shown else None
    if step.report:
        results.record(step.report)
        _redraw()
    return bool(state.queue) or not state.is_queued


def _is_followed(scene: Any) -> bool:
    settings = scene.rotation_lab
    return bool(settings.live or settings.comparison.rows or settings.focus.rows)


def _serve(window: int) -> None:
    """Windows may show different scenes, and have a turn each."""
    state.serving, state.is_due = window, True
    following.notice(keys=True)


def _tick() -> float | None:
    context: Any = bpy.context
    windows = [window for window in context.window_manager.windows if _is_followed(window.scene)]
    running = what_is_running(context) if windows else ""
    state.waits = state.waits + 1 if running else 0
    # Some add-ons keep a modal operator running for good, and then the panel has to say why nothing happens.
    if (shown := running if state.waits > PATIENCE else "") != state.waiting_for:
        state.waiting_for = shown
        _redraw()
    if not windows:
        following.drop()
    if running or not windows:
        return WAIT if running else None
    by_pointer = {window.as_pointer(): window for window in windows}
    if state.serving not in by_pointer:
        _serve(next(iter(by_pointer)))
    with context.temp_override(window=by_pointer[state.serving]):
        if context.scene.rotation_lab.live and (state.is_due or state.queue or not state.is_queued):
            advance(context)
            return BREATH
        if following.advance(context):
            return BREATH
    scene = by_pointer[state.serving].scene
    state.unseen = [own for own in state.unseen if own in by_pointer and by_pointer[own].scene != scene]
    if state.unseen:
        _serve(state.unseen[0])
        return BREATH
    _redraw()
    return None


def look_soon(keys: bool = True) -> None:
    state.is_due |= keys
    state.unseen = [window.as_pointer() for window in bpy.context.window_manager.windows]  # type: ignore[union-attr]
    following.notice(keys)
    if not bpy.app.timers.is_registered(_tick):
        bpy.app.timers.register(_tick)


def notice_scene(context: Any) -> None:
    """No handler tells that a window has gone to another scene, whose objects may have been edited meanwhile."""
    window, scene = context.window.as_pointer(), context.scene
    if state.scenes.get(window) != scene.session_uid:
        state.scenes[window] = scene.session_uid
        if _is_followed(scene):
            look_soon()


@bpy.app.handlers.persistent
def after_evaluation(scene: Any, depsgraph: Any) -> None:
    if step := state.written:
        state.written = None
        assert step.shown
        step.shown.put_back(step.spared)
    if has_new_keys := depsgraph.id_type_updated("ACTION"):
        from .blender.stranded import follow_moved_slots

        follow_moved_slots()
    if scene.rotation_lab.comparison.rows or (has_new_keys and _is_followed(scene)):
        look_soon(has_new_keys)


@bpy.app.handlers.persistent
def after_loading(*_: Any) -> None:
    """An undo loads data too."""
    state.follower, state.written, state.queue = None, None, []
    scenes: Any = bpy.data.scenes
    if any(map(_is_followed, scenes)):
        look_soon()


def _discard_scratch() -> None:
    from .blender.scratch import discard_scratch

    discard_scratch()


def switched(settings: Any, _context: Any) -> None:
    after_loading()
    if not settings.live:
        _discard_scratch()


@bpy.app.handlers.persistent
def after_saving(*_: Any) -> None:
    if following.state.scene:
        look_soon(keys=False)


def stop() -> None:
    following.drop_remade()  # an undo may come once the handlers are gone
    if bpy.app.timers.is_registered(_tick):
        bpy.app.timers.unregister(_tick)
    if state.follower:
        _discard_scratch()


HANDLERS = (
    ("depsgraph_update_post", after_evaluation),
    ("save_post", after_saving),
    *following.HANDLERS,
    *((event, after_loading) for event in ("load_post", "undo_post", "redo_post")),
)
