"""Starts a throwaway kube-apiserver on loopback, and asks it what it serves. Every tool that needs one gets it here."""

import http.client
import json
import re
import secrets
import shutil
import socket
import ssl
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

Json = dict[str, Any]
EVERYTHING = ["--runtime-config=api/all=true", "--feature-gates=AllAlpha=true,AllBeta=true"]
# Without the admission plugins that look at other objects, a verdict depends on the object alone.
SINGLE_OBJECTS = [
    "--disable-admission-plugins=NamespaceLifecycle,Priority,RuntimeClass,ServiceAccount",
    "--allow-privileged",
]


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        listeners = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


class Server:
    def __init__(self, port: int, home: Path) -> None:
        self.port, self.home, self.certificate = port, home, home / "apiserver.crt"
        self.token = secrets.token_hex(16)
        self.connection: http.client.HTTPSConnection | None = None

    def ask(self, path: str, body: Json | None = None) -> tuple[http.client.HTTPResponse, bytes]:
        """Gets a path, or posts a body to it."""
        if self.connection is None:
            trust = ssl.create_default_context(cafile=self.certificate)
            self.connection = http.client.HTTPSConnection("127.0.0.1", self.port, context=trust, timeout=60)
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        try:
            self.connection.request("POST" if body else "GET", f"/{path}", json.dumps(body) if body else None, headers)
            reply = self.connection.getresponse()
            return reply, reply.read()
        except OSError:
            self.connection = None
            raise

    def get(self, path: str) -> tuple[bytes, str]:
        """The body and the Warning header."""
        reply, body = self.ask(path)
        if reply.status != 200:
            raise OSError(f"/{path}: status {reply.status}")
        return body, reply.headers.get("Warning", "")

    def version(self) -> str:
        return "{major}.{minor}".format(**self.json("version")).rstrip("+")

    def json(self, path: str) -> Json:
        document: Json = json.loads(self.get(path)[0])
        return document

    def wait(self, processes: list[subprocess.Popen[bytes]]) -> None:
        deadline = time.monotonic() + 180
        while time.monotonic() < deadline and all(process.poll() is None for process in processes):
            try:
                self.get("readyz")
                return
            except OSError:
                time.sleep(0.5)
        last_lines = (self.home / "log").read_text().splitlines()[-10:]
        raise SystemExit("\n".join(["kube-apiserver did not start", *last_lines]))

    def resources(self) -> Iterator[tuple[str, str, Json]]:
        """The URL path, apiVersion and discovery entry of each top-level resource."""
        versions = [v["groupVersion"] for group in self.json("apis")["groups"] for v in group["versions"]]
        for path, version in [("api/v1", "v1"), *((f"apis/{v}", v) for v in versions)]:
            for resource in self.json(path)["resources"]:
                if "/" not in resource["name"]:
                    yield f"{path}/{resource['name']}", version, resource


@contextmanager
def running(binary: str, flags: list[str]) -> Iterator[Server]:
    for program in (binary, "etcd", "openssl"):
        if not shutil.which(program):
            raise SystemExit(f"{program} is not on PATH; CONTRIBUTING.md says where to get it")
    client, peer, secure = free_ports(3)
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        subprocess.run(["openssl", "genrsa", "-out", home / "sa.key", "2048"], check=True, capture_output=True)
        server = Server(secure, home)
        (home / "tokens.csv").write_text(f"{server.token},admin,admin,system:masters\n")
        etcd = [
            "etcd",
            "--unsafe-no-fsync",
            f"--data-dir={home}/etcd",
            f"--listen-client-urls=http://127.0.0.1:{client}",
            f"--advertise-client-urls=http://127.0.0.1:{client}",
            f"--listen-peer-urls=http://127.0.0.1:{peer}",
        ]
        apiserver = [
            binary,
            f"--etcd-servers=http://127.0.0.1:{client}",
            f"--cert-dir={home}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={secure}",
            "--anonymous-auth=false",
            "--endpoint-reconciler-type=none",
            f"--token-auth-file={home}/tokens.csv",
            f"--service-account-key-file={home}/sa.key",
            f"--service-account-signing-key-file={home}/sa.key",
            "--service-account-issuer=https://localhost",
            "--service-cluster-ip-range=10.96.0.0/16,fd00:96::/112",
            *flags,
        ]
        log = stack.enter_context((home / "log").open("w"))
        processes = []
        for command in (etcd, apiserver):
            processes.append(stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log)))
            stack.callback(processes[-1].kill)
        server.wait(processes)
        yield server


def minor_version(binary: str) -> int:
    banner = subprocess.run([binary, "--version"], check=True, capture_output=True, text=True).stdout
    return int(banner.split(".")[1])


def survey(binary: str) -> Json:
    """The server's OpenAPI definitions and, for each kind, its discovery entry, warning and default state."""
    with running(binary, []) as server:
        by_default = {path for path, _, _ in server.resources()}
    with running(binary, EVERYTHING) as server:
        kinds = [
            {
                "apiVersion": version,
                "kind": resource["kind"],
                "plural": resource["name"],
                "namespaced": resource["namespaced"],
                "default": path in by_default,
                "warning": server.get(f"{path}?limit=1")[1] if "list" in resource["verbs"] else "",
            }
            for path, version, resource in server.resources()
        ]
        definitions: Json = {}
        for path, entry in server.json("openapi/v3")["paths"].items():
            if re.fullmatch(r"api/v1|apis/[^/]+/[^/]+", path):
                definitions |= server.json(entry["serverRelativeURL"][1:])["components"].get("schemas", {})
    return {"kinds": kinds, "definitions": definitions}
