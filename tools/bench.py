#!/usr/bin/env python3
"""Times kubevet beside its peers, in turns, and prints the ratios.

    tools/bench.py REPOSITORY --schemas TEMPLATE [--only render|objects]
    tools/bench.py FOLDER --crds FOLDER
    tools/bench.py --policies 50 --objects 10000
    tools/bench.py REPOSITORY --renderers

The first form compares with kubeconform: on the repository's targets, and on its rendered objects repeated.
TEMPLATE is kubeconform's -schema-location, for schemas on disk. The second compares with kubectl-validate on a
folder of custom resources. The third compares with conftest, on generated Rego and Deployments; both must report
the same violations. The fourth compares with the CPU time of kustomize and helm, as they run without kubevet's
settings, divided by the cores. The peers, the renderers and GNU time come from PATH. Needs PyYAML.
"""

import argparse
import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

VERSION = "1.34"
OBJECTS_PER_FILE = 25
COPY_MARK = "copy-mark"

# Logs the CPU time of a renderer. A build that only asks for origins is kubevet's own cost, and does not count.
TIMED_RENDERER = """#!/usr/bin/env bash
unset GOGC GOMEMLIMIT GOMAXPROCS
[[ $IS_TIMED ]] && exec PROGRAM "$@"
[[ $* != *--enable-helm* ]] && grep -qs originAnnotations "${!#}/kustomization.yaml" && exec PROGRAM "$@"
TIMEFORMAT='%U %S'
{ time IS_TIMED=1 PROGRAM "$@" 2>&3; } 3>&2 2>>LOG
"""

# The bodies of the generated policies. `pod` is a pod template, and NUMBER differs between the policies.
REGO_CHECKS = [
    """some container in pod.spec.containers
    not strings.any_prefix_match(container.image, ["registry.example.com/", "mirror-NUMBER.example.com/"])
    msg := sprintf("NUMBER: %v has an image from another registry", [container.name])""",
    """missing := {"app", "team"} - {key | some key, _ in pod.metadata.labels}
    count(missing) > 0
    msg := sprintf("NUMBER: %v labels are missing", [count(missing)])""",
    """some container in pod.spec.containers
    container.securityContext.privileged
    msg := sprintf("NUMBER: %v is privileged", [container.name])""",
    """some container in pod.spec.containers
    units.parse_bytes(container.resources.limits.memory) > 4000000000 + NUMBER
    msg := sprintf("NUMBER: %v may take too much memory", [container.name])""",
    """some container in pod.spec.containers
    some variable in container.env
    regex.match("(?i)password|secret_NUMBER", variable.name)
    msg := sprintf("NUMBER: %v holds a password", [variable.name])""",
]


@dataclass
class Run:
    seconds: float
    megabytes: float
    output: str


@dataclass
class Bench:
    kubevet: Path
    scratch: Path
    runs: int

    def run(self, command: list[str], folder: Path) -> Run:
        peak = self.scratch / "peak"
        environment = {**os.environ, "KUBEVET_CACHE_DIR": str(self.scratch / "cache")}
        timed = ["time", "--quiet", "--format=%M", f"--output={peak}", *command]
        start = time.perf_counter()
        done = subprocess.run(timed, cwd=folder, env=environment, capture_output=True, check=False)
        seconds = time.perf_counter() - start
        if done.returncode not in (0, 1):
            sys.exit(f"{command[0]} exited with {done.returncode}: {done.stderr[-500:].decode(errors='replace')}")
        return Run(seconds, int(peak.read_text()) / 1024, done.stdout.decode(errors="replace"))

    def check(self, folder: Path, *arguments: str) -> Run:
        command = [str(self.kubevet), "check", "--format", "json", "--kubernetes-version", VERSION, *arguments]
        return self.run(command, folder)

    def in_turns(self, *sides: Callable[[], Run]) -> list[Run]:
        """The run of median time for each side."""
        rounds = [[side() for side in sides] for _ in range(self.runs)]
        medians = [statistics.median_low(run.seconds for run in runs) for runs in zip(*rounds, strict=True)]
        return [next(runs[side] for runs in rounds if runs[side].seconds == t) for side, t in enumerate(medians)]


def show(work: str, ours: Run, peer_name: str, peer: Run) -> None:
    print(
        f"{work}: kubevet {ours.seconds:.3f} s, {ours.megabytes:.0f} MB; "
        f"{peer_name} {peer.seconds:.3f} s, {peer.megabytes:.0f} MB; {peer.seconds / ours.seconds:.1f} times faster",
        flush=True,
    )


def kubeconform(schemas: str) -> list[str]:
    options = ["-strict", "-summary", "-ignore-missing-schemas", "-n", str(max(4, os.cpu_count() or 1))]
    return ["kubeconform", *options, "-kubernetes-version", f"{VERSION}.0", "-schema-location", schemas]


def render_command(target: dict[str, Any]) -> list[str]:
    """What one would type for a target. The name of a chart's variant is CHART[VALUES]."""
    folder, _, values = str(target["name"]).removesuffix("]").partition("[")
    if target["kind"] == "kustomize":
        return ["kustomize", "build", folder]
    if target["kind"] == "helm":
        files = ["--values", f"{folder}/{values}"] if values else []
        return ["helm", "template", "release", f"./{folder}", "--include-crds", "--kube-version", VERSION, *files]
    return ["cat", target["name"]]


def compare_rendering(bench: Bench, repository: Path, schemas: str) -> None:
    def cold() -> Run:
        shutil.rmtree(bench.scratch / "cache", ignore_errors=True)
        return bench.check(repository)

    targets = json.loads(bench.check(repository).output)["targets"]
    # A target without objects may be one with a remote base, which the loop would try to fetch.
    commands = [shlex.join(render_command(target)) for target in targets if target["objects"]]
    script = bench.scratch / "loop.sh"
    script.write_text("".join(f"{command} | {shlex.join(kubeconform(schemas))}\n" for command in commands))
    first, second, loop = bench.in_turns(
        cold, lambda: bench.check(repository), lambda: bench.run(["sh", str(script)], repository)
    )
    show(f"{len(commands)} targets, empty cache", first, "shell loop", loop)
    show(f"{len(commands)} targets, second run", second, "shell loop", loop)


def compare_renderers(bench: Bench, repository: Path) -> None:
    shims, log = bench.scratch / "bin", bench.scratch / "seconds"
    shims.mkdir()
    log.touch()
    for name in ("kustomize", "helm"):
        program = shlex.quote(shutil.which(name) or sys.exit(f"cannot find {name}"))
        (shims / name).write_text(TIMED_RENDERER.replace("PROGRAM", program).replace("LOG", shlex.quote(str(log))))
        (shims / name).chmod(0o755)
    bench.run(["env", f"PATH={shims}:{os.environ['PATH']}", str(bench.kubevet), "--no-cache"], repository)
    bare = sum(map(float, log.read_text().split())) / len(os.sched_getaffinity(0))
    command = [str(bench.kubevet), "--format=json"]
    cold = bench.run(command, repository)
    (warm,) = bench.in_turns(lambda: bench.run(command, repository))
    share = f", {cold.seconds / bare:.2f} and {warm.seconds / bare:.3f} times that" if bare else ""
    print(
        f"{repository.resolve().name}: {len(json.loads(cold.output)['targets'])} targets; renderers {bare:.2f} s; "
        f"kubevet {cold.seconds:.2f} s, then {warm.seconds:.3f} s{share}"
    )


def rendered_objects(bench: Bench, repository: Path) -> list[str]:
    """One of each object that kubeconform has a schema for, marked for being given an identity of its own."""
    output = bench.run([str(bench.kubevet), "render", "--show-secrets"], repository).output
    texts = {}
    for document in yaml.load_all(output, yaml.CSafeLoader):
        group = str((document or {}).get("apiVersion", "?.?/")).rpartition("/")[0]
        is_built_in = "." not in group or group.removesuffix(".k8s.io") in ("rbac.authorization", "networking")
        if is_built_in and isinstance(metadata := document.get("metadata"), dict):
            identity = document["kind"], metadata.get("name")
            is_cluster_wide = document["kind"] == "Namespace" or document["kind"].startswith("Cluster")
            metadata["name" if is_cluster_wide else "namespace"] = COPY_MARK
            texts[identity] = "---\n" + yaml.dump(document, Dumper=yaml.CSafeDumper, sort_keys=False, width=10_000)
    if not texts:
        sys.exit(f"{repository} renders no built-in object")
    return list(texts.values())


def compare_objects(bench: Bench, repository: Path, schemas: str, count: int) -> None:
    originals = rendered_objects(bench, repository)
    folder = bench.scratch / "objects"
    (folder / "files").mkdir(parents=True)

    def write(name: str, numbers: range) -> None:
        with open(folder / name, "w") as file:
            file.writelines(originals[n % len(originals)].replace(COPY_MARK, f"copy-{n}") for n in numbers)

    for first in range(0, count, OBJECTS_PER_FILE):
        write(f"files/{first}.yaml", range(first, first + OBJECTS_PER_FILE))
    write("stream.yaml", range(count))
    write("small.yaml", range(50))

    def ours(name: str) -> Callable[[], Run]:
        return lambda: bench.check(folder, name)

    def peer(name: str) -> Callable[[], Run]:
        return lambda: bench.run([*kubeconform(schemas), name], folder)

    megabytes = (folder / "stream.yaml").stat().st_size / 1e6
    for name, work in [
        ("files", f"{count} objects in {count // OBJECTS_PER_FILE} files"),
        ("stream.yaml", f"{count} objects in one stream of {megabytes:.0f} MB"),
        ("small.yaml", "50 objects in one file"),
    ]:
        our_run, peer_run = bench.in_turns(ours(name), peer(name))
        show(work, our_run, "kubeconform", peer_run)
    write("tenfold.yaml", range(10 * count))
    usual, tenfold = bench.in_turns(ours("stream.yaml"), ours("tenfold.yaml"))
    print(f"{10 * count} objects: {tenfold.seconds:.3f} s, {tenfold.seconds / usual.seconds:.1f} times as long")


def compare_custom_resources(bench: Bench, resources: Path, crds: Path) -> None:
    command = ["kubectl-validate", "--output", "json", "--local-crds", str(crds), "."]
    ours, peer = bench.in_turns(
        lambda: bench.check(resources, "--crds", str(crds)), lambda: bench.run(command, resources)
    )
    show(f"{json.loads(ours.output)['summary']['objects']} custom resources", ours, "kubectl-validate", peer)


def rego(number: int, subject: str) -> str:
    body = REGO_CHECKS[number % len(REGO_CHECKS)].replace("NUMBER", str(number))
    head = f'package policy{number}\n\nimport rego.v1\n\nviolation contains {{"msg": msg}} if {{'
    return f"{head}\n    pod := {subject}.spec.template\n    {body}\n}}\n"


def gatekeeper_policy(number: int) -> list[dict[str, Any]]:
    name, kind = f"policy{number}", f"Policy{number}"
    target = {"target": "admission.k8s.gatekeeper.sh", "rego": rego(number, "input.review.object")}
    spec = {"crd": {"spec": {"names": {"kind": kind}}}, "targets": [target]}
    match = {"kinds": [{"apiGroups": ["apps"], "kinds": ["Deployment"]}]}
    template = {"apiVersion": "templates.gatekeeper.sh/v1", "kind": "ConstraintTemplate", "spec": spec}
    constraint = {"apiVersion": "constraints.gatekeeper.sh/v1beta1", "kind": kind, "spec": {"match": match}}
    return [{**it, "metadata": {"name": name}} for it in (template, constraint)]


def deployment(number: int) -> dict[str, Any]:
    """One in a hundred has a privileged container."""
    containers = [
        {
            "name": name,
            "image": f"registry.example.com/{name}:1.{number}",
            "env": [{"name": f"SETTING_{setting}", "value": str(number)} for setting in range(3)],
            "resources": {"limits": {"memory": "512Mi"}, "requests": {"cpu": "100m"}},
            "securityContext": {"privileged": name == "proxy" and number % 100 == 0},
        }
        for name in ("app", "proxy")
    ]
    pod = {"metadata": {"labels": {"app": f"app-{number}", "team": "shop"}}, "spec": {"containers": containers}}
    spec = {"selector": {"matchLabels": {"app": f"app-{number}"}}, "template": pod}
    metadata = {"name": f"app-{number}", "namespace": "shop"}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}


def compare_policies(bench: Bench, policies: int, count: int) -> None:
    """Every policy matches every object. The Rego differs only in where the tool puts the object."""
    folder = bench.scratch / "policies"
    for name in ("gatekeeper", "rego", "objects"):
        (folder / name).mkdir(parents=True)
    for number in range(policies):
        (folder / f"gatekeeper/{number}.yaml").write_text(yaml.dump_all(gatekeeper_policy(number)))
        (folder / f"rego/{number}.rego").write_text(rego(number, "input"))
    for first in range(0, count, OBJECTS_PER_FILE):
        objects = map(deployment, range(first, min(count, first + OBJECTS_PER_FILE)))
        (folder / f"objects/{first}.yaml").write_text(yaml.dump_all(objects, Dumper=yaml.CSafeDumper))
    command = ["conftest", "test", "--policy", "rego", "--all-namespaces", "--output", "json", "objects"]
    ours, peer = bench.in_turns(
        lambda: bench.check(folder, "--policies", "gatekeeper", "objects"), lambda: bench.run(command, folder)
    )
    found = sum(finding["rule"] == "policy/admission" for finding in json.loads(ours.output)["findings"])
    expected = sum(len(result.get("failures", [])) for result in json.loads(peer.output))
    if found != expected:
        sys.exit(f"kubevet reports {found} violations, and conftest {expected}")
    show(f"{policies} policies on {count} objects, {found} violations", ours, "conftest", peer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?", default=Path())
    peer = parser.add_mutually_exclusive_group(required=True)
    peer.add_argument("--schemas")
    peer.add_argument("--crds", type=Path)
    peer.add_argument("--policies", type=int)
    peer.add_argument("--renderers", action="store_true")
    parser.add_argument("--only", choices=["render", "objects"])
    parser.add_argument("--objects", type=int, default=50_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--kubevet", type=Path, default=Path(__file__).parent.parent / "target/published/kubevet")
    arguments = parser.parse_args()
    peer_name = "kubectl-validate" if arguments.crds else "conftest" if arguments.policies else "kubeconform"
    for program in (arguments.kubevet, "time", "helm" if arguments.renderers else peer_name):
        if not shutil.which(program):
            parser.error(f"cannot find {program}")

    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.kubevet.resolve(), Path(scratch), arguments.runs)
        if arguments.policies:
            compare_policies(bench, arguments.policies, arguments.objects)
        if arguments.renderers:
            compare_renderers(bench, arguments.folder)
        if arguments.crds:
            compare_custom_resources(bench, arguments.folder, arguments.crds.resolve())
        if arguments.schemas and arguments.only != "objects":
            compare_rendering(bench, arguments.folder, arguments.schemas)
        if arguments.schemas and arguments.only != "render":
            compare_objects(bench, arguments.folder, arguments.schemas, arguments.objects)


if __name__ == "__main__":
    main()
