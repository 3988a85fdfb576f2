"""What the fitter is asked for."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..channels import Channels
from ..curves.curve import GENERATED, Curve
from ..curves.track import Track
from ..interpolation.keys import Sampler
from .leeway import Leeway

Spline = tuple[Curve, ...]  # the answer: one curve per channel
# What a segment may be: any Bézier curve; a plain cubic in time; or a line, which for a quaternion is an arc.
ANY_SHAPE, HERMITE, STRAIGHT = range(3)


@dataclass(frozen=True, eq=False)
class Source:
    """A motion to follow, from its first joint to its last."""

    motion: Track | Sampler  # a function that gives quaternions gives them at length one, with any sign
    kind: Channels  # of the values that it gives
    joints: Array
    start: Array  # where the values to write have a choice, they begin nearest to these
    cornered: bool = False  # whether every joint is known to be a corner
    longest_step: float = np.inf  # between samples, if the motion may have detail that its joints do not show
    turn: Array | None = None  # a constant rotation to apply after the motion's

    @property
    def is_still(self) -> bool:
        return isinstance(self.motion, Track) and not self.motion.moving


@dataclass(frozen=True, eq=False)
class Metric:
    """How a fit is judged."""

    kind: Channels  # the channels to write, which own the measure of distance
    tolerance: float
    unjudged: Array | None = None  # per joint, whether anything goes from there to the next
    density: int = 1  # how many times as many samples to take everywhere
    # Frames to look at more closely: each array divides the steps around its frames once more.
    doubts: tuple[Array, ...] = ()
    leeway: Leeway | None = None  # in place of the kind's own measure


@dataclass(frozen=True)
class KeyPolicy:
    """Where keys may go, and what they are."""

    every_frame: bool = False  # a linear key on each whole frame, whatever the tolerance
    thin: bool = False  # joints are data to choose from: keys may leave them, and a channel keeps only what it needs
    on_data: bool = True  # when thinning, any joint is as good a place for a key as a whole frame
    short_arcs: bool = False  # add Breakdowns until the short way from key to key is the way that the motion goes
    added_type: int = GENERATED
    polish: float = np.inf  # handles are refined towards this smaller error, but no key is added for it
    shape: int = ANY_SHAPE  # with any other, all the channels that move share their keys


@dataclass(frozen=True, eq=False)
class FitRequest:
    source: Source
    # The frames and types of the kept keys, the first and last joint among them. A stepped one stays stepped;
    # any other interpolation is tried before Bézier handles are.
    kept: Curve
    metric: Metric
    policy: KeyPolicy = KeyPolicy()
