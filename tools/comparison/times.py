"""The cold and warm times of two builds."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from comparison.builds import Build

WARM_RUNS = 3

# Seconds by measure, such as "cold CPU".
Times = dict[str, float]


def measure(binary: Path, checkout: Path, parent: Path) -> Times:
    """Seconds for a run with an empty cache, and for the best of the runs after it."""
    with tempfile.TemporaryDirectory(dir=parent, prefix="timed-") as cache:
        cold, *warm = (Build(binary, Path(cache)).check(checkout) for _ in range(1 + WARM_RUNS))
    return {
        "cold CPU": cold.cpu,
        "cold wall": cold.wall,
        "warm CPU": min(run.cpu for run in warm),
        "warm wall": min(run.wall for run in warm),
    }


def ratios(old: list[Times], new: list[Times]) -> Iterator[str]:
    """A line for each measure, summed over the checkouts."""
    for name in old[0]:
        before, after = (sum(times[name] for times in build) for build in (old, new))
        yield f"{name}: {before:.3f} s, then {after:.3f} s: {after / before:.2f} times"
