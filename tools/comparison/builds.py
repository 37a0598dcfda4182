"""Runs one build of kubevet, and keeps its results."""

import hashlib
import json
import os
import resource
import shutil
import subprocess
import time
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

Finding = dict[str, Any]

# Seconds for one render. A busy machine must not change a verdict.
RENDER_TIMEOUT = 900


def place(finding: Finding) -> str:
    return f"{finding['file']}:{finding['line']}"


@dataclass(frozen=True)
class Run:
    status: int
    output: str
    complaints: str
    cpu: float
    wall: float

    @property
    def crashed(self) -> bool:
        return self.status not in (0, 1, 2)

    @property
    def report(self) -> dict[str, Any]:
        """The JSON report of a check, or nothing if the run could not be made."""
        return dict(json.loads(self.output)) if self.status in (0, 1) else {}


@dataclass(frozen=True)
class Result:
    check: Run
    plan: Run


@dataclass(frozen=True)
class Build:
    binary: Path
    cache: Path

    def run(self, checkout: Path, *arguments: str) -> Run:
        cpu, wall = cpu_of_children(), time.perf_counter()
        done = subprocess.run(
            [str(self.binary), *arguments, f"--timeout={RENDER_TIMEOUT}"],
            cwd=checkout,
            env=os.environ | {"KUBEVET_CACHE_DIR": str(self.cache)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            check=False,
        )
        return Run(done.returncode, done.stdout, done.stderr, cpu_of_children() - cpu, time.perf_counter() - wall)

    def check(self, checkout: Path) -> Run:
        return self.run(checkout, "check", "--format=json")

    def result(self, checkout: Path) -> Result:
        return Result(self.check(checkout), self.run(checkout, "list"))

    def kept_result(self, checkout: Path, commit: str, store: Path) -> Result:
        """The result for a checkout without changes, which is worked out only once."""
        file = store / self.digest / f"{checkout.name}-{commit}.json"
        if file.exists():
            return Result(**{name: Run(**run) for name, run in json.loads(file.read_text()).items()})
        result = self.result(checkout)
        if not (result.check.crashed or result.plan.crashed):
            file.parent.mkdir(parents=True, exist_ok=True)
            draft = file.with_suffix(f".{os.getpid()}")
            draft.write_text(json.dumps(asdict(result)))
            draft.replace(file)
        return result

    @cached_property
    def digest(self) -> str:
        """A hash of the binary and of the renderers on PATH, since its results depend on them too."""
        digest = hashlib.sha256(self.binary.read_bytes())
        kustomize = shutil.which("kustomize") or shutil.which("kubectl")
        for renderer in filter(None, (kustomize, shutil.which("helm"))):
            digest.update(Path(renderer).read_bytes())
        return digest.hexdigest()[:16]


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
