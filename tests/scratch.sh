# What the test scripts share: directories that are removed at the end, and a way to fail.
# shellcheck shell=bash
set -euo pipefail

scratch=$(mktemp -d)
TACTUS_SHM_DIR=$(mktemp -d /dev/shm/tactus-tests-XXXXXX)
export TACTUS_SHM_DIR
trap 'rm -rf "$scratch" "$TACTUS_SHM_DIR"' EXIT

fail() {
    echo "$*" >&2
    exit 1
}
