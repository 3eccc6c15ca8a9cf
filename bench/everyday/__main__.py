"""Times programs from images, physics, graphs and learning, with no schedule, against experts'."""

import sys
from pathlib import Path

import cv2
import numpy as np
import torch

from everyday.cases import CASES, Case
from harness.environment import CORES, CommandError, describe_setting, restart_in_environment
from harness.options import option_parser
from harness.standings import Goal, Standing, enter_standings
from harness.tables import fill_page, table, with_spread
from harness.timing import Contender, Pace, time_in_rounds


def measure(case: Case, threads: int, rounds: int, shows_all: bool) -> tuple[float, list[str]]:
    """The ratio to the fastest peer, and its cells."""
    torch.set_num_threads(threads)  # And so those of OpenMP, for Weft and for C.
    cv2.setNumThreads(threads)
    ours = np.array(case.ours())
    for name, run in case.peers.items():
        if not case.agrees(ours, run()):
            raise ValueError(f"the result differs from that of {name}")
    contenders = [Contender("Weft", case.ours, list, kind="ours")]
    contenders += [Contender(name, run, list) for name, run in case.peers.items()]
    first_calls = [contender.seconds_per_call() for contender in contenders]
    own, *peers = time_in_rounds(contenders, first_calls, Pace(rounds, 0.02, 0.3))
    peers.sort(key=lambda timing: timing.median)
    shown = "; ".join(f"{with_spread(p)}, {p.name}" for p in peers[: None if shows_all else 1])
    ratio = peers[0].median / own.median
    return ratio, [with_spread(own), f"**{ratio:.2f}** {shown}"]


def main() -> None:
    parser = option_parser("./dev bench everyday", __doc__, "`pyramid 2160 3840`")
    parser.add_argument("--into", type=Path, metavar="PAGE", help="also fill docs/performance.md")
    options = parser.parse_args()
    restart_in_environment(CORES)
    thread_counts = sorted({1, CORES})
    rows = []
    standings = []
    for make, *shapes in CASES:
        standings.append(Standing(f"`{make.__name__}`", "an expert's code", Goal.of(1)))
        for shape, remark in zip(shapes, ("", " (held out)"), strict=True):
            label = f"{make.__name__} {' '.join(map(str, shape))}{remark}"
            if not options.filter.search(label):
                continue
            try:
                case = make(*shape)
                results = [
                    measure(case, n, options.rounds, options.every_peer) for n in thread_counts
                ]
            except (CommandError, OSError, ValueError) as error:
                sys.exit(f"bench: {label}: {error}")
            rows.append([label, *(cell for _, cells in results for cell in cells)])
            for threads, (ratio, _) in zip(thread_counts, results, strict=True):
                standings[-1].add(ratio, threads, is_held_out=bool(remark))
    header = [name for n in thread_counts for name in (f"Weft on {n}", "Fastest peer")]
    setting = describe_setting("OpenCV_Python_Headless", "SciPy", "MKL")
    print(text := f"{setting}\n\n{table(['Case', *header], rows)}")
    if options.into:
        fill_page(options.into, "everyday table", {"The cases": text})
        enter_standings(options.into, standings)


if __name__ == "__main__":
    main()
