name: kubevet
description: Render Kustomize overlays and Helm charts, and check them as the Kubernetes API server would, offline.
branding:
  icon: check-circle
  color: blue

inputs:
  paths:
    description: Folders to search for targets, or manifest files, one a line.
    default: .
  kubernetes-version:
    description: The cluster's version, such as "1.33", or several, such as "1.30,1.34". Defaults to kubevet.yaml, then to the newest built in.
    default: ""
  fail-on:
    description: What fails the step (error, warning or unchecked). Defaults to kubevet.yaml, then to error.
    default: ""
  changed-only:
    description: "Check only what the pull request or push affects. Needs a checkout with fetch-depth: 0."
    default: "false"
  only-new:
    description: With changed-only, hide the findings that existed before the change.
    default: "false"
  comment:
    description: "Post the report on the pull request, as one comment that is kept up to date, and the edits as suggested changes. Needs pull-requests: write."
    default: "false"
  token:
    description: The token that posts the comment.
    default: ${{ github.token }}
  baseline:
    description: A file from --write-baseline, whose findings do not fail the step.
    default: ""
  shard:
    description: The part of the targets to check, such as 2/4.
    default: ""
  fetch:
    description: Download the charts, bases, sources and schemas that the repository needs, from any host.
    default: "false"
  allowed-hosts:
    description: Download, but only from these hosts, such as "github.com *.githubusercontent.com *.github.io ghcr.io". Use this for strangers' pull requests.
    default: ""
  args:
    description: More arguments for kubevet check. Quotes group words, and nothing is expanded.
    default: ""
  working-directory:
    description: The folder to run in.
    default: .
  version:
    description: The release to install, such as v0.1.0. Defaults to the action's own ref.
    default: ""
  helm-version:
    description: The helm that renders, such as "3.19.0", or "installed" for the one on PATH. Defaults to the one that this release is tested with.
    default: ""
  kustomize-version:
    description: The kustomize that renders, such as "5.8.1", or "installed" for the one on PATH.
    default: ""
  cache:
    description: Keep renders and downloads between runs.
    default: "true"

outputs:
  exit-code:
    description: 0 passed, 1 findings, 2 kubevet could not run.
    value: ${{ steps.check.outputs.exit-code }}
  errors:
    description: The number of errors.
    value: ${{ steps.check.outputs.errors }}
  warnings:
    description: The number of warnings.
    value: ${{ steps.check.outputs.warnings }}
  unchecked:
    description: The number of objects and sources that were not fully checked.
    value: ${{ steps.check.outputs.unchecked }}
  targets:
    description: The number of targets.
    value: ${{ steps.check.outputs.targets }}
  objects:
    description: The number of objects.
    value: ${{ steps.check.outputs.objects }}
  junit:
    description: The path of the JUnit report.
    value: ${{ steps.check.outputs.junit }}
  sarif:
    description: The path of the SARIF report.
    value: ${{ steps.check.outputs.sarif }}
  json:
    description: The path of the JSON report.
    value: ${{ steps.check.outputs.json }}
  markdown:
    description: The path of the Markdown report.
    value: ${{ steps.check.outputs.markdown }}
  diff:
    description: With changed-only, the path of the whole diff of the rendered objects.
    value: ${{ steps.check.outputs.diff }}

runs:
  using: composite
  steps:
    - name: Install kubevet and the renderers
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action/install"'
      env:
        # In a composite action the runner gives these two to `env` only.
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
        INPUT_VERSION: ${{ inputs.version }}
        INPUT_HELM_VERSION: ${{ inputs.helm-version }}
        INPUT_KUSTOMIZE_VERSION: ${{ inputs.kustomize-version }}

    - name: Restore the cache
      id: restore
      if: inputs.cache == 'true'
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/kubevet/cache
        key: kubevet-${{ runner.os }}-${{ github.job }}-${{ strategy.job-index }}-${{ inputs.shard }}-${{ github.sha }}
        restore-keys: |
          kubevet-${{ runner.os }}-${{ github.job }}-${{ strategy.job-index }}-${{ inputs.shard }}-
          kubevet-${{ runner.os }}-

    - name: Check
      id: check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: '"$GITHUB_ACTION_PATH/scripts/action/check"'
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_KUBERNETES_VERSION: ${{ inputs.kubernetes-version }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_CHANGED_ONLY: ${{ inputs.changed-only }}
        INPUT_ONLY_NEW: ${{ inputs.only-new }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_FETCH: ${{ inputs.fetch }}
        INPUT_ALLOWED_HOSTS: ${{ inputs.allowed-hosts }}
        INPUT_ARGS: ${{ inputs.args }}
        EVENT_BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
        EVENT_HEAD: ${{ github.event.pull_request.head.sha }}

    - name: Comment
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action/comment"'
      env:
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_SHARD: ${{ inputs.shard }}
        REPORT: ${{ steps.check.outputs.markdown }}
        FINDINGS: ${{ steps.check.outputs.json }}
        EVENT_HEAD: ${{ github.event.pull_request.head.sha }}
        API_URL: ${{ github.api_url }}
        REPOSITORY: ${{ github.repository }}
        JOB: ${{ github.job }}
        JOB_INDEX: ${{ strategy.job-index }}
        WORKFLOW: ${{ github.workflow }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        HEAD_REPOSITORY: ${{ github.event.pull_request.head.repo.full_name }}

    - name: Save the cache
      if: inputs.cache == 'true' && steps.restore.outputs.cache-hit != 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/kubevet/cache
        key: ${{ steps.restore.outputs.cache-primary-key }}

    - name: Pass or fail
      shell: bash
      run: exit "${EXIT_CODE:-2}"
      env:
        EXIT_CODE: ${{ steps.check.outputs.exit-code }}
