# Both always run, because pre-commit passes no names for a commit that only deletes files.
- id: vendor-crds-check
  name: vendored CRDs match their pins
  description: Judges what is being committed, offline.
  entry: vendor-crds check --staged
  language: python
  always_run: true
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: 3.2.0

- id: vendor-crds-sync
  name: vendor the pinned CRDs
  description: Fetches what changed. List vendor-crds-check after it, to catch files not yet added.
  entry: vendor-crds sync
  language: python
  always_run: true
  pass_filenames: false
  stages: [pre-commit, manual]
  minimum_pre_commit_version: 3.2.0
