"""Checks convolution layers against oneDNN and times both. A sweep resumes where it stopped."""

import argparse
import os
import shutil
import sys
import tempfile
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path

from conv import report
from conv.kernels import compile_kernel, text_of
from conv.layers import Layer, read_layers, sample
from conv.measure import measure
from conv.results import THREAD_COUNTS, Result, Results
from dense.calls import native_library_path
from dense.ours import folder, runtime_library
from harness.environment import (
    CORES,
    ROOT,
    CommandError,
    describe_setting,
    restart_in_environment,
    version_of,
)
from harness.options import pattern, round_count
from harness.standings import enter_standings, standings_table
from harness.tables import duration, fill_page, sections

BATCH = 40  # Layers are compiled so many at a time. Nothing is timed meanwhile.
Compiled = Future[tuple[Path, float]]


def parse_options() -> argparse.Namespace:
    data = Path(os.environ.get("WEFT_DATA", ROOT.parent / "shared/data"))
    parser = argparse.ArgumentParser(prog="./dev bench conv", description=__doc__)
    add = parser.add_argument
    names = "a regular expression over names such as 1x14x14x256>256/3x3/s1x1/p1x1/d1x1/g1"
    add("filter", nargs="?", default="", type=pattern, help=names)
    add("--layers", type=Path, default=data / "conv/layers.csv", metavar="CSV")
    add("--sample", choices=("report", "tuning", "all"), default="report", help="1,000, 300 or all")
    add("--check", action="store_true", help="only check the results")
    add("--rounds", type=round_count, default=3, help="how often each contender is timed")
    add("--out", type=Path, metavar="DIR", help="by default, a folder for this build of Weft")
    add("--into", type=Path, metavar="PAGE", help="also put the tables in docs/performance.md")
    return parser.parse_args()


def finish(layer: Layer, compiled: Compiled, options: argparse.Namespace) -> Result:
    try:
        library, seconds = compiled.result()
        result = measure(layer, library, [] if options.check else THREAD_COUNTS, options.rounds)
    except (CommandError, RuntimeError, MemoryError, OSError) as error:
        return Result(failure=f"failed: {error}")
    shutil.rmtree(library.parent)
    result.compile_seconds = seconds
    return result


def sweep(layers: list[Layer], results: Results, options: argparse.Namespace) -> None:
    def is_done(layer: Layer) -> bool:
        known = results.by_layer.get(layer)
        return bool(known and not known.failure and (options.check or known.seconds))

    left = [layer for layer in layers if not is_done(layer)]
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(CORES) as pool:
        for first in range(0, len(left), BATCH):
            batch = {
                layer: pool.submit(compile_kernel, "layer", text_of(layer), Path(scratch, str(n)))
                for n, layer in enumerate(left[first : first + BATCH], first)
            }
            try:
                wait([] if options.check else batch.values())
                for layer, compiled in batch.items():
                    results.add(layer, finish(layer, compiled, options))
            finally:
                for compiled in batch.values():
                    compiled.cancel()
            done = first + len(batch)
            rest = duration((time.perf_counter() - start) / done * (len(left) - done))
            progress = f"{len(layers) - len(left) + done} of {len(layers)} layers"
            print(progress + f", about {rest} to go" * (done < len(left)), file=sys.stderr)


def run(options: argparse.Namespace) -> bool:
    """Gives whether every layer is right."""
    if not version_of("onednn"):
        raise ValueError("oneDNN is missing, so nothing can be checked")
    layers = sample(read_layers(options.layers), options.sample)
    if not (layers := [layer for layer in layers if options.filter.search(layer.name)]):
        raise ValueError(f"no layer of the sample matches `{options.filter.pattern}`")
    native_library_path()
    runtime_library()
    out = options.out or folder() / "conv"
    results = Results(out / "layers.csv")
    sweep(layers, results, options)

    found = {layer: results.by_layer[layer] for layer in layers}
    standings = report.standings(found, is_held_out=options.sample == "report")
    tables = {"Targets": standings_table(standings), **report.tables(found)}
    plot = report.plot(found)
    setting = describe_setting("oneDNN", "OpenBLAS")
    summary = f"{setting}\nA ratio is the peer's time over Weft's.\n\n{sections(tables)}"
    (out / "summary.md").write_text(summary)
    (out / "plot.svg").write_text(plot)
    print(f"{summary}\nWrote layers.csv, summary.md and plot.svg in {out}")
    if options.into:
        fill_page(options.into, "conv check" if options.check else "conv table", tables)
    if options.into and not options.check:
        options.into.with_name("convolution.svg").write_text(plot)
        enter_standings(options.into, standings)
    return not tables["Failures"]


def main() -> None:
    options = parse_options()
    restart_in_environment(CORES)
    try:
        if not run(options):
            sys.exit("bench: Weft failed on some layers")
    except (CommandError, OSError, ValueError) as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit("bench: stopped; the same command goes on from here")


if __name__ == "__main__":
    main()
