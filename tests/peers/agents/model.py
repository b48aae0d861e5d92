"""A scripted model for the makers' own agents, in the three protocols that they speak."""

import json
import sys
import threading
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
# What the agents put in the model's mouth after an interruption.
FILLERS = ("No response requested.", "[The previous response was interrupted")


@dataclass
class Reply:
    text: str = ""
    # A shell command, or a file to write, by whichever tool the agent has for that.
    run: str = ""
    write: tuple[str, str] | None = None
    # A tool that only one agent has.
    call: tuple[str, Json] | None = None
    input_tokens: int = 1000
    output_tokens: int = 100


@dataclass
class Error:
    status: int
    body: Json = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Request:
    protocol: str
    model: str
    body: Json
    headers: dict[str, str]

    def mentions(self, text: str) -> bool:
        return text in json.dumps(self.body)

    def replies(self) -> int:
        """How often the model has spoken in this conversation."""
        items = self.body.get("messages") or self.body.get("contents") or self.body["input"]
        items = [item for item in items if not any(filler in json.dumps(item) for filler in FILLERS)]
        is_own = [
            item.get("role") in ("assistant", "model") or item.get("type", "").endswith("_call") for item in items
        ]
        return sum(own and not before for before, own in zip([False, *is_own], is_own, strict=False))


Script = Callable[[Request], Reply | Error]


def in_turn(*steps: Reply | Error) -> Script:
    """Chooses by the conversation, not by the count of requests, so that a resumed session goes on."""
    return lambda request: steps[min(request.replies(), len(steps) - 1)]


class Model(ThreadingHTTPServer):
    def __init__(self, script: Script) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.script = script
        self.requests: list[Request] = []
        self.billed: list[Reply] = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def handle_error(self, request: Any, client_address: Any) -> None:
        # An agent that is stopped hangs up.
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class Handler(BaseHTTPRequestHandler):
    server: Model
    protocol_version = "HTTP/1.1"

    def log_message(self, format: str, *args: object) -> None:
        pass

    def do_GET(self) -> None:
        """Tells Codex at once that there are no WebSockets here."""
        self.send(426, {})

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        if "count_tokens" in self.path or "countTokens" in self.path:
            return self.send(200, {"input_tokens": 100, "totalTokens": 100})
        if "/models/" in self.path:
            request = Request("gemini", self.path.split("/models/")[1].split(":")[0], body, headers)
        else:
            request = Request("anthropic" if "/messages" in self.path else "responses", body["model"], body, headers)

        if is_side_call(request, self.path):
            step: Reply | Error = Reply("{}", input_tokens=0, output_tokens=0)
        else:
            self.server.requests.append(request)
            step = self.server.script(request)
        if isinstance(step, Error):
            return self.send(step.status, step.body, step.headers)
        self.server.billed.append(step)
        events = list(STREAMS[request.protocol](request, step))
        if ":generateContent" in self.path:
            return self.send(200, events[0])
        named = (f"event: {event['type']}\n" if "type" in event else "" for event in events)
        stream = "".join(f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(named, events, strict=True))
        self.send(200, stream, {"content-type": "text/event-stream"})

    def send(self, status: int, body: Json | str, headers: dict[str, str] | None = None) -> None:
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in {"content-type": "application/json", **(headers or {})}.items():
            self.send_header(name, value)
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


def is_side_call(request: Request, path: str) -> bool:
    """The agents also ask small models for titles and routing."""
    if request.protocol == "anthropic":
        return "tools" not in request.body or "title" in json.dumps(request.body.get("output_config", {}))
    return request.model == "gpt-5.6-luna" or ":generateContent" in path


def tool_call(reply: Reply, shell: str, write: str) -> tuple[str, Json] | None:
    if reply.run:
        return shell, {"command": reply.run}
    if reply.write:
        return write, {"file_path": reply.write[0], "content": reply.write[1]}
    return reply.call


def fresh(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:12]}"


def anthropic(request: Request, reply: Reply) -> Iterator[Json]:
    usage = {"input_tokens": reply.input_tokens, "output_tokens": 1}
    message = {"id": fresh("msg"), "type": "message", "role": "assistant", "model": request.model, "content": []}
    yield {"type": "message_start", "message": {**message, "usage": usage}}
    blocks: list[tuple[Json, Json]] = []
    if reply.text:
        blocks.append(({"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text}))
    if call := tool_call(reply, "Bash", "Write"):
        block = {"type": "tool_use", "id": fresh("toolu"), "name": call[0], "input": {}}
        blocks.append((block, {"type": "input_json_delta", "partial_json": json.dumps(call[1])}))
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": reply.output_tokens}}
    yield {"type": "message_stop"}


def responses(request: Request, reply: Reply) -> Iterator[Json]:
    """Codex has one tool, which takes JavaScript."""
    response = {"id": fresh("resp"), "model": request.model}
    yield {"type": "response.created", "response": response}
    if reply.text:
        item: Json = {"type": "message", "id": fresh("msg"), "role": "assistant", "content": []}
        yield {"type": "response.output_item.added", "item": item}
        yield {"type": "response.output_text.delta", "item_id": item["id"], "delta": reply.text}
        content = [{"type": "output_text", "text": reply.text}]
        yield {"type": "response.output_item.done", "item": {**item, "content": content}}
    program = ""
    if reply.run:
        program = f"text((await tools.exec_command({json.dumps({'cmd': reply.run})})).output)"
    if reply.write:
        lines = "".join(f"+{line}\n" for line in reply.write[1].splitlines())
        patch = f"*** Begin Patch\n*** Add File: {reply.write[0]}\n{lines}*** End Patch\n"
        program = f"text(await tools.apply_patch({json.dumps(patch)}))"
    if reply.call:
        program = f"text(await tools.{reply.call[0]}({json.dumps(reply.call[1])}))"
    if program:
        item = {"type": "custom_tool_call", "call_id": fresh("call"), "name": "exec", "input": program}
        yield {"type": "response.output_item.done", "item": item}
    usage = {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens}
    usage["total_tokens"] = sum(usage.values())
    yield {"type": "response.completed", "response": {**response, "usage": usage}}


def gemini(request: Request, reply: Reply) -> Iterator[Json]:
    parts: list[Json] = [{"text": reply.text}] if reply.text else []
    if call := tool_call(reply, "run_shell_command", "write_file"):
        parts.append({"functionCall": {"name": call[0], "args": call[1]}, "thoughtSignature": "c2lnbmVk"})
    usage = {"promptTokenCount": reply.input_tokens, "candidatesTokenCount": reply.output_tokens}
    yield {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {**usage, "totalTokenCount": sum(usage.values())},
        "modelVersion": request.model,
    }


STREAMS = {"anthropic": anthropic, "responses": responses, "gemini": gemini}
