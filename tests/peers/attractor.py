#!/usr/bin/env python3
"""Counts the DOT pipelines of the Attractor family that dip reads with nothing lost: attractor.py DIP DIRECTORY...

It reads each file itself, by the family's rules, and compares that with what `dip parse` prints. It reads none of dip's
warnings, and runs no pipeline. It exits with 1 if dip accepts a file and loses something.
"""

import itertools
import json
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dot_reader import Attributes, Graph, read

Json = dict[str, Any]
# What a node returned: its outcome, the label that it named, and the keys that it set.
Result = dict[str, str]

SHAPES = {"parallelogram": "tool", "hexagon": "wait.human", "diamond": "conditional", "component": "parallel"}
SHAPES |= {"tripleoctagon": "parallel.fan_in", "house": "manager", "insulator": "wait", "Mdiamond": "end", "Msquare": "end"}
OUTCOMES = {"succeeded": "success", "failed": "fail", "failure": "fail", "success": "success", "fail": "fail"}
NEVER = {"retry", "partial_success", "partially_succeeded", "skipped"}
CHOICE = "preferred_next_label"
PLACEHOLDER = r"\{\{.*?\}\}|\$\{?[\w.]+\}?"
UNFILLED = r"\{\{ *(goal|inputs\.)|\$\{?(context|codergen)\.|^@\S+$"
# Attributes of one runner or another that hold work or a test, for which Dippin has nothing.
FOREIGN = r"check_cmd|tool_hooks\..*|loop_until.*|child_graph|success_condition|stop_condition_key|import"


@dataclass
class Workflow:
    """What dip made of a file."""

    parsed: Json
    nodes: dict[str, Json] = field(init=False)

    def __post_init__(self) -> None:
        self.nodes = {node["ID"]: node for node in self.parsed["Nodes"]}

    def edges(self, source: str) -> list[Json]:
        return [edge for edge in self.parsed["Edges"] or [] if edge["From"] == source]

    def lands(self, node: str, graph: Graph, exits: set[str]) -> set[str]:
        """The file's own nodes that come next, past those that dip added."""
        if node in graph.nodes:
            return {node}
        if node == self.parsed["Exit"]:
            return exits
        onward = self.nodes[node]["Config"].get("Targets") or [edge["To"] for edge in self.edges(node)[:1]]
        return set().union(*(self.lands(it, graph, exits) for it in onward))


def role(attributes: Attributes) -> str:
    kind = attributes.get("type") or SHAPES.get(attributes.get("shape", ""), "codergen")
    return "codergen" if kind == "conditional" and prompt_of(attributes) else kind


def prompt_of(attributes: Attributes) -> str:
    return attributes.get("prompt") or attributes.get("llm_prompt", "")


def holds_text(written: str, kept: str) -> bool:
    """Every word is there, in order, and every placeholder of the family has become one of Dippin's."""
    at, kept = 0, " ".join(kept.split())
    for part in re.split(PLACEHOLDER, " ".join(written.split())):
        if (at := kept.find(part.strip(), at)) < 0:
            return False
    return not re.search(UNFILLED, kept)


def lost_work(path: Path, graph: Graph, flow: Workflow) -> Iterator[str]:
    declared = [name.split("=")[0].strip() for name in graph.attributes.get("vars", "").split(",") if name]
    for name, attributes in graph.nodes.items():
        config, kind = flow.nodes[name]["Config"], role(attributes)
        is_end = name in (flow.parsed["Start"], flow.parsed["Exit"])
        prompt, command = prompt_of(attributes), attributes.get("tool_command") or attributes.get("script")
        if re.fullmatch(r"@\S+", prompt):
            prompt = (path.parent / prompt[1:]).read_text()
        kept = config.get("Command") or config.get("Prompt") or ""
        if command:
            if not holds_text(command, config.get("Command", "")) or re.search(r"\$goal\b|\$KILROY", kept):
                yield f"the command of {name}"
        elif kind == "codergen" and not is_end:
            if flow.nodes[name]["Kind"] != "agent" or not holds_text(prompt or attributes.get("label", name), kept):
                yield f"the prompt of {name}"
            if attributes.get("shape") == "tab" and config.get("ToolAccess") != "none":
                yield f"that {name} has no tools"
        elif prompt and kind != "parallel" and not any(holds_text(prompt, it["Config"].get("Prompt", "")) for it in flow.nodes.values()):
            yield f"the prompt of {name}"
        if any(re.search(rf"\${var}\b", kept) for var in declared):
            yield f"a variable in {name}"
        if attributes.get("cwd", "") != config.get("WorkingDir", "") and "working_dir" not in attributes:
            yield f"the directory of {name}"
        if "allowed_tools" in attributes and kind == "codergen" and config["Backend"] != "claude-code":
            yield f"the tool list of {name}"
        yield from (f"{key} of {name}" for key in attributes if re.fullmatch(FOREIGN, key))


def lost_goals(graph: Graph, flow: Workflow) -> Iterator[str]:
    last = [edge for edge in flow.parsed["Edges"] or [] if edge["To"] == flow.parsed["Exit"]]
    for name, attributes in graph.nodes.items():
        gate, config = attributes.get("goal_gate", "false"), flow.nodes[name]["Config"]
        if gate == "false" or (gate == "true" and role(attributes) == "end"):
            continue
        test = f"ctx.node.{name}.outcome != fail" if gate == "true" else gate
        judges = [flow.nodes[edge["From"]]["Config"] for edge in last]
        is_kept = (
            (config.get("GoalGate") and config["AutoStatus"])
            or all(test in guard(edge) for edge in last)
            or all(it.get("GoalGate") and gate in it["Prompt"] for it in judges)
        )
        if not is_kept:
            yield f"the goal gate of {name}"


def guard(edge: Json) -> str:
    return str((edge["Condition"] or {}).get("Raw", ""))


COMPARISON = re.compile(r'([\w.]+) *(!=|==|=| contains ) *("(?:\\.|[^"])*"|[^\s&|()]*)')


def comparisons(condition: str) -> Iterator[tuple[str, str]]:
    return (spelt(it[1], it[3]) for it in COMPARISON.finditer(condition))


def spelt(variable: str, value: str) -> tuple[str, str]:
    """One name for a key and a value, in either language."""
    key, value = re.sub(r"^(context|ctx)\.", "", variable), value.strip().replace('\\"', "").strip('"')
    key = re.sub(r"^(tool|codergen|node)\.(\w+)\.(output|verdict|tool_stdout|outcome)$", r"of.\2", key)
    key = {"tool.output": "tool_stdout", CHOICE: "preferred_label"}.get(key, key)
    if key in ("internal.loop_restart_count", "of.Restart"):
        return "restarts", value or "0"
    return key, OUTCOMES.get(value.lower(), value) if key == "outcome" else value.lower() if "label" in key else value


def holds(condition: str, result: Result) -> bool:
    def answer(found: re.Match[str]) -> str:
        key, value = spelt(found[1], found[3])
        actual = result.get(key, "")
        return str(value in actual if "contains" in found[2] else (actual == value) == (found[2] != "!="))

    words = COMPARISON.sub(answer, condition).replace("&&", " and ").replace("||", " or ").replace("!", " not ")
    if not re.fullmatch(r"(True|False|and|or|not|[() ])*", words):
        raise ValueError(condition)
    return bool(eval(words.strip()))


def their_targets(edges: list[tuple[str, Attributes]], result: Result, is_diamond: bool) -> set[str]:
    """Attractor's choice of an edge. Where that is a tie, any of the tied."""
    tied = [it for it in edges if it[1].get("condition") and holds(it[1]["condition"], result)]
    tied = tied or [it for it in edges if not it[1].get("condition")]
    said = {result.get("preferred_label"), result["outcome"] if is_diamond else None}
    tied = [it for it in tied if it[1].get("label", "-").lower() in said] or tied
    heaviest = max((float(it[1].get("weight", 0)) for it in tied), default=0)
    return {target for target, attributes in tied if float(attributes.get("weight", 0)) == heaviest}


def our_target(edges: list[Json], result: Result) -> str | None:
    guarded = (edge for edge in edges if guard(edge) and holds(guard(edge), result))
    plain = sorted((edge for edge in edges if not guard(edge)), key=lambda edge: (-edge["Weight"], edge["To"]))
    return next((str(edge["To"]) for edge in itertools.chain(guarded, plain)), None)


def deciders(graph: Graph, name: str, seen: frozenset[str] = frozenset()) -> set[str]:
    if role(graph.nodes[name]) != "conditional" or "tool_command" in graph.nodes[name]:
        return {name}
    before = {source for source, target, _ in graph.edges if target == name and source not in seen}
    return set().union(*(deciders(graph, it, seen | {name}) for it in before))


def lost_routes(graph: Graph, flow: Workflow) -> Iterator[str]:
    """Tries each result that a node's edges tell apart, by the family's rules and by Dippin's."""
    exits = {name for name, it in graph.nodes.items() if it.get("shape") == "Msquare"}
    for name in graph.nodes:
        edges = [(target, it) for source, target, it in graph.edges if source == name]
        kind, ours = flow.nodes[name]["Kind"], flow.edges(name)
        if kind == "parallel":
            if not {target for target, it in edges if "condition" not in it} <= set(flow.nodes[name]["Config"]["Targets"]):
                yield f"a branch of {name}"
        elif kind == "human":
            offered = {(it["Label"], to) for it in ours for to in flow.lands(it["To"], graph, exits)}
            yield from (f"an answer at {name}" for to, it in edges if (it.get("label", ""), to) not in offered)
        elif len(edges) > 1 or any("condition" in it for _, it in edges):
            yield from lost_choices(graph, flow, name, edges, exits)
        elif edges:
            joins = [it for it in flow.nodes.values() if name in (it["Config"].get("Sources") or [])]
            target = our_target(ours, {"outcome": "success"}) or next((it["ID"] for it in joins), None)
            if not target or edges[0][0] not in flow.lands(target, graph, exits):
                yield f"the edge from {name}"


def lost_choices(
    graph: Graph, flow: Workflow, name: str, edges: list[tuple[str, Attributes]], exits: set[str]
) -> Iterator[str]:
    values: dict[str, set[str]] = {}
    for key, value in (pair for _, it in edges for pair in comparisons(it.get("condition", ""))):
        values.setdefault(key, {"other"} if key != "outcome" else set()).add(value)
    agents = [flow.nodes[it] for it in deciders(graph, name) if flow.nodes[it]["Config"].get("Prompt")]
    guards = Counter(it.get("condition", "") for _, it in edges)
    labels = {it["label"].lower() for _, it in edges if "label" in it and guards[it.get("condition", "")] > 1}
    if agents and len(labels) > 1 and labels != {"success", "fail"}:
        values.setdefault("preferred_label", set()).update(labels)
    own = values.get("outcome", set()) - {"success", "fail"} - NEVER
    tests_outcome = "outcome" in values or labels == {"success", "fail"}
    values["outcome"] = (values.get("outcome", set()) - NEVER | {"success", "fail"}) if tests_outcome else {"success"}
    if own:
        values["outcome"].discard("success")

    # A guard is lost, too, if the agent before it has no way to make it hold.
    for agent in agents:
        writes = agent["IO"]["Writes"] or []
        told = [key for key in values if re.search(rf"\b{re.escape(key)}\b", agent["Config"]["Prompt"])]
        keys = set(told) - {"outcome", "preferred_label", "failure_class", "restarts", "tool_stdout"}
        keys |= {CHOICE} if own or "preferred_label" in values else set()
        if not keys <= set(writes) or (tests_outcome and not own and not agent["Config"]["AutoStatus"]):
            yield f"the say of {agent['ID']} at {name}"
    if (own or "preferred_label" in values) and not agents:
        yield f"the labels at {name}"

    for combination in itertools.product(*values.values()):
        theirs = dict(zip(values, combination, strict=True))
        said = {"outcome": "success", "preferred_label": theirs["outcome"].lower()} if theirs["outcome"] in own else {}
        wanted = their_targets(edges, theirs, role(graph.nodes[name]) == "conditional")
        target = our_target(flow.edges(name), theirs | said)
        reached = flow.lands(target, graph, exits) if target else set()
        is_a_fork = len(wanted) > 1 and not any("label" in it for to, it in edges if to in wanted)
        is_unsaid = len(wanted) > 1 and not is_a_fork and not reached
        if wanted and not is_unsaid and not (wanted <= reached if is_a_fork else wanted & reached):
            yield f"the route from {name} on {theirs}"
            return


def judge(dip: Path, path: Path) -> tuple[str, str]:
    def call(*arguments: str) -> "subprocess.CompletedProcess[str]":
        command = [str(dip), *arguments, path.name]
        return subprocess.run(command, cwd=path.parent, env={}, capture_output=True, text=True, check=False)

    if (simulated := call("simulate", "--deep")).returncode != 0:
        errors = [line for line in simulated.stderr.splitlines() if line.lower().startswith("error")]
        return "refused", errors[0][:200]
    graph, flow = read(path.read_text()), Workflow(json.loads(call("parse").stdout))
    losses = [*lost_work(path, graph, flow), *lost_goals(graph, flow), *lost_routes(graph, flow)]
    return ("accepted with a loss", "; ".join(losses[:3])) if losses else ("nothing lost", "")


def main() -> None:
    dip, *directories = (Path(argument).resolve(strict=True) for argument in sys.argv[1:])
    found = (it for directory in directories for it in sorted(directory.rglob("*")) if it.suffix in (".dot", ".fabro"))
    distinct = {path.read_bytes(): path for path in found if path.is_file()}
    counts: Counter[str] = Counter()
    for path in distinct.values():
        verdict, detail = judge(dip, path)
        counts[verdict] += 1
        if detail:
            print(f"{verdict}: {path}: {detail}")
    print(f"{len(distinct)} distinct files: {dict(counts)}")
    sys.exit(int(counts["accepted with a loss"] > 0))


if __name__ == "__main__":
    main()
