#!/usr/bin/env bash
# Installs vendor-crds into a new virtual environment at $1. The Action holds a write token, so
# only wheels with a known hash are installed, and nothing is built.
set -euo pipefail

venv=$1
here=$(cd "$(dirname "$0")" && pwd)

fail() {
  echo "::error title=vendor-crds::$1"
  exit 2
}

# -I keeps files of the checkout from being imported in place of real modules.
python3 -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' && python3 -I -m venv --clear "$venv" ||
  fail "python3 has to be Python 3.11 or later, with venv. Run actions/setup-python before this step."

"$venv/bin/python" -I -m pip install --quiet --disable-pip-version-check \
  --require-hashes --only-binary :all: --requirement "$here/requirements.txt" ||
  fail "pip could not install the pinned wheels; its reason is above. If it found none for google-re2, use a runner with glibc or macOS, and Python 3.11 to 3.14."

packages=$("$venv/bin/python" -I -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
cp -R "$(dirname "$here")" "$packages/vendor_crds"
