#!/usr/bin/env python3
"""Exports a run's spans to Arize Phoenix, a real OTLP receiver, and reads them back through its API.

PHOENIX is the program `phoenix` of arize-phoenix 20.26 on PyPI, which needs opentelemetry-sdk 1.44. It listens on
fixed ports, so give it a network of its own:
  unshare --net sh -c 'ip link set lo up && exec "$@"' sh tests/peers/otlp.py DIP PHOENIX
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent / "agents"))

from model import Json, Model, Reply, in_turn

URL = "http://127.0.0.1:6006"
SPANS = 6

WORKFLOW = """\
workflow Traced
  start: Work
  exit: Test
  agent Work
    prompt: A private prompt.
  tool Test
    command: echo private output
  edges
    Work -> Test
"""


def stored_spans(server: "subprocess.Popen[bytes]", at_least: int) -> list[Json]:
    """Waits for the server, and for that many spans."""
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline and server.poll() is None:
        try:
            with urllib.request.urlopen(f"{URL}/v1/projects/default/spans", timeout=10) as response:
                spans: list[Json] = json.load(response)["data"]
            if len(spans) >= at_least:
                return spans
        except OSError:
            pass
        time.sleep(0.5)
    sys.exit(f"Phoenix never had {at_least} spans")


def check(dip: Path, server: "subprocess.Popen[bytes]", scratch: Path) -> dict[str, bool]:
    model = Model(in_turn(Reply(call=("bash", {"command": "echo private; exit 1"})), Reply("A private reply.")))
    environment = {
        "PATH": "/usr/bin:/bin",
        "HOME": str(scratch),
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_API_KEY": "made-up-key-1",
        "OTEL_EXPORTER_OTLP_ENDPOINT": URL,
    }
    work = scratch / "work"
    work.mkdir()
    (work / "flow.dip").write_text(WORKFLOW)
    stored_spans(server, 0)
    subprocess.run([dip, "run", "flow.dip"], cwd=work, env=environment, stdin=subprocess.DEVNULL, check=True)
    spans = stored_spans(server, SPANS)
    names = {span["context"]["span_id"]: span["name"].split()[0] for span in spans}
    family = sorted((names.get(span["parent_id"], ""), span["name"].split()[0]) for span in spans)
    replies = [span["attributes"] for span in spans if span["name"].startswith("chat")]
    return {
        "the spans are one trace": len({span["context"]["trace_id"] for span in spans}) == 1,
        "each lies under its parent": family
        == [
            ("", "invoke_workflow"),
            ("invoke_agent", "chat"),
            ("invoke_agent", "chat"),
            ("invoke_agent", "execute_tool"),
            ("invoke_workflow", "invoke_agent"),
            ("invoke_workflow", "tool"),
        ],
        "the tokens are those billed": [it["gen_ai.usage.input_tokens"] for it in replies]
        == [reply.input_tokens for reply in model.billed],
        "only the call that failed is an error": [it["name"] for it in spans if it["status_code"] == "ERROR"]
        == ["execute_tool bash"],
        "it knows a model's span, a tool's and an agent's": {"LLM", "TOOL", "AGENT"}
        <= {span["span_kind"] for span in spans},
        "nothing private is there": "private" not in json.dumps(spans),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dip", type=Path)
    parser.add_argument("phoenix", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        settings = {"HOME": scratch, "PHOENIX_HOST": "127.0.0.1", "PHOENIX_TELEMETRY_ENABLED": "false"}
        with subprocess.Popen([arguments.phoenix, "serve"], env=settings, stdout=subprocess.DEVNULL) as server:
            try:
                results = check(arguments.dip.resolve(), server, Path(scratch).resolve())
            finally:
                server.kill()
    for name, passed in results.items():
        print("ok   " if passed else "FAIL ", name)
    sys.exit(0 if all(results.values()) else 1)


if __name__ == "__main__":
    main()
