name: vendor-crds
description: Vendor the CRDs that Renovate pins, and report which manifests a bump breaks.
branding:
  icon: package
  color: blue

inputs:
  mode:
    description: "`sync` vendors and pushes; `check` only reads. A fork's pull request always gets `check`."
    default: sync
  paths:
    description: Kustomizations or folders, one on each line. The default is the whole repository.
    default: ""
  push:
    description: Commit and push what `sync` wrote, and set the status `vendor-crds` on the new head.
    default: "true"
  comment:
    description: Keep the report in one comment on the pull request.
    default: "true"
  token:
    description: Pushes, comments, sets the status, and reads private sources.
    default: ${{ github.token }}
  allow-removal:
    description: Let any CRD leave. Prefer `allow-removal=` in the kustomization, which is reviewed.
    default: "false"
  strict:
    description: Also fail when the verdict is `unknown`. Set it wherever a green run leads to automerge.
    default: "false"

outputs:
  verdict:
    description: "`safe`, `unknown` or `unsafe`."
    value: ${{ steps.run.outputs.verdict }}
  changed:
    description: "`true` when `sync` changed a file."
    value: ${{ steps.run.outputs.changed }}
  commit:
    description: The commit that was pushed, if any.
    value: ${{ steps.run.outputs.commit }}

runs:
  using: composite
  steps:
    # -I keeps files of the checkout from being imported in place of real modules.
    - name: Install vendor-crds
      shell: bash
      run: |
        python3 -I -m venv "$RUNNER_TEMP/vendor-crds"
        "$RUNNER_TEMP/vendor-crds/bin/python" -I -m pip install --quiet --disable-pip-version-check \
          "${GITHUB_ACTION_PATH}[cel]"
    - id: run
      name: Run vendor-crds
      shell: bash
      # Inputs travel as variables, so that the shell never reads them.
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        VENDOR_CRDS_WORKFLOW_TOKEN: ${{ github.token }}
        VENDOR_CRDS_INPUT_MODE: ${{ inputs.mode }}
        VENDOR_CRDS_INPUT_PATHS: ${{ inputs.paths }}
        VENDOR_CRDS_INPUT_PUSH: ${{ inputs.push }}
        VENDOR_CRDS_INPUT_COMMENT: ${{ inputs.comment }}
        VENDOR_CRDS_INPUT_ALLOW_REMOVAL: ${{ inputs.allow-removal }}
        VENDOR_CRDS_INPUT_STRICT: ${{ inputs.strict }}
      run: '"$RUNNER_TEMP/vendor-crds/bin/python" -I -m vendor_crds.action'
