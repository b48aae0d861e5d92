#!/usr/bin/env python3
"""Times each authoring, analysis, converting and simulating command at one size and at ten times that.

Prints a Markdown table with each command's worst shape, and exits with 1 if time or memory grew more than 15 times.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from shapes import SHAPES

MOST_GROWTH = 15
TIME_LIMIT = "120"
ENOUGH_SECONDS = 0.3
MOST_RUNS = 5

# Each reads the files that `prepare` writes.
COMMANDS = [
    *(f"{name} flow.dip" for name in ("check", "lint", "validate", "parse", "fmt", "inputs")),
    "fmt --diff flow.dip",
    "lint --diff flow.dip",
    "lint --format sarif flow.dip",
    *(f"{name} flow.dip" for name in ("cost", "coverage", "doctor", "unused", "optimize")),
    "diff flow.dip edited.dip",
    *(f"{name} flow.dip" for name in ("graph", "export-mermaid", "export-dip")),
    "graph --format svg flow.dip",
    "export-dot --prompts flow.dip",
    "migrate flow.dot",
    "check flow.dot",
    "validate-migration flow.dot flow.dip",
    "pack flow.dip -o flow.dipx",
    "inspect flow.dipx",
    "unpack flow.dipx --force -o unpacked",
    "simulate flow.dip",
    "simulate --format text flow.dip",
    "simulate --all-paths flow.dip",
    "test flow.dip",
    "explore flow.dip",
]
DEFAULT_SHAPES = ["mixed", "untidy", "diamonds", "choices", "markers", "answers", "fork", "prose", "pipeline"]


@dataclass
class Cost:
    seconds: float
    mib: float


@dataclass
class Growth:
    shape: str
    small: Cost
    large: Cost

    def time(self) -> float:
        return self.large.seconds / self.small.seconds

    def memory(self) -> float:
        return self.large.mib / self.small.mib

    def worst(self) -> float:
        return max(self.time(), self.memory())


def prepare(dip: Path, directory: Path, shape: str, size: int) -> Path:
    def convert(*arguments: str) -> str:
        return subprocess.run([dip, *arguments], cwd=directory, env={}, capture_output=True, text=True, check=True).stdout

    directory.mkdir()
    text, dip_file, dot_file = SHAPES[shape](size), directory / "flow.dip", directory / "flow.dot"
    if text.startswith("digraph"):
        dot_file.write_text(text)
        dip_file.write_text(convert("migrate", "flow.dot"))
    else:
        dip_file.write_text(text)
        dot_file.write_text(convert("export-dot", "--prompts", "flow.dip"))
    (directory / "edited.dip").write_text(dip_file.read_text().replace("point 7 ", "item 7 ").replace("30s", "40s"))
    (directory / "flow.test.json").write_text(json.dumps({"tests": [{"name": "ends", "expect": {"status": "success"}}]}))
    convert("pack", "flow.dip", "-o", "flow.dipx")
    return directory


def cost(dip: Path, directory: Path, command: str) -> Cost:
    """The least of a few runs. A finding is a result like any other."""
    peak = directory / "peak"
    # A child of Python would start with Python's own peak.
    words = ["time", "--quiet", "-f", "%M", "-o", str(peak), "timeout", TIME_LIMIT, str(dip), *command.split()]
    environment = {"PATH": os.defpath, "HOME": str(directory)}
    times: list[float] = []
    while len(times) < MOST_RUNS and sum(times) < ENOUGH_SECONDS:
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(words, cwd=directory, env=environment, stdin=quiet, stdout=quiet, stderr=quiet)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, 1):
            raise SystemExit(f"exit code {process.returncode} from `{command}` on {directory.name}")
        times.append(usage.ru_utime + usage.ru_stime)
    return Cost(min(times), int(peak.read_text()) / 1024)


def row(command: str, growth: Growth) -> str:
    name = " ".join(word for word in command.split() if not word.endswith((".dip", ".dipx")) and word != "-o")
    times = [f"{it.seconds * 1000:,.0f} ms" for it in (growth.small, growth.large)]
    cells = [f"`{name}`", growth.shape, *times, f"{growth.time():.1f}", f"{growth.large.mib:,.0f} MiB"]
    return f"| {' | '.join(cells)} | {growth.memory():.1f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dip", type=lambda text: Path(text).resolve(strict=True))
    parser.add_argument("only", nargs="?", default="", help="text that a command must contain")
    parser.add_argument("--size", type=int, default=500, help="the smaller number of nodes")
    parser.add_argument("--shape", action="append", choices=list(SHAPES), help="[default: several]")
    parser.add_argument("--all", action="store_true", help="print a row for every shape")
    given = parser.parse_args()

    sizes, is_linear = (given.size, 10 * given.size), True
    print(f"| Command | Shape | {sizes[0]:,} nodes | {sizes[1]:,} nodes | Times | Memory | Times |\n|---|---" + "|--:" * 5 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        inputs = {
            shape: [prepare(given.dip, Path(scratch, f"{shape}-{size}"), shape, size) for size in sizes]
            for shape in given.shape or DEFAULT_SHAPES
        }
        for command in (it for it in COMMANDS if given.only in it):
            found = [Growth(shape, *(cost(given.dip, it, command) for it in pair)) for shape, pair in inputs.items()]
            worst = max(found, key=Growth.worst)
            is_linear &= worst.worst() <= MOST_GROWTH
            for growth in found if given.all else [worst]:
                print(row(command, growth), flush=True)
    sys.exit(int(not is_linear))


if __name__ == "__main__":
    main()
