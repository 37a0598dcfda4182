"""How the results of two builds differ."""

import difflib
import json
import re
from collections import Counter
from collections.abc import Iterator

from comparison.builds import Result, Run, place


def ending(command: str, run: Run) -> str:
    return f"{command} exits with {run.status} {run.complaints.strip()}".strip()


def rows(result: Result) -> dict[str, list[str]]:
    """What is compared of a check, by topic. Each row starts with its subject, so that its two forms sort together."""
    report = result.check.report
    totals = [f"{key} {json.dumps(report[key], sort_keys=True)}" for key in ("summary", "coverage") if key in report]
    return {
        "outcome": [ending("check", result.check), ending("list", result.plan), *totals],
        "targets": [
            f"{target['name']} [{target['kind']}] {target['status']}, {target['objects']} objects"
            for target in report.get("targets", [])
        ],
        "not checked": [
            f"{gap['reason']} ({gap['count']} in {len(gap['targets'])} targets); remedy: {gap['remedy']}"
            for gap in report.get("unchecked", [])
        ],
        "findings": [
            f"{place(finding)}:{finding['column']} {finding['severity']}[{finding['rule']}] {finding['message']}"
            + (f"; help: {finding['help']}" if finding["help"] else "")
            for finding in report.get("findings", [])
        ],
    }


def changed_rows(old: list[str], new: list[str]) -> list[str]:
    gone, come = Counter(old) - Counter(new), Counter(new) - Counter(old)
    changes = [f"- {row}" for row in gone.elements()] + [f"+ {row}" for row in come.elements()]
    return sorted(changes, key=lambda change: change.split()[1])


def changed_plan(old: Run, new: Run) -> list[str]:
    """The order of a plan counts, but not the width of its columns."""
    before, after = (
        [re.sub(r"(?<=[^\s│]) {2,}", "  ", line) for line in run.output.splitlines()] for run in (old, new)
    )
    changes = list(difflib.unified_diff(before, after, n=0))[2:]
    return [f"{change[0]} {change[1:]}" for change in changes if not change.startswith("@@")]


def differences(old: Result, new: Result, limit: int | None) -> Iterator[str]:
    """Lines to print, with at most `limit` changes for each topic."""
    before, after = rows(old), rows(new)
    topics = {"plan": changed_plan(old.plan, new.plan)}
    topics |= {topic: changed_rows(before[topic], after[topic]) for topic in before}
    for topic, changes in topics.items():
        if changes:
            signs, shown = Counter(change[0] for change in changes), changes[:limit]
            yield f"{topic}: -{signs['-']} +{signs['+']}"
            yield from ("  " + change.replace("\n", "\\n") for change in shown)
            if len(shown) < len(changes):
                yield f"  and {len(changes) - len(shown)} more, which --all shows"
