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
      pull-requests: write # keep the report in one comment
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        continue-on-error: true
        with:
          path: ${{ runner.temp }}/vendor-crds-cache
          key: vendor-crds-${{ github.run_id }}
          restore-keys: vendor-crds-
      - id: programs
        uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        continue-on-error: true
        with:
          path: ${{ runner.temp }}/vendor-crds-programs
          key: programs-vendor-crds-${{ runner.os }}-${{ runner.arch }}
          restore-keys: programs-vendor-crds-${{ runner.os }}-${{ runner.arch }}-
      # setup/crds ships pins only, and has nothing to check before its first sync.
      - if: hashFiles('setup/**/vendor-crds.lock') != ''
        uses: ./
        id: vendor-crds
        with:
          mode: check
          # On Renovate's branches the update workflow reports, once it has vendored the files.
          comment: ${{ !startsWith(github.head_ref, 'renovate/') }}
      - uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        if: >-
          !cancelled() && steps.vendor-crds.outputs.programs != ''
          && steps.vendor-crds.outputs.programs != steps.programs.outputs.cache-matched-key
        continue-on-error: true
        with:
          path: ${{ runner.temp }}/vendor-crds-programs
          key: ${{ steps.vendor-crds.outputs.programs }}
