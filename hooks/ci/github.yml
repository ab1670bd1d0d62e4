name: git delta

on:
  pull_request:
  merge_group:
  # Only to build the program: a request can read its base branch's cache, and no other request's.
  push:
    branches: [main, master]

permissions:
  contents: read

env:
  # Where git-delta-team is built from. `git delta init --ci github --ci-source URL#COMMIT` sets both.
  GIT_DELTA_URL: "@URL@"
  GIT_DELTA_COMMIT: "@COMMIT@"

jobs:
  verify:
    # A push verifies nothing, so it must not pass for the required check.
    name: ${{ github.event_name == 'push' && 'build' || 'verify' }}
    runs-on: ubuntu-latest
    env:
      BASE: ${{ github.base_ref }}
      # In a merge queue, the commit that this entry was put on.
      QUEUE_BASE: ${{ github.event.merge_group.base_sha }}
      # The request's own head. By default a job gets a merge that nobody has reviewed.
      HEAD: ${{ github.event.pull_request.head.sha || github.event.merge_group.head_sha }}
    steps:
      - name: Check the source
        run: |
          if [ -z "$GIT_DELTA_URL" ] || ! [[ $GIT_DELTA_COMMIT =~ ^[0-9a-f]{40,64}$ ]]; then
            echo "::error::Set the variables GIT_DELTA_URL and GIT_DELTA_COMMIT to a repository of git-delta-team and a full commit id."
            exit 1
          fi
          echo "$RUNNER_TEMP/git-delta/bin" >> "$GITHUB_PATH"
      - uses: actions/cache/restore@v6
        id: cache
        with:
          path: ${{ runner.temp }}/git-delta
          key: git-delta-${{ runner.os }}-${{ runner.arch }}-${{ env.GIT_DELTA_COMMIT }}
      # Before the checkout, so that no file of the request has a say in the build.
      - run: cargo install --locked --git "$GIT_DELTA_URL" --rev "$GIT_DELTA_COMMIT" --root "$RUNNER_TEMP/git-delta" git-delta-team
        if: steps.cache.outputs.cache-hit != 'true'
      # At once, since a job that fails saves nothing at its end.
      - uses: actions/cache/save@v6
        if: steps.cache.outputs.cache-hit != 'true'
        with:
          path: ${{ runner.temp }}/git-delta
          key: ${{ steps.cache.outputs.cache-primary-key }}
      - uses: actions/checkout@v7
        if: github.event_name != 'push'
        with:
          ref: ${{ env.HEAD }}
          fetch-depth: 0
      # A pattern may match nothing, so a remote with no record yet is no error.
      - run: git fetch --prune origin @REFSPECS@
        id: fetch
        if: github.event_name != 'push'
      - run: git-delta-team verify "${QUEUE_BASE:-origin/$BASE}..$HEAD" --require-review
        if: github.event_name != 'push'
      - run: git-delta-team report --range "${QUEUE_BASE:-origin/$BASE}..$HEAD" >> "$GITHUB_STEP_SUMMARY"
        if: ${{ !cancelled() && steps.fetch.outcome == 'success' }}
        continue-on-error: true
