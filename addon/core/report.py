"""The one report that feeds the status bar, the panel and JSON. Angles are degrees."""

import math
from collections.abc import Callable, Generator, Sequence
from dataclasses import asdict, dataclass, field, replace
from operator import attrgetter
from typing import Any, NamedTuple

FORMAT = 1  # of the JSON
KEEPING_MOTION = ("convert", "reduce", "flatten", "export")  # for these jobs the change is the error
WORLD_BOUNDED = ("reduce", "flatten", "export")
LEAST_DISTANCE = 1e-6  # anything less is rounding
CLEAN_BILL = "No rotation faults found"
LABELS = {
    "SIGN_FLIP": "Sign flip",
    "LONG_WAY": "Long way round",
    "WRAP": "Angle wrap",
    "SOLUTION_JUMP": "Solution jump",
    "GIMBAL": "Gimbal detour",
    "BAD_VALUE": "Bad value",
    "UNNORMALISED": "Unnormalised keys",
    "DEAD_CURVES": "Dead curves",
    "OPEN_LOOP": "Open loop",
    "NLA_SEAM": "NLA seam",
    "POP": "Pop",
    "JITTER": "Jitter",
}


@dataclass(frozen=True)
class Place:
    object: str
    bone: str = ""
    action: str = ""
    slot: str = ""

    @property
    def target(self) -> str:
        return f'"{self.object}" bone "{self.bone}"' if self.bone else f'"{self.object}"'

    def __str__(self) -> str:
        return f'{self.target} in "{self.action}"' if self.action else self.target


@dataclass(frozen=True)
class Edit:
    """One track that was written."""

    place: Place
    mode: str
    keys_before: int
    keys_after: int
    worst_error: float
    worst_frame: float
    between_samples: float = 0.0  # the worst error between samples, where only they were judged
    change: float = 0.0  # how far the motion now is from what played before, at most
    change_frame: float = 0.0

    @staticmethod
    def keeping_motion(place: Place, mode: str, before: int, after: int, radians: float, frame: float) -> "Edit":
        """Its error is all of its change."""
        return Edit(place, mode, before, after, math.degrees(radians), frame, 0.0, math.degrees(radians), frame)


class Peak(NamedTuple):
    """The worst of a distance or an angle."""

    size: float
    frame: float
    place: Place


@dataclass(frozen=True)
class World:
    """How far a job has moved things in the world: a bone's head or tail, or a corner of the box around an object."""

    distance: float  # in the scene's units
    distance_frame: float
    distance_place: Place
    angle: float
    angle_frame: float
    angle_place: Place
    shown: str  # the distance as the scene shows lengths

    @staticmethod
    def worst_of(found: Sequence[tuple[Peak, Peak]], shown: Callable[[float], str]) -> "World | None":
        """Each pair is a distance, and an angle in radians."""
        if not found:
            return None
        moved, turned = (max(own, key=lambda peak: peak.size) for own in zip(*found, strict=True))
        return World(
            moved.size,
            moved.frame,
            moved.place,
            math.degrees(turned.size),
            turned.frame,
            turned.place,
            shown(moved.size),
        )


@dataclass(frozen=True)
class Message:
    place: Place
    text: str
    can_flatten: bool = False  # whether flattening is a way out, for a target that convert has left alone

    def __str__(self) -> str:
        return f"{self.place}: {self.text}" if self.place.object else self.text


@dataclass(frozen=True)
class Finding:
    place: Place
    kind: str
    frame: float  # in the action's own time
    size: float
    remedy: str
    safe: bool
    mendable: bool
    distance: float = 0.0  # in place of the size, for a pop in a location

    @property
    def amount(self) -> str:
        return f"{self.distance:.3g} units" if self.distance else f"{self.size:.{0 if self.size >= 10 else 1}f}°"

    def __str__(self) -> str:
        return f"{self.place}, frame {self.frame:g}: {LABELS[self.kind]}, {self.amount}. {self.remedy}"


@dataclass(frozen=True)
class Check:
    """One operation against Blender's own."""

    operation: str
    cases: int
    worst_difference: float
    threshold: float
    passed: bool


@dataclass(frozen=True)
class ComparisonRow:
    """One row of a comparison, as Blender plays it."""

    label: str
    travelled: float
    peak_speed: float  # per frame
    worst_deviation: float
    worst_frame: float
    keys: int
    worst_place: Place | None = None
    distance: float = 0.0  # in the scene's units
    distance_frame: float = 0.0
    distance_place: Place | None = None


@dataclass(frozen=True)
class Delivered:
    """A .glb that was written, played against what it was made from."""

    worst_error: float
    worst_frame: float
    place: Place
    distance: float
    animation_bytes: int  # with their JSON
    missing: list[Place]  # animations that it lacks
    samples_per_frame: int = 0  # its keys are fitted


def short_label(label: str) -> str:
    """A label without its remark in brackets, for where room is tight."""
    return label.split(" (")[0]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@dataclass
class Report:
    job: str
    headline: str = ""
    edits: list[Edit] = field(default_factory=list)
    skipped: list[Message] = field(default_factory=list)
    notes: list[Message] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    repaired: list[Finding] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    comparison: list[ComparisonRow] = field(default_factory=list)
    changed: bool = False  # whether the file was edited
    caveat: str = ""  # why the edit may not show
    world: World | None = None
    glb: Delivered | None = None
    # By object and action that a strip plays: the scale and offset from its frames to the scene's.
    strip_times: dict[tuple[str, str], tuple[float, float]] = field(default_factory=dict)

    @property
    def worst(self) -> Edit | None:
        return max(self.edits, key=lambda edit: edit.worst_error, default=None)

    @property
    def worst_angle(self) -> tuple[float, float, Place]:
        """With its frame and place. Where the job bounds angles in the world too, it is the greater."""
        worst, world = self.worst, self.world
        assert worst
        if world and self.job in WORLD_BOUNDED and world.angle > worst.worst_error:
            return world.angle, world.angle_frame, world.angle_place
        return worst.worst_error, worst.worst_frame, worst.place

    @property
    def most_changed(self) -> Edit | None:
        """Of a job that is meant to change the motion."""
        return max(self.edits, key=lambda edit: edit.change, default=None) if self.job not in KEEPING_MOTION else None

    @property
    def needs_attention(self) -> bool:
        return bool(self.skipped or self.findings or not all(check.passed for check in self.checks))

    def _at(self, place: Place, frame: float) -> str:
        """The frame as the Timeline shows it."""
        scale, offset = self.strip_times.get((place.object, place.action), (1, 0))
        return f"at frame {round(frame * scale + offset, 1):g}"

    @property
    def facts(self) -> list[str]:
        """The summary, in pieces short enough for the sidebar."""
        if "," in self.job:
            return [self.headline]
        facts = [self.headline, *filter(None, [self.caveat])]
        if (edit := self.most_changed) and edit.change < 0.005:
            facts.append("rotation unchanged" if self.job == "smooth" else "motion unchanged")
        elif edit:
            who = f" on {edit.place.target}" if len(self.edits) > 1 else ""
            angle = f"{edit.change:.2f}°" if edit.change < 1 else f"{edit.change:.1f}°"
            facts.append(f"motion changed by up to {angle}{who} {self._at(edit.place, edit.change_frame)}")
        if worst := self.worst:
            before, after = (sum(getattr(edit, name) for edit in self.edits) for name in ("keys_before", "keys_after"))
            error, frame, place = self.worst_angle
            where = f" {self._at(place, frame)}" if error >= 0.0005 else ""
            facts += [
                f"{before:,} → {counted(after, 'key')}",
                f"worst error {error:.3f}°{where}",
            ]
            if (between := max(edit.between_samples for edit in self.edits)) > worst.worst_error:
                facts.append(f"{between:.1f}° between samples")
        if (world := self.world) and world.distance > LEAST_DISTANCE:
            where = f"{world.distance_place.target} {self._at(world.distance_place, world.distance_frame)}"
            what = "worst distance" if self.job in KEEPING_MOTION else "moved by up to"
            facts.append(f"{what} {world.shown} on {where}")
        if self.glb:
            facts.append(f"{self.glb.animation_bytes / 1000:,.1f} kB of animation")
        return facts

    @property
    def summary(self) -> str:
        """One line for the status bar. It names the first target that was left alone."""
        line = ", ".join(self.facts)
        if self.skipped:
            more = f" (and {len(self.skipped) - 1} more)" if len(self.skipped) > 1 else ""
            line += f". Left alone: {self.skipped[0]}{more}"
        return line

    def without_smoothed(self, findings: Sequence[Finding]) -> list[Finding]:
        """Those that this report's smoothing has not dealt with."""
        places = {own for edit in self.edits for own in (edit.place, replace(edit.place, bone=""))}
        return [finding for finding in findings if not (finding.kind in ("POP", "JITTER") and finding.place in places)]

    def sum_up_smoothing(self, cutoffs: Sequence[float], pops: int, too_short: int) -> None:
        used = [own for own in cutoffs if own]
        low, high = (f"{own:.3g}" if own < 10 else f"{own:.0f}" for own in (min(used, default=0), max(used, default=0)))
        self.headline = f"Smoothed {counted(len({edit.place.target for edit in self.edits}), 'target')}"
        self.headline += f" at {low if low == high else f'{low} to {high}'} Hz" * bool(used)
        self.headline += f", bridged {counted(pops, 'pop')}" * bool(pops)
        if too_short and not self.caveat:
            self.caveat = f"but give a cutoff for {counted(too_short, 'track')} too short to tell noise from motion"

    def sum_up_scan(self, clean_bill: str) -> None:
        count, safe = len(self.findings), sum(finding.safe for finding in self.findings)
        self.headline = f"{counted(count, 'fault')}, {safe:,} safe to repair" if count else clean_bill

    def sum_up_repair(self, clean_bill: str) -> None:
        left = f", {len(self.findings):,} left to choose" if self.findings else ""
        self.headline = (
            f"Repaired {counted(len(self.repaired), 'fault')}{left}" if self.repaired or left else clean_bill
        )

    def sum_up_reduction(self, is_spent: bool) -> None:
        """`is_spent` says that an earlier one has left some track no room."""
        if self.changed or self.skipped:
            self.headline = f"Reduced {counted(len({edit.place.target for edit in self.edits}), 'target')}"
        else:
            self.headline = "No keys to spare within these bounds"
        if is_spent and self.changed:
            self.caveat = "but an earlier reduction has used up the bounds of some"
        elif is_spent:
            self.caveat = "an earlier reduction has used them up (raise both distance and tolerance to go further)"

    def name_unchosen(self, count: int) -> None:
        """Say that so many of the targets' other actions were not part of the job."""
        text = f"Only the active action was changed. Choose All to include {counted(count, 'other')}"
        self.notes += [Message(Place(""), text)] * bool(count and self.changed)

    def as_json(self) -> dict[str, Any]:
        left_out = ("strip_times",) if self.glb else ("strip_times", "glb")
        return {"summary": self.summary, **{name: own for name, own in asdict(self).items() if name not in left_out}}


Job = Generator[float, None, Report]  # yields its progress


def chained(reports: Sequence[Report]) -> Report:
    """Those of jobs that ran one after another, as one. A finding stays only if no later job has dealt with it."""
    if len(reports) == 1:
        return reports[0]
    whole = Report(",".join(own.job for own in reports), "; ".join(", ".join(own.facts) for own in reports))
    for own in reports:
        if own.job in ("scan", "repair"):
            whole.findings = []
        if own.job == "smooth":
            whole.findings = own.without_smoothed(whole.findings)
        for name in ("edits", "skipped", "notes", "findings", "repaired", "checks", "comparison"):
            getattr(whole, name).extend(getattr(own, name))
        whole.changed, whole.caveat, whole.glb = whole.changed or own.changed, own.caveat or whole.caveat, own.glb
    if worlds := [own.world for own in reports if own.world]:
        moved, turned = (max(worlds, key=attrgetter(name)) for name in ("distance", "angle"))
        whole.world = replace(moved, angle=turned.angle, angle_frame=turned.angle_frame, angle_place=turned.angle_place)
    return whole
