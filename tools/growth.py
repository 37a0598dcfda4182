#!/usr/bin/env python3
"""Times kubevet on awkward input at one size and at ten times that size.

    tools/growth.py [KUBEVET]

kustomize and GNU time come from PATH.
"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench import Bench

Files = dict[str, str]
SETTINGS = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\n"


def keys(count: int) -> Files:
    return {"a.yaml": SETTINGS + "data:\n" + "".join(f"  key-{n}: x\n" for n in range(count))}


def findings_in_one_map(count: int) -> Files:
    return {"a.yaml": SETTINGS + "data:\n" + "".join(f"  key-{n}: {n}\n" for n in range(count))}


def findings_in_many_objects(count: int) -> Files:
    return {"a.yaml": "".join("---\n" + SETTINGS.replace("settings", f"Bad-{n}") for n in range(count))}


def findings_on_one_line(count: int) -> Files:
    return {"a.yaml": SETTINGS + "data: {" + ", ".join(f"key-{n}: {n}" for n in range(count)) + "}\n"}


def bytes_on_one_line(count: int) -> Files:
    return {"a.yaml": SETTINGS + "data:\n  text: " + "word " * (count // 5) + "$(LEFT)\n"}


def overlays_on_one_base(count: int) -> Files:
    base = {"base/kustomization.yaml": "resources: [a.yaml]\n", "base/a.yaml": SETTINGS + "  labels: {a: b+c}\n"}
    return base | {f"o{n}/kustomization.yaml": f"resources: [../base]\nnamespace: n{n}\n" for n in range(count)}


SHAPES: list[tuple[Callable[[int], Files], int]] = [
    (keys, 50_000),
    (findings_in_one_map, 5_000),
    (findings_in_many_objects, 5_000),
    (findings_on_one_line, 5_000),
    (bytes_on_one_line, 5_000_000),
    (overlays_on_one_base, 20),
]


def main() -> None:
    kubevet = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent.parent / "target/published/kubevet")
    for shape, usual in SHAPES:
        with tempfile.TemporaryDirectory() as scratch:
            bench = Bench(kubevet.resolve(), Path(scratch), runs=3)
            folders = [bench.scratch / "usual", bench.scratch / "tenfold"]
            for folder, size in zip(folders, (usual, 10 * usual), strict=True):
                for name, text in shape(size).items():
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    (folder / name).write_text(text)
            small, large = bench.in_turns(*(partial(bench.check, folder, "--no-cache") for folder in folders))
        print(
            f"{usual} {shape.__name__.replace('_', ' ')}: {small.seconds:.3f} s, {small.megabytes:.0f} MB; tenfold: "
            f"{large.seconds / small.seconds:.1f} times the time, {large.megabytes / small.megabytes:.1f} the memory",
            flush=True,
        )


if __name__ == "__main__":
    main()
