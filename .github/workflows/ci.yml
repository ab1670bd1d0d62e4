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
      - uses: actions/checkout@v4
      - run: rustup component add clippy rustfmt
      - run: .ci/run

  oldest-git:
    runs-on: ubuntu-latest
    # Its git is 2.39, the oldest that we support, which has no reftable.
    container: rust:1.95-bookworm
    steps:
      - uses: actions/checkout@v4
      - run: .ci/test --skip layouts::reftable
