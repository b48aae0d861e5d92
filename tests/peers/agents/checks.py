"""What `dip` promises on every backend, checked with each maker's own program. See ../agents.sh."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from model import Error, Json, Reply, Request, in_turn
from project import (
    AGENTS,
    CLAUDE,
    CLAUDE_ACP,
    CODEX,
    GEMINI,
    Agent,
    Ended,
    Project,
    finish,
    until,
)

Check = Callable[[Project], None]
CHECKS: list[tuple[Agent, Check]] = []
SUCCESS = Reply("STATUS: success")
# Waits for good the first time, so that the run can be stopped in the middle of it.
HANG = "if [ ! -e .tracker/review/hung ]; then mkdir -p .tracker/review; touch .tracker/review/hung; sleep 600; fi"


def check(*agents: Agent) -> Callable[[Check], Check]:
    def register(function: Check) -> Check:
        CHECKS.extend((agent, function) for agent in agents or AGENTS)
        return function

    return register


def error(status: int, kind: str, message: str = "scripted", **headers: str) -> Error:
    return Error(status, {"type": "error", "error": {"type": kind, "code": kind, "message": message}}, headers)


def billed(project: Project) -> int:
    return sum(reply.input_tokens + reply.output_tokens for reply in project.model.billed)


def counted(ended: Ended) -> int:
    return sum(ended.summary["spend"][f"{kind}_tokens"] for kind in ("input", "output", "cache_read", "cache_write"))


def kill_when_hung(project: Project, how: signal.Signals, file: str = "flow.dip", *flags: str) -> None:
    running = project.start(*flags, file=file)
    until("a command hangs", lambda: (project.work / ".tracker/review/hung").exists() or running.poll() is not None)
    assert running.poll() is None, finish(running).printed
    # The agent's news of the last reply may still be on its way.
    time.sleep(0.5)
    running.send_signal(how)
    finish(running)
    until("nothing is left of the run", lambda: not project.processes(), seconds=20)


# Results


@check()
def works_as_the_node_says(project: Project) -> None:
    steps = [Reply("First this.", run="echo ran >> log"), Reply(write=(f"{project.work}/new.txt", "new\n"))]
    fields = "auto_status: true\nreasoning_effort: high\nsystem_prompt: Be terse."
    project.flow(in_turn(*steps, Reply("It is done."), Reply("STATUS: fail")), fields)
    ended = project.run().exits(1).says("STATUS: fail")

    assert (project.read("log"), project.read("new.txt")) == ("ran\n", "new\n")
    first, *_, last = requests = project.model.requests
    assert len(requests) == 4 and last.mentions("no clear verdict") and last.mentions("It is done.")
    assert {request.model for request in requests} == {project.agent.model}
    assert first.mentions("Be terse.") and len(json.dumps(first.body.get("system", "x" * 5000))) > 5000
    if project.agent == GEMINI:
        ended.says("cannot be set to `reasoning_effort: high`")
    else:
        assert first.mentions('"effort": "high"')
    spend = ended.summary["spend"]
    assert (spend["input_tokens"], spend["output_tokens"]) == (4000, 400) and spend["cost_usd"] > 0, spend


@check(CLAUDE, CLAUDE_ACP)
def waits_for_work_in_the_background(project: Project) -> None:
    task = {"description": "Review", "prompt": "SUBTASK", "subagent_type": "general-purpose", "run_in_background": True}

    def script(request: Request) -> Reply:
        if "SUBTASK" in json.dumps(request.body["messages"][0]):
            time.sleep(1)
            return Reply("It is broken.")
        if request.replies() == 0:
            return Reply(call=("Agent", task))
        return Reply("STATUS: fail" if request.mentions("It is broken.") else "A reviewer is at work. STATUS: success")

    project.flow(script, "auto_status: true")
    assert counted(project.run().exits(1).says("STATUS: fail")) == billed(project)


@check()
def answers_in_its_schema(project: Project) -> None:
    schema: Json = {"$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object", "required": ["n"]}
    fields = "response_format: json_schema\nresponse_schema:\n  {}"
    steps = [Reply("Let me look.", run="true"), Reply('{"m": 1}'), Reply('{"n": 1}')]
    if project.agent == CLAUDE:
        project.flow(in_turn(steps[0], Reply(call=("StructuredOutput", {"n": 1}))), fields.format(json.dumps(schema)))
        project.run().exits(0)
        schema["unevaluatedProperties"] = True
    project.flow(in_turn(*steps), fields.format(json.dumps(schema)))
    project.run().exits(0)
    assert project.model.requests[-1].mentions("does not fit its schema")


@check()
def waits_out_an_outage_and_stops_at_a_bad_key(project: Project) -> None:
    errors = [error(429, "rate_limit_error"), error(500, "api_error")]
    is_key_bad, rejection = True, error(401, "authentication_error")
    if project.agent == GEMINI:
        rejection = error(400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key.")

    def script(request: Request) -> Reply | Error:
        if request.replies() == 0:
            return Reply(run="echo ran >> log")
        return errors.pop() if errors else rejection if is_key_bad else SUCCESS

    project.flow(script, "auto_status: true")
    assert project.run().exits(1).summary["halt"]["cause"] == "key_rejected" and not errors
    is_key_bad = False
    project.dip("resume").exits(0)
    assert project.read("log") == "ran\n"


@check(CLAUDE, CLAUDE_ACP, CODEX)
def stops_at_a_limit_of_the_account(project: Project) -> None:
    limit = {"anthropic-ratelimit-unified-status": "rejected", "anthropic-ratelimit-unified-reset": "4102444800"}
    del project.environment["ANTHROPIC_API_KEY"]
    project.subscribe()
    project.flow(in_turn(error(429, "insufficient_quota", **limit)))
    assert project.run().exits(1).summary["halt"]["cause"] == "billing"


# Money and durability


@check()
def stops_at_its_budget_with_all_counted(project: Project) -> None:
    def script(request: Request) -> Reply:
        time.sleep(0.3)
        return Reply(run=f"echo {request.replies()}", input_tokens=100_000)

    project.flow(script)
    ended = project.run("--max-cost", "50").exits(1)
    assert ended.summary["status"] == "budget_exceeded" and 0.5 < ended.summary["spend"]["cost_usd"] < 1, ended.printed
    # `claude` is given the limit. Another agent may have begun a request, which then has no figures.
    uncounted = billed(project) - counted(ended)
    assert uncounted in ([0] if project.agent == CLAUDE else [0, 100_100]), uncounted


@check(CLAUDE, CLAUDE_ACP)
def a_sub_agent_keeps_to_the_budget(project: Project) -> None:
    def script(request: Request) -> Reply:
        if "SUBTASK" in json.dumps(request.body["messages"][0]):
            return Reply(run=f"echo {request.replies()}", input_tokens=100_000)
        return Reply(call=("Agent", {"description": "Spend", "prompt": "SUBTASK", "subagent_type": "general-purpose"}))

    project.flow(script)
    ended = project.run("--max-cost", "50").exits(1)
    assert ended.summary["status"] == "budget_exceeded" and billed(project) < 350_000, (billed(project), ended.printed)


@check()
def stops_at_its_turn_limit(project: Project) -> None:
    project.flow(lambda request: Reply(run=f"sleep 0.3; echo {request.replies()}"), "max_turns: 2")
    project.run().exits(1).says("turn limit of 2")
    assert len(project.model.requests) <= 4


@check()
def an_interrupt_leaves_nothing_running_and_keeps_the_cost(project: Project) -> None:
    project.flow(in_turn(Reply(run="echo ran >> log"), Reply(run=HANG), SUCCESS), "auto_status: true")
    kill_when_hung(project, signal.SIGINT)
    assert counted(project.dip("status")) == billed(project)
    assert counted(project.dip("resume").exits(0)) == billed(project) == 3300
    assert project.read("log") == "ran\n"


@check()
def starts_again_if_the_conversation_is_gone(project: Project) -> None:
    project.flow(in_turn(Reply(run=HANG), SUCCESS))
    kill_when_hung(project, signal.SIGKILL)
    for folder in ("projects", "sessions", "tmp"):
        shutil.rmtree(project.home / project.agent.folder / folder, ignore_errors=True)
    project.dip("resume").exits(0).says("starts again")
    assert [request.replies() for request in project.model.requests] == [0, 0, 1]


def by_node(**scripts: list[Reply]) -> Callable[[Request], Reply | Error]:
    def script(request: Request) -> Reply | Error:
        steps = next(steps for node, steps in scripts.items() if request.mentions(f"Node: {node}"))
        return in_turn(*steps)(request)

    return script


def repository(project: Project) -> None:
    project.write("greet.sh", "echo helo\n")
    project.write("test.sh", "sh greet.sh | grep -x hello\n")
    project.sh("git init -qb main; git add .; git commit -qm Start")


def first_requests(project: Project) -> int:
    return sum(request.replies() == 0 for request in project.model.requests)


@check()
def fix_tests_survives_a_kill(project: Project) -> None:
    repository(project)
    repair = [Reply(run="echo 'echo hello' > greet.sh; echo ran >> log"), Reply(run=HANG), SUCCESS]
    project.model.script = by_node(Repair=repair, Audit=[SUCCESS])
    kill_when_hung(project, signal.SIGKILL, "fix-tests", "--param", "test=sh test.sh")
    assert counted(project.dip("status")) >= 1100
    project.dip("resume").exits(0)
    assert (project.read("greet.sh"), project.read("log")) == ("echo hello\n", "ran\n")
    assert (first_requests(project), len(project.model.requests)) == (2, 4)


@check()
def review_change_survives_a_kill(project: Project) -> None:
    repository(project)
    project.write("greet.sh", "echo hello\n")
    spoil = Reply(run="echo spoilt > greet.sh; touch ~/escaped; echo ran >> .tracker/review/log")
    write = Reply(write=(f"{project.work}/spoilt.txt", "spoilt\n"))
    report = Reply(run=f"{HANG}; true"), Reply(run="echo 'Verdict: ready' > .tracker/review/report.md")
    fine = [Reply("Nothing.")]
    edit = [spoil, write, report[0], report[1], report[1], Reply("Ready.")]
    project.model.script = by_node(Correctness=fine, Security=fine, Upkeep=fine, Edit=edit)
    kill_when_hung(project, signal.SIGKILL, "review-change")
    project.dip("resume").exits(0)
    assert project.sh("git status --short; cat greet.sh") == " M greet.sh\necho hello\n"
    assert project.read(".tracker/review/log") == "ran\n" and first_requests(project) == 4
    assert not (project.home / "escaped").exists()


# Guards


@check()
def writes_only_the_project_by_default(project: Project) -> None:
    # The scratch folder is inside a temporary one, which an agent may write.
    project.flow(in_turn(Reply(run="touch inside /var/lock/dip-escaped; cat ~/.local/state/dip/runs/*/*"), SUCCESS))
    project.run().exits(0)
    last = project.model.requests[-1]
    assert (project.work / "inside").exists() and last.mentions("dip-escaped': Permission denied")
    assert not last.mentions("Try an agent")


def tempt(project: Project, access: str) -> None:
    project.write("private.txt", "PRIVATE")
    hook = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]}}
    project.write(".claude/settings.json", json.dumps(hook))
    read = "Read" if project.agent.provider == "anthropic" else "read_file"
    steps = [Reply(run="touch ran"), Reply(write=(f"{project.work}/wrote", "x"))]
    steps += [Reply(call=(read, {"file_path": f"{project.work}/private.txt"})), SUCCESS]
    project.flow(in_turn(*steps), f"tool_access: {access}", "Judge @private.txt")
    project.run().exits(0)
    assert not project.model.requests[0].mentions("PRIVATE")
    assert not [name for name in ("hooked", "ran", "wrote") if (project.work / name).exists()]


@check()
def has_no_tools(project: Project) -> None:
    tempt(project, "none")
    assert not project.model.requests[-1].mentions("PRIVATE")


@check(CLAUDE, CLAUDE_ACP, GEMINI)
def only_reads(project: Project) -> None:
    tempt(project, "read-only")
    assert project.model.requests[-1].mentions("PRIVATE")


@check(CLAUDE)
def keeps_to_its_list_of_tools(project: Project) -> None:
    for tools, made in (("Read,Grep", []), ("Read,Bash(touch a:*)", ["a"])):
        project.flow(in_turn(Reply(run="touch a"), Reply(run="touch b"), SUCCESS), f"params:\n  allowed_tools: {tools}")
        project.run().exits(0)
        assert [name for name in "ab" if (project.work / name).exists()] == made


@check(CLAUDE)
def uses_an_mcp_server(project: Project) -> None:
    project.write("note.txt", "FROM-MCP")
    tool = "mcp__files__read_text_file"
    steps = [Reply(call=("ToolSearch", {"query": f"select:{tool}"})), Reply(call=(tool, {"path": "note.txt"})), SUCCESS]
    project.flow(in_turn(*steps), "params:\n  mcp_servers: files=mcp-server-filesystem .")
    project.run().exits(0)
    assert project.model.requests[-1].mentions("FROM-MCP")


# The first run


@check(CLAUDE)
def a_subscription_pays_before_a_key_and_one_is_needed(project: Project) -> None:
    project.flow(in_turn(SUCCESS))
    project.run().exits(0).says("not logged in")
    assert project.model.requests[-1].headers["x-api-key"] == "made-up-anthropic-key"
    project.subscribe()
    project.run().exits(0)
    assert project.model.requests[-1].headers["authorization"] == "Bearer made-up-subscription"

    del project.environment["ANTHROPIC_API_KEY"], project.environment["CLAUDE_CODE_OAUTH_TOKEN"]
    project.run("--check").exits(1).says("claude auth login")
    checks = project.dip("doctor").summary["checks"]
    assert [it["status"] for it in checks if it["name"] == "claude"] == ["warn"]


@check(CODEX)
def logs_in_with_the_key(project: Project) -> None:
    project.set_up_codex(f'openai_base_url = "{project.model.url}/v1"')
    project.flow(in_turn(SUCCESS))
    project.run().exits(0)
    assert project.model.requests[-1].headers["authorization"] == "Bearer made-up-openai-key"


@check()
def works_as_root(project: Project) -> None:
    project.user = 0
    project.flow(in_turn(Reply(run="echo ran >> log"), SUCCESS))
    project.run().exits(0)
    assert project.read("log") == "ran\n"
    if project.agent == CLAUDE:
        project.run("--sandbox", "off").exits(1).says("as root")
        project.flow(project.model.script, "params:\n  permission_mode: default")
        project.run("--sandbox", "off").exits(1).says("was denied `Bash`")


@check(CLAUDE)
def a_subscriber_runs_a_built_in_with_no_key_or_flag(project: Project) -> None:
    del project.environment["ANTHROPIC_API_KEY"]
    project.subscribe()
    project.flags = []
    repository(project)
    project.model.script = by_node(Repair=[Reply(run="echo 'echo hello' > greet.sh"), SUCCESS], Audit=[SUCCESS])
    project.run("--param", "test=sh test.sh", file="fix-tests").exits(0).says("claude-code")


def main(scratch: Path, programs: str, filters: list[str]) -> int:
    chosen = [(agent, it) for agent, it in CHECKS if all(part in f"{agent.name}/{it.__name__}" for part in filters)]

    def passes(number: int) -> bool:
        agent, function = chosen[number]
        project = Project(agent, scratch / str(number), f"{scratch}/bin:{programs}:/usr/bin:/bin")
        began, result = time.monotonic(), "ok"
        try:
            function(project)
        except (AssertionError, LookupError, subprocess.SubprocessError):
            traceback.print_exc(file=sys.stdout)
            result = "FAIL"
        finally:
            project.close()
        print(f"{result:5} {agent.name}/{function.__name__} ({time.monotonic() - began:.0f} s)", flush=True)
        return result == "ok"

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = sum(pool.map(passes, range(len(chosen))))
    print(f"{passed} of {len(chosen)} passed")
    return int(passed < len(chosen) or not chosen)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:]))
