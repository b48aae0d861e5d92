"""Reads the DOT of well-formed pipelines. Graphviz refuses many of them, for values such as `900s`."""

import itertools
import re
from dataclasses import dataclass, field

Attributes = dict[str, str]

TOKEN = re.compile(r'\s+|//[^\n]*|#[^\n]*|/\*.*?\*/|("(?:\\.|[^"\\])*"|->|(?:-?[\w.]|:(?=\w))+|.)', re.DOTALL)
ESCAPES = {"n": "\n", "l": "\n", "t": "\t", "r": "", "\n": "", '"': '"', "\\": "\\"}


@dataclass
class Graph:
    attributes: Attributes = field(default_factory=dict)
    nodes: dict[str, Attributes] = field(default_factory=dict)
    edges: list[tuple[str, str, Attributes]] = field(default_factory=list)


def read(text: str) -> Graph:
    tokens = [found[1] for found in TOKEN.finditer(text) if found[1]][::-1]
    graph = Graph()

    def word() -> str:
        token = tokens.pop()
        if not token.startswith('"'):
            return token
        return re.sub(r"\\(.)", lambda found: ESCAPES.get(found[1], found[0]), token[1:-1], flags=re.DOTALL)

    def eat(*wanted: str) -> bool:
        return tokens[-1] in wanted and bool(tokens.pop())

    def attributes() -> Attributes:
        found = {}
        while eat("["):
            while not eat("]"):
                name, _, value = word(), word(), word()
                found[name] = value
                eat(",", ";")
        return found

    def end(defaults: dict[str, Attributes]) -> list[str]:
        if tokens[-1] in ("subgraph", "{"):
            return body({"node": dict(defaults["node"]), "edge": dict(defaults["edge"]), "graph": {}})
        name = word()
        graph.nodes.setdefault(name, dict(defaults["node"]))
        return [name]

    def body(defaults: dict[str, Attributes]) -> list[str]:
        while tokens.pop() != "{":
            pass
        mentioned: list[str] = []
        while not eat("}"):
            if eat(";", ","):
                continue
            if tokens[-1] in defaults:
                defaults[word()].update(attributes())
            elif tokens[-2] == "=":
                name, _, value = word(), word(), word()
                defaults["graph"][name] = value
            else:
                ends = [end(defaults)]
                while eat("->"):
                    ends.append(end(defaults))
                own = attributes()
                mentioned += itertools.chain(*ends)
                for name in ends[0] if len(ends) == 1 else []:
                    graph.nodes[name].update(own)
                for sources, targets in itertools.pairwise(ends):
                    graph.edges += [(a, b, defaults["edge"] | own) for a in sources for b in targets]
        return mentioned

    body({"node": {}, "edge": {}, "graph": graph.attributes})
    return graph
