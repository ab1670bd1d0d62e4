git-delta:
  image: rust:1
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  script:
    # Outside the checkout, so that no file of the request has a say in the build.
    - (cd / && cargo install --locked --version '@VERSION@' git-delta-team)
    - git fetch origin "+refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME:refs/remotes/origin/target" @REFSPECS@
    # The request's own head, also where the pipeline runs on a merged result.
    - git-delta-team verify "origin/target..${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}" --require-review
