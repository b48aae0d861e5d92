"""Writes down what the real programs print, for the quick tests to replay. Run by `agents.sh --record`."""

import json
import sys
from pathlib import Path

from checks import SUCCESS, error
from model import Error, Json, Reply, Request, Script, in_turn
from project import AGENTS, Project

RECORDED = Path(__file__).parents[3] / "runtime/agent/tests/agent/recorded"
PROGRAMS = ["claude", "claude-agent-acp", "codex-acp", "gemini"]
# Long lists that `dip` does not read.
UNREAD = {"availableModels", "availableCommands", "availableModes", "slash_commands", "skills", "description"}


def troubles() -> Script:
    errors = [error(429, "rate_limit_error"), error(500, "api_error")]

    def script(request: Request) -> Reply | Error:
        return errors.pop(0) if errors else error(401, "authentication_error")

    return script


def shortened(entry: Json) -> Json:
    return {key: value for key, value in entry.items() if key not in UNREAD}


def main(scratch: Path, programs: str) -> None:
    (scratch / "tee").mkdir()
    for name in PROGRAMS:
        (scratch / "tee" / name).write_text(f'#!/bin/sh\n"{programs}/{name}" "$@" | tee -a printed\n')
        (scratch / "tee" / name).chmod(0o755)
    for agent in AGENTS:
        work = in_turn(Reply("First this.", run="echo shown"), Reply("It is done."), SUCCESS)
        for name, script in {"work": work, "troubles": troubles()}.items():
            project = Project(agent, scratch / f"{agent.name}-{name}", f"{scratch}/tee:{scratch}/bin:/usr/bin:/bin")
            project.environment["DIP_PASS_API_KEYS"] = "1"
            project.flow(script, "auto_status: true\nreasoning_effort: high")
            project.run()
            project.close()
            printed = project.read("printed").replace(str(project.root), "/scratch")
            lines = printed.replace(programs, "/bin").splitlines()
            short = (json.dumps(json.loads(line, object_hook=shortened), separators=(",", ":")) for line in lines)
            (RECORDED / f"{agent.name}-{name}.jsonl").write_text("".join(f"{line}\n" for line in short))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
