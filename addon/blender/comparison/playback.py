"""The original and its copies as the scene plays them."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.arrays import Array, Span
from ...core.comparison import Distances, comparison_frames, poses_along, tips_of
from ...core.report import Place
from ..drivers import Drivers
from ..editors import is_hidden
from ..probe import Probe
from ..skeletons import is_skin
from ..targets import Target, targets_of
from ..transaction import Transaction
from .shapes import radius_of, reach_of

MOST_READINGS = 1_000_000  # of one bone or object on one frame: a few seconds of playback
READINGS_AT_ONCE = 6000


@dataclass(frozen=True, eq=False)
class Playback:
    """Rows first, then frames."""

    frames: Array
    poses: Array  # of the traced target, in the world
    tips: Array  # of its three axes
    centres: Array  # beneath the original, where labels go
    worst: Array  # see `Distances`
    places: list[Place]  # of the nodes that `worst` counts


def _points(target: Target) -> Array:
    """Three points of its own space, whose distances are measured: a bone's ends, or the tips of an object's axes."""
    return reach_of(target) * (np.array([(0, 0, 0), (0, 1, 0), (0, 1, 0)]) if target.bone else np.eye(3))


def _foot_of(matrices: Array, depths: Array) -> Array:
    """On each frame, a point beneath the middle of the nodes."""
    places = matrices[..., 3, :3]
    return np.column_stack([np.median(places[..., :2], axis=1), (places[..., 2] - depths).min(axis=1)])


def play(scene: Any, rows: Sequence[dict[Any, Any]], traced: Target, span: Span) -> Generator[float, None, Playback]:
    """Each row gives its own object for each of the original's."""
    # A skin would be deformed on every frame, and its bones say where it is.
    originals = [obj for obj in rows[0] if obj == traced.obj or not is_skin(obj)]
    nodes = targets_of(originals)
    counted = [i for i, t in enumerate(nodes) if t == traced or not is_hidden(t) or t.owner.bone.use_deform]
    readings, own = len(rows) * len(nodes), nodes.index(traced)
    frames = comparison_frames(*span, MOST_READINGS // readings)
    distances = Distances(len(rows), np.array([_points(nodes[i]) for i in counted]))
    depths = np.array([0 if nodes[i].obj.pose else radius_of(nodes[i]) for i in counted])
    paths, centres, step = [], [], max(READINGS_AT_ONCE // (readings + 20), 1)
    with Transaction() as scratch:
        probe = Probe(scratch, scene, [row[obj] for row in rows for obj in originals], Drivers([]))
        for start in range(0, len(frames), step):
            yield start / len(frames)
            at = frames[start : start + step]
            world = probe.record(at).world.reshape(len(at), len(rows), len(nodes), 4, 4).swapaxes(0, 1)
            world = np.nan_to_num(world)
            distances.add(at, world[:, :, counted])
            paths.append(world[:, :, own])
            centres.append(_foot_of(world[0][:, counted], depths))
    path, places = np.concatenate(paths, axis=1), [nodes[i].place for i in counted]
    tips = tips_of(path, reach_of(traced) * np.eye(3))
    return Playback(frames, poses_along(path), tips, np.concatenate(centres), distances.worst, places)
