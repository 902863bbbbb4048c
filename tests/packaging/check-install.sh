#!/usr/bin/env bash
# Install the last commit as users do, outside the checkout, from a wheel and from a git URL.
# Each install must need no compiler, stay within its size, leave torch out, and find a face.
set -euo pipefail
project=$(cd "$(dirname "$0")/../.." && pwd)
readonly MAX_MB=800
work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT
cd "$work"

check() {
    local name=$1 && shift
    "${PYTHON:-python3}" -m venv "$name"
    "$name/bin/pip" install --quiet --only-binary :all: "$@"
    "$name/bin/python" -c 'import importlib.util as u; assert not u.find_spec("torch")'
    "$name/bin/facekp" detect "$project/tests/photos/astronaut.jpg" |
        "$name/bin/python" "$project/tests/packaging/expect_astronaut.py"
    local size
    size=$(du --summarize --block-size=MB "$name" | sed 's/MB.*//')
    echo "From a $name: $size MB, of at most $MAX_MB."
    [ "$size" -le $MAX_MB ]
    rm -r "$name"
}

# By way of the source distribution, which therefore has to be complete too.
git clone --quiet "$project" clone
"${PYTHON:-python3}" -m venv builder
builder/bin/pip install --quiet build
builder/bin/python -m build --outdir dist clone >/dev/null
rm -rf clone

check wheel --constraint "$project/constraints.txt" dist/*.whl
# No pins here: this is what pip chooses today.
check git-url "git+file://$project"
