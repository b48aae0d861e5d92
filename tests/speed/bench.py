#!/usr/bin/env python3
"""Prints dip's time and peak memory as a Markdown table, beside the Go tools' if they are given."""

import argparse
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from editor import PLACES
from many_files import Project
from measure import Figure, Program, in_turns
from shapes import SHAPES

ROOT = Path(__file__).resolve().parents[2]
SIZES = (1_000, 10_000)

Work = Callable[[Program], Figure]


@dataclass
class Row:
    name: str
    ours: Work
    peer: str = ""
    theirs: Work | None = None


def rows(inputs: Path, scratch: Path, real: list[Path]) -> Iterator[Row]:
    def generated(shape: str, size: int) -> Path:
        path = inputs / f"{shape}-{size}.dip"
        if not path.exists():
            path.write_text(SHAPES[shape](size))
        return path

    def call(*arguments: str | Path, is_wall: bool = False, exit_code: int = 0) -> Work:
        return lambda program: program.calls(arguments, is_wall=is_wall, exit_code=exit_code)

    def inside(files: int, work: Work, *, in_git: bool = True) -> Work:
        project = Project(scratch / f"project-{files}-{in_git}", files, in_git)
        return lambda program: work(replace(program, project=project))

    def check_each(program: Program) -> Figure:
        return program.calls(*(("check", path) for path in real))

    largest = max(real, key=lambda path: (b"prompt:" in path.read_bytes(), path.stat().st_size))
    lines = len(largest.read_bytes().splitlines())
    yield Row("`version`", call("version"), "dippin")
    yield Row(f"`check`, a real file of {lines:,} lines", call("check", largest), "dippin")
    yield Row(f"`check`, {len(real)} real files", call("check", *real), "dippin", check_each)
    for command in ("check", "fmt"):
        for size in SIZES:
            yield Row(f"`{command}`, mixed {size:,}", call(command, generated("mixed", size)), "dippin")
    for place in PLACES:
        typing = partial(Program.edits, place=place)
        if re.search(PLACES[place], largest.read_text()):
            yield Row(f"edit of {place}, the real file", partial(typing, workflow=largest), "dippin")
        for size in SIZES:
            peer = "dippin" if size == SIZES[0] else ""
            yield Row(f"edit of {place}, mixed {size:,}", partial(typing, workflow=generated("mixed", size)), peer)
    yield Row("10,000 edits, the real file", partial(Program.edits, workflow=largest, place="edge", count=10_000))
    writers = generated("writers", 200)
    ours, theirs = call("run", "--no-tui", writers, is_wall=True), call("--no-tui", writers, is_wall=True)
    for files, in_git in ((5_000, True), (50_000, True), (5_000, False)):
        name = f"`run`, 200 writers in {'a repository' if in_git else 'a plain directory'} of {files:,} files"
        yield Row(name, inside(files, ours, in_git=in_git), "tracker", inside(files, theirs, in_git=in_git))
    for size in (4, 16):
        fork = call("run", "--no-tui", generated("worktrees", size), is_wall=True)
        yield Row(f"`run`, {size} worktrees of a repository of 5,000 files", inside(5_000, fork))
    for shape in ("conditionals", "tools"):
        for size in SIZES:
            path = generated(shape, size)
            ours, theirs = call("run", "--no-tui", path, is_wall=True), call("--no-tui", path, is_wall=True)
            yield Row(f"`run`, {shape} {size:,}", ours, "tracker" if size == SIZES[0] else "", theirs)
    # A conditional always succeeds, so `explore` reports one side of each diamond.
    for command, shape, code in (("simulate", "mixed", 0), ("check", "diamonds", 0), ("explore", "diamonds", 1)):
        for size in SIZES:
            yield Row(f"`{command}`, {shape} {size:,}", call(command, generated(shape, size), exit_code=code))


def cells(figure: Figure) -> list[str]:
    milliseconds = figure.seconds * 1000
    return [f"{milliseconds:,.{int(milliseconds < 100)}f} ms", f"{figure.mib:,.0f} MiB"]


def built() -> Path:
    subprocess.run(["cargo", "build", "--release", "--locked"], cwd=ROOT, check=True)
    return ROOT / "target/release/dip"


def main() -> None:
    def absolute(text: str) -> Path:
        return Path(text).resolve(strict=True)

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dip", type=absolute, help="the binary to measure [default: a release build]")
    parser.add_argument("--dippin", type=absolute, help="the Go tool for authoring")
    parser.add_argument("--tracker", type=absolute, help="the Go tool for running")
    parser.add_argument("--real", type=absolute, default=ROOT / "examples", help="a directory of valid workflows")
    parser.add_argument("--inputs", type=absolute, help="where generated workflows, like mixed-1000.dip, are kept")
    parser.add_argument("only", nargs="?", default="", help="text that a row's name must contain")
    given = parser.parse_args()
    dip = given.dip or built()

    print("| Work | Time | Memory | Peer's time | Peer's memory | Times faster | Times smaller |\n|---" + "|--:" * 6 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        for row in rows(given.inputs or home, home, sorted(given.real.rglob("*.dip"))):
            if given.only not in row.name:
                continue
            trials = [partial(row.ours, Program(dip, home))]
            if peer := vars(given).get(row.peer):
                trials.append(partial(row.theirs or row.ours, Program(peer, home)))
            (ours, *peers), compared = in_turns(trials), [""] * 4
            for theirs in peers:
                compared = [*cells(theirs), f"{theirs.seconds / ours.seconds:.1f}", f"{theirs.mib / ours.mib:.1f}"]
            print(f"| {' | '.join([row.name, *cells(ours), *compared])} |", flush=True)


if __name__ == "__main__":
    main()
