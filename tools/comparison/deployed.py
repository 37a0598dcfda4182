"""Which files of a checkout are deployed: by what `kubevet render` prints, or by a reader's list."""

import re
from collections import defaultdict
from pathlib import Path

SEPARATOR = re.compile(r"^---.*\n", re.MULTILINE)
TARGET = re.compile(r"^---\n# Target: (.*)\n", re.MULTILINE)
SOURCE = re.compile(r"^# Source: (.*)", re.MULTILINE)
CHART_NAME = re.compile(r"""^name: *["']?([\w.-]+)""", re.MULTILINE)
# helm names a template by its chart's name, not by its folder.
TEMPLATE = re.compile(r"(?:.*/charts/)?(?P<chart>[^/]+)/(?P<path>templates/.+)")


def listed(file: Path) -> dict[str, set[Path]]:
    """The paths for each checkout, from lines of the form `checkout/path`."""
    paths = defaultdict(set)
    for line in map(str.strip, file.read_text().splitlines()):
        if line and not line.startswith("#"):
            checkout, _, path = line.partition("/")
            paths[checkout].add(Path(path))
    return dict(paths)


def real_file(checkout: Path, path: Path) -> Path | None:
    """The path without symbolic links, if it is a file within the checkout."""
    try:
        file = (checkout / path).resolve()
        return file.relative_to(checkout) if file.is_file() and file.is_relative_to(checkout) else None
    except OSError:
        return None


class Origins:
    """Finds the file that a rendered document came from."""

    def __init__(self, checkout: Path) -> None:
        self.checkout = checkout
        self.charts: dict[str, set[Path]] = defaultdict(set)
        self.documents: dict[str, set[Path]] = defaultdict(set)
        files = (real_file(checkout, file) for file in checkout.rglob("*.y*ml"))
        for path in filter(None, files):
            text = (checkout / path).read_text(errors="replace")
            if path.name == "Chart.yaml" and (name := CHART_NAME.search(text)):
                self.charts[name[1]].add(path.parent)
            for document in SEPARATOR.split(text):
                self.documents[document.strip()].add(path)

    def of_render(self, render: str) -> set[Path]:
        pieces = TARGET.split(render)[1:]
        return set(filter(None, map(self.of_document, pieces[::2], pieces[1::2])))

    def of_document(self, target: str, document: str) -> Path | None:
        if manifest := real_file(self.checkout, Path(target)):
            return manifest
        if source := SOURCE.search(document):
            return self.of_template(target, source[1]) or real_file(self.checkout, Path(source[1]))
        # A folder of plain manifests is printed as it stands, and without `# Source:` lines.
        return sole(self.documents.get(document.strip(), set()))

    def of_template(self, target: str, source: str) -> Path | None:
        if not (template := TEMPLATE.fullmatch(source)):
            return None
        charts = self.charts.get(template["chart"], set())
        chart = sole(charts) or sole(charts & {Path(target.partition("[")[0])})
        return real_file(self.checkout, chart / template["path"]) if chart else None


def sole(paths: set[Path]) -> Path | None:
    return next(iter(paths)) if len(paths) == 1 else None
