"""The mark on what a comparison adds to the file, which every other job passes over."""

from collections.abc import Iterable
from typing import Any

OWNED = "rotation_lab_comparison"


def users_own(blocks: Iterable[Any]) -> list[Any]:
    return [block for block in blocks if OWNED not in block]
