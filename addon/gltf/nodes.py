"""A file's nodes as a skeleton, with their names, rest poses and sizes."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import takewhile

import numpy as np

from ..core.arrays import Array
from ..core.channels import IN_ENGINE
from ..core.curves.track import Track
from ..core.report import Place
from ..core.rotation.affine import FLAT, inverted, lengths, times
from ..core.skeleton import (
    COLLAPSED,
    DEFAULT_SHARE,
    GIRTH,
    LEAST_GIRTH,
    NO_PARENT,
    Node,
    Skeleton,
    least_distance,
    size_of,
)
from ..core.take import SIZE, TURN, Part, Take
from .document import COMPONENTS, Document, Json, as_gltf
from .samplers import PATHS, Clip, numbers_in

_CUBE = np.array([[-1.0] * 3, [1.0] * 3])  # stands for a node that has no shape, as an empty does in Blender
LONGEST_TIP = 0.1  # of its rig's size: how far a joint with no child is taken to carry on


def w_first(numbers: Array) -> Array:
    """A file stores a rotation's w last."""
    return numbers[..., [3, 0, 1, 2]] if numbers.shape[-1] == 4 else numbers


def w_last(numbers: Array) -> Array:
    return numbers[..., [1, 2, 3, 0]] if numbers.shape[-1] == 4 else numbers


class Nodes:
    """They keep the numbers that they have in the file."""

    def __init__(self, document: Document, clips: Sequence[Clip] = ()) -> None:
        self._document, self._json, self._clips = document, document.json, clips
        self.entries: list[Json] = self._json.get("nodes", [])
        self.judged: dict[int, tuple[Array, float]] = {}  # a node's box and tip, where more is known than the file says
        with as_gltf():
            self.parents = {child: n for n, own in enumerate(self.entries) for child in own.get("children", ())}
            self._order = [number for number in range(len(self.entries)) if number not in self.parents]
            for number in self._order:
                self._order += [child for child in self._children(number) if self.parents[child] == number]
            if len(self._order) != len(self.entries):
                raise ValueError("a node is its own ancestor")
            self._skins = {joint: skin for skin in self._json.get("skins", ())[::-1] for joint in skin["joints"]}
            self._rests = [[self._rest_of(own, part) for part in range(3)] for own in self.entries]
            self._shapes = {n: box for n, own in enumerate(self.entries) if (box := self._mesh_box(own)) is not None}
            self._matrices = [np.reshape(own.get("matrix", np.eye(4)), (4, 4)).T.astype(float) for own in self.entries]
            for number, own in enumerate(zip(self._rests, self._matrices, strict=True)):
                if not np.isfinite(np.concatenate([*own[0], own[1].ravel()])).all():
                    raise ValueError(f'node "{self._name_of(number)}" has a value that is not a number')
            self.places = [self._place_of(number) for number in range(len(self.entries))]

    def _children(self, number: int) -> list[int]:
        return self.entries[number].get("children", [])

    @staticmethod
    def _rest_of(entry: Json, part: int) -> Array:
        if PATHS[part] not in entry or "matrix" in entry:
            return IN_ENGINE[part].rest
        return IN_ENGINE[part].poses(w_first(np.array(entry[PATHS[part]], dtype=float).reshape(3 + (part == TURN))))

    def rest(self, part: Part) -> Array:
        return self._rests[part[0]][part[1]]

    def line_of(self, number: int) -> list[int]:
        """The node, and then its ancestors."""
        line = [number]
        while line[-1] in self.parents:
            line.append(self.parents[line[-1]])
        return line

    def family_of(self, numbers: Iterable[int]) -> set[int]:
        """These nodes and their descendants."""
        family = set(numbers)
        for number in self._order:
            family.update(self._children(number) if number in family else ())
        return family

    def _name_of(self, number: int) -> str:
        return str(self.entries[number].get("name") or f"Node_{number}")

    def _rig_of(self, joint: int) -> int:
        """The node above its skin's joints, or else the topmost of those."""
        line = self.line_of(joint)
        return next((own for own in line if own not in self._skins), line[-1])

    def _place_of(self, number: int) -> Place:
        """A joint's object is the node above its skin's joints, as in Blender."""
        if number not in self._skins:
            return Place(self._name_of(number))
        above = self._rig_of(number)
        rig = str(self._skins[number].get("name") or "Armature") if above in self._skins else self._name_of(above)
        return Place(rig, self._name_of(number))

    def place_in(self, clip: str, number: int) -> Place:
        return Place(self.places[number].object, self.places[number].bone, clip)

    def _mesh_box(self, entry: Json) -> Array | None:
        """A skinned mesh goes with its joints, and not with its node."""
        if "mesh" not in entry or "skin" in entry:
            return None
        corners = []
        for attributes in (own["attributes"] for own in self._json["meshes"][entry["mesh"]]["primitives"]):
            own = self._json["accessors"][attributes["POSITION"]] if "POSITION" in attributes else {}
            if "min" in own and "max" in own:
                scale = np.iinfo(COMPONENTS[own["componentType"]]).max if own.get("normalized") else 1
                corners += [np.reshape(own[end], 3) / scale for end in ("min", "max")]
        if not (corners and np.isfinite(corners).all() and np.ptp(corners, axis=0).any()):
            return None
        copies = entry.get("extensions", {}).get("EXT_mesh_gpu_instancing")
        return self._around_copies(corners, copies["attributes"]) if copies else _around(corners)

    def _around_copies(self, corners: list[Array], attributes: Json) -> Array:
        """However each is turned."""
        moves, scales = (
            numbers_in([self._document.accessor(attributes[name])]) if name in attributes else np.full((1, 3), plain)
            for name, plain in (("TRANSLATION", 0.0), ("SCALE", 1.0))
        )
        return _around(list(moves)) + _CUBE * np.linalg.norm(np.abs(corners).max(axis=0)) * np.abs(scales).max()

    def _take(self, order: list[int], judged: Iterable[tuple[Array, float]]) -> Take:
        rows, nodes = {number: row for row, number in enumerate(order)}, []
        for number, own in zip(order, judged, strict=True):
            nodes.append(
                Node(rows[self.parents[number]] if number in self.parents else NO_PARENT, self._matrices[number], *own)
            )
        still = [zip(IN_ENGINE, self._rests[number], strict=True) for number in order]
        return Take(Skeleton(nodes), [[Track(kind, (None,) * kind.width, at) for kind, at in own] for own in still])

    def _shown_scales(self) -> dict[int, Array]:
        """What rests at next to no size, and is scaled up to be seen, counts at its largest."""
        largest: dict[int, Array] = {}
        for (node, part), own in (own for clip in self._clips if not clip.fault for own in clip.samplers.items()):
            if part == SIZE and np.abs(self.rest((node, SIZE))).min() < COLLAPSED:
                largest[node] = np.maximum(largest.get(node, 0), np.abs(own.keys).max(axis=0))
        rests = {node: self.rest((node, SIZE)) for node in largest}
        return {n: np.where(np.abs(rests[n]) < COLLAPSED * own, own, rests[n]) for n, own in largest.items()}

    @cached_property
    def _worlds(self) -> Array:
        """At rest, by the file's numbers."""
        take, rows = self._take(self._order, [(_CUBE, 0.0)] * len(self._order)), np.argsort(self._order)
        shown = {
            (int(rows[n]), SIZE): replace(take[rows[n], SIZE], static=own) for n, own in self._shown_scales().items()
        }
        return take.replaced(shown).worlds_at(np.zeros(1))[:, :, rows]

    def _size_of(self, numbers: list[int], boxes: Iterable[Array]) -> float:
        return size_of(np.array(list(boxes)), self._worlds[:, :, numbers])

    @cached_property
    def _rig_sizes(self) -> dict[int, float]:
        """By joint: the size of all the joints that hang together with it, or failing that of their meshes."""
        rigs: dict[tuple[int, int], list[int]] = {}
        for joint in (number for number in self._order if number in self._skins):
            root = [*takewhile(self._skins.__contains__, self.line_of(joint))][-1]
            rigs.setdefault((self._rig_of(joint), id(self._skins[root])), []).append(joint)
        sizes: dict[int, float] = {}
        for joints in rigs.values():
            size = self._size_of(joints, [0 * _CUBE] * len(joints))
            sizes |= dict.fromkeys(joints, size if size > FLAT else self._skin_size(self._skins[joints[0]]))
        return sizes

    def _skin_size(self, skin: Json) -> float:
        skinned = [own for own in self.entries if "skin" in own and self._json["skins"][own["skin"]] is skin]
        boxes = [box for own in skinned if (box := self._mesh_box({"mesh": own["mesh"]})) is not None]
        return min((float(np.ptp(box, axis=0).max()) for box in boxes), default=1.0)

    def default_distance(self, top: int) -> float:
        """That of the smallest rig among a node and its descendants, or of their shapes if that is less."""
        family = [top, *self.family_of([top]) - {top}]
        sizes = [self._rig_sizes[number] for number in family if number in self._skins]
        if shaped := [number for number in family if number in self._shapes and top not in self._skins]:
            sizes.append(self._size_of(shaped, map(self._shapes.__getitem__, shaped)))
        size = min(sizes, default=self._size_of(family, [_CUBE] * len(family)))
        return max(DEFAULT_SHARE * size, least_distance(self._worlds[:, :, family]))

    def size_beneath(self, number: int) -> float:
        """That of the node's rig or of its shapes, in the units of its translation."""
        scale = lengths(self._worlds[:, :3, self.parents[number]]).max() if number in self.parents else 1.0
        size = self._rig_sizes.get(number) or self.default_distance(number) / DEFAULT_SHARE
        return size / max(float(scale), FLAT)

    def _box_of(self, number: int) -> Array:
        """A joint's is a cube sized by its nearest child, or else carries on the way that it came from its parent."""
        if number not in self._skins:
            return self._shapes.get(number, _CUBE * 2 * LEAST_GIRTH)
        world = self._worlds[:, :, number]
        size = self._rig_sizes[number] / max(float(lengths(world[:, :3]).max()), FLAT)
        if tips := [self.rest((child, 0)) for child in self._children(number) if child in self._skins]:
            length = min(float(np.linalg.norm(tips, axis=1).min()), LONGEST_TIP * size / GIRTH)
            return _CUBE * max(GIRTH * length, LEAST_GIRTH * size)
        above = self._worlds[:, 3:, self.parents[number]] if self.parents.get(number) in self._skins else world[:, 3:]
        tip = times(inverted(world), world[:, 3:] - above).ravel()
        tip *= min(1, LONGEST_TIP * size / max(float(np.linalg.norm(tip)), FLAT))
        return _around([0 * tip, tip]) + _CUBE * LEAST_GIRTH * size

    def relatives_of(self, numbers: Collection[int]) -> set[int]:
        """These nodes, with their ancestors and descendants."""
        return self.family_of(numbers).union(*map(self.line_of, numbers))

    def layers_in(self, moved: Sequence[Collection[int]]) -> list[int]:
        """Each clip moves some nodes. Gives how many clips, on other nodes of one chain, could play along with it,
        itself included."""
        clips_of: dict[int, set[int]] = {}
        for clip, nodes in enumerate(moved):
            for node in nodes:
                clips_of.setdefault(node, set()).add(clip)
        counts = [1] * len(moved)
        for node in clips_of:
            met, count = set[int](), 0
            for own in filter(None, map(clips_of.get, self.line_of(node))):
                met, count = met | own, count + met.isdisjoint(own)
            for clip in met if count > 1 else ():
                counts[clip] = max(counts[clip], count)
        return counts

    def take_of(self, moved: Collection[int]) -> tuple[Take, list[int]]:
        """These nodes and their relatives, at rest. Gives the number of each too."""
        members = self.relatives_of(moved)
        order = [number for number in self._order if number in members]
        # The least of tips has the distance reported at the node itself.
        judged = (self.judged.get(n) or (self._box_of(n), FLAT * (n not in self._shapes)) for n in order)
        return self._take(order, judged), order


def _around(points: list[Array]) -> Array:
    return np.array([np.min(points, axis=0), np.max(points, axis=0)])
