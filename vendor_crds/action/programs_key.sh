#!/usr/bin/env bash
# Prints a cache key that changes only when a program is installed. They are large, so a workflow
# saves them then, and not after every run.
set -euo pipefail

cd "$VENDOR_CRDS_PROGRAMS" 2>/dev/null || exit 0
installed=$(find . -mindepth 3 -maxdepth 3 -type f ! -name lock -exec wc -c {} \; | sort)
[ -n "$installed" ] || exit 0
echo "key=programs-vendor-crds-$RUNNER_OS-$RUNNER_ARCH-$(cksum <<<"$installed" | cut -d ' ' -f 1)"
