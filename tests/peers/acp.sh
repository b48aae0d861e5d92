#!/usr/bin/env bash
# Runs an agent node against the example agent of the official ACP SDK, once to the end and once interrupted.
# AGENT.js is dist/examples/agent.js of the npm package @agentclientprotocol/sdk@1.9.0, which also needs zod.
set -euo pipefail

if (($# != 2)); then
  echo "usage: $0 DIP AGENT.js" >&2
  exit 2
fi
here=$(cd "$(dirname "$0")" && pwd)
dip=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Keeps what the agent says, to check its side of the conversation too.
printf '#!/usr/bin/env bash\n%q %q | tee said\n' "$(command -v node)" "$(realpath "$2")" >"$scratch/example-agent"
chmod +x "$scratch/example-agent"
run=(env -i PATH="$scratch:/usr/bin:/bin" HOME="$scratch" "$dip" run "$here/acp.dip")

finishes() {
  # The agent says this only if its permission request was granted.
  "${run[@]}" </dev/null && grep -q 'successfully updated' "$scratch"/.local/state/dip/runs/*/journal
}

cancels() {
  "${run[@]}" </dev/null &
  local deadline=$((SECONDS + 60))
  until grep -qs tool_call said || ! kill -0 $! || ((SECONDS > deadline)); do sleep 0.1; done
  kill -TERM $!
  ! wait $! && grep -q '"stopReason":"cancelled"' said
}

status=0
for check in finishes cancels; do
  mkdir "$scratch/$check"
  if (cd "$scratch/$check" && "$check"); then
    echo "ok    $check"
  else
    echo "FAIL  $check"
    status=1
  fi
done
exit "$status"
