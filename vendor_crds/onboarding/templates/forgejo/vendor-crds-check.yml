name: vendor-crds check

# No path filter: a required check that never starts would block the pull request.
on:
  pull_request:

jobs:
  vendor-crds:
    runs-on: docker
    timeout-minutes: 15
    container:
      image: condaforge/miniforge3:latest
    steps:
      # The image has Python and git. Checkout needs Node.
      - run: conda install --yes --quiet nodejs=24
      - uses: https://github.com/actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./
        with:
          mode: check
          # On Renovate's branches the update workflow reports, once it has vendored the files.
          comment: ${{ !startsWith(github.head_ref, 'renovate/') }}
