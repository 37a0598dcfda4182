#!/usr/bin/env python3
"""Writes src/kubernetes/schema/catalog/flux.txt: the structure of Flux's kinds, one version of a kind on each line.

    tools/schemas/flux.py FLUX

FLUX is the `flux` program, such as conda-forge's. Needs PyYAML.
"""

import argparse
import json
import subprocess
from pathlib import Path
from typing import Any

import yaml

OUTPUT = Path(__file__).parents[2] / "src/kubernetes/schema/catalog/flux.txt"
EXTRA_COMPONENTS = "image-reflector-controller,image-automation-controller,source-watcher"

Schema = dict[str, Any]

# Descriptions and CEL rules are left out: they are Flux's own text and code.
KEPT = {"type", "required", "enum", "pattern", "default", "nullable", "minimum", "maximum", "minLength", "maxLength"}
KEPT |= {"x-kubernetes-preserve-unknown-fields", "x-kubernetes-int-or-string"}

# Fields below `spec` that Flux 2.9 adds or loosens. Any value passes there. Drop a row once FLUX has the change.
NEWER_FIELDS = {
    "ArtifactGenerator": ["artifacts.name", "commonMetadata", "pathPattern"],
    "Alert": ["eventSources.kind"],
    "GitRepository": ["provider"],
    "HelmRelease": ["healthCheckExprs", "postRenderStrategy", "upgrade.chartNameChangeStrategy", "valuesFrom.literal"],
    "ImageUpdateAutomation": ["git.commit.signingKey.type"],
    "Kustomization": ["buildMetadata", "healthCheckExprs", "ignore", "postBuild.substituteStrategy"],
    "OCIRepository": ["verify.trustedRootSecretRef"],
    "Receiver": ["oidcProviders", "resources.filter", "resources.kind", "secretRef", "type"],
}


def structure(schema: Schema) -> Schema:
    kept = {key: value for key, value in schema.items() if key in KEPT}
    if "properties" in schema:
        kept["properties"] = {name: structure(field) for name, field in schema["properties"].items()}
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            kept[key] = structure(schema[key])
    return kept


def open_up(schema: Schema, path: str) -> None:
    *parents, name = path.split(".")
    for parent in parents:
        schema = schema["properties"][parent]
        schema = schema.get("items", schema)
    schema["properties"][name] = {"x-kubernetes-preserve-unknown-fields": True}
    if name in schema.get("required", []):
        schema["required"].remove(name)


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    cli.add_argument("flux", metavar="FLUX")
    command = [cli.parse_args().flux, "install", "--export", f"--components-extra={EXTRA_COMPONENTS}"]
    lines = []
    for manifest in yaml.safe_load_all(subprocess.run(command, check=True, capture_output=True).stdout):
        if manifest and manifest["kind"] == "CustomResourceDefinition":
            group, kind = manifest["spec"]["group"], manifest["spec"]["names"]["kind"]
            for version in manifest["spec"]["versions"]:
                schema = structure(version["schema"]["openAPIV3Schema"])
                schema["properties"]["status"] = {"x-kubernetes-preserve-unknown-fields": True}
                for path in NEWER_FIELDS.get(kind, []):
                    open_up(schema["properties"]["spec"], path)
                lines.append(f"{group}/{version['name']} {kind} {json.dumps(schema, separators=(',', ':'))}\n")
    OUTPUT.write_text("".join(sorted(lines)))
    print(f"{len(lines)} versions of kinds")


if __name__ == "__main__":
    main()
