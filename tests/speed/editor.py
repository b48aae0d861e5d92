"""A language client that types into a workflow and waits for its diagnostics (Linux only)."""

import json
import re
import subprocess
import time
from pathlib import Path
from typing import Any

# A letter in the target of an edge breaks the graph, and deleting it mends the graph again.
PLACES = {"prompt": r"prompt:\s+\S", "edge": r"\n +\w+ -> \w", "command": r"command:\s+\S", "placeholder": r"\$\{\w"}
FULL_SYNC = 1


class Editor:
    def __init__(self, server: "subprocess.Popen[bytes]", workflow: Path) -> None:
        self.server = server
        self.uri, self.text, self.version = workflow.resolve().as_uri(), workflow.read_text(), 0
        self.send(encode("initialize", {"capabilities": {}}, id=1))
        self.wants_whole_text = json.loads(self.receive())["result"]["capabilities"]["textDocumentSync"] == FULL_SYNC
        self.send(encode("initialized", {}))
        file = {"uri": self.uri, "languageId": "dippin", "version": 0, "text": self.text}
        self.time(encode("textDocument/didOpen", {"textDocument": file}))

    def middle(self, place: str) -> int:
        found = [match.end() for match in re.finditer(PLACES[place], self.text)]
        return found[len(found) // 2]

    def edit(self, at: int) -> float:
        """Types a letter, or deletes the last one. Each is new, so that no cache of earlier texts can help."""
        if self.version % 2:
            return self.replace(at, 1, "")
        return self.replace(at, 0, chr(0x4E00 + self.version % 20000))

    def replace(self, at: int, length: int, new: str) -> float:
        line = self.text.count("\n", 0, at)
        column = at - self.text.rfind("\n", 0, at) - 1
        span = {"start": {"line": line, "character": column}, "end": {"line": line, "character": column + length}}
        self.text = self.text[:at] + new + self.text[at + length :]
        self.version += 1
        change = {"text": self.text} if self.wants_whole_text else {"range": span, "text": new}
        file = {"uri": self.uri, "version": self.version}
        return self.time(encode("textDocument/didChange", {"textDocument": file, "contentChanges": [change]}))

    def time(self, message: bytes) -> float:
        """Seconds until the last byte of the diagnostics."""
        start = time.perf_counter()
        self.send(message)
        while b"publishDiagnostics" not in self.receive():
            pass
        return time.perf_counter() - start

    def peak_mib(self) -> float:
        status = Path(f"/proc/{self.server.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024

    def send(self, message: bytes) -> None:
        assert self.server.stdin
        self.server.stdin.write(message)
        self.server.stdin.flush()

    def receive(self) -> bytes:
        assert self.server.stdout
        length = 0
        while header := self.server.stdout.readline().strip():
            if header.lower().startswith(b"content-length"):
                length = int(header.split(b":")[1])
        if not length:
            raise SystemExit("the server has ended")
        return self.server.stdout.read(length)


def encode(method: str, params: dict[str, Any], **more: int) -> bytes:
    body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
