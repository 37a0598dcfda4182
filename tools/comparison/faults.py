"""Edits of one line that certainly break a deployment."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from comparison.outline import Key, objects

WORKLOADS = {"Pod", "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job", "CronJob"}
# Kinds of Kubernetes itself, whose schemas are always known, and whose names are DNS names.
KINDS = WORKLOADS | {"Service", "Ingress", "ConfigMap", "Secret", "ServiceAccount", "Namespace", "NetworkPolicy"}
KINDS |= {"PersistentVolumeClaim", "HorizontalPodAutoscaler", "PodDisruptionBudget"}
API_VERSION = re.compile(r"((apps|batch|policy|autoscaling|networking\.k8s\.io)/)?v\d\w*")

CONTAINER = r"spec\.(jobTemplate\.spec\.)?(template\.spec\.)?containers"
PORT = re.compile(rf"spec\.ports\.port|{CONTAINER}\.ports\.containerPort")
INCLUDED = re.compile(r"\s*\{\{-.*\bnindent (\d+)")

UNKNOWN_FIELD = "seededField: fault"
LABEL = "seeded: build-$(BUILD_NUMBER)"


@dataclass(frozen=True)
class Fault:
    kind: str
    file: Path
    line: int  # Counted from 0.
    replacement: str
    mark: str  # What a render shows if the fault gets into it.

    def applied_to(self, text: str) -> str:
        lines = text.split("\n")
        lines[self.line] = self.replacement
        return "\n".join(lines)


def is_template(checkout: Path, file: Path) -> bool:
    """Whether it is a chart's. A script may make `Chart.yaml` from a file such as `Chart.yaml.j2`."""
    charts = (checkout / folder.parent for folder in file.parents if folder.name == "templates")
    return any(any(chart.glob("Chart.yaml*")) for chart in charts)


def faults(checkout: Path, file: Path) -> Iterator[Fault]:
    text = (checkout / file).read_text(errors="replace")
    lines = text.split("\n")
    if is_template(checkout, file):
        unclosed = "{{ if .Values.seeded }}"
        yield Fault("broken template", file, len(lines) - 1, f"{lines[-1]}\n{unclosed}", unclosed)
    for keys in objects(text):
        values = {key.path: key.value.strip("\"'") for key in keys}
        api_version, kind = values.get("apiVersion", ""), values.get("kind", "")
        if not (api_version and kind) or api_version.startswith("kustomize.config.k8s.io/"):
            continue
        for key in keys:
            site = Site(file, lines, key)
            yield from label_faults(site, may_add_labels="metadata.labels" not in values and "{{" not in text)
            if kind in KINDS and API_VERSION.fullmatch(api_version):
                yield from schema_faults(site)


@dataclass(frozen=True)
class Site:
    """A key of a file, at which a fault can be made."""

    file: Path
    lines: list[str]
    key: Key

    def add_before(self, kind: str, entry: str) -> Fault:
        lead, mark = self.key.lead, entry.split("\n")[-1].strip()
        moved = " " * len(lead) + self.lines[self.key.line].removeprefix(lead)
        return Fault(kind, self.file, self.key.line, f"{lead}{entry}\n{moved}", mark)

    def add_within(self, kind: str, entry: str, indent: int) -> Fault:
        return Fault(kind, self.file, self.key.line, f"{self.lines[self.key.line]}\n{' ' * indent}{entry}", entry)

    def set_to(self, kind: str, value: str) -> Fault:
        name = self.key.path.rpartition(".")[2]
        return Fault(kind, self.file, self.key.line, f"{self.key.lead}{name}: {value}", f"{name}: {value}")


def label_faults(site: Site, may_add_labels: bool) -> Iterator[Fault]:
    key, kind = site.key, "variable in a label"
    if key.path.startswith("metadata.labels."):
        yield site.add_before(kind, LABEL)
    elif key.path == "metadata.labels" and not key.value:
        if included := INCLUDED.match("".join(site.lines[key.line + 1 : key.line + 2])):
            yield site.add_within(kind, LABEL, int(included[1]))
    elif key.path == "metadata.name" and may_add_labels:
        yield site.add_before(kind, f"labels:\n{key.lead}  {LABEL}")


def schema_faults(site: Site) -> Iterator[Fault]:
    path, value = site.key.path, site.key.value
    if re.fullmatch(rf"spec\.\w+|{CONTAINER}\.image", path):
        yield site.add_before("unknown field", UNKNOWN_FIELD)
    # A value that goes on in the next line, or that an alias repeats, cannot be replaced alone.
    if not value or value.startswith(("|", ">", "&")):
        return
    if path == "metadata.name":
        yield site.set_to("invalid name", "Seeded_Name")
    if path == "spec.replicas" or PORT.fullmatch(path):
        yield site.set_to("wrong type", "two")
    if PORT.fullmatch(path):
        yield site.set_to("invalid port", "70707")
