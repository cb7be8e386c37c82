name: vendor-crds update

# No path filter: an empty commit may bring a `Vendor-Crds-Accept` trailer.
on:
  push:
    branches: ["renovate/**"]
  workflow_dispatch:

permissions: {}

concurrency:
  group: vendor-crds-update-${{ github.ref }}
  cancel-in-progress: true

jobs:
  update:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: write # push the vendored files
      pull-requests: write # keep the report in one comment
      statuses: write # set `vendor-crds` on the new head
    steps:
      # Optional. Unlike a push with the default token, an App's push starts your other workflows.
      - id: app
        if: vars.VENDOR_CRDS_CLIENT_ID != ''
        uses: actions/create-github-app-token@bcd2ba49218906704ab6c1aa796996da409d3eb1 # v3.2.0
        with:
          client-id: ${{ vars.VENDOR_CRDS_CLIENT_ID }}
          private-key: ${{ secrets.VENDOR_CRDS_PRIVATE_KEY }}
          permission-contents: write
          permission-pull-requests: write
          permission-statuses: write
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
      - uses: ./
        id: vendor-crds
        with:
          mode: sync
          token: ${{ steps.app.outputs.token || github.token }}
      - uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        if: >-
          !cancelled() && steps.vendor-crds.outputs.programs != ''
          && steps.vendor-crds.outputs.programs != steps.programs.outputs.cache-matched-key
        continue-on-error: true
        with:
          path: ${{ runner.temp }}/vendor-crds-programs
          key: ${{ steps.vendor-crds.outputs.programs }}
