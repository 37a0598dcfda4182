"""The keys of a manifest or a template, found by their indents, since a template is not YAML."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

KEY = re.compile(r"(?P<lead> *(?:- +)?)(?P<key>[\w./-]+):(?: +(?P<value>.*?))??(?: +#.*)?\s*")
ACTION = re.compile(r"\{\{-?\s*(if|range|with|define|block|else|end)\b")
COMMENT = re.compile(r"\{\{-?\s*/\*.*?\*/\s*-?\}\}", re.DOTALL)


@dataclass(frozen=True)
class Key:
    line: int  # Counted from 0.
    lead: str  # The indent, with the dash of a list's item.
    path: str  # Such as `spec.ports.port`: the items of a list have no part in it.
    value: str
    branches: tuple[int, ...]  # The lines that open the template's blocks around it.


def keys(text: str) -> Iterator[Key | None]:
    """Each key that is alone on its line, and None between two documents."""
    above: list[tuple[int, str]] = []
    branches: list[int] = []
    uncommented = COMMENT.sub(lambda comment: "{{}}" + "\n" * comment[0].count("\n"), text)
    for number, line in enumerate(uncommented.split("\n")):
        actions = ACTION.findall(line)
        if line.startswith("---"):
            yield None
        elif match := KEY.fullmatch(line):
            indent = len(match["lead"])
            above = [*(parent for parent in above if parent[0] < indent), (indent, match["key"])]
            if not actions and line.count("{{") == line.count("}}"):
                path = ".".join(name for _, name in above)
                yield Key(number, match["lead"], path, match["value"] or "", tuple(branches))
        for action in actions:
            if action in ("else", "end"):
                del branches[-1:]
            if action != "end":
                branches.append(number)


def objects(text: str) -> list[list[Key]]:
    """The keys of each document, without those that a template renders less often than its first `kind`."""
    documents: list[list[Key]] = [[]]
    for key in keys(text):
        if key is None:
            documents.append([])
        else:
            documents[-1].append(key)
    outer = next((key.branches for document in documents for key in document if key.path == "kind"), ())
    return [[key for key in document if key.branches == outer[: len(key.branches)]] for document in documents]
