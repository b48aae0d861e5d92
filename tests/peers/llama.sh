#!/usr/bin/env bash
# Runs an agent against a real llama-server, over each of the three protocols that it speaks.
# The agent must write a file with a tool call, take the result, and finish.
# SmolLM2-135M-Instruct is model enough. Any further arguments go to the server.
set -euo pipefail

if (($# < 3)); then
  echo "usage: $0 DIP LLAMA_SERVER MODEL.gguf [SERVER_ARGUMENT...]" >&2
  exit 2
fi
here=$(cd "$(dirname "$0")" && pwd)
dip=$(realpath "$1")
scratch=$(mktemp -d)

# On port 0 the server picks a free one, so no other program can be mistaken for it.
env -i HOME="$scratch" "$2" --model "$3" --chat-template-file "$here/llama.jinja" \
  --host 127.0.0.1 --port 0 --threads 1 --ctx-size 2048 --temp 0 "${@:4}" \
  >"$scratch/server.log" 2>&1 &
server=$!
trap 'kill "$server" 2>/dev/null && wait "$server"; rm -rf "$scratch"' EXIT

until url=$(grep -Eo 'listening on http://127\.0\.0\.1:[0-9]+' "$scratch/server.log"); do
  if ! kill -0 "$server" 2>/dev/null || ((SECONDS > 120)); then
    cat "$scratch/server.log" >&2
    echo "llama-server did not start" >&2
    exit 1
  fi
  sleep 0.2
done
url=${url#listening on }

status=0
for provider in anthropic openai openai-compat; do
  work=$scratch/$provider
  mkdir "$work"
  if (cd "$work" && env -i PATH=/usr/bin:/bin HOME="$scratch" \
    ANTHROPIC_BASE_URL="$url" ANTHROPIC_API_KEY=none \
    OPENAI_BASE_URL="$url" OPENAI_API_KEY=none OPENAI_COMPAT_BASE_URL="$url" \
    "$dip" run "$here/llama.dip" --provider "$provider" --model local </dev/null) &&
    grep -q hello "$work/note.txt"; then
    echo "ok    $provider"
  else
    echo "FAIL  $provider"
    status=1
  fi
done
exit "$status"
