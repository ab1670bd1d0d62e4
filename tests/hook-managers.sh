#!/usr/bin/env bash
# Runs the main flows beside the real hook managers. It installs them under target/, or in the folder given.
set -euo pipefail
cd "$(dirname "$0")/.."

tools=${1:-$PWD/target/hook-managers}
npm install --silent --ignore-scripts --save-exact --prefix "$tools" husky@9.1.7 lefthook@2.3.3
python3 -m venv "$tools/venv"
"$tools/venv/bin/pip" install --quiet --disable-pip-version-check pre-commit==4.7.0

PATH=$tools/node_modules/.bin:$tools/venv/bin:$PATH cargo test --test it compat::managers -- --ignored
