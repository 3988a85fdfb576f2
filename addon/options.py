"""Every option of every job, declared once. Operators, panels and the command line are built from these."""

import math
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from .core.curves.easing import EASINGS
from .core.errors import RotationError
from .core.interpolation.methods import METHODS
from .core.planning.recipes import Recipe
from .core.rotation.euler import ORDERS

Items = tuple[tuple[str, str, str], ...]  # identifier, label and tooltip; files store their positions
T = TypeVar("T")
LAST_FRAME = 1_048_574
_FRAMES = (-LAST_FRAME, LAST_FRAME)


@dataclass(frozen=True)
class Option:
    label: str
    help: str
    kind: str  # ENUM, SET, ANGLE, DISTANCE, HERTZ, INTEGER, FLAG, VECTOR, POINT, NAME or BONE
    items: Items = ()
    limits: tuple[float, float] = (-1e5, 1e5)
    in_panel: Any = None  # what the sidebar starts with, if that is not the default


def _option(default: Any, *description: Any, **details: Any) -> Any:
    return field(default=default, metadata={"option": Option(*description, **details)})


def _choice(label: str, help: str, items: Items) -> Any:
    return _option(items[0][0], label, help, "ENUM", items)


def _tolerance(degrees: float) -> Any:
    limits = (math.radians(0.001), math.radians(45))
    return _option(
        math.radians(degrees), "Tolerance", "The largest angle by which playback may stray", "ANGLE", limits=limits
    )


def _distance() -> Any:
    text = "The furthest that any joint may stray in the world. Zero means 0.1% of the rig's or object's size"
    return _option(0.0, "Distance", text, "DISTANCE", limits=(0.0, 1e6))


def _actions() -> Any:
    return _choice(
        "Actions",
        "Which actions to work on",
        (
            ("ACTIVE", "Active", "The assigned action or, with none, those of the NLA strips that play"),
            ("ALL", "All", "Assigned actions, NLA strips, and unassigned actions that fit the armature"),
        ),
    )


_ORDERS: Items = tuple((order, f"{order} Euler", f"Three angles, about {order[0]} first") for order in ORDERS)
_MODES: Items = (
    ("QUATERNION", "Quaternion", "Four channels, with no gimbal lock"),
    *_ORDERS,
    ("AXIS_ANGLE", "Axis Angle", "An angle about an axis"),
)
_METHODS: Items = tuple((method.name, method.label, method.description) for method in METHODS.values())
BAKED_METHODS = tuple(name for name, method in METHODS.items() if method.hits_keys)
_AXES: Items = tuple(
    (prefix + axis, sign + axis, f"The local {sign}{axis} axis")
    for prefix, sign in (("", ""), ("NEGATIVE_", "-"))
    for axis in "XYZ"
)


def _use_range(label: str, help: str) -> Any:
    return _option(False, label, help, "FLAG")


def _easing(help: str) -> Any:
    shapes = ((name, name.title(), f"Blender's {name.title()} easing") for name in EASINGS)
    return _choice("Easing", help, (("NONE", "None", "No easing is added"), *shapes))


def _ease() -> Any:
    sides = ("IN_OUT", "In and Out", "Both ends"), ("IN", "In", "The start"), ("OUT", "Out", "The end")
    return _choice("Ease", "Which ends are eased", sides)


def _selected_keys() -> Any:
    return _option(False, "Selected Keys", "Only the segments between selected keys, as in an animation editor", "FLAG")


@dataclass(frozen=True)
class _Range:
    use_range: bool = _use_range("Key Over a Range", "Write keys over a range of frames instead of changing the pose")
    frame_start: int = _option(1, "Start", "The first frame of the range", "INTEGER", limits=_FRAMES)
    frame_end: int = _option(48, "End", "The last frame of the range", "INTEGER", limits=_FRAMES)

    @property
    def frames(self) -> tuple[int, int] | None:
        if self.use_range and self.frame_end <= self.frame_start:
            raise RotationError(
                f"The range from frame {self.frame_start} to {self.frame_end} is empty. Put its end after its start"
            )
        return (self.frame_start, self.frame_end) if self.use_range else None


@dataclass(frozen=True)
class BakeOptions(_Range):
    method: str = _choice(
        "Method", "How to get from key to key", tuple(item for item in _METHODS if item[0] in BAKED_METHODS)
    )
    timing: str = _choice(
        "Timing",
        "What sets the pace along the method's path",
        (
            ("KEYED", "Keyed", "Your own curves, with their eases and overshoots"),
            ("EVEN", "Even", "The method alone, whatever the keys' interpolation"),
        ),
    )
    easing: str = _easing("How Slerp speeds up and slows down along the arc, in place of the timing")
    ease: str = _ease()
    mode: str = _choice("Mode", "The rotation mode to write", (("KEEP", "Keep", "Each target's own mode"), *_MODES))
    keys: str = _choice(
        "Keys",
        "Where to put keys",
        (
            ("FITTED", "Fitted", "The fewest Bézier keys that hold the tolerance"),
            ("EVERY_FRAME", "Every Frame", "An exact, linear key on each whole frame"),
        ),
    )
    tolerance: float = _tolerance(0.1)
    path: str = _choice(
        "Path",
        "Which way round to go between keys",
        (
            ("AUTO", "Auto", "The way round that the keys go, except across a flip or wrap that Repair would mend"),
            ("SHORTEST", "Shortest", "Always the shortest way, even if that removes spins"),
            ("AS_KEYED", "As Keyed", "The way that the keyed signs and angles say, however long"),
        ),
    )
    actions: str = _actions()
    use_range: bool = _use_range("Limit Range", "Bake a range of frames and leave the rest as it is")
    keep_horizon: bool = _option(False, "Keep Horizon", "Add no roll about the line of sight", "FLAG")
    selected_keys: bool = _selected_keys()

    def recipe(self, horizon: Any = None) -> Recipe:
        easing = (self.easing, self.ease) if self.method == "SLERP" else ("NONE", "IN_OUT")
        return Recipe(self.method, self.timing, *easing, self.path, self.keys, self.tolerance, horizon)


@dataclass(frozen=True)
class RecordOptions:
    actions: str = _actions()


@dataclass(frozen=True)
class RestoreOptions(RecordOptions):
    selected_keys: bool = _selected_keys()


@dataclass(frozen=True)
class TurnsOptions:
    turns: int = _option(
        0, "Turns", "0 is the short way, -1 the other way round, and each step further adds a turn", "INTEGER",
        limits=(-1000, 1000),
    )  # fmt: skip
    selected_keys: bool = _selected_keys()


@dataclass(frozen=True)
class CompareOptions:
    methods: frozenset[str] = _option(
        frozenset({"SLERP", "NLERP", "EULER_LINEAR"}),
        "Methods",
        "The methods to show beside the original",
        "SET",
        _METHODS,
    )
    orders: frozenset[str] = _option(
        frozenset(), "Orders", "Also play the same keyed angles in these Euler orders", "SET",
        tuple((order, order, text) for order, _, text in _ORDERS),
    )  # fmt: skip
    layout: str = _choice(
        "Layout",
        "Where the copies stand",
        (("ROW", "Row", "Side by side"), ("GHOST", "Ghosts", "In the original's place, tinted and see-through")),
    )
    unreduced: bool = _option(False, "Before Reduce", "Also show the motion as it was before it was reduced", "FLAG")


@dataclass(frozen=True)
class ConvertOptions:
    mode: str = _choice(
        "Mode",
        "The rotation mode to change to",
        (*_MODES, ("BEST_EULER", "Best Euler", "For each target, the order that needs the fewest keys")),
    )
    tolerance: float = _tolerance(0.1)
    animated_only: bool = _option(
        False, "Animated Only", "Of a whole armature, leave the bones that no action turns", "FLAG", in_panel=True
    )


@dataclass(frozen=True)
class ReduceOptions:
    distance: float = _distance()
    tolerance: float = _tolerance(0.5)
    channels: str = _choice(
        "Channels",
        "Which curves to thin",
        (("ALL", "All", "Location, rotation and scale"), ("ROTATION", "Rotation", "Rotation alone")),
    )
    actions: str = _actions()
    samples_only: bool = _option(
        False,
        "Samples Only",
        "Where keys are a frame apart or closer, hold the bounds on them but not between",
        "FLAG",
    )


@dataclass(frozen=True)
class FlattenOptions(_Range):
    use_range: bool = _use_range("Limit Range", "Flatten these frames, not all that the scene and the keys span")
    distance: float = _distance()
    tolerance: float = _tolerance(0.5)
    despite_other_actions: bool = _option(
        False, "Despite Other Actions", "Flatten a target even if its other actions will then play differently", "FLAG"
    )


@dataclass(frozen=True)
class ExportOptions:
    distance: float = _distance()
    tolerance: float = _tolerance(0.5)
    selected_only: bool = _option(False, "Selected Only", "Export the selected objects and no others", "FLAG")
    deform_bones: bool = _option(False, "Deform Bones Only", "Leave out a rig's controls and mechanism", "FLAG")
    unparent_bones: bool = _option(
        False, "Unparent Bones", "Make each bone a child of its rig, so that a stretched parent cannot shear it", "FLAG"
    )
    start_at_zero: bool = _option(
        False, "Start at Zero", "Slide each clip to begin at time zero, so that it loops with no pause", "FLAG"
    )
    samples_only: bool = _option(False, "Samples Only", "Hold the bounds on whole frames but not between", "FLAG")


@dataclass(frozen=True)
class ScanOptions:
    actions: str = _actions()
    whole_file: bool = _option(False, "Whole File", "Every object and bone, not just the selection", "FLAG")


@dataclass(frozen=True)
class RepairOptions(ScanOptions):
    pops: bool = _option(False, "Pops", "Bridge every pop too, which moves the samples in it", "FLAG")


@dataclass(frozen=True)
class SmoothOptions:
    cutoff: float = _option(
        0.0, "Cutoff (Hz)", "Anything faster is taken away. Zero chooses it for each track, from its noise", "HERTZ",
        limits=(0.0, 1000.0),
    )  # fmt: skip
    actions: str = _actions()


@dataclass(frozen=True)
class NoOptions:
    pass


@dataclass(frozen=True)
class _Posing(_Range):
    blend_frames: int = _option(
        8, "Blend Frames", "Frames before and after the range over which the old motion gives way", "INTEGER",
        limits=(1, 10_000),
    )  # fmt: skip


@dataclass(frozen=True)
class RotateOptions(_Posing):
    angle: float = _option(math.pi / 2, "Angle", "How far to turn; any number of turns", "ANGLE")
    axis: tuple[float, float, float] = _option((0.0, 0.0, 1.0), "Axis", "The direction to turn about", "VECTOR")
    space: str = _choice(
        "Space",
        "Whose axes the direction is given in",
        (("WORLD", "World", "The world's"), ("LOCAL", "Local", "The target's own")),
    )
    around: str = _choice(
        "Around",
        "The point that the axis passes through",
        (
            ("ORIGIN", "Own Origin", "Each target's origin or head"),
            ("CURSOR", "3D Cursor", "The 3D cursor"),
            ("PIVOT", "Pivot", "The point below"),
        ),
    )
    pivot: tuple[float, float, float] = _option((0.0, 0.0, 0.0), "Pivot", "A point on the axis, in the world", "POINT")
    blend: str = _choice(
        "Blend",
        "What the turn does with the motion in the range",
        (
            ("REPLACE", "Replace", "Turn from the pose on the first frame, in place of the motion"),
            ("OFFSET", "Offset", "Turn the motion by the whole angle on every frame"),
            ("ADD", "Add", "Add a growing turn on top of the motion"),
        ),
    )
    easing: str = _easing("How the turn speeds up and slows down")
    ease: str = _ease()
    tolerance: float = _tolerance(0.1)


@dataclass(frozen=True)
class AimOptions(_Posing):
    target: str = _option("", "Target", "The object to look at. With none, the 3D cursor", "NAME")
    bone: str = _option("", "Bone", "A bone of the target, to look at its head", "BONE")
    forward: str = _choice(
        "Forward",
        "The axis to point",
        (("AUTO", "Auto", "-Z for cameras and lights, the front for a head or a spine, else Y"), *_AXES),
    )
    up: str = _choice(
        "Up",
        "The axis to keep upright",
        (("AUTO", "Auto", "Y if Z points, else Z; for a bone, the axis that is up at rest"), *_AXES),
    )
    tolerance: float = _tolerance(0.1)


# In the order of a course: the label, and the caption.
EXAMPLES = {
    "PRODUCTS": ("Dot and Cross Products", "The dot product measures v along u. The cross product is square to both"),
    "TRANSFORMS": ("Transform Order", "Matrices act from the right. In another order, the same steps end elsewhere"),
    "LOOK_AT": ("Look-At Frame", "Two cross products make a whole frame out of a line of sight and an up"),
    "ORDER": ("Euler Order", "X, then Y, then Z: the same angles end in another pose in each order"),
    "GIMBAL_LOCK": ("Gimbal Lock", "With Y at 90°, two rings line up, and turning X does the same as turning Z"),
    "DETOUR": ("Euler Detour", "Blending each angle by itself swings wide of the direct arc"),
    "RODRIGUES": ("Rodrigues' Formula", "The part along the axis stays, and the part across it goes round a circle"),
    "QUATERNION": ("Quaternions", "A quaternion holds half the angle, so it takes two turns to come round"),
    "LONG_WAY": ("Long Way Round", "q and −q are one pose, but the way to −q turns 20° into 340°"),
    "UNEVEN_SPEED": ("Uneven Speed", "Even steps along the chord rush through the middle of the arc"),
    "SPHERE": ("Methods on a Sphere", "Through the same keys, arcs make corners and cubics round them off"),
}


@dataclass(frozen=True)
class ExampleOptions:
    example: str = _option(
        "GIMBAL_LOCK", "Example", "The lesson to show", "ENUM", tuple((name, *own) for name, own in EXAMPLES.items())
    )


def declared(options: type) -> list[tuple[str, Any, Option]]:
    """The name, default and description of each option."""
    return [(entry.name, entry.default, entry.metadata["option"]) for entry in fields(options)]


def built(options: type[T], given: dict[str, Any]) -> T:
    """Options from the values that the user gave. Giving a range or a pivot switches it on."""
    values = dict(given)
    if "use_range" not in values and {"frame_start", "frame_end"} & set(values):
        unbounded = (
            {"frame_start": -LAST_FRAME, "frame_end": LAST_FRAME} if options in (BakeOptions, FlattenOptions) else {}
        )
        values = unbounded | values | {"use_range": True}
    if "pivot" in values:
        values.setdefault("around", "PIVOT")
    for name, _, option in declared(options):
        if name in values and option.kind in ("SET", "VECTOR", "POINT"):
            values[name] = frozenset(values[name]) if option.kind == "SET" else tuple(values[name])
    return options(**values)
