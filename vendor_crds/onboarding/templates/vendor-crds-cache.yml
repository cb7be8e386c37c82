name: vendor-crds cache

# A new branch starts with the cache of the default branch, which only a run there can fill.
on:
  push:
    branches-ignore: ["renovate/**"]

permissions: {}

concurrency:
  group: vendor-crds-cache-${{ github.ref }}
  cancel-in-progress: true

jobs:
  cache:
    if: github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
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
      - uses: ./
        id: vendor-crds
        with:
          mode: cache
      - uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        if: >-
          !cancelled() && steps.vendor-crds.outputs.programs != ''
          && steps.vendor-crds.outputs.programs != steps.programs.outputs.cache-matched-key
        continue-on-error: true
        with:
          path: ${{ runner.temp }}/vendor-crds-programs
          key: ${{ steps.vendor-crds.outputs.programs }}
