"""Markdown tables, and the cells that hold times."""

import re
from pathlib import Path

from harness.timing import Timing


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    cells = ([cell.replace("|", r"\|") for cell in line] for line in lines)
    return "".join(f"| {' | '.join(line)} |\n" for line in cells) if rows else ""


def sections(bodies: dict[str, str]) -> str:
    return "\n".join(f"### {title}\n\n{body}" for title, body in bodies.items() if body)


def fill_page(page: Path, marker: str, bodies: dict[str, str]) -> None:
    """Replaces what stands between each comment `<!-- MARKER: NAME -->` and the next end."""

    def filled(place: re.Match[str]) -> str:
        if place[2] not in bodies:
            raise ValueError(f"{page} asks for an unknown table, `{place[2]}`")
        body = bodies[place[2]] or "None in this run.\n"
        return f"{place[1]}\n{body}\n{place[3]}"

    places = re.compile(rf"(<!-- {marker}: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)
    page.write_text(places.sub(filled, page.read_text()))


def duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= 0.9995 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 1e-6:.3g} µs"


def with_spread(timing: Timing) -> str:
    return duration(timing.median) + ("" if timing.spread is None else f" ±{timing.spread:.0%}")


def prepare_times(*timings: Timing | None) -> str:
    prepares = [timing.prepare_seconds if timing else 0 for timing in timings]
    return " / ".join(duration(s) if s else "none" for s in prepares) if any(prepares) else ""


def contender_table(timings: dict[str, list[Timing]]) -> str:
    rows = [
        [case, timing.kind, timing.name, with_spread(timing)]
        for case, group in timings.items()
        for timing in sorted(group, key=lambda timing: timing.median)
    ]
    return table(["Case", "Kind", "Contender", "Time"], rows)
