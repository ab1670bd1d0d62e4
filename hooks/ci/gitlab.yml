git-delta:
  image: rust:1
  # GitLab starts no pipeline for a `.post` job alone, so this one only joins those that the project has anyway.
  # A pipeline of its own would decide the merge in place of the one that runs the tests.
  stage: .post
  needs: []
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH && $CI_COMMIT_BRANCH != $CI_DEFAULT_BRANCH
  inherit:
    default: [tags]
  variables:
    GIT_DEPTH: "0"
    # Where git-delta-team is built from. `git delta init --ci gitlab --ci-source URL#COMMIT` sets both.
    GIT_DELTA_URL: "@URL@"
    GIT_DELTA_COMMIT: "@COMMIT@"
  cache:
    key: git-delta-$GIT_DELTA_COMMIT
    paths: [.git-delta-program]
    when: always
  artifacts:
    expose_as: git delta report
    paths: [git-delta-report.md]
    when: always
  script:
    - |
      if [ -z "$GIT_DELTA_URL" ] || ! [[ $GIT_DELTA_COMMIT =~ ^[0-9a-f]{40,64}$ ]]; then
        echo "Set the variables GIT_DELTA_URL and GIT_DELTA_COMMIT to a repository of git-delta-team and a full commit id."
        exit 1
      fi
    # Caches and artifacts must lie in the checkout, where a request could bring files of the same names.
    - git rm -rqf --ignore-unmatch .git-delta-program git-delta-report.md
    # From outside the checkout, so that no file of the request has a say in the build.
    - |
      program=$CI_PROJECT_DIR/.git-delta-program
      if ! "$program/bin/git-delta-team" --version 2> /dev/null; then
        env -C / cargo install --force --locked --git "$GIT_DELTA_URL" --rev "$GIT_DELTA_COMMIT" --root "$program" git-delta-team
      fi
    - export PATH="$program/bin:$PATH"
    # A pattern may match nothing, so a remote with no record yet is no error.
    - git fetch --prune origin '+refs/heads/*:refs/remotes/origin/*' @REFSPECS@
    # The request's own head, also on a merged result. A branch pipeline knows no target, and takes the default branch.
    - git-delta-team report --range "origin/${CI_MERGE_REQUEST_TARGET_BRANCH_NAME:-$CI_DEFAULT_BRANCH}..${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}" > git-delta-report.md || true
    - git-delta-team verify "origin/${CI_MERGE_REQUEST_TARGET_BRANCH_NAME:-$CI_DEFAULT_BRANCH}..${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}" --require-review
