"""Checkouts of repositories, their pinned commits, and copies of them that are safe to edit."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PINS = Path(__file__).parent.parent / "repositories.txt"


def pins() -> dict[str, str]:
    """The pinned commit for each folder name."""
    rows = (line.split() for line in PINS.read_text().splitlines() if line and not line.startswith("#"))
    return {name.replace("/", "+"): commit for name, commit in rows}


def git(checkout: Path, *arguments: str) -> str:
    command = ["git", "--no-optional-locks", *arguments]
    return subprocess.run(command, cwd=checkout, capture_output=True, text=True, check=False).stdout.strip()


def clean_commit(checkout: Path) -> str | None:
    """The commit that is checked out, unless a file differs from it or the folder is no git repository."""
    if not (checkout / ".git").exists() or git(checkout, "status", "--porcelain", "--ignored"):
        return None
    return git(checkout, "rev-parse", "--verify", "--quiet", "HEAD") or None


def link_or_copy(source: str, destination: str) -> None:
    try:
        os.link(source, destination)
    except OSError:
        shutil.copy2(source, destination)


@contextmanager
def linked_copy(checkout: Path, parent: Path) -> Iterator[Path]:
    """A temporary copy with the same name and remote. Its files are hard links: change them only with `replaced`."""
    with tempfile.TemporaryDirectory(dir=parent, prefix="seeded-") as scratch:
        copy = Path(scratch, checkout.name)
        shutil.copytree(checkout, copy, symlinks=True, copy_function=link_or_copy)
        yield copy


@contextmanager
def replaced(file: Path, text: str) -> Iterator[None]:
    """Puts a new file in the place of this one for a while, so that its hard links keep their content."""
    original = file.read_bytes()
    file.unlink()
    try:
        file.write_text(text)
        yield
    finally:
        file.write_bytes(original)
