#!/usr/bin/env bash
# Has the release write data/ anew. Run it with the project's environment active.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

mkdir "$work/release"
git -C "$here/../.." archive "$(cat "$here/commit.txt")" | tar -x -C "$work/release"
rm -rf "$here/data"
mkdir "$here/data"
cd "$work"
PYTHONPATH="$work/release" python "$here/record.py" "$here/data"
