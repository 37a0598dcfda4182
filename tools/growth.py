#!/usr/bin/env python3
"""Times kubevet on awkward input at one size and at ten times that size.

    tools/growth.py [KUBEVET [SHAPE...]]

kustomize and GNU time come from PATH.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from bench import Bench

Files = dict[str, str]
RBAC = "rbac.authorization.k8s.io"
GATEWAY = "gateway.networking.k8s.io"
# A file whose name starts with this is that of the commit before a change.
EARLIER = "earlier:"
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


def put(kind: str, name: str, namespace: str = "shop", labels: Any = None, **rest: Any) -> str:
    """`kind` starts with the API version, as in apps/v1/Deployment."""
    api, _, kind = kind.rpartition("/")
    metadata = {"name": name, "labels": labels or {}} | ({"namespace": namespace} if namespace else {})
    return "---\n" + json.dumps({"apiVersion": api, "kind": kind, "metadata": metadata, **rest}, indent=1) + "\n"


def workload(name: str, namespace: str = "shop", account: str = "default", **container: Any) -> str:
    labels = {"app": name, "tier": "web"}
    containers = [{"name": "c", "image": "example.com/w:1", "ports": [{"containerPort": 8080}], **container}]
    pod = {"metadata": {"labels": labels}, "spec": {"serviceAccountName": account, "containers": containers}}
    return put("apps/v1/Deployment", name, namespace, spec={"selector": {"matchLabels": labels}, "template": pod})


def service(name: str, app: str) -> str:
    spec = {"selector": {"app": app, "tier": "web"}, "ports": [{"port": 80, "targetPort": 8080}]}
    return put("v1/Service", name, spec=spec)


def word(number: int) -> str:
    """Names that differ only in their digits would be passed over as siblings."""
    return "".join(chr(ord("a") + (number * 7919 + 13) // 26**place % 26) for place in range(6))


def each(make: Callable[[str], str], count: int, first: str = "") -> Files:
    return {"a.yaml": first + "".join(make(f"web-{word(n)}") for n in range(count))}


def misspelt_references(count: int) -> Files:
    def make(name: str) -> str:
        return put("v1/ConfigMap", f"{name}-config") + workload(
            name, envFrom=[{"configMapRef": {"name": f"{name}-confg"}}]
        )

    return each(make, count, put("v1/Namespace", "shop", ""))


def absent_secrets_beside_operators(count: int) -> Files:
    def make(name: str) -> str:
        resource = put("example.com/v1/Database", f"db-{name[4:]}", spec={"owner": name})
        return (
            resource
            + put("v1/Secret", f"{name}-old-key")
            + workload(name, envFrom=[{"secretRef": {"name": f"{name}-db-login"}}])
        )

    return each(make, count, put("v1/Namespace", "shop", ""))


def misspelt_namespaces(count: int) -> Files:
    return each(lambda name: put("v1/Namespace", name, "") + workload("web", name + "x"), count)


def misspelt_selectors(count: int) -> Files:
    return each(lambda name: workload(name) + service(f"{name}-http", name + "x"), count)


def network_policies(count: int) -> Files:
    def make(name: str) -> str:
        rule = {"ports": [{"port": 80}], "to": [{"podSelector": {"matchLabels": {"app": name}}}]}
        spec = {"podSelector": {}, "ingress": [{"ports": [{"port": 80}]}], "egress": [rule]}
        return workload(name) + service(name, name) + put("networking.k8s.io/v1/NetworkPolicy", name, spec=spec)

    return each(make, count)


def disruption_budgets(count: int) -> Files:
    def make(name: str) -> str:
        budget = partial(put, "policy/v1/PodDisruptionBudget")
        own = budget(name, spec={"minAvailable": 1, "selector": {"matchLabels": {"app": name, "tier": "web"}}})
        return workload(name) + own + budget(f"{name}-all", "other", spec={"selector": {}}) + workload(name, "other")

    return each(make, count)


def roles_in_many_namespaces(count: int) -> Files:
    def make(name: str) -> str:
        rules = [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["create"]}]
        subjects = [{"kind": "ServiceAccount", "name": "web", "namespace": name}]
        role = {"apiGroup": RBAC, "kind": "ClusterRole", "name": name}
        return (
            put("v1/Namespace", name, "")
            + put("v1/ServiceAccount", "web", name)
            + put(f"{RBAC}/v1/ClusterRole", name, "", rules=rules)
            + put(f"{RBAC}/v1/ClusterRoleBinding", name, "", subjects=subjects, roleRef=role)
            + workload("web", name, "web", args=["--leader-elect"], envFrom=[{"secretRef": {"name": "login"}}])
            + put("v1/Secret", "login", f"{name}-other")
        )

    return each(make, count)


def routes_and_grants(count: int) -> Files:
    def make(name: str) -> str:
        grant = {
            "from": [{"group": GATEWAY, "kind": "HTTPRoute", "namespace": name}],
            "to": [{"group": "", "kind": "Service"}],
        }
        backend = {"name": name, "namespace": "shop", "port": 80}
        route = {"parentRefs": [{"name": name, "namespace": "shop"}], "rules": [{"backendRefs": [backend]}]}
        gateway = {"gatewayClassName": "a", "listeners": [{"name": "a", "port": 80, "protocol": "HTTP"}]}
        return (
            service(name, name)
            + put(f"{GATEWAY}/v1/Gateway", f"edge-{name[4:]}", spec=gateway)
            + put(f"{GATEWAY}/v1beta1/ReferenceGrant", name, spec=grant)
            + put(f"{GATEWAY}/v1/HTTPRoute", name, name, spec=route)
        )

    return each(make, count)


def autoscalers_under_a_quota(count: int) -> Files:
    def make(name: str) -> str:
        spec = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}, "maxReplicas": 3}
        return workload(name) + put("autoscaling/v2/HorizontalPodAutoscaler", name, spec=spec)

    return each(make, count, put("v1/ResourceQuota", "pods", spec={"hard": {"pods": "10"}}))


def ingresses_of_one_host(count: int) -> Files:
    def make(name: str) -> str:
        path = {"path": "/", "pathType": "Prefix", "backend": {"service": {"name": name, "port": {"number": 80}}}}
        spec = {"rules": [{"host": "example.com", "http": {"paths": [path]}}]}
        return service(name, name) + put("networking.k8s.io/v1/Ingress", name, spec=spec)

    return each(make, count)


def policies_of_single_namespaces(count: int) -> Files:
    def make(name: str) -> str:
        rule = {
            "name": "a",
            "match": {"any": [{"resources": {"kinds": ["Pod"]}}]},
            "validate": {"pattern": {"spec": {"containers": [{"name": "c"}]}}},
        }
        spec = {"validationFailureAction": "Enforce", "rules": [rule]}
        constraint = {"match": {"namespaces": [name]}}
        return (
            workload("web", name)
            + put("kyverno.io/v1/Policy", "a", name, spec=spec)
            + put("constraints.gatekeeper.sh/v1beta1/Rule", name, "", spec=constraint)
        )

    template = {
        "crd": {"spec": {"names": {"kind": "Rule"}}},
        "targets": [{"rego": "package a\nviolation[1] { false }"}],
    }
    return each(make, count, put("templates.gatekeeper.sh/v1/ConstraintTemplate", "rule", "", spec=template))


def policy_exceptions(count: int) -> Files:
    def make(name: str) -> str:
        spec = {
            "exceptions": [{"policyName": "a", "ruleNames": ["*"]}],
            "match": {"any": [{"resources": {"namespaces": [name]}}]},
        }
        return workload("web", name) + put("kyverno.io/v2/PolicyException", name, name, spec=spec)

    rule = {"name": "a", "match": {"any": [{"resources": {"kinds": ["Pod"]}}]}, "validate": {"deny": {}}}
    spec = {"validationFailureAction": "Enforce", "rules": [rule]}
    return each(make, count, put("kyverno.io/v1/ClusterPolicy", "a", "", spec=spec))


def refused_pods_beside_mutators(count: int) -> Files:
    def make(name: str) -> str:
        rule = {"name": "a", "mutate": {"patchStrategicMerge": {"metadata": {"labels": {"team": name}}}}}
        namespace = put("v1/Namespace", name, "", {"pod-security.kubernetes.io/enforce": "restricted"})
        return namespace + workload("web", name) + put("kyverno.io/v1/Policy", "a", name, spec={"rules": [rule]})

    return each(make, count)


def copies_of_one_object(count: int) -> Files:
    return each(lambda _: workload("web") + service("web", "web"), count)


def hosts_in_one_map(count: int) -> Files:
    data = {f"A{n}_{key}": value for n in range(count) for key, value in (("HOST", f"web-{word(n)}"), ("PORT", "81"))}
    return each(lambda name: service(name, name), count, put("v1/ConfigMap", "hosts", data=data))


def changed(before: Files, after: Files) -> Files:
    return {EARLIER + name: text for name, text in before.items()} | after


def removals_that_are_still_used(count: int) -> Files:
    def user(name: str) -> str:
        return workload(name, envFrom=[{"configMapRef": {"name": name}}])

    return changed(each(lambda name: user(name) + put("v1/ConfigMap", name), count), each(user, count))


def removed_namespaces_with_claims(count: int) -> Files:
    def claim(name: str) -> str:
        spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
        return put("v1/PersistentVolumeClaim", "data", name, spec=spec)

    before = each(lambda name: put("v1/Namespace", name, "") + claim(name) + workload("web", name), count)
    return changed(before, each(lambda name: workload("web", name), count))


def edits_of_every_object(count: int) -> Files:
    def side(version: str) -> Files:
        def make(name: str) -> str:
            settings = put("v1/ConfigMap", name, data={"a": version})
            return (
                settings
                + workload(name, envFrom=[{"configMapRef": {"name": name}}])
                + workload(f"{name}-job", image=f"{name}:{version}")
            )

        return each(make, count)

    return changed(side("1"), side("2"))


def renames_of_every_object(count: int) -> Files:
    return changed(each(workload, count), each(lambda name: workload(f"new-{name}"), count))


SHAPES: list[tuple[Callable[[int], Files], int]] = [
    (keys, 50_000),
    (findings_in_one_map, 5_000),
    (findings_in_many_objects, 5_000),
    (findings_on_one_line, 5_000),
    (bytes_on_one_line, 5_000_000),
    (overlays_on_one_base, 20),
    (misspelt_references, 500),
    (absent_secrets_beside_operators, 500),
    (misspelt_namespaces, 500),
    (misspelt_selectors, 500),
    (network_policies, 500),
    (disruption_budgets, 500),
    (roles_in_many_namespaces, 500),
    (routes_and_grants, 500),
    (autoscalers_under_a_quota, 500),
    (ingresses_of_one_host, 500),
    (policies_of_single_namespaces, 500),
    (policy_exceptions, 500),
    (refused_pods_beside_mutators, 500),
    (copies_of_one_object, 500),
    (hosts_in_one_map, 500),
    (removals_that_are_still_used, 500),
    (removed_namespaces_with_claims, 500),
    (edits_of_every_object, 500),
    (renames_of_every_object, 500),
]


def lay_out(files: Files, folder: Path) -> list[str]:
    """Gives the arguments for its check."""
    arguments = []
    for name, text in files.items():
        path = folder / name.removeprefix(EARLIER)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        if name.startswith(EARLIER):
            for command in ("init -q", "add -A", "-c user.name=a -c user.email=a@example.com commit -qm a"):
                subprocess.run(["git", *command.split()], cwd=folder, check=True)
            arguments = ["--changed-since", "HEAD"]
    return ["--no-cache", *arguments]


def main() -> None:
    kubevet = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent.parent / "target/published/kubevet")
    for shape, usual in SHAPES:
        if sys.argv[2:] and shape.__name__ not in sys.argv[2:]:
            continue
        with tempfile.TemporaryDirectory() as scratch:
            bench = Bench(kubevet.resolve(), Path(scratch), runs=3)
            sides = []
            for size in (usual, 10 * usual):
                folder = bench.scratch / str(size)
                sides.append(partial(bench.check, folder, *lay_out(shape(size), folder)))
            small, large = bench.in_turns(*sides)
        print(
            f"{usual} {shape.__name__.replace('_', ' ')}: {small.seconds:.3f} s, {small.megabytes:.0f} MB; tenfold: "
            f"{large.seconds / small.seconds:.1f} times the time, {large.megabytes / small.megabytes:.1f} the memory",
            flush=True,
        )


if __name__ == "__main__":
    main()
