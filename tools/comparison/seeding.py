"""Seeds faults into a copy of a checkout, one at a time, and sees whether the new build fails them."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from enum import Enum
from pathlib import Path

from comparison.builds import Build
from comparison.checkouts import replaced
from comparison.deployed import TARGET, Origins
from comparison.faults import Fault, faults


class Verdict(Enum):
    RED = "red"
    GREEN = "green"
    LOST = "green, but red with the old build"


def errors(build: Build, copy: Path) -> Counter[tuple[str, str, str]]:
    """Errors by rule, file and field. An edit moves lines and renames objects, so neither may make an error new."""
    findings = build.check(copy).report.get("findings", [])
    return Counter((it["rule"], it["file"], it["field"]) for it in findings if it["severity"] == "error")


def shuffled(found: list[Fault], chance: random.Random) -> Iterator[Fault]:
    """Each fault once, with the same odds for each kind, and then for each file."""
    left: dict[str, dict[Path, list[Fault]]] = defaultdict(lambda: defaultdict(list))
    for fault in found:
        left[fault.kind][fault.file].append(fault)
    while kinds := [files for files in left.values() if any(files.values())]:
        in_file = chance.choice([in_file for in_file in chance.choice(kinds).values() if in_file])
        yield in_file.pop(chance.randrange(len(in_file)))


class Experiment:
    def __init__(self, old: Build, new: Build, copy: Path) -> None:
        self.old, self.new, self.copy = old, new, copy
        self.errors = {build: errors(build, copy) for build in (old, new)}
        self.renders = {build: build.run(copy, "render").output for build in (old, new)}
        origins = Origins(copy)
        self.rendered = {build: origins.of_render(render) for build, render in self.renders.items()}

    def verdicts(self, listed: set[Path], chance: random.Random) -> Iterator[tuple[Fault, Verdict]]:
        """Faults in the listed files and in those that either build renders, for as long as more are asked for."""
        files = sorted(listed.union(*self.rendered.values()))
        for fault in shuffled([fault for file in files for fault in faults(self.copy, file)], chance):
            file = self.copy / fault.file
            with replaced(file, fault.applied_to(file.read_text(errors="replace"))):
                verdict = self.judge(fault)
            if verdict:
                yield fault, verdict

    def judge(self, fault: Fault) -> Verdict | None:
        """None if the edit turns out to be no fault."""
        if self.is_red(self.new):
            return Verdict.RED
        if self.is_red(self.old):
            return Verdict.LOST
        builds = [build for build, files in self.rendered.items() if fault.file in files]
        is_harmless = builds and not any(self.reaches_render(build, fault) for build in builds)
        return None if is_harmless else Verdict.GREEN

    def is_red(self, build: Build) -> bool:
        return bool(errors(build, self.copy) - self.errors[build])

    def reaches_render(self, build: Build, fault: Fault) -> bool:
        """Whether the fault shows in the render, or stops it. A patch may overwrite it, or delete its object."""
        render = build.run(self.copy, "render").output
        shows = render.count(fault.mark) > self.renders[build].count(fault.mark)
        return shows or len(TARGET.findall(render)) < len(TARGET.findall(self.renders[build]))
