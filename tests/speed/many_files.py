"""A project of many small files for a run to work in."""

import os
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

FILES_IN_A_DIRECTORY = 20


@dataclass
class Project:
    path: Path
    files: int
    in_git: bool

    def reset(self) -> None:
        """Makes it the first time, and later undoes what a run did to the repository."""
        if not self.path.exists():
            self.make()
        shutil.rmtree(self.path / ".tracker", ignore_errors=True)
        if self.in_git:
            self.git("worktree", "prune")
            self.git("reset", "--hard", "first")

    def make(self) -> None:
        # Git reads every file that is as new as its index, which in a real project few are.
        yesterday = time.time() - 86_400
        for at in range(self.files):
            directory, name = divmod(at, FILES_IN_A_DIRECTORY)
            file = self.path / f"d{directory}/f{name}"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"line of file {at}\n" * 20)
            os.utime(file, (yesterday, yesterday))
        if self.in_git:
            self.git("init")
            self.git("add", "--all")
            self.git("-c", "user.name=b", "-c", "user.email=b@example.com", "-c", "gc.auto=0", "commit", "-m", "First")
            self.git("tag", "first")
            self.git("gc")
        os.sync()

    def git(self, *arguments: str) -> None:
        environment = {"PATH": os.defpath, "HOME": str(self.path.parent)}
        subprocess.run(["git", *arguments], cwd=self.path, env=environment, check=True, capture_output=True)
