"""Prints the tables of a saved run, or puts them and its chart in the manual."""

import argparse
import sys
from pathlib import Path

from dense.chart import chart
from dense.report import standings, tables
from dense.results import Run, load
from harness.standings import enter_standings
from harness.tables import fill_page, sections


def print_run(run: Run, with_every_peer: bool) -> None:
    print(f"{run.setting}\nA ratio is the peer's time over Weft's.\n")
    print(sections(tables(run, with_every_peer)))


def update_page(page: Path, run: Run) -> None:
    fill_page(page, "table", {"Setting": f"{run.setting}\n", **tables(run)})
    enter_standings(page, standings(run))
    page.with_suffix(".svg").write_text(chart(run))


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench report", description=__doc__)
    parser.add_argument("results", type=Path, help="a file that --save wrote")
    parser.add_argument("--every-peer", action="store_true", help="show the slower peers too")
    parser.add_argument("--into", type=Path, metavar="PAGE", help="such as docs/performance.md")
    options = parser.parse_args()
    try:
        run = load(options.results)
        if options.into:
            update_page(options.into, run)
        else:
            print_run(run, options.every_peer)
    except (OSError, ValueError) as error:
        sys.exit(f"bench: {error}")


if __name__ == "__main__":
    main()
