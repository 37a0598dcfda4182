# Both check the whole repository, since a base, a template or a values file means nothing by itself.
- id: kubevet
  name: kubevet
  description: Render Kustomize overlays and Helm charts and check them. Builds kubevet; needs cargo, kustomize and helm.
  language: script
  entry: scripts/pre-commit
  pass_filenames: false
  always_run: true

- id: kubevet-system
  name: kubevet
  description: The same, with the kubevet that is on PATH.
  language: system
  entry: kubevet check
  pass_filenames: false
  always_run: true
