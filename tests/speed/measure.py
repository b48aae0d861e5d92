"""Takes the time and the peak memory of a program, in a clean environment."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from editor import Editor
from many_files import Project

MOST_RUNS = 21
ENOUGH_SECONDS = 0.5
FEWEST_ROUNDS = 3
MOST_ROUNDS = 9
ENOUGH_SECONDS_IN_ALL = 20

Words = Sequence[str | Path]


@dataclass
class Figure:
    seconds: float
    mib: float


@dataclass
class Program:
    path: Path
    home: Path
    project: Project | None = None

    def start(self, command: Words, pipes: int) -> "subprocess.Popen[bytes]":
        environment = {"PATH": os.defpath, "HOME": str(self.home)}
        directory = self.project.path if self.project else self.home
        return subprocess.Popen(
            command, cwd=directory, env=environment, stdin=pipes, stdout=pipes, stderr=subprocess.DEVNULL
        )

    def once(self, command: Words, is_wall: bool, exit_code: int) -> float:
        """CPU time counts the program's children too."""
        if self.project:
            self.project.reset()
        start = time.perf_counter()
        process = self.start(command, subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != exit_code:
            raise SystemExit(f"exit code {process.returncode} from {' '.join(map(str, command))[:300]}")
        return time.perf_counter() - start if is_wall else usage.ru_utime + usage.ru_stime

    def peak_mib(self, command: Words, exit_code: int) -> float:
        # A child of Python would start with Python's own peak.
        peak = self.home / "peak"
        self.once(["time", "--quiet", "-f", "%M", "-o", peak, *command], is_wall=True, exit_code=exit_code)
        return int(peak.read_text()) / 1024

    def calls(self, *calls: Words, is_wall: bool = False, exit_code: int = 0) -> Figure:
        """All the calls together, one process for each."""
        commands = [(self.path, *call) for call in calls]
        mib = max(self.peak_mib(command, exit_code) for command in commands)
        return Figure(median(lambda: sum(self.once(command, is_wall, exit_code) for command in commands)), mib)

    def edits(self, workflow: Path, place: str, count: int | None = None) -> Figure:
        with self.start([self.path, "lsp"], subprocess.PIPE) as server:
            editor = Editor(server, workflow)
            at = editor.middle(place)
            if count:
                seconds = statistics.median(editor.edit(at) for _ in range(count))
            else:
                seconds = median(lambda: (editor.edit(at) + editor.edit(at)) / 2)
            figure = Figure(seconds, editor.peak_mib())
            server.terminate()
            return figure


def in_turns(trials: Sequence[Callable[[], Figure]]) -> list[Figure]:
    """A shared machine changes speed by the second, so programs that are compared take turns."""
    deadline = time.monotonic() + ENOUGH_SECONDS_IN_ALL
    rounds: list[list[Figure]] = []
    while len(rounds) < FEWEST_ROUNDS or (len(rounds) < MOST_ROUNDS and time.monotonic() < deadline):
        rounds.append([trial() for trial in trials])
    return [
        Figure(statistics.median(it.seconds for it in figures), statistics.median(it.mib for it in figures))
        for figures in zip(*rounds, strict=True)
    ]


def median(sample: Callable[[], float]) -> float:
    samples: list[float] = []
    while len(samples) < MOST_RUNS and sum(samples) < ENOUGH_SECONDS:
        samples.append(sample())
    return statistics.median(samples)
