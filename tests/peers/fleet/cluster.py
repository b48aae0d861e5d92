"""A Temporal server, an S3 store, workers and their users, all on loopback."""

import json
import os
import re
import signal
import subprocess
import sys
import time
import urllib.parse
import urllib.request
from collections.abc import Callable
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[1] / "agents"))

from model import Model, Reply

TEMPORAL = "127.0.0.1:17233"
S3 = "http://127.0.0.1:18433"
FILER = "http://127.0.0.1:8888"
STORE_KEY = "made-up-store-secret-4471"
MODEL_KEY = "sk-ant-made-up-model-key-9082"
DEPLOY_TOKEN = "made-up-deploy-token-5530"
PATIENCE = 40

# Gives the worker a disk that nobody else sees, at the path that every worker uses.
PRIVATELY = 'mount -t tmpfs none "$HOME" && cd "$HOME" && exec "$@"'


def until(what: str, holds: Callable[[], object], patience: float = PATIENCE) -> None:
    deadline = time.monotonic() + patience
    while not holds():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.05)


def fetch(url: str, method: str = "GET", body: bytes | None = None) -> bytes:
    with urllib.request.urlopen(urllib.request.Request(url, body, method=method), timeout=20) as response:
        return bytes(response.read())


def answers(url: str, method: str = "GET", body: bytes | None = None) -> bool:
    with suppress(OSError, HTTPException):
        fetch(url, method, body)
        return True
    return False


class Servers:
    def __init__(self, programs: Path, scratch: Path) -> None:
        self.programs, self.scratch = programs, scratch
        self.environment = {"HOME": str(scratch), "TEMPORAL_VERSION_CHECK_DISABLED": "1"}
        key = {"accessKey": "dip", "secretKey": STORE_KEY}
        identities = [
            {"name": "dip", "credentials": [key], "actions": ["Admin", "Read", "Write", "List"]},
            {"name": "anonymous", "actions": ["Read", "List"]},
        ]
        (scratch / "s3.json").write_text(json.dumps({"identities": identities}))
        (scratch / "s3").mkdir()
        self.start_store()
        self.start_temporal()

    def start(self, command: str) -> "subprocess.Popen[bytes]":
        name, *words = command.split()
        with (self.scratch / f"{name}.log").open("a") as log:
            return subprocess.Popen(
                [self.programs / name, *words], cwd=self.scratch, env=self.environment, stdout=log, stderr=log
            )

    def start_store(self) -> None:
        """On a busy machine SeaweedFS can come up cutting every object short, so it must first give one back."""
        for _ in range(3):
            self.store = self.start(
                "weed server -dir=s3 -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -s3 -s3.port=18433 "
                "-s3.config=s3.json -s3.port.iceberg=0 -volume.preStopSeconds=0 -master.volumeSizeLimitMB=64 "
                "-volume.max=40 -master.raftHashicorp"
            )
            with suppress(AssertionError):
                until("the store takes an object", lambda: answers(f"{FILER}/buckets/dip/ready", "PUT", bytes(4096)))
                until("the store gives it back", lambda: answers(f"{S3}/dip/ready"))
                return
            self.store.kill()
            self.store.wait()
        raise AssertionError(f"SeaweedFS does not work:\n{(self.scratch / 'weed.log').read_text()[-2000:]}")

    def start_temporal(self) -> None:
        self.temporal = self.start(
            "temporal server start-dev --headless --ip 127.0.0.1 --port 17233 --db-filename temporal.db "
            "--dynamic-config-value frontend.enableServerVersionCheck=false"
        )
        until("Temporal is up", lambda: self.ask_temporal("workflow", "count").returncode == 0)

    def restart_temporal(self, forgets: bool = False) -> None:
        self.temporal.kill()
        self.temporal.wait()
        if forgets:
            for file in self.scratch.glob("temporal.db*"):
                file.unlink()
        self.start_temporal()

    def stop(self) -> None:
        for server in (self.store, self.temporal):
            server.kill()
            server.wait()

    def ask_temporal(self, *words: str) -> "subprocess.CompletedProcess[str]":
        command = [str(self.programs / "temporal"), *words, "--address", TEMPORAL, "--output", "json"]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True, check=False)

    def history(self, workflow: str) -> list[Any]:
        return list(json.loads(self.ask_temporal("workflow", "show", "-w", workflow).stdout)["events"])

    def keys(self, prefix: str) -> dict[str, int]:
        """With the size of each."""
        found: dict[str, int] = {}
        while True:
            query = urllib.parse.urlencode({"prefix": prefix, "marker": max(found, default="")})
            page = fetch(f"{S3}/dip?{query}").decode()
            found |= {key: int(size) for key, size in re.findall(r"<Key>(.*?)</Key>.*?<Size>(\d+)<", page)}
            if "<IsTruncated>true" not in page:
                return found

    def objects(self, prefix: str) -> dict[str, bytes]:
        return {key: fetch(f"{S3}/dip/{key}") for key in self.keys(prefix)}


class Worker:
    def __init__(self, fleet: "Fleet", slots: int, variables: dict[str, str]) -> None:
        self.name = f"worker{len(fleet.workers)}"
        self.log = fleet.root / f"{self.name}.log"
        environment = {
            **fleet.environment,
            "HOME": str(fleet.root / "disk"),
            "ANTHROPIC_API_KEY": MODEL_KEY,
            "DIP_SECRET_DEPLOY": DEPLOY_TOKEN,
            "WORKER": self.name,
            **variables,
        }
        command = ["unshare", "--mount", "sh", "-c", PRIVATELY, "sh", str(fleet.program), "worker", f"--slots={slots}"]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)

    def await_line(self, text: str) -> None:
        until(f"{self.name} has said `{text}`", lambda: self.has_said(text))

    def has_said(self, text: str) -> bool:
        return text in self.log.read_text()

    def kill(self, how: signal.Signals = signal.SIGKILL) -> int:
        self.process.send_signal(how)
        return self.process.wait(PATIENCE)


class Fleet:
    """A queue, a part of the store, a scripted model and a git repository, for one trial."""

    def __init__(self, program: Path, servers: Servers, name: str) -> None:
        self.program, self.servers, self.name = program, servers, name
        self.root = servers.scratch / name
        self.work, self.signals = self.root / "work", self.root / "signals"
        for directory in (self.work, self.signals, self.root / "disk", self.root / "home"):
            directory.mkdir(parents=True)
        self.model = Model(lambda _: Reply("Done."))
        self.workers: list[Worker] = []
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.root / "home"),
            "TEMPORAL_ADDRESS": TEMPORAL,
            "DIP_QUEUE": name,
            "DIP_FAILOVER": "3",
            "DIP_STORE": f"s3://dip/{name}",
            "AWS_ENDPOINT": S3,
            "AWS_ACCESS_KEY_ID": "dip",
            "AWS_SECRET_ACCESS_KEY": STORE_KEY,
            "ANTHROPIC_BASE_URL": self.model.url,
            "SIGNALS": str(self.signals),
            **{f"GIT_{who}_{what}": "trial" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")},
        }
        self.write({".gitignore": "notes/\n*.log\n", "README": "A project.\n"})
        self.shell("git init -q -b main && git add . && git commit -qm Start")

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.work / name).write_text(text)

    def shell(self, command: str) -> str:
        return subprocess.check_output(command, shell=True, cwd=self.work, env=self.environment, text=True).strip()

    def worker(self, slots: int = 4, **variables: str) -> Worker:
        self.workers.append(Worker(self, slots, variables))
        return self.workers[-1]

    def spawn(self, *words: str, **variables: str) -> "subprocess.Popen[str]":
        pipes: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        environment = {**self.environment, **variables}
        return subprocess.Popen([self.program, *words], cwd=self.work, env=environment, text=True, **pipes)

    def finish(self, process: "subprocess.Popen[str]", code: int = 0, patience: float = PATIENCE) -> tuple[str, str]:
        out, err = process.communicate(timeout=patience)
        said = f"{out[:3000]}\n{err[-3000:]}"
        assert process.returncode == code, f"{process.args!r} exited with {process.returncode}:\n{said}"
        return out, err

    def dip(self, *words: str, code: int = 0, **variables: str) -> str:
        """Gives both streams."""
        return "".join(self.finish(self.spawn(*words, **variables), code))

    def json(self, *words: str, code: int = 0, **variables: str) -> Any:
        return json.loads(self.finish(self.spawn(*words, "--format=json", **variables), code)[0])

    def start(self, workflow: str, *flags: str) -> str:
        (self.root / "flow.dip").write_text(workflow)
        return str(self.json("run", "../flow.dip", "--fleet", "--detach", *flags)["run_id"])

    def holder(self, point: str) -> Worker:
        """The worker whose command has got to the point, and waits there."""
        mark = self.signals / point
        until(f"a command is at `{point}`", lambda: mark.exists() and mark.read_text().endswith("\n"))
        return next(worker for worker in self.workers if worker.name == mark.read_text().strip())

    def release(self, point: str) -> None:
        (self.signals / f"{point}.go").touch()

    def close(self) -> None:
        for worker in self.workers:
            worker.kill()
        self.model.shutdown()


def pause(point: str) -> str:
    """A command that waits, the first time that a worker runs it, until the point is released."""
    mark = f'"$SIGNALS/{point}"'
    wait = f"until [ -e {mark}.go ]; do sleep 0.1; done"
    return f'if [ -n "$WORKER" ] && [ ! -e {mark} ]; then echo "$WORKER" > {mark}; {wait}; fi'
