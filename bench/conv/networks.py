"""Checks and times ResNet-50 and MobileNetV2 against PyTorch and ONNX Runtime, at batch 1."""

import argparse
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import timm
import torch
from safetensors.torch import load_file

from conv.kernels import compile_kernel, prepared
from conv.measure import random_array, set_threads
from conv.results import THREAD_COUNTS
from dense import data
from dense.calls import native_library_path
from harness.environment import (
    BUILD,
    CORES,
    CommandError,
    describe_setting,
    output_of,
    restart_in_environment,
)
from harness.options import round_count
from harness.standings import Goal, Standing, enter_standings
from harness.tables import duration, fill_page, sections, table, with_spread
from harness.tensors import Array
from harness.timing import Contender, Pace, time_in_rounds

MODELS = {"resnet50": "resnet50.a1_in1k", "mobilenet_v2": "mobilenetv2_100.ra_in1k"}
TARGETS = {"PyTorch": 1.3, "ONNX Runtime": 1.05}
TOLERANCE = 1e-4  # Of the largest logit.


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench networks", description=__doc__)
    add = parser.add_argument
    for name, checkpoint in MODELS.items():
        add(f"--{name}", type=Path, metavar="FILE", help=f"weights; by default timm/{checkpoint}")
    add("--rounds", type=round_count, default=9, help="how often each contender is timed")
    add("--into", type=Path, metavar="PAGE", help="also put the tables in docs/performance.md")
    return parser.parse_args()


def load_model(name: str, weights: Path | None) -> Any:
    model = timm.create_model(MODELS[name], pretrained=weights is None)
    if weights is not None:
        model.load_state_dict(load_file(weights))
    return model.eval()


def constants_of(text: str, model: Any) -> list[Array]:
    """In the order of the kernel's signature."""
    state = {key.replace(".", "_"): value for key, value in model.state_dict().items()}
    names = [part.partition(":")[0] for part in text.split("const ")[1:]]
    return [np.ascontiguousarray(state[name].numpy()) for name in names]


def peers_of(model: Any, x: Array, exported: Path, threads: int) -> Iterator[Contender]:
    def contender(kind: str, name: str, run: Callable[[], Any]) -> Contender:
        return Contender(name, run, lambda: [np.asarray(run())], kind=kind)

    image = torch.from_numpy(x).permute(0, 3, 1, 2)  # Its channels stay last in memory.
    yield contender("PyTorch", "eager", lambda: model(image))
    frozen = torch.jit.optimize_for_inference(torch.jit.trace(model, image))
    yield contender("PyTorch", "frozen", lambda: frozen(image))
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = threads
    settings.add_session_config_entry("session.force_spinning_stop", "1")  # Once a run has ended.
    session = onnxruntime.InferenceSession(exported, settings)
    feed = {"image": image.contiguous().numpy()}
    yield contender("ONNX Runtime", "CPU", lambda: session.run(None, feed)[0])


def measure(
    name: str, model: Any, folder: Path, rounds: int, standings: dict[str, Standing]
) -> Iterator[list[str]]:
    text = output_of(BUILD / "bin/classify", name, "--text")
    library, compile_seconds = compile_kernel(name, text, folder)
    constants = constants_of(text, model)
    x, y = random_array((1, 224, 224, 3), 0), data.allocate((1, 1000))
    exported = folder / "model.onnx"
    torch.onnx.export(
        model, torch.zeros(1, 3, 224, 224), exported, input_names=["image"], dynamo=False
    )
    model = model.to(memory_format=torch.channels_last)
    with prepared(library, constants, x, y) as call:
        for threads in THREAD_COUNTS:
            set_threads(threads)
            torch.set_num_threads(threads)
            peers = list(peers_of(model, x, exported, threads))
            data.spoil(y)
            call()
            errors = [float(abs(peer.result()[0] - y).max() / abs(y).max()) for peer in peers]
            if not all(error < TOLERANCE for error in errors):
                raise ValueError(f"the logits of {name} differ from the peers' by {errors}")
            contenders = [Contender("Weft", call, list, kind="Weft", repeat=call.repeat), *peers]
            first_calls = [contender.seconds_per_call(3) for contender in contenders]
            ours, *others = time_in_rounds(contenders, first_calls, Pace(rounds, 0.03, 10))
            cells = [name, str(threads), with_spread(ours)]
            for kind, standing in standings.items():
                best = min((t for t in others if t.kind == kind), key=lambda t: t.median)
                standing.add(best.median / ours.median, threads)
                cells.append(
                    f"**{best.median / ours.median:.2f}** {with_spread(best)}, {best.name}"
                )
            yield [*cells, f"{errors[0]:.0e}", duration(compile_seconds)]


def main() -> None:
    options = parse_options()
    restart_in_environment(CORES)
    warnings.simplefilter("ignore")  # Of exporting and tracing.
    rows: list[list[str]] = []
    standings = {
        kind: Standing("ResNet-50, MobileNetV2", kind, Goal.of(worst=target))
        for kind, target in TARGETS.items()
    }
    try:
        native_library_path()
        with tempfile.TemporaryDirectory() as scratch, torch.no_grad():
            for name in MODELS:
                model = load_model(name, getattr(options, name))
                rows += measure(name, model, Path(scratch, name), options.rounds, standings)
    except (CommandError, OSError, RuntimeError, ValueError) as error:
        sys.exit(f"bench: {error}")
    header = ["Network", "Threads", "Weft", *TARGETS, "Logits off PyTorch's by", "Compiling"]
    tables = {"Networks": describe_setting("PyTorch", "ONNXRuntime") + "\n\n" + table(header, rows)}
    print(sections(tables))
    if options.into:
        fill_page(options.into, "network table", tables)
        enter_standings(options.into, standings.values())


if __name__ == "__main__":
    main()
