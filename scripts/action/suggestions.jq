# From the JSON report to a review with suggested changes, or to nothing.
# $files and $posted are the pull request's files and review comments. $prefix is the way from the repository's root to the report's paths.

def mark: "<!-- kubevet fix -->";

def from_root:
  reduce ($prefix + . | split("/")[]) as $step ([]; if $step == ".." then .[:-1] else . + [$step] end) | join("/");

# The lines of a patch that the head commit has, by their numbers. GitHub takes a comment only on these.
def head_lines:
  reduce (split("\n")[] | rtrimstr("\r")) as $line ({number: 0, lines: {}};
    if $line | startswith("@@") then .number = ($line | capture("\\+(?<start>[0-9]+)").start | tonumber)
    elif $line | test("^[+ ]") then .lines[.number | tostring] = $line[1:] | .number += 1
    else . end)
  | .lines;

def edited($edits):
  reduce ($edits | reverse[]) as $edit (.; .[:$edit.column - 1] + $edit.text + .[$edit.endColumn - 1:]);

($files | map({key: .filename, value: (.patch // "" | head_lines)}) | from_entries) as $lines
| [
    .findings[]
    | (.file | from_root) as $path
    | .line as $line
    | .rule as $rule
    | ($lines[$path][$line | tostring] // empty) as $written
    | .fixes[0]? // empty
    # The job checks a merge, whose lines may be other than those of the head commit.
    | select(.edits as $edits | .fixedLine == ($written | edited($edits)))
    | select(.fixedLine | contains("```") | not)
    | (if .certain then "" else " This is a guess." end) as $doubt
    | {path: $path, line: $line, side: "RIGHT", body: "\(mark)\n`\($rule)`: \(.title).\($doubt)\n\n```suggestion\n\(.fixedLine)\n```"}
    | select(. as $new | $posted | any(.path == $new.path and .line == $new.line and .body == $new.body) | not)
  ]
| unique
| select(length > 0)
| {commit_id: $commit, event: "COMMENT", body: "kubevet suggests these changes.", comments: .[:30]}
