"""Gauss-Newton refinement of handle lengths, and of the slopes at corners, by true angle.

Lengths are what a segment has left to give when both its slopes are fixed by smoothness. Judging by
true angle also lets quaternion and axis handles use the radius, which Blender normalises away.
"""

import numpy as np

from ..arrays import Array
from .samples import Samples

NODES = 0.5 - 0.5 * np.cos(np.linspace(0.14, 0.86, 11) * np.pi)  # denser towards the ends
STEPS = 8
SHORTEST, LONGEST, STRIDE = 0.06, 0.9, 0.12  # reaches, as fractions of the segment


def _off_the_parabola(reaches: Array) -> None:
    """Blender's cubic solver loses digits where the time polynomial is all but quadratic."""
    excess = reaches[0] + reaches[1] - 2 / 3
    risky = (np.abs(excess) < 2e-4) & (np.abs(reaches[0] - reaches[1]) > 1e-6)
    reaches[1] += risky * (np.copysign(2e-4, excess) - excess)


def refined(samples: Samples, first: Array, last: Array, shape: Array, free_slopes: Array, goal: Array) -> Array:
    """Better slopes and reaches (4, channels, n) for segments of this shape."""
    frames = samples.frames
    nodes = (
        np.rint(first[:, None] + (last - first)[:, None] * NODES)
        .astype(np.intp)
        .clip(first[:, None] + 1, last[:, None] - 1)
    )
    x = (frames[nodes] - frames[first, None]) / (frames[last] - frames[first])[:, None]
    reference = samples.values[:, nodes]
    rows = samples.mode.gap_rows(reference)
    wanted, change = reference - shape[0][..., None], (shape[1] - shape[0])[..., None]
    state, best, least = shape[2:].copy(), shape[2:].copy(), np.full(len(first), np.inf)
    unknowns = slice(0 if free_slopes.any() else 2, 4)
    active, u, emphasis = np.arange(len(first)), np.broadcast_to(x, reference.shape), np.ones(x.shape)
    for step in range(STEPS + 1):
        slope_out, slope_in, reach_out, reach_in = state[..., None]
        t1, t3 = 3 * reach_out, 3 * (reach_out + reach_in) - 2
        t2 = 1 - t1 - t3
        for _ in range(3 if step else 0):
            u = (u - (((t3 * u + t2) * u + t1) * u - x) / ((3 * t3 * u + 2 * t2) * u + t1)).clip(0, 1)
        y1 = 3 * reach_out * slope_out
        y3 = y1 + 3 * reach_in * slope_in - 2 * change
        y2 = change - y1 - y3
        miss = np.einsum("nmkc,cnm->nmk", rows, ((y3 * u + y2) * u + y1) * u - wanted)
        misses = np.sqrt(np.einsum("nmk,nmk->nm", miss, miss))
        error = misses.max(axis=1)
        better = error < least[active]
        stalled = (error > 0.9 * least[active]) & (least[active] > 2 * goal[active]) & (step > 2)
        best[..., active[better]], least[active[better]] = state[..., better], error[better]
        going = (error > 0.85 * goal[active]) & ~stalled
        if step == STEPS or not going.any():
            break

        slope = ((3 * y3 * u + 2 * y2) * u + y1) / ((3 * t3 * u + 2 * t2) * u + t1)
        bulge = 3 * u * (1 - u)
        pull_in = bulge * u
        pull_out = bulge - pull_in
        effects = [pull_out * (slope_out - slope), pull_in * (slope - slope_in)]
        if unknowns.start == 0:
            free = free_slopes[..., active, None]
            if step < 2:  # free slopes alone are a linear problem, best solved before the reaches move
                effects = [effect * ~(free[0] & free[1]) for effect in effects]
            effects[:0] = pull_out * reach_out * free[0], pull_in * -reach_in * free[1]
        if step > 1:
            emphasis = emphasis * (misses / error[:, None] + 0.1)
            emphasis /= emphasis.max(axis=1, keepdims=True)
        jacobian = np.array(effects).transpose(2, 3, 0, 1)
        if not going.all():
            active, x, rows, miss, emphasis, error, jacobian = (
                a[going] for a in (active, x, rows, miss, emphasis, error, jacobian)
            )
            u, wanted, change, state = u[:, going], wanted[:, going], change[:, going], state[..., going]
        root = np.sqrt(emphasis)[..., None]
        design = ((rows * root[..., None])[:, :, :, None] * jacobian[:, :, None]).reshape(
            len(active), -1, jacobian[0, 0].size
        )
        across = design.transpose(0, 2, 1)
        # Damping in proportion to the error keeps a step within the range where the linear model holds.
        normal = across @ design + np.eye(design.shape[2]) * (error**2 + 1e-14)[:, None, None]
        move = -np.linalg.solve(normal, across @ (miss * root).reshape(len(active), -1, 1))
        move = move.reshape(len(active), -1, len(state[0])).transpose(1, 2, 0)
        state[unknowns] += move / np.maximum(np.abs(move[-2:]).max(axis=(0, 1)) / STRIDE, 1)
        state[2:] = state[2:].clip(SHORTEST, LONGEST)
        _off_the_parabola(state[2:])
    return best
