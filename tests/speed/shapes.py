"""Workflows of a given shape and about a given number of nodes. Their commands do next to nothing."""

from collections.abc import Callable

STEPS = "".join(f"      {n}. Check point {n} of the plan against the code, and write down what differs.\n" for n in range(18))


def conditional(name: str) -> str:
    return f"  conditional {name}\n    label: {name}\n\n"


def tool(name: str, command: str = "true") -> str:
    return f"  tool {name}\n    timeout: 30s\n    command:\n      {command}\n\n"


def agent(name: str) -> str:
    prompt = f"      # {name}\n      The goal is ${{graph.goal}}.\n{STEPS}"
    return f'  agent {name}\n    label: "Work on {name}"\n    max_turns: 30\n    prompt:\n{prompt}\n'


def stages(size: int, nodes: str, edges: list[str]) -> str:
    """Repeats a stage, in which `%` is its number. It starts at `N%`, and `N+` starts the next."""
    count = size // nodes.count("\n\n")
    edge_lines = "".join(f"    {edge}\n" for edge in edges)

    def repeated(text: str) -> str:
        return "".join(text.replace("N+", f"N{at + 1}").replace("%", str(at)) for at in range(count))

    return (
        f'workflow Bench\n  goal: "Measure"\n  start: N0\n  exit: N{count}\n\n'
        "  defaults\n    model: claude-sonnet-4-6\n    provider: anthropic\n    max_restarts: 5\n\n"
        f"{repeated(nodes)}{conditional(f'N{count}')}  edges\n{repeated(edge_lines)}"
    )


def conditionals(size: int) -> str:
    return stages(size, conditional("N%"), ["N% -> N+"])


def tools(size: int) -> str:
    return stages(size, tool("N%"), ["N% -> N+"])


def writers(size: int) -> str:
    """Each tool changes another file of a repository."""
    return stages(size, tool("N%", "echo change % >> d%/f0"), ["N% -> N+"])


def worktrees(size: int) -> str:
    """A fork whose branches each change a file in a worktree, and are merged."""
    names = ", ".join(f"B{at}" for at in range(size))
    branches = "".join(tool(f"B{at}", f"echo change >> d{at}/f0") for at in range(size))
    return (
        'workflow Bench\n  goal: "Measure"\n  start: Fork\n  exit: Join\n\n'
        f"  parallel Fork -> {names}\n    params:\n      isolation: worktree\n\n{branches}"
        f"  fan_in Join <- {names}\n    params:\n      merge: sequential\n"
    )


def diamonds(size: int) -> str:
    forks = ["N% -> Yes% when ctx.outcome = success", "N% -> No% when ctx.outcome = fail"]
    return stages(size, "".join(map(conditional, ["N%", "Yes%", "No%"])), [*forks, "Yes% -> N+", "No% -> N+"])


def mixed(size: int) -> str:
    """In every ten nodes: six agents with prompts of 20 lines, two tools, a loop and a fork."""
    nodes = "".join(map(agent, ["N%", "Write%", "Mend%", "Style%", "Safety%", "Sum%"])) + tool("Try%") + tool("Scan%")
    nodes += "  parallel Split% -> Style%, Safety%, Scan%\n\n  fan_in Meet% <- Style%, Safety%, Scan%\n\n"
    edges = [
        "N% -> Write%",
        "Write% -> Try%",
        "Try% -> Split% when ctx.outcome = success",
        "Try% -> Mend% when ctx.outcome = fail",
        "Mend% -> Try% restart: true",
        "Meet% -> Sum%",
        "Sum% -> N+",
    ]
    return stages(size, nodes, edges)


def single(nodes: str, edges: str, start: str = "N") -> str:
    head = f'workflow Bench\n  goal: "Measure"\n  start: {start}\n  exit: Done\n\n'
    return f"{head}{nodes}{conditional('Done')}  edges\n{edges}"


def choices(size: int) -> str:
    """Each tool may fail, and so there are very many routes."""
    edges = ["N% -> N+ when ctx.outcome = success", "N% -> Mend% when ctx.outcome = fail", "Mend% -> N+"]
    return stages(size, tool("N%", "make") + tool("Mend%"), edges)


def markers(size: int) -> str:
    """One tool, with an edge for each marker that it may print."""
    first = tool("N", "./classify").replace("    timeout", '    marker_grep: "^(m[0-9]+)$"\n    timeout')
    edges = "".join(f"    N -> M{at} when ctx.tool_marker = m{at}\n    M{at} -> Done\n" for at in range(size))
    return single(first + "".join(tool(f"M{at}") for at in range(size)), edges)


def answers(size: int) -> str:
    """One gate, with an edge for each answer."""
    edges = "".join(f"    N -> A{at} label: a{at}\n    A{at} -> Done\n" for at in range(size))
    return single("  human N\n    mode: choice\n\n" + "".join(tool(f"A{at}") for at in range(size)), edges)


def fork(size: int) -> str:
    """One fork, with a tool in each branch."""
    names = ", ".join(f"B{at}" for at in range(size))
    nodes = f"  parallel N -> {names}\n\n  fan_in Join <- {names}\n\n"
    return single(nodes + "".join(tool(f"B{at}") for at in range(size)), "    Join -> Done\n")


def prose(size: int) -> str:
    """One agent, whose prompt has ten lines for each unit of size."""
    lines = "".join(f"      {at}. Check point {at % 50} against ${{graph.goal}}.\n\n" for at in range(5 * size))
    return single(f"  agent N\n    model: claude-sonnet-4-6\n    prompt:\n{lines}", "    N -> Done\n")


def untidy(size: int) -> str:
    """As `mixed`, with something for `fmt` and for `lint --fix` to change in every stage."""
    return mixed(size).replace("when ctx.", "when ").replace("max_turns: ", "max_turns:   ").replace("\n\n  tool", "\n  tool")


def pipeline(size: int) -> str:
    """DOT in the manner of the Attractor family: in every eight nodes, a choice, a loop, and a fork with no join."""
    stage = """
      N% [label="Plan $goal"]  Try% [shape=parallelogram, script="make", goal_gate=true]  Ok% [shape=diamond]
      Mend% [llm_prompt="Mend it."]  Split% [shape=component]  A% [shape=tab, prompt="Style?"]  B% [prompt="Safety?"]
      Sum% [prompt="Sum up."]  N% -> Try% -> Ok%  Ok% -> Split% [condition="outcome=succeeded"]  Ok% -> Mend% -> Try%
      Split% -> {A% B%} -> Sum%  Sum% -> N+ [label=Good]  Sum% -> Mend% [label=Again]"""
    count = size // 8
    body = "".join(stage.replace("N+", f"N{at + 1}").replace("%", str(at)) for at in range(count))
    return f'digraph Bench {{\n  goal="Measure"  start [shape=Mdiamond]  start -> N0{body}\n  N{count} [shape=Msquare]\n}}\n'


RUN = (conditionals, tools, writers, worktrees, diamonds, mixed)
READ = (choices, markers, answers, fork, prose, untidy, pipeline)
SHAPES: dict[str, Callable[[int], str]] = {it.__name__: it for it in (*RUN, *READ)}
