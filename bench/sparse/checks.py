"""Comparing the contenders' results, and then timing them."""

from dataclasses import asdict
from typing import Any

import numpy as np

from harness.tensors import Array
from harness.timing import Contender, Pace, time_in_rounds

SAMPLE_SECONDS = 0.005
HOPELESS_SECONDS = 0.05


class DisagreementError(Exception):
    pass


def agree(a: Array, b: Array) -> bool:
    if a.shape != b.shape or a.dtype.kind != "f":
        return bool(np.array_equal(a, b))
    tolerance = 1e-3 if a.dtype == np.float32 else 1e-9
    piece = 1 << 15
    a, b = a.reshape(-1), b.reshape(-1)

    def is_close(ours: Array, theirs: Array) -> bool:
        """An element in which terms cancel is held to the size of its neighbours."""
        sizes = abs(theirs)
        return bool((abs(ours - theirs) <= tolerance * np.maximum(sizes, sizes.mean() / 100)).all())

    return all(is_close(a[at : at + piece], b[at : at + piece]) for at in range(0, len(a), piece))


def require_agreement(our_result: list[Array], other: list[Array], source: str) -> None:
    if not all(agree(a, b) for a, b in zip(our_result, other, strict=True)):
        raise DisagreementError(f"Weft's result differs from that of {source}")


def timings_of(contenders: list[Contender], first_calls: list[float], rounds: int) -> list[Any]:
    pace = Pace(rounds, SAMPLE_SECONDS, HOPELESS_SECONDS)
    return [asdict(timing) for timing in time_in_rounds(contenders, first_calls, pace)]


def compare(contenders: list[Contender], rounds: int) -> list[Any]:
    """Ours comes first."""
    seconds = [contenders[0].seconds_per_call()]
    our_result = [array.copy() for array in contenders[0].result()]
    for peer in contenders[1:]:
        seconds.append(peer.seconds_per_call())
        require_agreement(our_result, peer.result(), peer.name)
    return timings_of(contenders, seconds, rounds)
