#!/usr/bin/env bash
# Runs an agent through a real LiteLLM proxy, in front of the scripted model. So somebody else's
# code reads our requests and writes our streams, from each of our protocols to each of its own.
#
#   python3 -m venv /tmp/litellm && /tmp/litellm/bin/pip install 'litellm[proxy]==1.115.1'
#   cargo build --workspace --bins --examples
#   tests/peers/litellm.sh target/debug/dip target/debug/examples/note_model /tmp/litellm/bin/litellm
set -euo pipefail

if (($# != 3)); then
  echo "usage: $0 DIP NOTE_MODEL LITELLM" >&2
  exit 2
fi
# In a network of its own, the proxy can reach nothing else and its port is always free.
if [[ -z ${IS_ISOLATED:-} ]]; then
  IS_ISOLATED=1 exec unshare --map-root-user --net "$0" "$@"
fi
ip link set lo up

here=$(cd "$(dirname "$0")" && pwd)
dip=$(realpath "$1")
scratch=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null; wait; rm -rf "$scratch"' EXIT

env -i "$2" >"$scratch/model.log" &
until model=$(grep -sm1 '^http' "$scratch/model.log"); do sleep 0.1; done

# The name that dip asks for, and what LiteLLM makes of it.
declare -A behind=(
  [claude-sonnet-4-6]="anthropic/claude-sonnet-4-6 $model"
  [gpt-5.5]="openai/responses/gpt-5.5 $model/v1"
  [gemini-3.8-flash]="gemini/gemini-3.8-flash $model/v1beta"
  [local]="hosted_vllm/local $model/v1"
)
{
  echo "litellm_settings: {telemetry: false, drop_params: true}"
  echo "router_settings: {num_retries: 0, disable_cooldowns: true}"
  echo "model_list:"
  for name in "${!behind[@]}"; do
    read -r route base <<<"${behind[$name]}"
    echo "- {model_name: $name, litellm_params: {model: $route, api_base: '$base', api_key: scripted-model-key}}"
  done
} >"$scratch/config.yaml"

url=http://127.0.0.1:4000
key=sk-made-up-for-the-proxy-trial
(cd "$scratch" && exec env -i PATH=/usr/bin:/bin HOME="$scratch" LITELLM_MASTER_KEY=$key \
  LITELLM_LOCAL_MODEL_COST_MAP=True "$3" --config config.yaml --host 127.0.0.1 --port 4000) \
  >"$scratch/proxy.log" 2>&1 &
proxy=$!
until (: </dev/tcp/127.0.0.1/4000) 2>/dev/null; do
  if ! kill -0 "$proxy" 2>/dev/null || ((SECONDS > 600)); then
    cat "$scratch/proxy.log" >&2
    echo "LiteLLM did not start" >&2
    exit 1
  fi
  sleep 0.5
done

status=0
for provider in anthropic openai gemini openai-compat; do
  prefix=$(tr a-z- A-Z_ <<<"$provider")
  for name in claude-sonnet-4-6 gpt-5.5 gemini-3.8-flash local; do
    work=$scratch/$provider-$name
    mkdir "$work"
    if (cd "$work" && env -i PATH=/usr/bin:/bin HOME="$scratch" \
      "${prefix}_BASE_URL=$url" "${prefix}_API_KEY=$key" \
      timeout 120 "$dip" run "$here/litellm.dip" --provider "$provider" --model "$name") \
      </dev/null >"$work.log" 2>&1 && grep -q '330 tokens' "$work.log"; then
      echo "ok    $provider -> ${behind[$name]% *}"
    else
      echo "FAIL  $provider -> ${behind[$name]% *}"
      sed -n '3,/^$/s/^/      /p' "$work.log"
      status=1
    fi
  done
done
exit "$status"
