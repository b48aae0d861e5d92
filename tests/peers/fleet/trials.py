#!/usr/bin/env python3
"""Kills, freezes and restarts the parts of a fleet, and checks what its users then see. Start it with ../fleet.sh."""

import argparse
import base64
import json
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from typing import Any

from cluster import DEPLOY_TOKEN, MODEL_KEY, STORE_KEY, Fleet, Servers, pause, until
from model import Error, Reply, Request, in_turn

MODEL = "claude-sonnet-4-5"
# What the scripted model's usual reply costs there.
CALL_USD = 0.0045


def workflow(nodes: dict[str, str], head: str = "", edges: str = "") -> str:
    """A node is a command, or starts with its kind. With no `edges`, each leads to the next."""
    names = list(nodes)
    lines = ["workflow Trial", f"  start: {names[0]}", f"  exit: {names[-1]}", head]
    for name, text in nodes.items():
        kind, _, rest = text.partition(" ")
        if kind == "agent":
            lines.append(f"  agent {name}\n    model: {MODEL}\n    prompt: {rest}")
        elif kind in ("human", "parallel", "fan_in"):
            lines.append(f"  {kind} {name}{rest}")
        else:
            lines.append(f"  tool {name}\n    timeout: 5m\n    command:\n      set -e\n      {text}")
    edges = edges or ";".join(f"{a} -> {b}" for a, b in pairwise(names))
    return "\n".join([*lines, "  edges", *(f"    {edge}" for edge in edges.split(";"))]) + "\n"


def bash(command: str) -> Reply:
    return Reply(call=("bash", {"command": command}))


GATE = "human \n    mode: freeform\n    prompt: Ship it?"
NOTIFY = ["--notify", 'cat >> "$SIGNALS/events"']


def events(fleet: Fleet) -> list[Any]:
    """What `NOTIFY` has been told."""
    file = fleet.signals / "events"
    return [json.loads(line) for line in file.read_text().split("\n")[:-1]] if file.exists() else []


def failover(fleet: Fleet, _: int) -> None:
    """A worker dies in a tool, in an agent's session and in a fork. The result is that of an undisturbed local run."""
    nodes = {
        "Prepare": 'mkdir notes; echo plan > notes/plan; echo 1 >> "$TRACKER_RUN_DIR/count"; echo a >> a; '
        "git add a; git commit -qm First; git tag first; echo b >> b; git add b; seq 400000 > big; rm README",
        "Slow": f"{pause('tool')}; git commit -qm Staged",
        "Write": "agent Write it.",
        "Fork": "parallel  -> Left, Right\n    params:\n      isolation: worktree",
        "Left": "echo left >> left; git add left; git commit -qm Left; echo l >> notes/left",
        "Right": "agent Take the right.",
        "Join": "fan_in  <- Left, Right\n    params:\n      merge: sequential",
        "Sum": 'cat notes/* "$TRACKER_RUN_DIR/count" draft > sum; git tag >> sum',
    }
    edges = "Prepare -> Slow;Slow -> Write;Write -> Fork;Fork -> Left;Fork -> Right;Left -> Join;Right -> Join"
    text = workflow(nodes, edges=f"{edges};Join -> Sum")
    write = in_turn(bash("echo c >> c; echo agent >> notes/agent"), bash(pause("agent")), Reply("Written."))
    right = in_turn(bash("echo r >> right; echo r >> notes/right"), bash(pause("fork")), Reply("Taken."))
    fleet.model.script = lambda request: (right if request.mentions("Take the right") else write)(request)
    fleet.write({"draft": "uncommitted\n"})

    fleet.worker()
    run = fleet.start(text)
    watcher = fleet.spawn("logs", "-f", run)
    for point in ("tool", "agent", "fork"):
        holder = fleet.holder(point)
        fleet.worker()
        until(
            "`Left` is not under way", lambda: all(it["node"] != "Left" for it in fleet.json("status", run)["running"])
        )
        holder.kill()
    assert "success" in fleet.finish(watcher)[0]
    assert len(fleet.model.requests) == 6, [request.replies() for request in fleet.model.requests]
    summary, branch = fleet.json("status", run), fleet.json("pull", run)["branch"]
    assert fleet.json("pull", run[:6])["branch"] == branch == summary["branch"]

    local = fleet.json("run", "../flow.dip", "--worktree", ANTHROPIC_API_KEY=MODEL_KEY)

    def result(branch: str) -> tuple[str, list[str]]:
        subjects = re.sub(r"[0-9a-f]{12}(/\d+)?", "ID", fleet.shell(f"git log --format=%s {branch}"))
        return fleet.shell(f"git ls-tree -r {branch}"), sorted(subjects.splitlines())

    assert result(branch) == result(local["branch"]), (result(branch), result(local["branch"]))
    assert fleet.shell(f"git show {branch}:sum").split() == ["agent", "l", "plan", "r", "1", "uncommitted", "first"]
    assert summary["spend"] == local["spend"]


def frozen(fleet: Fleet, _: int) -> None:
    """A worker that wakes after another has finished its run changes nothing, and tells nobody anything."""
    nodes = {"Wait": pause("tool"), "Mark": 'echo "$WORKER" >> "$SIGNALS/marks"', "Think": "agent Think."}
    sleeper = fleet.worker()
    run = fleet.start(workflow(nodes), "--notify", 'echo "$WORKER" >> "$SIGNALS/told"')
    fleet.holder("tool").process.send_signal(signal.SIGSTOP)
    other = fleet.worker()
    fleet.dip("logs", "-f", run)
    other.await_line("next: Nothing")
    before = fleet.servers.objects(f"{fleet.name}/")
    fleet.release("tool")
    sleeper.process.send_signal(signal.SIGCONT)
    sleeper.await_line("Outranked")
    assert sleeper.kill(signal.SIGTERM) == 0
    assert fleet.servers.objects(f"{fleet.name}/") == before
    assert (fleet.signals / "marks").read_text() == (fleet.signals / "told").read_text() == f"{other.name}\n"
    assert len(fleet.model.requests) == 1


def parked(fleet: Fleet, _: int) -> None:
    """A run at a gate holds no worker, and outlives every worker and a restart of the server."""
    gate = "human \n    mode: choice\n    default: Hold\n    prompt: Ship it?"
    nodes = {"Draft": "echo draft > a", "Ask": gate, "Ship": "cp a shipped", "End": "true"}
    edges = 'Draft -> Ask;Ask -> Ship label: "Ship";Ask -> End label: "Hold";Ship -> End'
    (fleet.root / "gate.dip").write_text(workflow(nodes, edges=edges))
    worker = fleet.worker(slots=1)
    run = fleet.json("run", "../gate.dip", "--fleet", code=4)["run_id"]
    fleet.dip("logs", "-f", fleet.start(workflow({"One": "true", "Two": "true"})))
    until("it is listed", lambda: [it["run_id"] for it in fleet.json("list", "--fleet", "--waiting")] == [run])

    worker.kill()
    fleet.servers.restart_temporal()
    assert fleet.json("status", run)["gates"][0]["node"] == "Ask"
    worked = fleet.json("status", run)["elapsed_ms"]
    assert "Ship" in fleet.dip("answer", run, "Sink", code=1)
    fleet.dip("answer", run[:5], "Ship")
    assert "no gate is open" in fleet.dip("answer", run, "Hold", code=1)
    queued = fleet.json("status", run)
    assert (queued["status"], queued["elapsed_ms"]) == ("running", worked)
    fleet.worker()
    fleet.dip("logs", "-f", run)
    assert fleet.shell(f"git show {fleet.json('pull', run)['branch']}:shipped") == "draft"


def gates(fleet: Fleet, _: int) -> None:
    """An answer reaches a leg that has other work, and a parked gate times out with nobody watching."""
    (fleet.root / "store").mkdir()
    fleet.environment["DIP_STORE"] = f"file://{fleet.root}/store"
    fleet.worker()
    nodes = {"Fork": "parallel  -> Ask, Work", "Ask": GATE, "Work": pause("work"), "Join": "fan_in  <- Ask, Work"}
    run = fleet.start(workflow(nodes, edges="Fork -> Ask;Fork -> Work;Ask -> Join;Work -> Join"))
    until("the gate is open", lambda: fleet.json("status", run)["gates"])
    fleet.dip("answer", run, "Yes")
    until("the leg has the answer", lambda: not fleet.json("status", run)["gates"])
    fleet.release("work")
    fleet.dip("logs", "-f", run)
    assert not fleet.workers[0].has_said("leg 2")

    run = fleet.start(workflow({"Ask": f"{GATE}\n    default: Yes\n    timeout: 3s", "End": pause("end")}))
    fleet.holder("end")
    assert fleet.workers[0].has_said(f"run {run}, leg 1.1: is over; next: Wait(Some(")


def controls(fleet: Fleet, _: int) -> None:
    """Steering, a handover, a cancel, a resume, each view and a rewind, on a repository that the workers fetch."""
    fleet.model.script = in_turn(bash(pause("steer")), Reply("Done."))
    nodes = {"Think": "agent Think.", "Move": f"echo m > moved; {pause('move')}", "Stop": pause("stop")}
    nodes |= {"Test": "echo ${params.word} > word; test ${params.word} = right", "End": "cp .tracker/inputs/spec copy"}
    head = '  vars\n    word: "wrong"\n  inputs\n    spec: file\n      required: true'
    (fleet.root / "spec").write_text("The spec.\n")
    flags = ["--repo", f"file://{fleet.work}", "--ref", "main", "--input", "spec=../spec"]
    run = fleet.start(workflow(nodes, head), *flags)
    queued = fleet.json("status", run)
    assert (queued["status"], queued["elapsed_ms"]) == ("running", 0)
    first = fleet.worker()
    fleet.holder("steer")
    assert fleet.json("steer", run, "Mind the gap.")["queued_for"] == ["Think"]
    time.sleep(2.5)
    fleet.release("steer")

    fleet.holder("move")
    assert fleet.model.requests[-1].mentions("Mind the gap.")
    assert "no native agent" in fleet.dip("steer", run, "Too late.", code=1)
    assert "is running" in fleet.dip("resume", run, code=1)
    watcher = fleet.spawn("attach", run)
    fleet.worker()
    assert first.kill(signal.SIGTERM) == 0
    fleet.holder("stop")
    assert watcher.poll() is None
    fleet.dip("cancel", run)
    assert "cancelled with `dip cancel`" in fleet.finish(watcher, code=1)[0]
    assert "not running" in fleet.dip("cancel", run, code=1)

    assert fleet.json("resume", run, code=1)["halt"]["node"] == "Test"
    assert "Test" in fleet.dip("diagnose", run, code=1)
    assert fleet.shell(f"git show {fleet.json('pull', run)['branch']}:word") == "wrong"
    fleet.dip("resume", run, "--param", "word=right")
    assert fleet.shell(f"git show {fleet.json('pull', run)['branch']}:copy") == "The spec."
    assert "already ended" in fleet.dip("resume", run, code=1)
    for view in ("lineage", "audit", "logs", "replay"):
        assert "Think" in fleet.dip(view, run), view
    assert "Mind the gap." in Path(fleet.json("report", run)["path"]).read_text()
    again = fleet.json(
        "rewind", run, "Test@1", "--param", "word=right", "--input", "spec=../spec", ANTHROPIC_API_KEY=MODEL_KEY
    )
    assert Path(again["directory"], "moved").read_text() == "m\n"
    assert len(fleet.model.requests) == 2


def secrets(fleet: Fleet, _: int) -> None:
    """No key is in the store or in Temporal's history, and no command is given the fleet's own."""
    head = "  inputs\n    deploy: secret\n      required: true"
    show = 'env | tee env.txt; cat .tracker/inputs/deploy; cp .tracker/inputs/deploy "$SIGNALS/seen"'
    fleet.model.script = in_turn(bash("env; cat .tracker/inputs/deploy"), Reply("Done."))
    fleet.worker(DIP_PASS_ENV="1", TEMPORAL_API_KEY="made-up-temporal-key-7719", TEMPORAL_TLS="false")
    nodes = {"Show": f'{show}; env > "$SIGNALS/env"', "Think": "agent Look around."}
    runs = [fleet.start(workflow(nodes, head))]
    assert "[redacted]" in fleet.dip("logs", "-fv", runs[0])
    assert (fleet.signals / "seen").read_text() == DEPLOY_TOKEN
    assert not re.search("AWS_|TEMPORAL_|DIP_STORE|DIP_SECRET", (fleet.signals / "env").read_text())
    assert "DIP_SECRET_DEPLOY" in fleet.dip("run", "../flow.dip", "--fleet", "--input", "deploy=given-here", code=1)

    runs.append(fleet.start(workflow({"Leak": "cp .tracker/inputs/deploy a; git add a", "End": "true"}, head)))
    assert "secrets into git" in fleet.dip("logs", "-f", runs[1], code=1)

    objects = fleet.servers.objects(f"{fleet.name}/")
    history = json.dumps([fleet.servers.history(run) for run in runs])
    payloads = b" ".join(base64.b64decode(it) for it in re.findall(r'"data": "(.*?)"', history))
    everything = b" ".join(objects.values())
    assert runs[0].encode() in payloads and b"Look around." in everything
    assert b"Look around." not in payloads
    for key in (STORE_KEY, MODEL_KEY, DEPLOY_TOKEN, "made-up-temporal-key-7719"):
        assert key.encode() not in everything + payloads + history.encode(), key


def refusals(fleet: Fleet, _: int) -> None:
    """What a worker cannot do is told to whoever asked, and a resume goes on once it is put right."""
    (fleet.root / "think.dip").write_text(workflow({"Think": "agent Think.", "End": "true"}))
    assert "no worker" in fleet.dip("run", "../think.dip", "--fleet", "--detach", DIP_QUEUE="nobody")
    assert "cannot reach Temporal at 127.0.0.1:9" in fleet.dip("worker", code=1, TEMPORAL_ADDRESS="127.0.0.1:9")
    assert "absent" in fleet.dip("worker", code=1, TEMPORAL_NAMESPACE="absent")
    assert "needs a key" in fleet.dip("run", "../think.dip", "--fleet", code=1, AWS_SECRET_ACCESS_KEY="")
    assert "needs a store" in fleet.dip("pull", "abc", code=1, DIP_STORE="")
    program, fleet.program = fleet.program, Path(shutil.copy(fleet.program, fleet.root))
    assert "needs the program `dip-fleet`" in fleet.dip("worker", code=1)
    assert fleet.json("list", "--fleet", PATH=str(program.parent)) == []
    fleet.program = program
    assert "403" in fleet.dip("status", "abc", code=1, AWS_SECRET_ACCESS_KEY="wrong")
    assert "cannot use the store" in fleet.dip("status", "abc", code=1, DIP_STORE="s3://absent")
    keyless = fleet.worker(ANTHROPIC_API_KEY="")
    said = fleet.dip("run", "../think.dip", "--fleet", *NOTIFY, code=1)
    assert "ANTHROPIC_API_KEY" in said
    until("it is told", lambda: events(fleet))
    assert [(it["event"], "ANTHROPIC_API_KEY" in it["error"]) for it in events(fleet)] == [("paused", True)]
    keyless.kill(signal.SIGTERM)
    fleet.worker()
    fleet.dip("resume", re.findall(r"dip resume (\w+)", said)[0])
    assert "cannot fetch" in fleet.dip("run", "../think.dip", "--fleet", "--repo", "file:///absent", code=1)

    fleet.write({".gitattributes": "*.bin filter=lfs\n"})
    assert "`filter=lfs`" in fleet.dip("run", "../think.dip", "--fleet", code=1)
    (fleet.work / ".gitattributes").unlink()

    run = fleet.start(workflow({"Grow": "truncate -s 11M large.log", "Ask": GATE, "End": "true"}))
    fleet.dip("logs", "-f", run, code=4)
    fleet.dip("answer", run, "Yes")
    until("it is refused", lambda: "`large.log` (it was larger than 10 MiB)" in fleet.dip("status", run))
    stopped = fleet.json("status", run)
    assert (stopped["status"], stopped["gates"]) == ("stopped", [])
    assert "Answer with" not in fleet.dip("status", run) + fleet.dip("logs", "-f", run, code=1)
    assert "not restored" in fleet.dip("resume", run, "--allow-missing")


def outages(fleet: Fleet, _: int) -> None:
    """A reply that comes while the store is down is not paid for again, and a run outlives all that Temporal knew."""

    def reply(_: Request) -> Reply:
        fleet.servers.store.terminate()
        fleet.servers.store.wait()
        return Reply("Done.")

    fleet.model.script = reply
    worker = fleet.worker()
    run = fleet.start(workflow({"Think": "agent Think.", "Wait": pause("wait"), "End": "true"}))
    worker.await_line("cannot use the store")
    fleet.servers.start_store()
    fleet.holder("wait").kill()

    fleet.servers.restart_temporal(forgets=True)
    assert fleet.json("status", run)["status"] == "crashed"
    fleet.worker()
    fleet.dip("resume", run)
    assert len(fleet.model.requests) == 1


def write_batch(fleet: Fleet, items: int, nodes: dict[str, str], edges: str = "") -> list[str]:
    (fleet.root / "batch.dip").write_text(workflow(nodes, '  vars\n    n: "0"', edges))
    lines = (json.dumps({"id": f"item{n}", "params": {"n": str(n)}}) for n in range(items))
    (fleet.root / "items.jsonl").write_text("\n".join(lines))
    return ["batch", "../batch.dip", "--each", "../items.jsonl", "--fleet"]


def batch(fleet: Fleet, items: int) -> None:
    """Three workers, of which one is killed every few seconds, end each item once and within the budget."""

    redone: set[tuple[str, int]] = set()

    def slowly(request: Request) -> Reply | Error:
        """Like a real model, it makes a call again that it is told a kill has interrupted."""
        time.sleep(0.1)
        text = json.dumps(request.body["messages"])
        interruptions = text.count("This call was interrupted")
        redone.update((re.findall(r"Do item \d+", text)[0], it) for it in range(interruptions))
        return in_turn(*[bash("echo work > work")] * (1 + interruptions), Reply("Done."))(request)

    fleet.model.script = slowly
    nodes = {"Begin": "echo ${params.n} >> n", "Work": "agent Do item ${params.n}.", "End": "cat n work > both"}
    cents, slots = round(items * 2.04 * CALL_USD * 100) + 2, 3
    alive = [fleet.worker(slots) for _ in range(3)]
    process = fleet.spawn(*write_batch(fleet, items, nodes), "--parallel=9", f"--max-cost={cents}", "--format=json")
    chance, kills = random.Random(1), 0
    with ThreadPoolExecutor() as pool:
        output = pool.submit(fleet.finish, process, 0, 60 + 5 * items)
        while not output.done():
            seen = len(fleet.model.requests) + chance.randint(8, 20)
            while len(fleet.model.requests) < seen and not output.done():
                time.sleep(chance.random() / 5)
            if not output.done():
                alive.pop(chance.randrange(3)).kill()
                alive.append(fleet.worker(slots))
                kills += 1
    summary = json.loads(output.result()[0])
    assert kills >= 2 and [it["status"] for it in summary["items"]] == ["success"] * items
    calls, spent = 2 * items + len(redone), summary["spend"]["cost_usd"]
    assert abs(spent - calls * CALL_USD) < 1e-6 and spent <= cents / 100
    repeated = len(fleet.model.requests) - calls
    assert repeated <= kills * slots, "only a call that a kill cuts off is made again"

    logs = fleet.servers.objects(f"{fleet.name}/runs/")
    ends = Counter(
        key.split("/")[2] for key, it in logs.items() for _ in re.findall(b'"run_ended","status":"success"', it)
    )
    assert ends == {it["run_id"]: 1 for it in summary["items"]}
    for n in chance.sample(range(items), 5):
        branch = fleet.json("pull", summary["items"][n]["run_id"])["branch"]
        assert fleet.shell(f"git show {branch}:both").split() == [str(n), "work"]
    print(f"      {items} items, {kills} kills, which cut off {repeated} model calls and {len(redone)} tool calls")


def budget(fleet: Fleet, _: int) -> None:
    """A batch stops at its budget and at a cancel, resumes, and goes past an item that fails or waits."""
    nodes = {
        "Work": "agent Do item ${params.n}.",
        "Check": f"test ${{params.n}} != 1; if [ ${{params.n}} = 7 ]; then {pause('last')}; fi; printf ${{params.n}}",
        "Ask": GATE,
        "End": "true",
    }
    edges = "Work -> Check;Check -> Ask when ctx.tool_stdout = 2;Check -> End when ctx.outcome = success;Ask -> End"
    fleet.worker()
    flags = ["--parallel=2", "--max-cost=1", *NOTIFY]
    summary = fleet.json(*write_batch(fleet, 8, nodes, edges), *flags, code=1)
    name = summary["batch_id"]
    assert summary["status"] == "budget_exceeded" and summary["counts"]["pending"] > 0
    assert len(fleet.model.requests) * CALL_USD <= 0.01 + 2 * CALL_USD
    assert name in (fleet.signals / "events").read_text()

    fleet.dip("resume", name, "--max-cost=100", "--detach")
    fleet.holder("last")
    assert fleet.json("status", name[:6])["status"] == "running"
    fleet.dip("cancel", name)
    last = fleet.json("status", name)["items"][7]
    assert last["stage"] == "stopped" and "`dip cancel`" in last["message"], last
    summary = fleet.json("resume", name, code=4)
    assert [it["stage"] for it in summary["items"]] == ["succeeded", "failed", "waiting"] + ["succeeded"] * 5

    fleet.dip("answer", summary["items"][2]["run_id"], "Yes")
    until("the batch has ended", lambda: fleet.json("status", name)["status"] == "fail")
    assert fleet.json("status", name)["counts"]["succeeded"] == 7
    assert len(fleet.model.requests) == 8
    assert "Check" in fleet.dip("report", name)


def waiting(fleet: Fleet, _: int) -> None:
    """A batch whose items all wait says so, a cancel ends an item's wait, and `--notify` can answer a gate."""
    worker = fleet.worker()
    summary = fleet.json(*write_batch(fleet, 2, {"Ask": GATE, "End": "true"}), *NOTIFY, code=4)
    name, (first, second) = summary["batch_id"], [it["run_id"] for it in summary["items"]]

    def told() -> list[str]:
        return [it["summary"]["status"] for it in events(fleet) if "batch_id" in it]

    assert told() == ["paused_gate"]
    worker.kill(signal.SIGTERM)
    fleet.dip("cancel", first)
    assert [it["stage"] for it in fleet.json("status", name)["items"]] == ["stopped", "waiting"]
    assert fleet.json("status", first)["status"] == "stopped"
    fleet.worker()
    until("the cancel is told", lambda: told() == ["paused_gate", "stopped"])
    until("the batch is idle", lambda: fleet.json("status", name)["status"] == "stopped")
    fleet.json("resume", name, code=4)
    for run in (first, second):
        fleet.dip("answer", run, "Yes")
    until("its end is told", lambda: told()[-1] == "success")

    own = {name: it for name, it in fleet.environment.items() if name.startswith(("AWS", "TEMPORAL", "DIP_STORE"))}
    (fleet.root / "fleet.env").write_text("".join(f"export {name}={value}\n" for name, value in own.items()))
    find = """id=$(sed -n '/"event":"waiting"/s/.*"run_id":"\\([0-9a-f]*\\)".*/\\1/p'); [ -n "$id" ] || exit 0"""
    answer = f'{find}; . {fleet.root}/fleet.env; {fleet.program} answer "$id" Yes'
    run = fleet.start(workflow({"Ask": GATE, "End": "true"}), "--notify", answer)
    until("it has been answered", lambda: fleet.json("status", run)["status"] == "success")


def stores(fleet: Fleet, _: int) -> None:
    """Whoever has another store than the workers is told, and a run that is gone hides no other."""
    ours, other = fleet.root / "ours", fleet.root / "other"
    ours.mkdir()
    other.mkdir()
    fleet.environment["DIP_STORE"], elsewhere = f"file://{ours}", f"file://{other}"
    many = write_batch(fleet, 1, {"One": "true", "Two": "true"})
    one = ["run", "../batch.dip", "--fleet"]
    early = [fleet.spawn(*words, DIP_STORE=elsewhere) for words in (one, many)]
    until("both are stored", lambda: len(list(other.glob("runs/*"))) == 2 and list(other.glob("batches/*")))
    fleet.worker()
    for process in early:
        assert "another store" in fleet.finish(process, code=1)[1]
    for words in (one, many):
        assert "another store" in fleet.dip(*words, code=1, DIP_STORE=elsewhere)
    assert len(list(other.glob("runs/*"))) == 2

    gone, kept = (fleet.json(*one)["run_id"] for _ in range(2))
    shutil.rmtree(ours / "runs" / gone)
    until("the other is listed", lambda: [it["run_id"] for it in fleet.json("list", "--fleet")] == [kept])
    assert "leaves out 3 runs" in fleet.dip("list", "--fleet")


TRIALS: list[Callable[[Fleet, int], None]] = [
    failover,
    frozen,
    gates,
    controls,
    secrets,
    refusals,
    budget,
    waiting,
    stores,
    batch,
    parked,
    outages,
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dip", type=Path)
    parser.add_argument("servers", type=Path)
    parser.add_argument("trials", nargs="*")
    parser.add_argument("--items", type=int, default=40, help="the size of the batch that meets kills")
    arguments = parser.parse_intermixed_args()
    named = {trial.__name__: trial for trial in TRIALS}
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        servers = Servers(arguments.servers, Path(scratch).resolve())
        for name in arguments.trials or named:
            fleet, start = Fleet(arguments.dip, servers, name), time.monotonic()
            try:
                named[name](fleet, arguments.items)
                print(f"ok    {name} ({time.monotonic() - start:.0f} s)", flush=True)
            except (AssertionError, LookupError, OSError, ValueError, subprocess.SubprocessError):
                failures += 1
                logs = (f"{it.name}:\n{it.log.read_text()[-2000:]}" for it in fleet.workers[-4:])
                print(f"FAIL  {name}", traceback.format_exc(), *logs, sep="\n", flush=True)
            fleet.close()
        servers.stop()
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
