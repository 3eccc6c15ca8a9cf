"""The one table of wins and losses, to which every benchmark adds its rows."""

import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from harness.environment import processor
from harness.tables import fill_page, table

MARKER = "standings"
NAME = "Wins and losses"
HEADER = [
    *("Work", "Against", "Target", "1 thread", "All cores"),
    *("Held out, 1 thread", "Held out, all cores", "Cases", "Processor"),
]


@dataclass(frozen=True)
class Goal:
    """For the ratios of a peer's time to ours."""

    text: str = ""
    is_met: Callable[[list[float]], bool] = bool

    @staticmethod
    def of(mean: float | None = None, worst: float | None = None) -> "Goal":
        parts = [f"{mean:g}"] if mean else []
        parts += [f"none under {worst:g}"] if worst else []

        def is_met(ratios: list[float]) -> bool:
            is_high = statistics.geometric_mean(ratios) >= (mean or 0) - 1e-9
            return is_high and min(ratios) >= (worst or 0)

        return Goal(", ".join(parts), is_met)


def figure(ratio: float) -> str:
    return f"{ratio:.2f}" if ratio < 100 else f"{ratio:.0f}"


@dataclass
class Standing:
    work: str
    against: str
    goal: Goal
    # By whether the case is held out, and whether it has several threads.
    ratios: dict[tuple[bool, bool], list[float]] = field(default_factory=lambda: defaultdict(list))

    def add(self, ratio: float | None, threads: int, is_held_out: bool = False) -> None:
        if ratio and ratio > 0:  # A missing peer gives None or NaN.
            self.ratios[is_held_out, threads > 1].append(ratio)

    def cell(self, ratios: list[float]) -> str:
        if not ratios:
            return ""
        text = figure(statistics.geometric_mean(ratios))
        text += f" ({figure(min(ratios))})" * (len(ratios) > 1)
        return text if self.goal.is_met(ratios) else f"**{text}**"

    def cells(self) -> list[str]:
        sets = [[self.ratios[held, many] for many in (False, True)] for held in (False, True)]
        counts = (max(map(len, columns)) for columns in sets)
        return [
            *(self.work, self.against, self.goal.text),
            *(self.cell(ratios) for columns in sets for ratios in columns),
            " + ".join(str(count) for count in counts if count),
            processor(),
        ]


def rows_of(standings: Iterable[Standing]) -> list[list[str]]:
    return [standing.cells() for standing in standings if any(standing.ratios.values())]


def standings_table(standings: Iterable[Standing]) -> str:
    return table(HEADER, rows_of(standings))


def enter_standings(page: Path, standings: Iterable[Standing]) -> None:
    """Each replaces the row with its work and its peer, or else comes last. Other rows stay."""
    place = re.search(rf"<!-- {MARKER}: {NAME} -->\n(.*?)<!-- end -->", page.read_text(), re.DOTALL)
    if place is None:
        raise ValueError(f"{page} has no table `{NAME}`")
    lines = [line for line in place[1].splitlines() if line.startswith("|")][2:]
    old = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]
    rows = {(row[0], row[1]): row for row in (*old, *rows_of(standings))}
    fill_page(page, MARKER, {NAME: table(HEADER, list(rows.values()))})
