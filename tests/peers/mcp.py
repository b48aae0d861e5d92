#!/usr/bin/env python3
"""Has a native agent use the real MCP filesystem server, on a scripted model.

SERVER is `mcp-server-filesystem` of the npm package @modelcontextprotocol/server-filesystem@2026.8.31.
It needs `node` on the PATH.
"""

import argparse
import base64
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent / "agents"))

from model import Model, Reply, in_turn

SECRET = "made-up-token-1234"
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="

WORKFLOW = """\
workflow Mcp
  start: Work
  exit: Work
  agent Work
    writable_paths: out/**
    params:
      mcp_servers: files={server} {directory}
    prompt: Tidy up.
"""


def use(tool: str, **arguments: object) -> Reply:
    return Reply(call=(f"mcp__files__{tool}", arguments))


def check(dip: Path, server: Path, scratch: Path) -> dict[str, bool]:
    work, home = scratch / "work", scratch / "home"
    (work / "out").mkdir(parents=True)
    home.mkdir()
    (work / "notes").write_text(f"token={SECRET}\nsecond line\n")
    (work / "pixel.png").write_bytes(base64.b64decode(PIXEL))
    model = Model(
        in_turn(
            use("read_text_file", path=str(work / "notes"), head="1"),
            use("read_media_file", path=str(work / "pixel.png")),
            use("write_file", path=str(work / "out/made"), content="by the server"),
            use("write_file", path=str(work / "notes"), content="lost"),
            Reply("Done."),
        )
    )
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_API_KEY": "made-up-key-1",
        "MY_TOKEN": SECRET,
    }

    def run(directory: Path) -> "subprocess.CompletedProcess[str]":
        (work / "mcp.dip").write_text(WORKFLOW.format(server=server, directory=directory))
        command = [str(dip), "run", "mcp.dip"]
        return subprocess.run(
            command, cwd=work, env=environment, input="", capture_output=True, check=False, text=True, timeout=300
        )

    refused = run(work / "absent")
    calls_when_refused = len(model.requests)
    ran = run(work)
    if ran.returncode != 0:
        raise SystemExit(ran.stdout + ran.stderr)
    blocks = [block for message in model.requests[-1].body["messages"] for block in message["content"]]
    text, image, _, denied = (json.dumps(block) for block in blocks if block["type"] == "tool_result")
    journals = "".join(path.read_text() for path in home.glob(".local/state/dip/runs/*/journal"))
    return {
        "a server that cannot start is reported first": calls_when_refused == 0
        and refused.returncode == 1
        and "MCP server `files` could not start" in refused.stdout + refused.stderr,
        "a number sent as a string is a number": "token=" in text and "second line" not in text,
        "secrets are redacted": "[redacted]" in text and SECRET not in text + journals,
        "an image is shown": PIXEL in image and '"image"' in image,
        "it writes": (work / "out/made").read_text() == "by the server",
        "the sandbox binds it": '"is_error": true' in denied and SECRET in (work / "notes").read_text(),
        "the journal has its calls": "mcp__files__write_file" in journals,
        "it ends with the session": subprocess.run(
            ["pgrep", "-f", str(work)], capture_output=True, check=False
        ).returncode
        == 1,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dip", type=Path)
    parser.add_argument("server", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        results = check(arguments.dip.resolve(), arguments.server.resolve(), Path(scratch).resolve())
    for name, passed in results.items():
        print("ok   " if passed else "FAIL ", name)
    sys.exit(0 if all(results.values()) else 1)


if __name__ == "__main__":
    main()
