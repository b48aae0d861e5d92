#!/usr/bin/env python3
"""What a fleet adds to each step and each run, how soon it fails over, and how it scales.

SCRIPT=tests/speed/fleet.py tests/peers/fleet.sh target/release/dip SERVERS
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "peers/fleet"))

from cluster import Fleet, Servers, pause
from model import Reply, Request
from trials import workflow, write_batch

STEPS = 200
ROUNDS = 5
SLOTS = 2
ITEMS_FOR_A_SLOT = 3
MODEL_SECONDS = 8


def costs(fleet: Fleet) -> None:
    """A step's cost is the slope from a run of two steps to a long one. Each step changes a file."""
    fleet.worker()
    figures = {}
    for steps in (2, 2 + STEPS):
        (fleet.root / "flow.dip").write_text(workflow({f"S{n}": f"echo {n} > file" for n in range(steps)}))
        local, remote = [], []
        for _ in range(ROUNDS):
            start = time.time()
            fleet.dip("run", "../flow.dip", "--worktree")
            local.append(time.time() - start)
            start, ends = time.time(), fleet.workers[0].log.read_text().count("is over")
            run = fleet.json("run", "../flow.dip", "--fleet", "--detach")["run_id"]
            while fleet.workers[0].log.read_text().count("is over") == ends:
                time.sleep(0.005)
            remote.append(time.time() - start)
        assert fleet.json("status", run)["status"] == "success"
        sizes, events = fleet.servers.keys(f"{fleet.name}/runs/{run}/").values(), fleet.servers.history(run)
        medians = (1000 * statistics.median(it) for it in (local, remote))
        figures[steps] = [*medians, len(sizes), sum(sizes) / 1024, len(events)]
    short, long = figures.values()
    print("| | On one machine, ms | On a fleet, ms | Objects | KiB stored | Temporal's events |\n" + "|---" * 6 + "|")
    print("| A run of two steps", *(f"{it:.0f}" for it in short), sep=" | ", end=" |\n")
    print(
        "| Each further step",
        *(f"{(b - a) / STEPS:.1f}" for a, b in zip(short, long, strict=True)),
        sep=" | ",
        end=" |\n",
    )


def failover(fleet: Fleet) -> None:
    """From the kill until the next node runs on another worker, with the default setting."""
    del fleet.environment["DIP_FAILOVER"]
    fleet.worker()
    times = []
    for round in range(3):
        fleet.start(workflow({"Wait": pause(f"wait{round}"), "Next": pause(f"next{round}")}))
        holder = fleet.holder(f"wait{round}")
        fleet.worker().await_line("takes")
        time.sleep(round)
        start = time.monotonic()
        holder.kill()
        fleet.holder(f"next{round}")
        times.append(time.monotonic() - start)
        fleet.release(f"next{round}")
    print(f"\nFailover: {min(times):.1f} to {max(times):.1f} s")


def throughput(fleet: Fleet) -> None:
    def slowly(_: Request) -> Reply:
        time.sleep(MODEL_SECONDS)
        return Reply("Done.")

    fleet.model.script = slowly
    print("\n| Workers | Items | Items a minute | Of linear |\n" + "|---" * 4 + "|")
    rates: list[float] = []
    for workers in range(1, 5):
        fleet.worker(SLOTS).await_line("takes")
        items = workers * SLOTS * ITEMS_FOR_A_SLOT
        words = write_batch(fleet, items, {"Work": "agent Work.", "Keep": "echo ${params.n} > n"})
        start = time.monotonic()
        summary = json.loads(fleet.finish(fleet.spawn(*words, f"--parallel={workers * SLOTS}", "--format=json"))[0])
        rates.append(60 * items / (time.monotonic() - start))
        assert summary["counts"]["succeeded"] == items
        print(f"| {workers} | {items} | {rates[-1]:.1f} | {rates[-1] / rates[0] / workers:.0%} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dip", type=Path)
    parser.add_argument("servers", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        servers = Servers(arguments.servers, Path(scratch).resolve())
        for measure in (costs, failover, throughput):
            fleet = Fleet(arguments.dip, servers, measure.__name__)
            measure(fleet)
            fleet.close()
        servers.stop()


if __name__ == "__main__":
    main()
