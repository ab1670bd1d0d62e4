name: git delta

on: pull_request

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-latest
    env:
      BASE: ${{ github.base_ref }}
      # The request's own head. By default a job gets a merge that nobody has reviewed.
      HEAD: ${{ github.event.pull_request.head.sha }}
    steps:
      # Before the checkout, so that no file of the request has a say in the build.
      - run: cargo install --locked --version '@VERSION@' git-delta-team
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
      - run: git fetch origin @REFSPECS@
      - run: git-delta-team verify "origin/$BASE..$HEAD" --require-review
