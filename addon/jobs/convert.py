"""Change rotation mode without changing the motion."""

import math
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace

from ..blender.nla import is_blending
from ..blender.targets import Target, existing, rigs_left_out
from ..blender.transaction import Transaction
from ..core.channels import EULERS, MODES
from ..core.errors import RotationError
from ..core.limits import check_key_count
from ..core.measuring.world import Bounds
from ..core.planning.converting import nearest_to_lock
from ..core.planning.planner import Planner, together
from ..core.report import Job, Message, Place, Report, counted
from ..core.rotation.euler import ORDERS
from ..edits.applying import TIGHTER
from ..edits.distances import apply_and_measure, default_distance
from ..edits.file import File
from ..edits.mode_change import changing_mode, sources_of
from ..edits.moved import can_free
from ..edits.planning import check_writable, no_keys_error, planned, workload
from ..edits.plans import Plan
from ..options import ConvertOptions

MEASURED = 0.9  # of the bounds, since the worst instant lies a little off the frames that are measured
FINEST = math.radians(0.001)
MUTED_BLEND = 'NLA track "{}" does not play, and may blend to another pose in the new mode when it does'


@dataclass(frozen=True)
class Rank:
    """How well one Euler order suits a target."""

    order: str
    keys: int
    lock_distance: float  # degrees


def _ranked(file: File, target: Target, tolerance: float) -> Planner[list[tuple[Rank, Plan]]]:
    """A plan for each order, the best first: fewest keys, then furthest from gimbal lock."""
    sources = sources_of(file, target)
    plans = yield from together([changing_mode(file, target, order, tolerance, sources) for order in EULERS.values()])
    ranked = []
    for order, plan in zip(EULERS.values(), plans, strict=True):
        tracks = [promise.result.track for _, promise in plan.promises]
        posed = float(order.lock_distance(order.values_near(target.quaternion, order.rest)))
        distance = min((nearest_to_lock(track, order) for track in tracks), default=posed)
        ranked.append(
            (Rank(order.name, sum(track.key_count for track in tracks), round(math.degrees(distance), 1)), plan)
        )
    return sorted(ranked, key=lambda pair: (pair[0].keys, -pair[0].lock_distance, pair[0].order != target.mode.name))


def _weights(file: File, targets: Sequence[Target], tries: int) -> dict[Target, float]:
    if not targets:
        raise no_keys_error(targets)
    clips = {obj: file.all_clips(obj) for obj in {target.obj for target in targets}}
    loads = {target: workload(target, clips[target.obj]) for target in targets}
    check_key_count(3 * sum(keys for _, keys in loads.values()))
    return {target: tries * (frames + 1) for target, (frames, _) in loads.items()}


def rank_orders(file: File, targets: Sequence[Target], options: ConvertOptions, ranks: dict[Place, list[Rank]]) -> Job:
    """Fill `ranks` with what BEST_EULER would choose from, and change nothing."""

    def plan(target: Target) -> Planner[Plan]:
        ranks[target.place] = [rank for rank, _ in (yield from _ranked(file, target, options.tolerance))]
        return Plan(target)

    report = Report("rank_orders")
    yield from planned(file, report, plan, _weights(file, targets, len(ORDERS)))
    report.headline = f"Ranked the orders of {counted(len(ranks), 'target')}"
    return report


def _plans(
    file: File, targets: Sequence[Target], options: ConvertOptions, report: Report
) -> Generator[float, None, list[Plan]]:
    def to_mode(seen: File, target: Target) -> Planner[Plan]:
        if target.mode.name == options.mode:
            return Plan(target)
        mode = MODES[options.mode]
        return (yield from changing_mode(seen, target, mode, options.tolerance, sources_of(seen, target)))

    def to_best(seen: File, target: Target) -> Planner[Plan]:
        rank, plan = (yield from _ranked(seen, target, options.tolerance))[0]
        return Plan(target) if rank.order == target.mode.name else plan

    def planner_for(target: Target) -> Planner[Plan]:
        """What a flatten has put aside is converted too, unless it is what stands in the way."""
        planner = to_best if options.mode == "BEST_EULER" else to_mode
        try:
            plan = yield from planner(file, target)
            if plan.does_anything:
                check_writable(file, plan)
        except RotationError:
            if file.without_absorbed.all_clips(target.obj) == file.all_clips(target.obj):
                raise
            plan = yield from planner(file.without_absorbed, target)
            plan.notes.append("what it played before it was flattened stays in the old mode")
        return plan

    return planned(
        file, report, planner_for, _weights(file, targets, len(ORDERS) if options.mode == "BEST_EULER" else 1)
    )


def _unanimated(file: File, targets: Sequence[Target]) -> set[Target]:
    """Of the armatures that are chosen whole, the bones that no action turns, and the object if none turns that."""
    rigs = [target for target in targets if target.obj.pose and not target.bone]
    still = [rig for rig in rigs if not any(workload(part, file.all_clips(rig.obj))[1] for part in rig.parts)]
    return {*still, *(bone for rig in rigs for bone in file.unturned_bones(rig.obj))}.intersection(targets)


def _muted_blends(file: File, target: Target) -> list[str]:
    """The NLA tracks that do not play now, and would blend the target's channels if they did."""
    uses = (use for use in file.animation_uses(target.obj) if use.kind == "STRIP" and not use.playing)
    blending = (use for use in uses if is_blending(use.holder) and use.clip.fcurves(target, target.mode.prop))
    return list(dict.fromkeys(use.track.name for use in blending))


def _held_by_peers(file: File, plans: Sequence[Plan]) -> Iterator[Message]:
    """An action that another rig holds is not this one's to convert."""
    rigs = {plan.target.obj for plan in plans if plan.target.bone}
    for rig in (obj for obj in file.objects if obj in rigs):
        bones = [plan.target for plan in plans if plan.target.obj == rig and plan.target.bone]
        for peer, clip in (own for own in file.held_by_peers(rig) if own[0] not in rigs):
            if any((twin := existing(peer, bone.bone)) and twin.mode is not bone.mode for bone in bones):
                text = f'"{clip.action.name}" stays in the old mode, since "{peer.name}" holds it. Convert that rig too'
                yield Message(Target(rig).place, text)


def _converted(
    file: File, targets: Sequence[Target], options: ConvertOptions, held: Bounds | None, transaction: Transaction
) -> Generator[float, None, tuple[Report, list[Plan]]]:
    """With the plans that were carried out. Errors add up along a chain, so only a trial tells what holds."""
    while True:
        report, mark = Report("convert"), transaction.mark()
        plans = yield from _plans(file, targets, options, report)
        done = apply_and_measure(file, plans, transaction, report)
        world = report.world
        excess = max(world.distance / held.distance, math.radians(world.angle) / held.angle) if held and world else 0
        if excess <= MEASURED:
            return report, done
        if options.tolerance <= FINEST:
            way_out = f"Raise the bounds {excess / MEASURED:.1f} times or more, or convert in a command of its own"
            raise RotationError(f"The finest keys that it can write do not hold its share of the bounds. {way_out}")
        transaction.roll_back(mark)
        options = replace(options, tolerance=max(options.tolerance * TIGHTER / excess, FINEST))


def convert(file: File, targets: Sequence[Target], options: ConvertOptions, held: Bounds | None = None) -> Job:
    """Beside a job that has bounds in the world, those are `held` too. A distance of zero means the default."""
    unanimated = _unanimated(file, targets)
    chosen = [target for target in targets if not (options.animated_only and target in unanimated)]
    if targets and not chosen:
        raise RotationError("No action turns any of these bones. Switch off Animated Only to convert them anyway")
    muted, objects = {target: _muted_blends(file, target) for target in chosen}, {target.obj for target in chosen}
    held = held and Bounds(held.distance or default_distance(file, objects), held.angle)
    with Transaction() as transaction:
        report, done = yield from _converted(file, chosen, options, held, transaction)
        notes = [Message(plan.target.place, MUTED_BLEND.format(name)) for plan in done for name in muted[plan.target]]
        report.notes += notes
        report.caveat = report.caveat or "but a muted NLA layer may blend differently once unmuted" * bool(notes)
        report.notes += (theirs := list(_held_by_peers(file, done)))
        report.caveat = report.caveat or "but not the actions that another rig holds" * bool(theirs)
        if rigs := rigs_left_out(objects):
            report.caveat = report.caveat or f'but not its rig, "{rigs[0].name}", which is not selected'
        mode = MODES[options.mode].label if options.mode in MODES else "Best Euler"
        report.headline = (
            f"Converted {counted(len(done), 'target')} to {mode}" if done or report.skipped else f"Already in {mode}"
        )
        by_place = {target.place: target for target in chosen} if report.skipped else {}
        report.skipped = [replace(own, can_flatten=can_free(file, by_place[own.place])) for own in report.skipped]
        if options.animated_only and (left := sum(bool(t.bone) and t.mode.name != options.mode for t in unanimated)):
            report.headline += f", leaving {counted(left, 'unanimated bone')}"
        elif changed := sum(bool(plan.target.bone) and plan.target in unanimated for plan in done):
            report.headline += f", with {counted(changed, 'unanimated bone')} among them"
    return report
