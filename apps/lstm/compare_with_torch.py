"""Runs the app's kernel and torch.nn.LSTM on the same weights, and compares their results.

Usage: compare_with_torch.py BUILD_FOLDER, after the target `lstm` is built. Needs PyTorch.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy
import torch

STEPS, BATCH, INPUTS, WIDTH = 20, 5, 37, 48
TOLERANCE = 1e-5


def stacked(network: Any, name: str, layers: range) -> Any:
    """One kind of parameter, flat, by layer and then by direction."""
    suffixes = ["", "_reverse"] if network.bidirectional else [""]
    parts = [getattr(network, f"{name}_l{layer}{end}") for layer in layers for end in suffixes]
    return torch.cat([torch.empty(0), *(part.flatten() for part in parts)])


def largest_error(build: Path, folder: Path, layers: int, directions: int) -> float:
    network = torch.nn.LSTM(INPUTS, WIDTH, layers, bidirectional=directions == 2)
    x = torch.randn(STEPS, BATCH, INPUTS)
    h0, c0 = torch.randn(2, layers, directions, BATCH, WIDTH)
    y, (hn, cn) = network(x, (h0.flatten(0, 1), c0.flatten(0, 1)))

    gates = (directions, 4 * WIDTH)
    inputs = {
        "x": x,
        "h0": h0,
        "c0": c0,
        "w_first": stacked(network, "weight_ih", range(1)).reshape(*gates, INPUTS),
        "w_ih": stacked(network, "weight_ih", range(1, layers)).reshape(
            layers - 1, *gates, directions, WIDTH
        ),
        "w_hh": stacked(network, "weight_hh", range(layers)).reshape(layers, *gates, WIDTH),
        "b_ih": stacked(network, "bias_ih", range(layers)).reshape(layers, *gates),
        "b_hh": stacked(network, "bias_hh", range(layers)).reshape(layers, *gates),
    }
    outputs = {"y": y, "hn": hn, "cn": cn}

    kernel = build / "apps/weft_kernels/lstm/lstm.weft"
    command = [str(build / "bin/weft"), "run", str(kernel), "--generic"]
    for name, tensor in inputs.items():
        numpy.save(folder / f"{name}.npy", tensor.detach().numpy())
        command.append(f"{name}={folder / name}.npy")
    for name in outputs:
        command += ["--out", f"{name}={folder / name}.npy"]
    subprocess.run(command, check=True)
    errors = [
        numpy.load(folder / f"{name}.npy").ravel() - tensor.detach().numpy().ravel()
        for name, tensor in outputs.items()
    ]
    return float(numpy.abs(numpy.concatenate(errors)).max())


def main() -> int:
    if len(sys.argv) != 2:
        print(__doc__, file=sys.stderr)
        return 2
    torch.manual_seed(0)
    errors = []
    with tempfile.TemporaryDirectory() as folder:
        for layers, directions in [(1, 1), (3, 1), (1, 2), (3, 2)]:
            errors.append(largest_error(Path(sys.argv[1]), Path(folder), layers, directions))
            print(f"layers {layers}, directions {directions}: largest error {errors[-1]:.2g}")
    return 0 if all(error <= TOLERANCE for error in errors) else 1


if __name__ == "__main__":
    sys.exit(main())
