name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    # Debian has Chromium as a plain package.
    container: rust:1.95-trixie
    steps:
      - uses: actions/checkout@v7
      - run: rustup component add clippy rustfmt
      - run: rustup target add x86_64-pc-windows-msvc aarch64-apple-darwin
      - run: .ci/run

  oldest-git:
    runs-on: ubuntu-latest
    # Its git is 2.39, the oldest that we support, which has no reftable.
    container: rust:1.95-bookworm
    steps:
      - uses: actions/checkout@v7
      - run: .ci/test --skip layouts::reftable

  macos:
    runs-on: macos-latest
    steps:
      - uses: actions/checkout@v7
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - name: Install the GNU tools that the tests' scripts are written for
        run: |
          brew install bash coreutils findutils git git-lfs gnu-sed gnupg grep
          for tool in coreutils findutils gnu-sed grep; do echo "$(brew --prefix "$tool")/libexec/gnubin"; done >> "$GITHUB_PATH"
      # macOS has no limit on a process's memory, and its file system takes only names in UTF-8.
      - run: >-
          cargo test --locked --no-fail-fast --
          --skip limits::
          --skip file_names_that_are_not_utf8
          --skip a_worktree_or_branch_whose_name_is_not_utf8_is_refused_by_name
          --skip every_kind_of_change_is_refused_in_somebodys_later_commit
          --skip attributes_filters_and_odd_names_give_the_tree_that_git_gives

  windows:
    runs-on: windows-latest
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      # tests/it needs Unix. Git for Windows refuses the file names that the scope tests give it.
      - run: cargo test --locked --lib -- --skip fuzz::scopes
      # A whole delivery, with the hooks, a violation and a push. It fails if any step ends otherwise than it should.
      - run: cargo run --locked -- demo
