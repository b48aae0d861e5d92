//! What is long needs no more memory than what is short.

use std::fs;

use crate::{MIB, capped, journals, project, tool, workflow};

/// Each lap adds 100 KB to the journal. The exit fails until there is a file `go`.
fn laps(count: usize, mib: usize) {
    let noise = "head -c 74000 /dev/urandom | base64 >&2";
    let lap = format!("{noise}; echo >>laps; test $(wc -l <laps) -ge {count}");
    let nodes = [
        &*format!("defaults\n  max_restarts: {count}\n"),
        &tool("Lap", &lap).replace("  timeout", "  output_limit: 200000\n  timeout"),
        &tool("Last", "test -f go"),
    ];
    let edges = "Start -> Lap\nLap -> Lap when ctx.outcome = fail loop\n\
        Lap -> Last when ctx.outcome = success\nLast -> Done";
    let (sandbox, caps) = (project(&workflow(&nodes.concat(), edges)), (mib, 600));
    capped(&sandbox, caps, &["run", "flow.dip"]).exits(1);
    assert!(fs::metadata(&journals(&sandbox)[0]).unwrap().len() > 100_000 * count as u64);

    assert!(capped(&sandbox, caps, &["list"]).exits(0).stdout.contains("Last"));
    let status = capped(&sandbox, caps, &["status", "--format", "json"]).exits(0).json();
    assert_eq!(status["nodes"][1]["visits"], count);
    let page = sandbox.dip(&["report", "-o", "-"]).exits(0).stdout;
    assert!(page.len() < 12 * MIB && page.contains("This page has room for the text of"));
    assert_eq!(page.matches("<details class=\"visit\"").count(), count + 2);

    sandbox.write("go", "");
    capped(&sandbox, caps, &["resume"]).exits(0);
}

#[test]
fn a_report_leaves_out_the_text_that_it_has_no_room_for() {
    laps(100, 150);
}

#[test]
#[ignore = "slow"]
fn a_run_of_2000_laps_is_run_listed_and_resumed_in_150_mib() {
    laps(2000, 150);
}

#[test]
#[ignore = "slow"]
fn a_million_faulty_edges_are_counted() {
    let edges = "Start -> Done\n".to_owned() + &"Start -> Nope\n".repeat(1_000_000);
    let checked = capped(&project(&workflow("", &edges)), (2048, 120), &["check"]).exits(1).json();
    assert_eq!(checked["errors"], 1_999_999);
    assert!(checked["diagnostics"].as_array().unwrap().len() < 10_000);
}
