name: vendor-crds check

# No path filter: a required check that never starts would block the pull request.
on:
  pull_request:
  merge_group:

permissions: {}

concurrency:
  group: vendor-crds-check-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # Named as the status that the update workflow sets, so that one required check covers both.
  vendor-crds:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      # setup/crds ships pins only, and has nothing to check before its first sync.
      - if: hashFiles('setup/**/vendor-crds.lock') != ''
        uses: ./
        with:
          mode: check
          comment: false
          strict: true
