//! A batch on a terminal.

use crate::terminal::{CTRL_C, Terminal};
use crate::{chain, tool};

#[test]
fn the_table_has_the_running_items_below_a_line_for_each_that_stopped() {
    let wait =
        tool("Wait", "test -e ~/first && until test -e ~/go; do sleep 0.05; done; touch ~/first");
    let sandbox = chain(&[&wait]);
    sandbox.write("items.jsonl", "{\"id\": \"quick\"}\n{\"id\": \"slow\"}\n{\"id\": \"last\"}\n");
    let commit =
        "git init -q; git -c user.name=t -c user.email=t@t commit -q --allow-empty -m first";
    assert!(sandbox.program("sh").args(["-ec", commit]).status().unwrap().success());

    let args = ["batch", "flow.dip", "--each", "items.jsonl", "--parallel", "1"];
    let mut terminal = Terminal::open(&sandbox, &args);
    terminal.shows("✓ quick").shows("running  Wait").shows("1 succeeded, 1 running, 1 pending");
    assert_eq!(terminal.text().matches("pending").count(), 1, "{}", terminal.text());
    terminal.press(CTRL_C).shows("Continue with: dip resume").hides("running").exits(1);
}
