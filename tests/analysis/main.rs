//! `dip cost`, `coverage`, `doctor`, `unused`, `optimize`, `diff` and `feedback`.

mod budgets;
mod changes;
mod health;
mod learning;
mod money;

use dip_sandbox::{Sandbox, sandbox};
use serde_json::Value;

/// Round prices, so that the sums can be done by hand and outlive the catalog's.
const PRICES: &str = r#"
models = [
  { provider = "anthropic", id = "claude-opus-4-6", input = 10, output = 40, cache_write = 12.5, cache_read = 1 },
  { provider = "anthropic", id = "claude-sonnet-4-6", input = 5, output = 10, cache_write = 6.25, cache_read = 0.5 },
  { provider = "anthropic", id = "claude-haiku-4-5", input = 1, output = 5, cache_write = 1.25, cache_read = 0.1 },
  { provider = "openai", id = "house", input = 1, output = 10 },
]
"#;

/// A sandbox with `flow.dip`, which goes from `A` to `Done` and has these further lines.
fn project(items: &str) -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("dip.toml", PRICES).write("flow.dip", workflow(items));
    sandbox
}

fn workflow(items: &str) -> String {
    let head = "workflow W\n  start: A\n  exit: Done\n  agent Done\n    label: Done\n".to_owned();
    items.lines().fold(head, |text, line| format!("{text}  {line}\n"))
}

#[track_caller]
fn report(sandbox: &Sandbox, command: &str) -> Value {
    sandbox.dip(&[command, "flow.dip", "--format", "json"]).exits(0).json()
}

#[track_caller]
fn text(sandbox: &Sandbox, command: &str) -> String {
    sandbox.dip(&[command, "flow.dip"]).exits(0).stdout
}

#[track_caller]
fn cents(range: &Value) -> [f64; 3] {
    ["min", "expected", "max"].map(|end| (range[end].as_f64().unwrap() * 1e6).round() / 1e4)
}

#[test]
fn a_file_that_cannot_be_read_is_refused() {
    let sandbox = project("agent A\n  promt: Go");
    sandbox.write("endless.dip", "workflow W\n  start: A\n  agent A\n    label: A\n");
    for command in ["cost", "coverage", "doctor", "unused", "optimize"] {
        for (file, cause) in
            [("flow.dip", "DIP000"), ("endless.dip", "DIP002"), ("gone.dip", "does not exist")]
        {
            let refused = sandbox.dip(&[command, file]).exits(1);
            assert!(refused.stdout.is_empty() && refused.stderr.contains(cause), "{refused:?}");
        }
    }
}

#[test]
fn a_name_cannot_drive_the_terminal() {
    let sandbox = project("agent A\n  label: A\nagent \"x\u{1b}[2J\u{7}\"\n  prompt: Go");
    for command in ["cost", "coverage", "doctor"] {
        let mut coloured = sandbox.command(&[command, "flow.dip"]);
        let stdout =
            String::from_utf8(coloured.env("CLICOLOR_FORCE", "1").output().unwrap().stdout)
                .unwrap();
        assert!(stdout.contains('\u{1b}') && !stdout.contains("[2J") && !stdout.contains('\u{7}'));
    }
}
