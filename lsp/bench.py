#!/usr/bin/env python3
"""Times `dip lsp` from an edit to its diagnostics, and watches its memory (Linux only).

Each edit types or deletes one character: in the middle prompt or command, or in the target of the middle
edge, which breaks the graph and mends it again.
"""

import argparse
import json
import re
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

PLACES = {"prompt": r"prompt:\s+\S", "command": r"command:\s+\S", "edge": r"\n +\w+ -> \w"}


class Session:
    def __init__(self, program: str, workflow: Path) -> None:
        self.process = subprocess.Popen([program, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.uri, self.text, self.version = workflow.resolve().as_uri(), workflow.read_text(), 0
        self.send(encode("initialize", {"capabilities": {}}, id=1))
        self.receive()
        self.send(encode("initialized", {}))
        file = {"uri": self.uri, "languageId": "dippin", "version": 0, "text": self.text}
        self.time(encode("textDocument/didOpen", {"textDocument": file}))

    def send(self, message: bytes) -> None:
        assert self.process.stdin
        self.process.stdin.write(message)
        self.process.stdin.flush()

    def receive(self) -> bytes:
        assert self.process.stdout
        length = 0
        while header := self.process.stdout.readline().strip():
            if header.lower().startswith(b"content-length"):
                length = int(header.split(b":")[1])
        if not length:
            raise SystemExit("the server has ended")
        return self.process.stdout.read(length)

    def time(self, message: bytes) -> float:
        """Milliseconds until the last byte of the diagnostics."""
        start = time.perf_counter()
        self.send(message)
        while b"publishDiagnostics" not in self.receive():
            pass
        return (time.perf_counter() - start) * 1000

    def replace(self, at: int, length: int, new: str) -> float:
        line = self.text.count("\n", 0, at)
        column = at - self.text.rfind("\n", 0, at) - 1
        span = {"start": {"line": line, "character": column}, "end": {"line": line, "character": column + length}}
        self.text = self.text[:at] + new + self.text[at + length :]
        self.version += 1
        change = {"range": span, "text": new}
        file = {"uri": self.uri, "version": self.version}
        return self.time(encode("textDocument/didChange", {"textDocument": file, "contentChanges": [change]}))

    def resident_mib(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmRSS:")[1].split()[0]) / 1024


def encode(method: str, params: dict[str, Any], **more: int) -> bytes:
    body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


def measure(session: Session, place: str, edits: int) -> str:
    found = [match.end() for match in re.finditer(PLACES[place], session.text)]
    if not found:
        return f"{place}: the workflow has none"
    at, times, memory = found[len(found) // 2], [], []
    for edit in range(edits):
        # A new letter each time, so that no cache of earlier texts can help or hide growth.
        times.append(session.replace(at, 1, "") if edit % 2 else session.replace(at, 0, chr(0x4E00 + edit % 20000)))
        memory.append(session.resident_mib())
    median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    early, last = memory[edits // 10], memory[-1]
    return f"{place}: median {median:.2f} ms, p95 {slow:.2f} ms; {early:.1f} MiB after a tenth, {last:.1f} at the end"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the dip to measure")
    parser.add_argument("workflow", type=Path)
    parser.add_argument("--edits", type=int, default=200, help="an even number, for each place")
    arguments = parser.parse_args()
    session = Session(arguments.program, arguments.workflow)
    with session.process:
        for place in PLACES:
            print(measure(session, place, arguments.edits))


if __name__ == "__main__":
    main()
