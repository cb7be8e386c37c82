# No `rules`: the job joins whichever pipelines the project runs.
vendor-crds:
  stage: test
  image: condaforge/miniforge3:latest
  inherit:
    default: [tags]
  variables:
    GIT_DEPTH: "0"
  before_script:
    - conda install --yes --quiet kustomize=5 kubernetes-helm=4
    - pip install --quiet "vendor-crds[cel] @ git+https://github.com/OWNER/REPO@REF"
  script:
    - vendor-crds check
    - git fetch origin "${CI_MERGE_REQUEST_TARGET_BRANCH_NAME:-$CI_DEFAULT_BRANCH}"
    - vendor-crds diff --strict --base "$(git merge-base HEAD FETCH_HEAD)"
