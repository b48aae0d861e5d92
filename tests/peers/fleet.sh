#!/usr/bin/env bash
# Runs a fleet on a real Temporal server and a real S3 store, in namespaces of its own: nothing can reach another
# machine, and every process ends with this script. `dip-fleet` is beside DIP, and SERVERS holds `temporal` and `weed`.
#
#   micromamba create -y -p /tmp/servers -c conda-forge temporalio-cli seaweedfs
#   tests/peers/fleet.sh target/debug/dip /tmp/servers/bin [--items 500] [TRIAL...]
#
# With SCRIPT=tests/speed/fleet.py it runs the benchmark instead of the trials.
set -euo pipefail

if (($# < 2)); then
  echo "usage: $0 DIP SERVERS [ARGUMENT...]" >&2
  exit 2
fi
script=$(realpath "${SCRIPT:-$(dirname "$0")/fleet/trials.py}")
python=$(python3 -c 'import sys; print(sys.executable)')
exec unshare --map-root-user --net --pid --fork --kill-child --mount-proc \
  env -i PATH="$(dirname "$(command -v git)"):/usr/sbin:/usr/bin:/sbin:/bin" \
  sh -c 'ip link set lo up && "$@"' sh "$python" -B "$script" "$(realpath "$1")" "$(realpath "$2")" "${@:3}"
