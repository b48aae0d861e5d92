use dip_sandbox::wait_until;
use dip_scripted_model::{ScriptedModel, Turn};
use rustix::process::Signal;
use serde_json::json;

use crate::terminal::{CTRL_C, DOWN, ESC, HOME, Terminal, UP};
use crate::{AGENT, chain, flow, id, status, tool, waiter, with_model, workflow};

const RUN: &[&str] = &["run", "flow.dip"];

#[test]
fn a_parallel_run_is_answered_interrupted_and_resumed() {
    let sandbox = flow(&format!(
        "parallel Fork -> Left, Right\n{}\n{}\nfan_in Join <- Left, Right\nhuman Ask\n  label: Ship it?\n{}
edges\n  Start -> Fork\n  Join -> Ask\n  Ask -> Done label: Hold\n  Ask -> Ship label: Go\n  Ship -> Done",
        tool("Left", "echo left >> ran"),
        tool("Right", "until test -e right; do sleep 0.05; done; echo right >> ran"),
        waiter("Ship"),
    ));
    let mut terminal = Terminal::open(&sandbox, RUN);
    terminal.shows("├ ✓ Left").shows("· Join").shows(" running ");
    sandbox.write("right", "");
    terminal.asks("Ship it?").press(DOWN).shows("● 2. Go").press("\r");
    terminal.shows("╰ ✓ Right").shows("▸ Ship").press(CTRL_C).exits(1);
    terminal.shows("interrupted by Ctrl-C").shows(&format!("dip resume {}", id(&sandbox)));

    let mut terminal = Terminal::open(&sandbox, &["resume"]);
    terminal.shows("resuming run").shows("✓ Ask").shows("├ ✓ Left");
    sandbox.write("go", "");
    terminal.exits(0).shows("success in");
    assert_eq!(sandbox.read("ran"), "left\nright\n");
}

#[test]
fn text_shows_while_it_streams_with_the_calls_and_the_spend_before_it() {
    let model = ScriptedModel::start([
        Turn::call("bash", json!({ "command": "echo $((6 * 7))th" })).usage(100_000, 10_000),
        Turn::text("Roses are red. ".repeat(200)).stalled_at(0.9),
    ]);
    let sandbox = with_model(chain(&[AGENT]), &model);
    let mut terminal = Terminal::open(&sandbox, &["run", "flow.dip", "--max-cost", "200"]);
    terminal
        .shows("Roses are red.")
        .shows("▌")
        .shows("cost $0.45 of $2.00 ━")
        .shows("tokens 110.0k");
    terminal.press("vvv").shows("$ bash echo $((6 * 7))th").shows("│ 42th").hides("Roses");
    terminal.press("vv").shows("Roses").press(HOME).shows("Flow: run").hides("»");
    terminal.press("/write a poem\r").shows("Write a poem.");
    terminal.press("q").shows("Stop the run?").press("n").hides("Stop the run?");
    terminal.press("qy").exits(1).shows("anthropic/claude-sonnet-4-6");
}

#[test]
fn the_log_is_searched_filtered_unfolded_and_focused() {
    let sandbox = chain(&[
        &tool("Count", "seq -f 'row-%g.' 100"),
        &tool("Greet", "echo Héllo"),
        &waiter("Wait"),
    ]);
    let mut terminal = Terminal::open(&sandbox, RUN);
    terminal.shows("▸ Wait").shows("… 97 more lines").shows("row-100.");
    terminal.press("/ROW-4\r").shows("11 of 11").shows("row-49.");
    terminal.press("n").shows("1 of 11").shows("row-4.").press(ESC).hides("of 11");
    terminal
        .press("/hÉl\r")
        .shows("1 of 1 ")
        .press("/absent\r")
        .shows("no match")
        .press(ESC)
        .hides("no match");
    terminal.press("\x0f").press(HOME).shows("row-1.").press("\x0f").shows("more lines");
    terminal.press("v").shows("only steps").hides("Héllo").press("vvvv").shows("Héllo");
    terminal.press(UP).press(UP).press("\r").shows("╭ Greet").hides("row-100.").shows("Héllo");
    terminal.press("y").shows("clipboard");
    assert!(String::from_utf8_lossy(&terminal.raw).contains("\x1b]52;c;SMOpbGxv"));
    terminal
        .press(ESC)
        .shows("row-100.")
        .press("z")
        .hides("Nodes")
        .press("?")
        .shows("Hide or show the nodes");
}

#[test]
fn a_childs_nodes_nest_under_their_caller() {
    let sandbox = chain(&["subgraph Inner\n  ref: child.dip"]);
    sandbox.write(
        "child.dip",
        workflow(&format!("{}\nedges\n  Start -> Wait\n  Wait -> Done", waiter("Wait"))),
    );
    let mut terminal = Terminal::open(&sandbox, RUN);
    terminal.shows("┆ ✓ Start").shows("┆ · Done").shows("▸ Inner/Wait");
}

#[test]
fn the_list_of_a_large_workflow_follows_the_run() {
    let mut nodes: Vec<_> = (0..1000).map(|n| format!("conditional Step{n}\n  label: S")).collect();
    nodes.insert(700, waiter("Wait"));
    let sandbox = chain(&nodes.iter().map(String::as_str).collect::<Vec<_>>());
    let mut terminal = Terminal::open(&sandbox, RUN);
    terminal.shows("Nodes 702/1003").shows("· Step700");
    sandbox.write("go", "");
    terminal.exits(0);
}

#[test]
fn every_dialog_survives_any_size() {
    let sandbox = chain(&["human Ask\n  mode: freeform\n  label: \"名前は何ですか\""]);
    let mut terminal = Terminal::open(&sandbox, RUN);
    terminal.asks("名前");
    for (key, sign) in
        [("", "名前"), (ESC, "answer the gate"), ("?", "This help"), (" /", "Search:")]
    {
        terminal.press(key).shows(sign);
        for (columns, rows) in [(1, 1), (3, 5), (12, 2), (61, 7), (200, 60), (80, 24)] {
            let from = terminal.resize(columns, rows).raw.len();
            terminal.until("it is drawn anew", |it| {
                it.raw[from..].windows(4).any(|it| it == b"\x1b[2J")
            });
        }
        terminal.shows(sign);
    }
    terminal.press("\rg").shows("Type your answer").press("Ada\r").exits(0);
}

#[test]
fn no_escape_code_of_a_command_or_a_model_reaches_the_terminal() {
    let model =
        ScriptedModel::answering(|_| Turn::text("\x1b]0;owned\x07\x1b[?1000h\u{9b}5mpoem\x1b"));
    let script = r"printf '\033]0;owned\007\033[?1000h\302\2335mnoise\n'; exit 1";
    let sandbox =
        with_model(chain(&[AGENT, "human Ask\n  label: Good?", &tool("Noisy", script)]), &model);
    let mut run = Terminal::open(&sandbox, RUN);
    run.asks("Good?").shows("poem").press("\r").exits(1).shows("noise");
    let mut attached = Terminal::open(&sandbox, &["attach"]);
    attached.shows("noise").shows("poem").press("q").exits(1);
    let mut lines =
        Terminal::open(&sandbox, &["run", "flow.dip", "--no-tui", "-v", "--auto-approve"]);
    lines.exits(1).shows("noise");
    let mut events = Terminal::open(&sandbox, &["logs", "--json"]);
    events.exits(0);
    let mut data = Terminal::open(&sandbox, &["diagnose", "--format", "json"]);
    data.exits(1);
    assert!(String::from_utf8_lossy(&data.raw).contains(r"\u009b5mnoise"));
    for terminal in [run, attached, lines, events, data] {
        let raw = String::from_utf8_lossy(&terminal.raw);
        assert!(
            ["\x1b]", "\x07", "\x1b[?1000h", "\u{9b}"].iter().all(|code| !raw.contains(code)),
            "{raw:?}"
        );
    }
}

#[test]
fn a_signal_or_a_hang_up_stops_the_run_cleanly() {
    for signal in [Some(Signal::TERM), Some(Signal::INT), Some(Signal::QUIT), None] {
        let sandbox = chain(&[&waiter("Wait")]);
        let mut terminal = Terminal::open(&sandbox, RUN);
        terminal.shows("▸ Wait");
        match signal {
            Some(signal) => terminal.signal(signal).exits(1).shows("dip resume"),
            None => terminal.hang_up().exits(1),
        };
        assert_eq!(status(&sandbox)["halt"]["cause"], "interrupted");
    }
}

#[test]
fn a_terminal_that_nobody_reads_does_not_hold_the_run_up() {
    let sandbox = chain(&[&waiter("Wait"), &tool("Last", "touch last")]);
    let mut terminal = Terminal::open(&sandbox, RUN);
    terminal.shows("▸ Wait").flow(rustix::termios::Action::OOff);
    sandbox.write("go", "");
    wait_until("the run has ended", || status(&sandbox)["status"] == "success");
    terminal.flow(rustix::termios::Action::OOn).exits(0);
}

#[test]
fn an_attached_dashboard_answers_and_leaves_the_run_alone() {
    let sandbox = chain(&["human Ask\n  label: Ready?", &waiter("Wait")]);
    let _run = crate::remote::Detached::start(&sandbox);
    let mut terminal = Terminal::open(&sandbox, &["attach"]);
    terminal
        .asks("Ready?")
        .press("\r")
        .shows("▸ Wait")
        .press(CTRL_C)
        .exits(0)
        .shows("The run goes on");
    Terminal::open(&sandbox, &["attach"]).shows("▸ Wait").signal(Signal::TERM).exits(0);

    let mut terminal = Terminal::open(&sandbox, &["attach"]);
    terminal.shows("▸ Wait").press("shurry\r").shows("no native agent is running");
    sandbox.write("go", "");
    terminal.exits(0).shows("success in");
}

#[test]
fn no_color_leaves_no_colour() {
    for (value, has_colour) in [("", true), ("1", false)] {
        let sandbox = chain(&[&waiter("Wait")]).env("NO_COLOR", value);
        let mut terminal = Terminal::open(&sandbox, RUN);
        let screen = terminal.shows("▸ Wait").parser.screen();
        let mut cells = (0..24 * 80).filter_map(|at| screen.cell(at / 80, at % 80));
        assert_eq!(cells.any(|cell| cell.fgcolor() != vt100::Color::Default), has_colour);
    }
}
