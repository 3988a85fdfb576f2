"""A comparison and a fault's trail follow their subjects. Live's timer takes these steps, so they wait as Live does."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import bpy

from . import results
from .core.batches import collection_paused
from .core.errors import RotationError

if TYPE_CHECKING:  # enabling the add-on imports no job
    from .core.report import Job

WORKING = 0.03  # seconds, before a step lets Blender redraw


@dataclass
class State:
    job: "Job | None" = None
    scene: str = ""
    marks: tuple[str, str] | None = None  # of what the last job was begun from
    is_due: bool = False  # something in the scene has changed
    keys_are_due: bool = False
    focus_is_due: bool = False
    remade: set[str] = field(default_factory=set)  # the scenes whose copies may be in no undo step
    had_copies: bool = False  # before the latest undo


state = State()


def notice(keys: bool) -> None:
    state.is_due, state.keys_are_due, state.focus_is_due = True, state.keys_are_due or keys, state.focus_is_due or keys


@bpy.app.handlers.persistent
def drop(*_: Any) -> None:
    """Half-made copies must not be saved, and references to them do not outlive an undo."""
    if job := state.job:
        with suppress(ReferenceError):  # what the user has purged meanwhile
            job.close()
    state.job = state.marks = None
    notice(True)


def drop_remade() -> None:
    """An undo keeps a scene that two steps have alike, but frees the copies that it has since come to point at."""
    drop()
    while state.remade:
        from .blender.comparison.store import drop_copies
        from .ui.viewport import stop_looking_through_copies

        if scene := bpy.data.scenes.get(state.remade.pop()):
            stop_looking_through_copies(scene)
            drop_copies(scene.rotation_lab.comparison)


@bpy.app.handlers.persistent
def before_undo(scene: Any, *_: Any) -> None:
    state.had_copies = bool(scene.rotation_lab.comparison.rows)
    drop_remade()


@bpy.app.handlers.persistent
def after_undo(scene: Any, *_: Any) -> None:
    if state.had_copies:
        from .blender.comparison.ownership import release

        release(scene, None)


def _look(view_layer: Any) -> None:
    from .blender.comparison.marks import keys_mark, setup_mark
    from .blender.comparison.store import follow_renames, source_of
    from .jobs.compare import compare_again

    scene, stored = view_layer.id_data, view_layer.id_data.rotation_lab.comparison
    follow_renames(stored)
    members = list(filter(None, [entry.obj for entry in stored.members] or [stored.source]))
    known = state.marks or (stored.keys_mark, stored.setup_mark)
    marks = keys_mark(members) if state.keys_are_due else known[0], setup_mark(scene, members, source_of(stored))
    if not stored.keys_mark:  # of format 1, and shown as it was stored until its keys change
        stored.keys_mark, stored.setup_mark = marks
    elif marks != known and "".join(marks) != stored.trouble_mark:
        drop()
        state.job, state.marks = compare_again(view_layer), marks
        state.remade |= set() if bpy.app.background else {scene.name}  # there it is part of the job's own step
    if stored.trouble and "".join(marks) != stored.trouble_mark:
        stored.trouble = stored.trouble_mark = ""
    state.is_due = state.keys_are_due = False


def advance(context: Any) -> bool:
    """One step. Gives whether there is more to do."""
    scene = context.scene
    if state.focus_is_due and scene.rotation_lab.focus.rows:
        from .blender.comparison.focus import refresh_focus

        refresh_focus(scene)
    is_idle = not scene.rotation_lab.comparison.rows or context.mode not in ("OBJECT", "POSE")
    if is_idle or scene.name != state.scene:
        drop()
    state.scene, state.focus_is_due = scene.name, False
    if is_idle:
        return False
    context.view_layer.update()  # Blender runs timers before it tells of an edit
    if state.is_due:
        _look(context.view_layer)
    deadline = time.perf_counter() + WORKING
    try:
        while state.job:
            with collection_paused():
                next(state.job)
            if time.perf_counter() > deadline:
                break
    except StopIteration as stop:
        state.job = state.marks = None
        results.record(stop.value)
    except RotationError as error:
        stored, state.job = scene.rotation_lab.comparison, None
        stored.trouble, stored.trouble_mark = str(error), "".join(state.marks or ())
    except ReferenceError:
        drop()
    return bool(state.job) or state.is_due


HANDLERS = (
    *((event, drop) for event in ("load_pre", "save_pre")),
    *((event, before_undo) for event in ("undo_pre", "redo_pre")),
    *((event, after_undo) for event in ("undo_post", "redo_post")),
)
