"""A scratch project and home, in which `dip` runs one maker's agent against the scripted model."""

import json
import os
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent

from model import Json, Model, Reply, Script, in_turn

NOBODY = 65534


@dataclass(frozen=True)
class Agent:
    name: str
    backend: str
    provider: str
    # Not the program's own default.
    model: str
    # The folder in its home that holds its conversations.
    folder: str


CLAUDE = Agent("claude", "claude-code", "anthropic", "claude-sonnet-4-6", ".claude")
CLAUDE_ACP = Agent("claude-acp", "acp", "anthropic", "claude-sonnet-4-6", ".claude")
CODEX = Agent("codex", "acp", "openai", "gpt-6-sol", ".codex")
GEMINI = Agent("gemini", "acp", "gemini", "gemini-2.5-pro", ".gemini")
AGENTS = [CLAUDE, CLAUDE_ACP, CODEX, GEMINI]

CODEX_SETTINGS = """{provider}
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""
GEMINI_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "general": {"enableAutoUpdate": False, "maxAttempts": 1},
}
WORKFLOW = """workflow Flow
  goal: "Try an agent"
  start: Work
  exit: Done

  agent Work
{fields}
    prompt:
      {prompt}

  tool Done
    timeout: 1m
    command:
      true

  edges
    Work -> Done  when ctx.outcome = success
"""


@dataclass
class Ended:
    code: int
    summary: Json
    printed: str

    def exits(self, code: int) -> "Ended":
        assert self.code == code, f"exit {self.code}, not {code}:\n{self.printed}"
        return self

    def says(self, text: str) -> "Ended":
        assert text in self.printed, f"no {text!r} in:\n{self.printed}"
        return self


class Project:
    def __init__(self, agent: Agent, root: Path, path: str) -> None:
        self.agent, self.root, self.work, self.home = agent, root, root / "work", root / "home"
        self.model = Model(in_turn(Reply("Done.")))
        self.user = NOBODY
        self.flags = ["--backend", agent.backend, "--provider", agent.provider, "--model", agent.model]
        self.environment = {
            "PATH": path,
            "HOME": str(self.home),
            "TMPDIR": str(root / "tmp"),
            "SHELL": "/bin/bash",
            "ANTHROPIC_BASE_URL": self.model.url,
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "made-up-anthropic-key",
            "OPENAI_API_KEY": "made-up-openai-key",
            "GEMINI_API_KEY": "made-up-gemini-key",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "DISABLE_AUTOUPDATER": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "NO_BROWSER": "1",
        }
        for folder in (self.work, root / "tmp"):
            folder.mkdir(parents=True)
        self.set_up_codex('model_provider = "mock"')
        self.write("../home/.gemini/settings.json", json.dumps(GEMINI_SETTINGS))
        self.write("../home/.gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n")

    def set_up_codex(self, provider: str) -> None:
        self.write("../home/.codex/config.toml", CODEX_SETTINGS.format(provider=provider, url=self.model.url))

    def subscribe(self) -> None:
        self.environment["CLAUDE_CODE_OAUTH_TOKEN"] = "made-up-subscription"

    def write(self, name: str, content: str) -> None:
        path = (self.work / name).resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)

    def read(self, name: str) -> str:
        path = self.work / name
        return path.read_text() if path.exists() else ""

    def flow(self, script: Script, fields: str = "", prompt: str = "Do the task.") -> None:
        self.model.script = script
        self.write("flow.dip", WORKFLOW.format(fields=indent(fields, "    "), prompt=prompt))

    def spawn(self, *command: str) -> subprocess.Popen[str]:
        subprocess.run(["chown", "-R", f"{self.user}:{self.user}", self.root], check=True)
        return subprocess.Popen(
            command,
            cwd=self.work,
            env=self.environment,
            user=self.user,
            group=self.user,
            extra_groups=[],
            text=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )

    def start(self, *flags: str, file: str = "flow.dip") -> subprocess.Popen[str]:
        return self.spawn("dip", "run", file, "--format", "json", *self.flags, *flags)

    def run(self, *flags: str, file: str = "flow.dip") -> Ended:
        return finish(self.start(*flags, file=file))

    def dip(self, *arguments: str) -> Ended:
        return finish(self.spawn("dip", *arguments, "--format", "json"))

    def sh(self, script: str) -> str:
        return finish(self.spawn("sh", "-ec", script)).exits(0).printed

    def processes(self) -> list[int]:
        """Those that were started for this project, which alone have its home."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if f"HOME={self.home}".encode() in (process / "environ").read_bytes().split(b"\0"):
                    found.append(int(process.name))
            except OSError:
                pass
        return found

    def close(self) -> None:
        for process in self.processes():
            try:
                os.kill(process, 9)
            except ProcessLookupError:
                pass
        self.model.shutdown()
        self.model.server_close()


def finish(process: subprocess.Popen[str]) -> Ended:
    out, errors = process.communicate(timeout=180)
    return Ended(process.returncode, json.loads(out) if out.startswith("{") else {}, errors + out)


def until(what: str, holds: Callable[[], object], seconds: float = 90) -> None:
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline, f"waited in vain until {what}"
        time.sleep(0.05)
