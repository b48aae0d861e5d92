//! Bundles, DOT and pictures, through the binary.

mod bad_bundles;
mod bundles;
mod dot;
mod pictures;

use dip_sandbox::{Sandbox, sandbox};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/converting/fixtures");

fn with_fixtures() -> Sandbox {
    let sandbox = sandbox!();
    sandbox.copy(FIXTURES);
    sandbox
}

/// A workflow that calls each of `children`, or does nothing.
fn calling(children: &[&str]) -> String {
    let mut text = "workflow W\n  start: N0\n".to_owned();
    let mut edges = String::new();
    for (index, child) in children.iter().enumerate() {
        text += &format!("  subgraph N{index}\n    ref: {child}\n");
        edges += &format!("  edges\n    N{index} -> N{}\n", index + 1);
    }
    format!("{text}  exit: N{0}\n  agent N{0}\n    label: Done\n{edges}", children.len())
}
