"""The curves of a copy that plays another Euler order."""

import numpy as np

from ..channels import XYZ
from ..curves.curve import BEZIER, CONSTANT, Curve, plain_curve
from ..curves.track import Track
from ..originals.record import Record
from .paths import keyed_turns


def keyed_as_angles(track: Track) -> list[Curve]:
    """The poses of a track that has no Euler angles, as keys of XYZ ones."""
    gaps = Record.of(track.unmodified(), 0).gaps
    poses = keyed_turns(gaps, "AUTO")
    kinds = np.where(np.append(gaps.stepped.repeat(poses.parts), False), CONSTANT, BEZIER)
    return [plain_curve(poses.times, channel, kinds) for channel in XYZ.continuous(poses.values).T]
