#!/usr/bin/env python3
"""Plays scripted sessions through dip's native agent, and through Claude Code and Codex if they are given."""

import argparse
import ctypes
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[1] / "peers/agents"))

from model import Reply, Request, Script
from project import CODEX, Project

FILES = 10
TURNS = 3 * FILES
LONG_TURNS = 500
ROUNDS = 5
TASK = "Raise the limit in each module."
# Its window is 200,000 tokens.
CLAUDE = "claude-sonnet-4-5"

WORKFLOW = f"""\
workflow Bench
  start: Work
  exit: Work
  agent Work
    model: {CLAUDE}
    max_turns: 1000
    prompt: {TASK}
"""


@dataclass
class Agent:
    """How one agent is started, and how it is told to do each thing with its own tools."""

    name: str
    command: list[str]
    read: Callable[[str], Reply]
    edit: Callable[[str, str, str], Reply]
    run: Callable[[str], Reply]

    def step(self, project: Project, turn: int) -> Reply:
        """Reads a module, changes a line of it, and runs a command on it."""
        path, limit = str(project.work / f"module{turn // 3 % FILES}.py"), turn // TURNS
        edit = self.edit(path, f"LIMIT = {limit}", f"LIMIT = {limit + 1}")
        return (self.read(path), edit, self.run(f"grep -n LIMIT {path}"))[turn % 3]


def dip(program: Path) -> Agent:
    return Agent(
        "`dip`",
        [str(program), "run", "../bench.dip"],
        lambda path: Reply(call=("read", {"path": path})),
        lambda path, old, new: Reply(call=("edit", {"path": path, "old_string": old, "new_string": new})),
        lambda command: Reply(call=("bash", {"command": command})),
    )


def claude(program: Path) -> Agent:
    return Agent(
        "Claude Code",
        [str(program), "--print", "--model", CLAUDE, "--permission-mode", "bypassPermissions", TASK],
        lambda path: Reply(call=("Read", {"file_path": path})),
        lambda path, old, new: Reply(call=("Edit", {"file_path": path, "old_string": old, "new_string": new})),
        lambda command: Reply(run=command),
    )


def codex(program: Path) -> Agent:
    def patch(path: str, old: str, new: str) -> Reply:
        # This tool takes text, where the others take an object.
        text: Any = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch\n"
        return Reply(call=("apply_patch", text))

    return Agent(
        "Codex",
        [str(program), "exec", "--model", CODEX.model, "--dangerously-bypass-approvals-and-sandbox", TASK],
        lambda path: Reply(run=f"cat {path}"),
        patch,
        lambda command: Reply(run=command),
    )


@contextmanager
def scratch_project() -> Iterator[Project]:
    """A git repository of small modules, with a scripted model and a home that is set up for it."""
    with tempfile.TemporaryDirectory() as scratch:
        project = Project(CODEX, Path(scratch).resolve(), os.environ["PATH"])
        for file in range(FILES):
            functions = (f"def step_{file}_{n}(value):\n    return value * {n} + {file}\n\n\n" for n in range(80))
            project.write(f"module{file}.py", "LIMIT = 0\n\n\n" + "".join(functions))
        project.write("../bench.dip", WORKFLOW)
        git = "git init -q && git add . && git commit -qm start"
        subprocess.run(git, shell=True, check=True, cwd=project.work, env=project.environment)
        yield project
        project.model.shutdown()


def play(agent: Agent, project: Project, script: Script, started: Callable[[int], None] = lambda _: None) -> float:
    """Gives the processor time of the agent and of all that it started."""
    project.model.script = script
    process = project.spawn(*agent.command)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    started(process.pid)
    printed = "".join(process.communicate(timeout=900))
    if process.returncode != 0:
        raise SystemExit(f"{agent.name} failed:\n{printed[-2000:]}")
    with suppress(ChildProcessError):
        while True:
            os.wait()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def check_work(agent: Agent, project: Project, limit: int, last: Request) -> None:
    is_edited = all(path.read_text().startswith(f"LIMIT = {limit}\n") for path in project.work.glob("*.py"))
    if not (is_edited and last.mentions(f"def step_{FILES - 1}_79") and last.mentions(f"1:LIMIT = {limit}")):
        raise SystemExit(f"{agent.name} did not do the work: {json.dumps(last.body)[-2000:]}")


def session(agent: Agent, turns: int) -> tuple[float, int]:
    """Gives the processor time, and the bytes sent."""
    with scratch_project() as project:

        def script(request: Request) -> Reply:
            return agent.step(project, request.replies()) if request.replies() < turns else Reply("Done.")

        seconds = play(agent, project, script)
        requests = project.model.requests
        if turns:
            check_work(agent, project, 1, requests[-1])
    return seconds, sum(int(request.headers["content-length"]) for request in requests)


def compare(agents: list[Agent]) -> None:
    """A shared machine changes speed by the second, so the agents take turns."""
    rounds = [[(session(agent, 0)[0], *session(agent, TURNS)) for agent in agents] for _ in range(ROUNDS)]
    rows = []
    for trials in zip(*rounds, strict=True):
        idle, whole, sent = (statistics.median(figures) for figures in zip(*trials, strict=True))
        rows.append((whole / TURNS * 1000, (whole - idle) / TURNS * 1000, sent / 1000))
    print("| Agent | Processor time a turn | Without start-up | Sent |\n|---|--:|--:|--:|")
    for agent, row in zip(agents, rows, strict=True):
        cells = (
            f"{figure:,.1f} {unit}" + (f" ({figure / ours:.1f}×)" if row is not rows[0] else "")
            for figure, ours, unit in zip(row, rows[0], ("ms", "ms", "kB"), strict=True)
        )
        print(f"| {agent.name} | {' | '.join(cells)} |")


def long_session(agent: Agent) -> None:
    """A provider's cache serves as much of a request as the one before began with."""
    clocks: list[int] = []
    turns: list[tuple[int, int, float]] = []
    previous = ""
    with scratch_project() as project:

        def script(request: Request) -> Reply:
            nonlocal previous
            seconds = time.clock_gettime(clocks[0])
            text = json.dumps([request.body[part] for part in ("tools", "system", "messages")])
            text = text.replace(', "cache_control": {"type": "ephemeral"}', "")
            turns.append((len(text), len(os.path.commonprefix([previous, text])), seconds))
            previous = text
            request.body.clear()
            reply = agent.step(project, len(turns) - 1) if len(turns) <= LONG_TURNS else Reply("Done.")
            reply.input_tokens = len(text) // 4
            return reply

        # Linux numbers the processor clock of another process like this.
        play(agent, project, script, lambda pid: clocks.append(~pid << 3 | 2))
    if len(turns) != LONG_TURNS + 1:
        raise SystemExit(f"the long session made {len(turns)} requests")
    print("| Turns | Mean request | Unchanged prefix | Own processor time a turn |\n|---|--:|--:|--:|")
    spans = [(start, start + 50) for start in range(0, LONG_TURNS, 50)]
    for start, end in [*spans, (0, LONG_TURNS)]:
        sent, unchanged, _ = (sum(column) for column in zip(*turns[start + 1 : end + 1], strict=True))
        kb, ms = sent / 1000 / (end - start), (turns[end][2] - turns[start][2]) * 1000 / (end - start)
        print(f"| {start + 1} to {end} | {kb:.0f} kB | {unchanged / sent:.1%} | {ms:.1f} ms |")


def search(agent: Agent, tree: Path) -> None:
    """dip's time runs from the model's call to its next request, so it includes the journal."""
    print("| Pattern | `grep_search` | `grep -rEn` |\n|---|--:|--:|")
    patterns = ("no_such_name_anywhere", r"fn [a-z_]+_mut\(", "return")
    ours: list[float] = []
    theirs: list[float] = []
    with scratch_project() as project:
        subprocess.run(["rm", "-r", project.work], check=True)
        subprocess.run(["cp", "-r", tree, project.work], check=True)
        asked = 0.0

        def script(_: Request) -> Reply:
            nonlocal asked
            if theirs:
                ours.append(time.perf_counter() - asked)
            if len(ours) == ROUNDS * len(patterns):
                return Reply("Done.")
            pattern, start = patterns[len(ours) % len(patterns)], time.perf_counter()
            subprocess.run(
                ["grep", "-rEn", pattern], cwd=project.work, env={"PATH": os.defpath}, capture_output=True, check=False
            )
            asked = time.perf_counter()
            theirs.append(asked - start)
            return Reply(call=("grep_search", {"pattern": pattern}))

        play(agent, project, script)
    for index, pattern in enumerate(patterns):
        cells = (f"{statistics.median(times[index :: len(patterns)]) * 1000:.0f} ms" for times in (ours, theirs))
        print(f"| `{pattern}` | {' | '.join(cells)} |")


def isolate() -> None:
    """Leaves only a loopback network, and adopts orphans so that their time is counted."""
    libc = ctypes.CDLL(None)
    new_network, set_child_subreaper = 0x40000000, 36
    if libc.unshare(new_network) != 0:
        raise SystemExit("this needs root, to make a network namespace")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    libc.prctl(set_child_subreaper, 1, 0, 0, 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dip", type=Path, help="a release build")
    parser.add_argument("--claude", type=Path)
    parser.add_argument("--codex", type=Path, help="its launcher needs `node` on the PATH")
    parser.add_argument("--tree", type=Path, help="a large directory of source, to time the search in a copy of")
    parser.add_argument("--only", choices=("compare", "long", "search"))
    arguments = parser.parse_args()
    isolate()
    ours = dip(arguments.dip.resolve())
    peers = [make(path.absolute()) for make, path in ((claude, arguments.claude), (codex, arguments.codex)) if path]
    parts: dict[str, Callable[[], None]] = {
        "compare": lambda: compare([ours, *peers]),
        "long": lambda: long_session(ours),
    }
    if arguments.tree:
        parts["search"] = lambda: search(ours, arguments.tree)
    for name, part in parts.items():
        if arguments.only in (None, name):
            part()
            print(flush=True)


if __name__ == "__main__":
    main()
