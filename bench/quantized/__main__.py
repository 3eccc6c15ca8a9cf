"""Checks and times low precision and recommendation kernels, with no schedule written."""

import sys
import tempfile
import warnings
from pathlib import Path

from conv.results import THREAD_COUNTS
from dense.calls import native_library_path
from harness.environment import CORES, CommandError, describe_setting, restart_in_environment
from harness.options import option_parser
from harness.standings import Goal, Standing, enter_standings, standings_table
from harness.tables import fill_page, table, with_spread
from quantized.case import Case, ours, race
from quantized.suite import SUITE


def measure(case: Case, rounds: int, shows_all: bool) -> list[tuple[float, list[str]]]:
    """For each number of threads, the ratio to the fastest peer and its cells."""
    results = []
    dispatches: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as folder:
        call = ours(case, Path(folder))
    for threads in THREAD_COUNTS:
        own, peers = race(case, call, threads, rounds, dispatches)
        peers.sort(key=lambda timing: timing.median)
        ratio = peers[0].median / own.median if peers else float("nan")
        shown = "; ".join(f"{with_spread(p)}, {p.name}" for p in peers[: None if shows_all else 1])
        results.append((ratio, [with_spread(own), f"**{ratio:.2f}** {shown or 'is missing'}"]))
    return results


def main() -> None:
    parser = option_parser("./dev bench quantized", __doc__, "`int8 linear` and `bags 4bit`")
    parser.add_argument("--into", type=Path, metavar="PAGE", help="also fill docs/performance.md")
    options = parser.parse_args()
    restart_in_environment(CORES)
    warnings.simplefilter("ignore")  # PyTorch means to move its quantized tensors elsewhere.
    standings = [Standing(row.name, row.against, Goal.of(row.target)) for row in SUITE]
    lines = []
    label = "its native library"
    try:
        native_library_path()
        for row, standing in zip(SUITE, standings, strict=True):
            for label, is_held_out, arguments in row.cases():
                if not options.filter.search(label):
                    continue
                results = measure(row.make(*arguments), options.rounds, options.every_peer)
                lines.append([label, *(cell for _, cells in results for cell in cells)])
                print(" | ".join(lines[-1]), file=sys.stderr)
                for threads, (ratio, _) in zip(THREAD_COUNTS, results, strict=True):
                    standing.add(ratio, threads, is_held_out)
    except (CommandError, OSError, RuntimeError, ValueError) as error:
        sys.exit(f"bench: {label}: {error}")
    header = [name for n in THREAD_COUNTS for name in (f"Weft on {n}", "Fastest peer")]
    setting = describe_setting("PyTorch", "oneDNN", "MKL", "FBGEMM_GPU_CPU")
    print(f"{setting}\n\n{standings_table(standings)}")
    if options.into:
        cases = f"{setting}\n\n{table(['Case', *header], lines)}"
        fill_page(options.into, "quantized table", {"The cases": cases})
        enter_standings(options.into, standings)


if __name__ == "__main__":
    main()
