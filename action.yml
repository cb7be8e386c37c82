name: vendor-crds
description: Vendor the CRDs that Renovate pins, and report which manifests a bump breaks.
branding:
  icon: package
  color: blue

inputs:
  mode:
    description: "`sync` vendors and pushes; `check` only reads; `cache` only fills the cache. A fork's pull request always gets `check`."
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
    description: Pushes, comments and reads private sources. The status is set with the workflow's own token.
    default: ${{ github.token }}
  allow-removal:
    description: Let any CRD leave. Prefer `allow-removal=` in the kustomization, which is reviewed.
    default: "false"
  strict:
    description: Fail when the verdict is `unknown`. Turn it off only where a green run cannot lead to automerge.
    default: "true"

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
  programs:
    description: A cache key for the programs that are installed now. Empty if there are none.
    value: ${{ steps.programs.outputs.key }}

runs:
  using: composite
  steps:
    - name: Install vendor-crds
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/vendor_crds/action/install.sh" "$RUNNER_TEMP/vendor-crds"
    - id: run
      name: Run vendor-crds
      shell: bash
      # Inputs travel as variables, so that the shell never reads them.
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        VENDOR_CRDS_WORKFLOW_TOKEN: ${{ github.token }}
        # The workflows keep these folders. A step here would make every runner download its action.
        VENDOR_CRDS_CACHE: ${{ env.VENDOR_CRDS_CACHE || format('{0}/vendor-crds-cache', runner.temp) }}
        VENDOR_CRDS_PROGRAMS: ${{ env.VENDOR_CRDS_PROGRAMS || format('{0}/vendor-crds-programs', runner.temp) }}
        VENDOR_CRDS_INPUT_MODE: ${{ inputs.mode }}
        VENDOR_CRDS_INPUT_PATHS: ${{ inputs.paths }}
        VENDOR_CRDS_INPUT_PUSH: ${{ inputs.push }}
        VENDOR_CRDS_INPUT_COMMENT: ${{ inputs.comment }}
        VENDOR_CRDS_INPUT_ALLOW_REMOVAL: ${{ inputs.allow-removal }}
        VENDOR_CRDS_INPUT_STRICT: ${{ inputs.strict }}
      # -I keeps files of the checkout from being imported in place of real modules.
      run: '"$RUNNER_TEMP/vendor-crds/bin/python" -I -m vendor_crds.action'
    - id: programs
      name: Name the installed programs
      if: ${{ !cancelled() }}
      shell: bash
      env:
        VENDOR_CRDS_PROGRAMS: ${{ env.VENDOR_CRDS_PROGRAMS || format('{0}/vendor-crds-programs', runner.temp) }}
      run: bash "$GITHUB_ACTION_PATH/vendor_crds/action/programs_key.sh" >>"$GITHUB_OUTPUT"
