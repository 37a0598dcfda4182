"""Asks a throwaway kube-apiserver what it serves."""

import json
import re
import socket
import ssl
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

Json = dict[str, Any]
TOKEN = "throwaway"
EVERYTHING = ["--runtime-config=api/all=true", "--feature-gates=AllAlpha=true,AllBeta=true"]


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        listeners = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


class Server:
    def __init__(self, port: int, certificate: Path) -> None:
        self.port, self.certificate = port, certificate

    def get(self, path: str) -> tuple[bytes, str]:
        """The body and the Warning header."""
        request = urllib.request.Request(
            f"https://127.0.0.1:{self.port}/{path}", headers={"Authorization": f"Bearer {TOKEN}"}
        )
        trust = ssl.create_default_context(cafile=self.certificate)
        with urllib.request.urlopen(request, context=trust, timeout=60) as reply:
            return reply.read(), reply.headers.get("Warning", "")

    def json(self, path: str) -> Json:
        document: Json = json.loads(self.get(path)[0])
        return document

    def wait(self) -> None:
        for _ in range(360):
            try:
                self.get("readyz")
                return
            except OSError:
                time.sleep(0.5)
        raise SystemExit("kube-apiserver was not ready after three minutes")

    def resources(self) -> Iterator[tuple[str, str, Json]]:
        """The URL path, apiVersion and discovery entry of each top-level resource."""
        versions = [v["groupVersion"] for group in self.json("apis")["groups"] for v in group["versions"]]
        for path, version in [("api/v1", "v1"), *((f"apis/{v}", v) for v in versions)]:
            for resource in self.json(path)["resources"]:
                if "/" not in resource["name"]:
                    yield f"{path}/{resource['name']}", version, resource


@contextmanager
def running(binary: str, flags: list[str]) -> Iterator[Server]:
    client, peer, secure = free_ports(3)
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        subprocess.run(["openssl", "genrsa", "-out", home / "sa.key", "2048"], check=True, capture_output=True)
        (home / "tokens.csv").write_text(f"{TOKEN},admin,admin,system:masters\n")
        etcd = [
            "etcd",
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
            "--endpoint-reconciler-type=none",
            f"--token-auth-file={home}/tokens.csv",
            f"--service-account-key-file={home}/sa.key",
            f"--service-account-signing-key-file={home}/sa.key",
            "--service-account-issuer=https://localhost",
            "--service-cluster-ip-range=10.96.0.0/16",
            *flags,
        ]
        for command in (etcd, apiserver):
            process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)
        server = Server(secure, home / "apiserver.crt")
        server.wait()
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
