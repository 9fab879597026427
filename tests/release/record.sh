#!/usr/bin/env bash
# Has a release write data/COMMIT: record.sh COMMIT. Run it with the project's environment active.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

mkdir "$work/release" "$here/data/$1"
git -C "$here/../.." archive "$1" | tar -x -C "$work/release"
cd "$work"
PYTHONPATH="$work/release" python "$here/record.py" "$here/data/$1"
