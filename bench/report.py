"""Results as Markdown tables."""

import statistics
from collections import defaultdict

from suite import COMPILE_LIMITS, Result, Target, Timing


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) if rows else ""


def duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= 0.9995 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 1e-6:.3g} µs"


def with_spread(timing: Timing) -> str:
    return f"{duration(timing.median)} ±{timing.spread:.0%}"


def share_of_limit(result: Result) -> str:
    limit = result.limit
    if limit is None:
        return ""
    unit = "GFLOP/s" if limit.name == "FMA" else f"GB/s {limit.name}"
    rate = result.case.rate(limit.name, limit.median)
    return f"{limit.median / result.ours.median:.0%} of {rate:.0f} {unit}"


def case_row(result: Result) -> list[str]:
    ours, peer = result.ours, result.peer
    prepares = [t.prepare_seconds for t in (ours, peer) if t]
    return [
        result.case.problem.replace("/", " "),
        str(result.case.threads),
        with_spread(ours),
        f"{with_spread(peer)}, {peer.name}" if peer else "missing",
        f"{result.ratio:.2f}" if peer else "",
        share_of_limit(result),
        " / ".join(duration(s) if s else "none" for s in prepares) if any(prepares) else "",
    ]


def case_table(results: list[Result]) -> str:
    header = ["Case", "Threads", "Weft", "Fastest peer", "Ratio", "Share of the limit"]
    return table([*header, "Prepare, Weft / peer"], [case_row(result) for result in results])


def peer_table(results: list[Result]) -> str:
    rows = [
        [result.case.name, timing.kind, timing.name, with_spread(timing)]
        for result in results
        for timing in sorted(result.timings, key=lambda t: t.median)
    ]
    return table(["Case", "Kind", "Contender", "Time"], rows)


def verdict(target: Target, results: list[Result]) -> str:
    ratios = [result.ratio or 0 for result in results]
    if statistics.geometric_mean(ratios) >= target.ratio:
        return "yes"
    credited = [
        max(ratio, target.ratio) if result.is_at_limit else ratio
        for ratio, result in zip(ratios, results, strict=True)
    ]
    is_met = statistics.geometric_mean(credited) >= target.ratio - 1e-9
    return "at the machine's limit" if is_met else "no"


def target_table(results: list[Result]) -> str:
    groups: dict[tuple[Target, bool, int], list[Result]] = defaultdict(list)
    for result in results:
        if result.peer:
            groups[result.case.target, result.case.is_held_out, result.case.threads].append(result)
    rows = []
    for (target, is_held_out, threads), group in groups.items():
        total = len(target.held_out if is_held_out else target.shapes)
        ratios = [result.ratio or 0 for result in group]
        rows.append(
            [
                target.title,
                f"{len(group)} of {total} {'held out' if is_held_out else 'tuned'}",
                str(threads),
                f"{statistics.geometric_mean(ratios):.2f}",
                f"{min(ratios):.2f}",
                f"{target.ratio:.2f}",
                verdict(target, group),
            ]
        )
    return table(["Work", "Shapes", "Threads", "Geometric mean", "Worst", "Target", "Met"], rows)


def compile_table(timings: list[Timing]) -> str:
    rows = []
    for timing in timings:
        limit = COMPILE_LIMITS[timing.name]
        rows.append([timing.name, with_spread(timing), f"under {limit} s" if limit else ""])
    return table(["Kernel", "`weft compile`", "Target"], rows)


def report(results: list[Result], compile_times: list[Timing], with_every_peer: bool) -> str:
    sections = {
        "Targets": target_table(results),
        "Tuned shapes": case_table([r for r in results if not r.case.is_held_out]),
        "Held-out shapes": case_table([r for r in results if r.case.is_held_out]),
        "Every contender": peer_table(results if with_every_peer else []),
        "Compile times": compile_table(compile_times),
    }
    return "\n".join(f"### {title}\n\n{body}" for title, body in sections.items() if body)
