vendor-crds:
  stage: test
  image: python:3.13
  # Where there are merge-request pipelines, only those hold a merge up.
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH
  inherit:
    default: [tags]
  variables:
    GIT_DEPTH: "0"
  before_script:
    - pip install --quiet "vendor-crds @ git+https://github.com/OWNER/REPO@REF"
  script:
    - vendor-crds check
    - |
      if [ "$CI_PIPELINE_SOURCE" = push ] && [ "$CI_COMMIT_BRANCH" = "$CI_DEFAULT_BRANCH" ]; then
        base=$CI_COMMIT_BEFORE_SHA
        git cat-file -e "$base" || git fetch origin "$base" || {
          echo "This push was not judged: there is no earlier commit to compare with."
          exit 1
        }
        # A forced push replaces the earlier files, so the merge must take none of them.
        git -c user.name=vendor-crds -c user.email=nobody@example.invalid \
          merge --strategy=ours --no-ff --no-commit --allow-unrelated-histories "$base"
      else
        branch=${CI_MERGE_REQUEST_TARGET_BRANCH_NAME:-$CI_DEFAULT_BRANCH}
        base=refs/remotes/origin/$branch
        git fetch origin "+refs/heads/$branch:$base"
      fi
    - vendor-crds diff --base "$base"
