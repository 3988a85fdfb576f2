"""Animation samplers, as a file stores them. A *clip* is one of the file's animations."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, Span
from ..core.curves.curve import MERGE_DISTANCE, SAMPLE_SPACING
from ..core.filters.samples import LEAST_SAMPLES, UNEVEN
from ..core.take import TURN, Part
from .document import Document, Json, as_gltf, row_bytes
from .slots import sampler_holders

PATHS = ("translation", "rotation", "scale", "weights")  # by part
WEIGHTS = 3
STEP, LINEAR, CUBIC = "STEP", "LINEAR", "CUBICSPLINE"
LEDGER = "rotation_lab_reduced"  # in the extras of the buffer view that holds reduced samplers
FULL_SCALE = 32767  # of a 16-bit number
# Of the JSON for one accessor: that of times holds their range too.
VALUES_JSON, TIMES_JSON = 80, 105
RATES = (24, 30, 25, 60, 50, 48, 120, 100, 90, 24000 / 1001, 30000 / 1001, 60000 / 1001)
LEAST_RATE, MOST_RATE = 10, 1000
ON_FRAME = 2e-3  # of a frame: exporters round times to the microsecond, or worse
_POINTER = re.compile(rf"/nodes/(\d+)/({'|'.join(PATHS)})")


@cache
def _unit_of(kind: np.dtype) -> float:
    """What stands for one."""
    return 1.0 if kind.kind == "f" else float(np.iinfo(kind).max)


def numbers_in(each: Sequence[Array]) -> Array:
    """Stored values, joined, as what they stand for."""
    joined, units = np.concatenate(each, dtype=float), [_unit_of(own.dtype) for own in each]
    if max(units) == 1:
        return joined
    by_row = np.repeat(units, [len(own) for own in each])[:, None]
    return np.maximum(joined / by_row, np.where(by_row > 1, -1, -np.inf))


class Ledger(NamedTuple):
    """What a file records of its reduced samplers."""

    distance: float = 0.0  # by which their clip has been reduced already
    angle: float = 0.0
    rate: float = 0.0  # frames a second, which keys between frames would hide; zero if it is not known


@dataclass(eq=False, slots=True)
class Sampler:
    times: Array  # float32 seconds
    values: (
        Array  # rows of float32 or of normalised integers. A cubic has three to a key: in-tangent, value, out-tangent
    )
    interpolation: str = LINEAR
    spent: Ledger = Ledger()

    @property
    def size(self) -> int:
        """Its bytes if it shares nothing, with their JSON."""
        named = len('"interpolation":"",' + self.interpolation) * (self.interpolation != LINEAR)
        normalised = len('"normalized":true,') * (self.values.dtype != np.float32)
        return self.times.nbytes + self.values.nbytes + VALUES_JSON + TIMES_JSON + named + normalised

    @property
    def numbers(self) -> Array:
        return numbers_in([self.values])

    @property
    def keys(self) -> Array:
        """The values, without tangents."""
        return self.values[1::3] if self.interpolation == CUBIC else self.values

    @property
    def identity(self) -> tuple[str, bytes, str, bytes]:
        """Equal for samplers that are stored alike."""
        return self.interpolation, self.times.tobytes(), self.values.dtype.char, self.values.tobytes()


def bytes_of(samplers: Iterable[Sampler | None]) -> int:
    """With their JSON, and an array that they share counted once."""
    every = list(filter(None, samplers))
    times, values = {id(s.times): s.times.nbytes for s in every}, {id(s.values): s.values.nbytes for s in every}
    return sum(times.values()) + sum(values.values()) + TIMES_JSON * len(times) + VALUES_JSON * len(values)


def stored_in_runs(numbers: Array, runs: Array, is_short: bool | Array) -> list[Array]:
    """Each run of rows in 16 bits, if that is asked for and they fit."""
    floats, bounds = numbers.astype("<f4"), runs.tolist()
    fit = is_short & (np.maximum.reduceat(np.abs(numbers).ravel(), runs[:-1] * numbers.shape[1]) <= 1)
    short = np.rint(numbers.clip(-1, 1) * FULL_SCALE).astype("<i2") if fit.any() else floats
    return [(short if own else floats)[a:b] for own, a, b in zip(fit.tolist(), bounds, bounds[1:], strict=False)]


def stored(numbers: Array, is_short: bool) -> Array:
    return stored_in_runs(numbers, np.array([0, len(numbers)]), is_short)[0]


@dataclass(eq=False)
class Clip:
    number: int
    name: str
    samplers: dict[Part, Sampler] = field(default_factory=dict)  # of those channels that move a node
    pointed: set[Part] = field(default_factory=set)  # those of them that only KHR_animation_pointer plays
    others: list[Span] = field(default_factory=list)  # the seconds that each of the rest spans
    span: Span | None = None  # those that it is to last, if its samplers do not show that
    is_filmed: bool = (
        False  # its keys are samples of a scene, of which those on whole frames are likeliest to be shared
    )
    fault: tuple[Part, str] | None = None  # why it cannot be played, and has to be left alone

    @cached_property
    def times(self) -> Array:
        """All on which it has a key."""
        distinct = {id(own.times): own.times for own in self.samplers.values()}
        if len(distinct) == 1:
            return distinct.popitem()[1]
        return np.unique(np.concatenate([np.zeros(0, np.float32), *distinct.values()]))

    @cached_property
    def start(self) -> Array:
        """The times of a sampler that needs one key alone."""
        return self.times[:1]


def part_of(channel: Json) -> Part | None:
    target = channel["target"]
    if "node" in target and target["path"] in PATHS:
        return target["node"], PATHS.index(target["path"])
    found = _POINTER.fullmatch(target.get("extensions", {}).get("KHR_animation_pointer", {}).get("pointer", ""))
    return (int(found[1]), PATHS.index(found[2])) if found else None


def _fault_of(sampler: Sampler, part: int, entry: Json) -> str:
    if sampler.interpolation not in (STEP, LINEAR, CUBIC) or entry.get("extensions"):
        return f"is interpolated by {', '.join(entry.get('extensions') or [sampler.interpolation])}, which is not known"
    rows = len(sampler.times) * (3 if sampler.interpolation == CUBIC else 1)
    if not rows or sampler.values.shape != (rows, 3 + (part == TURN)):
        return f"has {len(sampler.times):,} times for {len(sampler.values):,} values. Export it again"
    return ""


def _without_pose(samplers: Mapping[Part, Sampler]) -> tuple[Part, str] | None:
    """One look at all the numbers settles most clips."""
    turns = [own.values for part, own in samplers.items() if part[1] == TURN]
    others = [own.values for part, own in samplers.items() if part[1] != TURN]
    joined = [np.concatenate(every) for every in (turns, others) if every]
    if all(np.isfinite(own).all() for own in joined) and (not turns or joined[0].any(axis=1).all()):
        return None
    for part, own in samplers.items():
        is_finite = np.isfinite(own.values).reshape(len(own.times), -1).all(axis=1)
        if not (is_pose := is_finite & (own.keys.any(axis=1) | (part[1] != TURN))).all():
            return part, f"its {PATHS[part[1]]} is no pose at {own.times[is_pose.argmin()]:.3f} s. Key that again"
    return None


class _Reader:
    def __init__(self, document: Document) -> None:
        self._document, self._json = document, document.json
        self._times: dict[int, tuple[Array, bool]] = {}
        self._accessor = cache(document.accessor)

    def times(self, number: int) -> tuple[Array, bool]:
        """With whether they are in order."""
        if number not in self._times:
            times = self._document.accessor(number)[:, 0]
            self._times[number] = times, bool(np.isfinite(times).all() and (times[1:] > times[:-1]).all())
        return self._times[number]

    def _spent(self, accessor: int) -> Ledger:
        view = self._json["accessors"][accessor].get("bufferView")
        extras = view is not None and self._json["bufferViews"][view].get("extras")
        ledger = extras.get(LEDGER) if isinstance(extras, dict) else None
        return Ledger(*(float(ledger.get(name, 0)) for name in Ledger._fields)) if ledger else Ledger()

    def clip(self, number: int, animation: Json) -> Clip:
        clip = Clip(number, str(animation.get("name") or f"Animation {number}"))
        for channel in animation["channels"]:
            entry, part = animation["samplers"][channel["sampler"]], part_of(channel)
            if not part or part[1] == WEIGHTS:
                times = self.times(entry["input"])[0]
                clip.others.append((float(times.min()), float(times.max())))
                continue
            (times, is_ordered), values = self.times(entry["input"]), self._accessor(entry["output"])
            sampler = Sampler(times, values, entry.get("interpolation", LINEAR), self._spent(entry["output"]))
            fault = _fault_of(sampler, part[1], entry)
            if part in clip.samplers or "matrix" in self._json["nodes"][part[0]]:
                fault = "is given twice, which glTF forbids. Export it again"
            elif not is_ordered:
                fault = "has times that repeat or are out of order. Export it again"
            clip.fault = clip.fault or ((part, f"its {PATHS[part[1]]} {fault}") if fault else None)
            clip.samplers[part] = sampler
            if "node" not in channel["target"]:
                clip.pointed.add(part)
        clip.fault = clip.fault or _without_pose(clip.samplers)
        return clip


def read_clips(document: Document) -> list[Clip]:
    with as_gltf():
        reader = _Reader(document)
        return [reader.clip(number, own) for number, own in enumerate(document.json.get("animations", ()))]


def span_of(samplers: Iterable[Sampler], others: Sequence[Span] = ()) -> Span | None:
    ends = [*((float(own.times[0]), float(own.times[-1])) for own in samplers), *others]
    return (min(end[0] for end in ends), max(end[1] for end in ends)) if ends else None


def frame_rate(clips: Sequence[Clip]) -> float:
    """glTF stores none. Unless we have recorded it, it is that of the keys' spacing or a common one that fits."""
    recorded = {own.spent.rate for clip in clips for own in clip.samplers.values() if 1 <= own.spent.rate <= MOST_RATE}
    if len(recorded) == 1:
        return recorded.pop()
    every = [clip.times.astype(float) for clip in clips if not clip.fault and len(clip.times) > 1]
    if not every:
        return RATES[0]
    times, gaps = np.concatenate(every), np.concatenate([np.diff(own) for own in every])
    gaps = gaps[np.abs(gaps - np.median(gaps)) <= 0.1 * np.median(gaps)]
    spaced = float(1 / gaps.mean()) if len(gaps) else 0.0
    own = [round(spaced), round(spaced * 1.001) / 1.001, spaced] if LEAST_RATE - 0.5 < spaced <= MOST_RATE else []
    rates = np.array([*own, *RATES])
    frames = rates[:, None] * times
    landing = (np.abs(frames - np.rint(frames)) <= ON_FRAME + 2e-7 * frames).mean(axis=1)
    return float(rates[(landing >= min(0.9, landing.max())).argmax()] if landing.max() > 0.5 else (own or RATES)[0])


def with_cuts_parted(clips: Sequence[Clip], rate: float) -> dict[int, dict[Part, Sampler | None]]:
    """By clip, the samplers that have keys so near that Blender would merge them, with those a little apart."""
    least, changes = 2 * MERGE_DISTANCE / rate, dict[int, dict[Part, Sampler | None]]()
    for clip, (part, own) in ((c, own) for c in clips if not c.fault for own in c.samplers.items()):
        if len(own.times) > 1 and np.diff(own.times).min() < least / 2:
            room = least * np.arange(len(own.times))
            times = np.minimum.accumulate((own.times - room)[::-1])[::-1] + room
            changes.setdefault(clip.number, {})[part] = replace(own, times=(times - min(times[0], 0)).astype("<f4"))
    return changes


def sample_rate(sampler: Sampler, rate: float) -> float:
    """The file's rate, or a lower one at which this sampler's usual keys are a frame apart at most."""
    gaps = np.diff(sampler.times.astype(float))
    if len(gaps) + 1 < LEAST_SAMPLES:
        return rate
    usual = np.sort(gaps)[len(gaps) // 2]
    longest = float(gaps[np.abs(gaps - usual) <= UNEVEN * usual].max())
    return 1 / longest if SAMPLE_SPACING / rate < longest < 1 / (LEAST_RATE - 0.5) else rate


def animation_bytes(document: Document) -> int:
    """Those of the samplers, and of the JSON for them and their channels."""
    animations, accessors = document.json.get("animations", []), document.json.get("accessors", [])
    used = [accessors[number] for number in {entry[side] for entry, side in sampler_holders(document.json)}]
    data = sum(own["count"] * row_bytes(own) for own in used)
    return data + len(json.dumps([animations, used], separators=(",", ":"))) if used else 0
