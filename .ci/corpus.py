#!/usr/bin/env python3
"""Checks the conversions on a corpus of workflows: corpus.py DIP CORPUS_DIR

The corpus holds .dot and .dip files at any depth. It is copied first, and nothing in it is run.
Needs Graphviz's `dot`.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import xml.etree.ElementTree as xml
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# What `pack` says of a workflow that names a file which is missing or outside its directory.
NOT_SELF_CONTAINED = ("does not exist", "No such file", "outside the bundle")


class Failure(Exception):
    """A check did not hold."""


class Dip:
    def __init__(self, binary: Path, home: Path) -> None:
        self.binary = binary
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home)}

    def __call__(self, *args: str | Path) -> str:
        return run([self.binary, *args], self.env)

    def route(self, workflow: Path) -> list[dict[str, object]]:
        """The simulator's events, less the time and the quotes and layout of texts; or the nodes that it refuses."""
        try:
            lines = self("simulate", "--bypass-denylist", "--tool-allowlist", "*", workflow).splitlines()
        except Failure as failure:
            if refused := re.findall(r"`(\w+)` cannot run: it is an agent with no prompt", str(failure)):
                return [{"refused": refused}]
            raise
        events = [json.loads(line) for line in lines if line]
        expect(events[-1]["event"] == "pipeline_end", f"{workflow.name} simulates to no end")
        for event in events:
            del event["timestamp"]
            for key in event.keys() & {"prompt", "command", "condition"}:
                event[key] = event[key].replace('"', "").split()
        return events


Job = tuple[Callable[[Dip, Path], str], Path]


def run(command: list[str | Path], env: dict[str, str] | None = None, text: str = "") -> str:
    done = subprocess.run(command, env=env, input=text, capture_output=True, text=True, check=False)
    words = " ".join(Path(word).name for word in command)
    expect(done.returncode == 0, f"`{words}` exits with {done.returncode}:\n{done.stderr[-1500:]}")
    return done.stdout


def expect(holds: bool, otherwise: str) -> None:
    if not holds:
        raise Failure(otherwise)


def migrates(dip: Dip, dot: Path) -> str:
    migrated = dot.with_suffix(".migrated.dip")
    dip("migrate", dot, "--output", migrated)
    dip("validate-migration", dot, migrated)
    dip("fmt", "--check", migrated)
    expect(dip.route(dot) == dip.route(migrated), "the .dip file takes another route")
    return "DOT files migrate"


def survives_dot(dip: Dip, workflow: Path) -> str:
    dot, back = workflow.with_suffix(".exported.dot"), workflow.with_suffix(".back.dip")
    dot.write_text(dip("export-dot", "--prompts", workflow))
    dip("migrate", dot, "--output", back)
    dip("validate-migration", dot, workflow)
    dip("validate-migration", dot, back)
    expect(dip.route(back) == dip.route(workflow), "it takes another route after DOT")
    for export in (dot.read_text(), dip("export-dot", "--rankdir", "LR", workflow)):
        run(["dot", "-Tsvg"], text=export)
    return "workflows survive DOT, which Graphviz draws"


def packs(dip: Dip, workflow: Path) -> str:
    for flags in ([], ["--no-inline"]):
        first, second = (workflow.with_suffix(f".{name}.dipx") for name in ("first", "second"))
        try:
            dip("pack", *flags, workflow, "-o", first)
        except Failure as failure:
            if any(reason in str(failure) for reason in NOT_SELF_CONTAINED) and lacks_a_child(
                dip, workflow
            ):
                return "workflows are refused by pack for a child that is not beside them"
            raise
        dip("pack", *flags, workflow, "-o", second)
        expect(first.read_bytes() == second.read_bytes(), "two packs differ")
        expect(dip.route(first) == dip.route(workflow), "the bundle takes another route")
    return "workflows pack twice alike, and simulate alike when packed"


def lacks_a_child(dip: Dip, workflow: Path) -> bool:
    configs = [node["Config"] for node in json.loads(dip("parse", workflow))["Nodes"]]
    references = [config.get("Ref") or config.get("SubgraphRef") for config in configs]
    return any(it and not (workflow.parent / it).is_file() for it in references)


def draws(dip: Dip, workflow: Path) -> str:
    svg = xml.fromstring(dip("graph", "--format", "svg", workflow))
    drawn = {group.get("data-node") for group in svg if group.get("class") == "node"}
    declared = {node["ID"] for node in json.loads(dip("parse", workflow))["Nodes"]}
    expect(drawn == declared, "the SVG does not have each node")
    dip("export-mermaid", workflow)
    flat = workflow.with_suffix(".flat.dip")
    flat.write_text(dip("export-dip", workflow))
    dip("validate", flat)
    return "workflows are drawn, and are valid when flattened"


def main(binary: Path, source: Path) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        corpus = Path(scratch, "corpus")
        for file in filter(Path.is_file, source.rglob("*")):
            copy = corpus / file.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
        dots, workflows = sorted(corpus.rglob("*.dot")), sorted(corpus.rglob("*.dip"))
        if not dots or not workflows:
            sys.exit(f"{source} must hold both .dot and .dip files")

        dip = Dip(binary.resolve(), Path(scratch))
        jobs: list[Job] = [(migrates, dot) for dot in dots]
        jobs += [(check, it) for check in (survives_dot, packs, draws) for it in workflows]

        def attempt(job: Job) -> str:
            check, file = job
            try:
                return check(dip, file)
            except Failure as failure:
                print(f"{file.relative_to(corpus)}: {check.__name__}: {failure}", file=sys.stderr)
                return "FAILED"

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            results = Counter(pool.map(attempt, jobs))
    for result, number in results.items():
        print(f"{number:4} {result}")
    return int("FAILED" in results)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2])))
