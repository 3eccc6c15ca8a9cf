"""What a measurement holds, and the file in which a run is kept as it goes."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from dense.program import Kind
from harness.timing import Timing

FORMAT_VERSION = 1
MOST_OTHER_LOAD = 0.15


@dataclass(frozen=True)
class Result:
    timings: list[Timing]
    work: dict[str, int] = field(default_factory=dict)  # Of each limit, in operations or bytes.
    failures: dict[str, str] = field(default_factory=dict)  # Why a contender has no time.
    other_load: float = 0  # How many cores other processes kept busy during the rounds.

    def fastest(self, *kinds: Kind) -> Timing | None:
        timings = (timing for timing in self.timings if timing.kind in kinds)
        return min(timings, key=lambda timing: timing.median, default=None)

    def ratio(self, ours: Kind, *peers: Kind) -> float | None:
        our_timing, peer = self.fastest(ours), self.fastest(*peers)
        return peer.median / our_timing.median if our_timing and peer else None

    @property
    def was_disturbed(self) -> bool:
        return self.other_load > MOST_OTHER_LOAD

    @property
    def limit(self) -> Timing | None:
        """The one that binds, which is the slowest."""
        limits = filter(None, map(self.fastest, (Kind.ARITHMETIC, Kind.TRAFFIC)))
        return max(limits, key=lambda timing: timing.median, default=None)

    def share_of_limit(self, ours: Kind) -> float:
        timing = self.fastest(ours)
        return self.limit.median / timing.median if self.limit and timing else 0


@dataclass
class Run:
    setting: str
    results: dict[str, Result] = field(default_factory=dict)  # By the name of a case or a command.

    def save(self, path: Path) -> None:
        draft = path.with_name(f"{path.name}.new")
        draft.write_text(json.dumps({"version": FORMAT_VERSION, **asdict(self)}))
        draft.replace(path)


def load(path: Path) -> Run:
    """Raises ValueError for any other kind of file."""
    try:
        saved = json.loads(path.read_text())
        if saved["version"] != FORMAT_VERSION:
            raise ValueError(f"its version is {saved['version']}, not {FORMAT_VERSION}")
        results = {
            name: Result(**found | {"timings": [Timing(**timing) for timing in found["timings"]]})
            for name, found in saved["results"].items()
        }
        return Run(saved["setting"], results)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} is not a file of results: {error}") from None
