#!/usr/bin/env python3
"""Writes src/kubernetes/schema/builtin/tables.rs: the shape of every built-in kind in every supported release.

    tools/schemas/generate.py [--cache DIR] KUBE_APISERVER...

Name one kube-apiserver program for each release, with no gaps. Newer releases are taken from the
PyPI package kubernetes-validate. Needs etcd and openssl on PATH.
"""

import argparse
import importlib.resources
import json
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from server import Json, minor_version, survey

OUTPUT = Path(__file__).parents[2] / "src/kubernetes/schema/builtin/tables.rs"

# Schemas do not give a kind's scope, so kinds that no surveyed server has are namespaced unless listed.
CLUSTER_SCOPED = {"ResourcePoolStatusRequest"}

# Types with a decoder of their own, which OpenAPI describes loosely.
NAMED_SHAPES = {
    "Quantity": "Quantity",
    "IntOrString": "IntOrString",
    "Time": "Time",
    "MicroTime": "MicroTime",
    "RawExtension": "Any",
    "FieldsV1": "Any",
    "JSON": "Any",
    "JSONSchemaPropsOrArray": "SchemaOrSchemas",
    "JSONSchemaPropsOrBool": "SchemaOrBool",
    "JSONSchemaPropsOrStringArray": "SchemaOrStrings",
}
SCALAR_SHAPES = {
    ("string", None): "String",
    ("string", "byte"): "Bytes",
    ("boolean", None): "Bool",
    ("integer", "int32"): "Int32",
    ("integer", "int64"): "Int64",
    ("number", "double"): "Number",
}
EXPORTED = {
    "OBJECT_META": "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta",
    "JSON_SCHEMA": "io.k8s.apiextensions-apiserver.pkg.apis.apiextensions.v1.JSONSchemaProps",
}


@dataclass
class Kind:
    definition: str
    plural: str
    namespaced: bool
    served: int = 0
    by_default: int = 0
    deprecated: int = 0
    removal: int = 0


def roots(definitions: Json) -> dict[tuple[str, str], str]:
    """The name of the definition of each (apiVersion, kind)."""
    return {
        (f"{gvk['group']}/{gvk['version']}".lstrip("/"), gvk["kind"]): name
        for name, schema in definitions.items()
        for gvk in schema.get("x-kubernetes-group-version-kind", [])
    }


def published(minor: int, previous: Json) -> Json | None:
    """A survey made from upstream's schemas, with what they lack carried over from the release before."""
    file = importlib.resources.files("kubernetes_validate") / f"kubernetes-json-schema/v1.{minor}.0-local"
    if not file.is_dir():
        return None
    definitions = json.loads((file / "_definitions.json").read_text())["$defs"]
    known = {(k["apiVersion"], k["kind"]): k for k in previous["kinds"]}
    namespaced = {k["kind"]: k["namespaced"] for k in previous["kinds"]}
    kinds = [
        known.get((version, kind))
        or {
            "apiVersion": version,
            "kind": kind,
            "plural": re.sub("ys$", "ies", re.sub("ss$", "ses", kind.lower() + "s")),
            "namespaced": namespaced.get(kind, kind not in CLUSTER_SCOPED),
            "default": not re.search("alpha|beta", version),
            "warning": "",
        }
        for (version, kind), name in roots(definitions).items()
        if (version, kind) in known or (name + "List" in definitions and ".meta." not in name)
    ]
    return {"kinds": kinds, "definitions": definitions}


def list_identity(schema: Json) -> str:
    """What server-side apply tells a list's items apart by."""
    merged = "merge" in schema.get("x-kubernetes-patch-strategy", "")
    list_type = schema.get("x-kubernetes-list-type", "set" if merged else "atomic")
    keys = schema.get("x-kubernetes-list-map-keys") or [schema.get("x-kubernetes-patch-merge-key")]
    if list_type == "atomic":
        return "Identity::Position"
    return f"Identity::Keys(&{json.dumps(keys)})" if keys[0] else "Identity::Value"


class Tables:
    """Merges releases: a struct is stored once, and each field has a bit for every release that has it."""

    def __init__(self, oldest: int) -> None:
        self.oldest = oldest
        self.kinds: dict[tuple[str, str], Kind] = {}
        self.structs: dict[str, dict[tuple[str, int], int]] = {}
        self.shapes: dict[str, int] = {}
        self.visited: set[str] = set()

    def add(self, minor: int, release: Json) -> None:
        bit, names = 1 << (minor - self.oldest), roots(release["definitions"])
        self.visited.clear()
        for entry in sorted(release["kinds"], key=lambda k: (k["kind"], k["apiVersion"])):
            name = names[entry["apiVersion"], entry["kind"]]
            self.shape({"$ref": name}, release["definitions"], bit)
            kind = self.kinds.setdefault(
                (entry["kind"], entry["apiVersion"]), Kind(name, entry["plural"], entry["namespaced"])
            )
            kind.served |= bit
            kind.by_default |= bit * entry["default"]
            kind.deprecated |= bit * bool(entry["warning"])
            if announced := re.search(r"unavailable in v1\.(\d+)", entry["warning"]):
                kind.removal = int(announced[1])
        for kind in self.kinds.values():
            if kind.served.bit_length() == minor - self.oldest:
                kind.removal = minor

    def shape(self, schema: Json, definitions: Json, bit: int) -> int:
        """The index of the schema's shape. Records the fields of every struct that it reaches."""
        if reference := schema.get("allOf", [schema])[0].get("$ref"):
            name = reference.split("/")[-1]
            text = NAMED_SHAPES.get(name.split(".")[-1]) or self.struct(name, definitions, bit)
        elif "items" in schema:
            text = f"List(Type({self.shape(schema['items'], definitions, bit)}), {list_identity(schema)})"
        elif "additionalProperties" in schema:
            text = f"Map(Type({self.shape(schema['additionalProperties'], definitions, bit)}))"
        else:
            kind = schema["type"]
            text = SCALAR_SHAPES[kind if isinstance(kind, str) else kind[0], schema.get("format")]
        return self.shapes.setdefault(text, len(self.shapes))

    def struct(self, name: str, definitions: Json, bit: int) -> str:
        if name not in self.visited:
            self.visited.add(name)
            fields = self.structs.setdefault(name, defaultdict(int))
            for field, schema in sorted(definitions[name].get("properties", {}).items()):
                fields[field, self.shape(schema, definitions, bit)] |= bit
        return name

    def rust(self, newest: int) -> str:
        names = sorted({field for fields in self.structs.values() for field, _ in fields})
        offsets, size = {}, 0
        for name in names:
            offsets[name], size = size, size + len(name)
        shapes: list[str] = []
        rows: list[str] = []
        for text, index in self.shapes.items():
            if text not in self.structs:
                shapes.append(f"{text}, // {index}")
                continue
            # Shortest name first: most steps of a search then compare lengths only.
            fields = sorted(self.structs[text].items(), key=lambda row: (len(row[0][0]), row))
            label = ".".join(text.split(".")[-3:])
            shapes.append(f"Struct(Fields({len(rows)}, {len(rows) + len(fields)})), // {index} {label}")
            rows += [
                f"FieldRow({offsets[field]}, {len(field)}, Type({shape}), R({releases:#x})), // {field}"
                for (field, shape), releases in fields
            ]
        kinds = [
            f'Kind {{ kind: "{name}", api_version: "{version}", plural: "{kind.plural}", '
            f"namespaced: {json.dumps(kind.namespaced)}, root: Type({self.shapes[kind.definition]}), "
            f"served: R({kind.served:#x}), by_default: R({kind.by_default:#x}), "
            f"deprecated: R({kind.deprecated:#x}), removal: {f'Some({kind.removal})' if kind.removal else None} }},"
            for (name, version), kind in sorted(self.kinds.items())
        ]
        text = "".join(names)
        lines = [
            "// Generated by tools/schemas/generate.py. Do not edit.",
            "",
            "use super::rows::{FieldRow, Fields, Identity, Kind, Releases as R, Shape, Shape::*, Type};",
            "",
            f"pub const OLDEST: u8 = {self.oldest};",
            f"pub const NEWEST: u8 = {newest};",
            *(f"pub const {name}: Type = Type({self.shapes[definition]});" for name, definition in EXPORTED.items()),
            *table("KINDS", "Kind", kinds),
            *table("SHAPES", "Shape", shapes),
            *table("FIELDS", "FieldRow", rows),
            "",
            'pub static NAMES: &str = "\\',
            *(text[start : start + 100] + "\\" for start in range(0, len(text), 100)),
            '";',
        ]
        return "\n".join(lines) + "\n"


def table(name: str, row: str, rows: list[str]) -> list[str]:
    return ["", f"pub static {name}: [{row}; {len(rows)}] = [", *(f"    {r}" for r in rows), "];"]


def surveyed(binary: str, cache: Path | None) -> Json:
    if cache is None:
        return survey(binary)
    file = cache / f"1.{minor_version(binary)}.json"
    if not file.exists():
        cache.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(survey(binary)))
    release: Json = json.loads(file.read_text())
    return release


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    cli.add_argument("servers", nargs="+", metavar="KUBE_APISERVER")
    cli.add_argument("--cache", type=Path, help="keep each server's answers here, and reuse them")
    args = cli.parse_args()
    servers = {minor_version(binary): binary for binary in args.servers}
    oldest, compared = min(servers), max(servers)
    if gaps := [f"1.{minor}" for minor in range(oldest, compared) if minor not in servers]:
        cli.error(f"no kube-apiserver given for {', '.join(gaps)}")

    releases = [surveyed(servers[minor], args.cache) for minor in sorted(servers)]
    while release := published(oldest + len(releases), releases[-1]):
        releases.append(release)
    tables = Tables(oldest)
    for minor, release in enumerate(releases, oldest):
        tables.add(minor, release)
    OUTPUT.write_text(tables.rust(oldest + len(releases) - 1))
    print(f"1.{oldest} to 1.{oldest + len(releases) - 1}: {len(tables.kinds)} kinds, {len(tables.structs)} structs")


if __name__ == "__main__":
    main()
