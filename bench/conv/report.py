"""A sweep as tables by class of layer, and as a plot."""

import math
import statistics
from collections.abc import Callable

from conv.layers import CLASSES, Layer
from conv.results import IM2COL, LIMIT, NHWC, PREFERRED, THREAD_COUNTS, Result
from harness.standings import Goal, Standing
from harness.svg import bar, picture, text
from harness.tables import duration, table

Sweep = dict[Layer, Result]

ONEDNN = NHWC, PREFERRED
TARGETS = {"all": 1.15, "depthwise": 1.2, "grouped": 1.5}  # Any other class has 1.
IM2COL_TARGET = 1.4
FLOOR = 0.85  # For 95% of all layers.

PLOTTED = {
    "1x1": "#2b6cb0",
    "larger than 1x1": "#dd8a2e",
    "depthwise": "#38a169",
    "grouped": "#c53030",
}
PANEL, HEIGHT, LEFT, TOP = 330, 260, 44, 50
TICKS = 0.5, 1, 2, 4, 8


def ratios(
    sweep: Sweep, is_member: Callable[[Layer], bool], peers: tuple[str, ...], threads: int
) -> list[float]:
    found = (result.ratio(peers, threads) for layer, result in sweep.items() if is_member(layer))
    return sorted(filter(None, found))


def standings(sweep: Sweep, is_held_out: bool) -> list[Standing]:
    def standing(name: str, against: str, peers: tuple[str, ...], goal: Goal) -> Standing:
        found = Standing(f"Convolution, {name}", against, goal)
        for threads in THREAD_COUNTS:
            for ratio in ratios(sweep, CLASSES[name], peers, threads):
                found.add(ratio, threads, is_held_out)
        return found

    goals = {name: Goal.of(TARGETS.get(name, 1)) for name in CLASSES}
    mean = goals["all"]
    goals["all"] = Goal(
        f"{mean.text}, 95% over {FLOOR}",
        lambda found: mean.is_met(found) and share_above_floor(found) >= 0.95,
    )
    return [
        *(standing(name, "oneDNN", ONEDNN, goal) for name, goal in goals.items()),
        standing("larger than 1x1", "im2col and OpenBLAS", (IM2COL,), Goal.of(IM2COL_TARGET)),
    ]


def share_above_floor(found: list[float]) -> float:
    return sum(ratio > FLOOR for ratio in found) / len(found)


def class_table(sweep: Sweep) -> str:
    rows = [
        [name, str(threads), f"{share_above_floor(found):.1%}"]
        + [f"{statistics.median(ratios(sweep, is_member, (LIMIT,), threads)):.0%}"]
        for name, is_member in CLASSES.items()
        for threads in THREAD_COUNTS
        if (found := ratios(sweep, is_member, ONEDNN, threads))
    ]
    return table(["Class", "Threads", f"Above {FLOOR}", "Median share of FMA peak"], rows)


def check_table(sweep: Sweep) -> str:
    right = [result for result in sweep.values() if not result.failure]
    seconds = [result.compile_seconds for result in right] or [0.0]
    scratch = [result.scratch_bytes for result in right] or [0]
    return table(
        ["Layers", "Agree with oneDNN", "Median compile", "Longest", "Use scratch", "Most scratch"],
        [
            [str(len(sweep)), str(len(right))]
            + [duration(statistics.median(seconds)), duration(max(seconds))]
            + [str(sum(map(bool, scratch))), f"{max(scratch) / 1024:.0f} KiB"]
        ],
    )


def tables(sweep: Sweep) -> dict[str, str]:
    failures = [[layer.name, result.failure] for layer, result in sweep.items() if result.failure]
    return {
        "Classes": class_table(sweep),
        "Checks": check_table(sweep),
        "Failures": table(["Layer", "Failure"], failures),
    }


def height_of(ratio: float) -> float:
    share = math.log(ratio / TICKS[0]) / math.log(TICKS[-1] / TICKS[0])
    return TOP + HEIGHT * (1 - min(max(share, 0), 1))


def plot(sweep: Sweep) -> str:
    """A panel for each number of threads, in which each class is a curve of its sorted ratios."""
    title = "oneDNN's time over Weft's, for each layer of a class from the worst to the best"
    parts = [text(LEFT, 16, title)]
    for place, (name, colour) in enumerate(PLOTTED.items()):
        parts += [bar(LEFT + 140 * place, 26, 16, colour), text(LEFT + 140 * place + 22, 35, name)]
    for place, threads in enumerate(THREAD_COUNTS):
        left = LEFT + place * (PANEL + LEFT)
        for tick in TICKS:
            stroke = "#333" if tick == 1 else "#ddd"
            parts.append(f'<path d="M{left} {height_of(tick):.1f}h{PANEL}" stroke="{stroke}"/>')
            parts.append(text(left - 6, height_of(tick) + 4, f"{tick}x", 'text-anchor="end"'))
        label = f"{threads} thread{'s' * (threads > 1)}"
        parts.append(text(left + PANEL / 2, TOP + HEIGHT + 18, label, 'text-anchor="middle"'))
        for name, colour in PLOTTED.items():
            if found := ratios(sweep, CLASSES[name], ONEDNN, threads):
                heights = (height_of(found[x * len(found) // PANEL]) for x in range(PANEL))
                points = " ".join(f"{left + x},{y:.0f}" for x, y in enumerate(heights))
                parts.append(
                    f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>'
                )
    return picture(2 * (PANEL + LEFT) + 10, TOP + HEIGHT + 28, parts)
