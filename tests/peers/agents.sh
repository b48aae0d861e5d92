#!/usr/bin/env bash
# Runs dip against the real Claude Code, Codex and Gemini CLI, with a scripted model and no network.
# It needs root, for the network namespace, and Node 26.
# PROGRAMS is a folder into which npm has installed the packages below, or into which it is to.
# FILTER picks the checks whose `agent/name` contains it.
# With --record, it renews the recordings that the quick tests replay.
set -euo pipefail

script=checks.py
if [[ ${1-} == --record ]]; then
  script=record.py
  shift
fi
if (($# < 1)); then
  echo "usage: $0 [--record] DIP [PROGRAMS [FILTER...]]" >&2
  exit 2
fi
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
programs=$(realpath -m "${2:-$scratch/programs}")

if [[ ! -x $programs/node_modules/.bin/gemini ]]; then
  npm install --silent --prefix "$programs" \
    @anthropic-ai/claude-code@2.1.358 @agentclientprotocol/claude-agent-acp@0.117.1 \
    @agentclientprotocol/codex-acp@2.14.1 @google/gemini-cli@0.72.0 \
    @modelcontextprotocol/server-filesystem@2026.8.31
fi

# The agents run as `nobody`, who must be able to reach all this.
chmod 755 "$scratch"
mkdir "$scratch/bin"
cp "$1" "$scratch/bin/dip"
ln -s "$(command -v node)" "$scratch/bin/node"
unshare --net sh -c 'ip link set lo up && exec "$@"' sh \
  python3 -B "$here/agents/$script" "$scratch" "$programs/node_modules/.bin" "${@:3}"
