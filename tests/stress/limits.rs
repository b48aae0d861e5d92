//! Each stated limit: just under it works, and just over it is refused by name, under caps on memory and time.

use std::fs::File;

use dip_sandbox::{Output, Sandbox};

use crate::{MIB, after, capped, output, project, single, tool, updates, workflow};

/// Mebibytes, and seconds of processor time.
const SMALL: (usize, usize) = (192, 20);
const LARGE: (usize, usize) = (2048, 120);

#[track_caller]
fn refused(output: Output, limit: &str) {
    let is_named = output.stdout.contains(limit) || output.stderr.contains(limit);
    assert!(is_named && matches!(output.code, Some(1 | 2)), "expected `{limit}`: {output:?}");
}

#[track_caller]
fn all_work(sandbox: &Sandbox, caps: (usize, usize), commands: &[&str]) {
    for command in commands {
        capped(sandbox, caps, &[command, "flow.dip"]).exits(0);
    }
}

#[track_caller]
fn all_refuse(sandbox: &Sandbox, caps: (usize, usize), limit: &str) {
    for command in ["lint", "simulate", "run"] {
        refused(capped(sandbox, caps, &[command, "flow.dip"]), limit);
    }
}

/// A file of zeros that takes no room on the disk.
fn sparse(sandbox: &Sandbox, name: &str, bytes: usize) {
    File::create(sandbox.path(name)).unwrap().set_len(bytes as u64).unwrap();
}

/// `text`, made exactly this long by lines of `filler` in place of its `…`.
fn padded(text: &str, filler: &str, bytes: usize) -> String {
    let room = bytes - (text.len() - "…".len());
    text.replace('…', &(filler.repeat(room / filler.len()) + &"\n".repeat(room % filler.len())))
}

#[test]
fn a_file_over_64_mib_is_refused() {
    let sandbox = project("");
    for bytes in [64 * MIB + 1, 64 * 1024 * MIB] {
        sparse(&sandbox, "flow.dip", bytes);
        all_refuse(&sandbox, SMALL, "64 MiB");
    }
    let endless = "ulimit -d 300000; exec </dev/zero";
    refused(output(&mut after(&sandbox, endless, &["lint", "-"])), "64 MiB");
}

#[test]
#[ignore = "slow"]
fn a_file_of_64_mib_works() {
    let flow = single("agent A\n  prompt:\n    Begin.…");
    let sandbox = project(&padded(
        &flow,
        "\n      A line of a very long prompt, for ${ctx.outcome}.",
        64 * MIB,
    ));
    all_work(&sandbox, LARGE, &["lint", "simulate", "fmt"]);
    let flow = single(&tool("A", "echo ran")) + "…";
    sandbox.write("flow.dip", padded(&flow, "# A line of a very long comment.\n", 64 * MIB));
    all_work(&sandbox, LARGE, &["lint", "run"]);
    assert_eq!(updates(&sandbox)["tool_stdout"], "ran");
}

#[test]
fn an_included_file_may_have_4_mib() {
    let sandbox = project(&single("tool A\n  timeout: 1m\n  command_file: long.sh"));
    let script = padded("cat\n…echo $# ran", &format!("#{}\n", "-".repeat(4000)), 4 * MIB);
    sandbox.write("long.sh", &script);
    all_work(&sandbox, SMALL, &["run"]);
    assert_eq!(updates(&sandbox)["tool_stdout"], "0 ran");

    sandbox.write("long.sh", script + "\n");
    all_refuse(&sandbox, SMALL, "4 MiB");
    sparse(&sandbox, "long.sh", 1024 * MIB);
    all_refuse(&sandbox, SMALL, "4 MiB");
}

#[test]
#[ignore = "slow"]
fn a_workflow_may_have_100_000_nodes() {
    let chain = |count: usize| {
        let last = count - 3;
        let nodes: String = (0..=last).map(|n| format!("conditional N{n}\n  label: N\n")).collect();
        let edges: String = (0..last).map(|n| format!("N{n} -> N{}\n", n + 1)).collect();
        project(&workflow(&nodes, &format!("Start -> N0\n{edges}N{last} -> Done")))
    };
    all_work(&chain(100_000), LARGE, &["lint", "fmt", "cost", "simulate", "run"]);
    for count in [100_001, 1_000_000] {
        all_refuse(&chain(count), (512, 30), "at most 100000 nodes");
    }
}

#[test]
fn a_condition_may_nest_64_deep() {
    for (open, close) in [("(", ")"), ("not ", "")] {
        let nested = |depth: usize| {
            let guard =
                [&open.repeat(depth), "ctx.outcome = success", &close.repeat(depth)].concat();
            project(&workflow(&tool("A", "true"), &format!("Start -> A\nA -> Done when {guard}")))
        };
        all_work(&nested(64), SMALL, &["lint", "simulate", "run"]);
        all_refuse(&nested(65), SMALL, "at most 64 deep");
        all_refuse(&nested(100_000), SMALL, "at most 64 deep");
    }
}

/// `flow.dip` calls `1.dip`, and so on down to `DEPTH.dip`, which runs a command.
fn calls(depth: usize) -> Sandbox {
    let calling = |child: usize| single(&format!("subgraph A\n  ref: {child}.dip"));
    let sandbox = project(&calling(1));
    (1..depth).for_each(|level| _ = sandbox.write(&format!("{level}.dip"), calling(level + 1)));
    sandbox.write(&format!("{depth}.dip"), single(&tool("A", "echo >> reached")));
    sandbox
}

#[test]
fn children_may_nest_64_deep() {
    let sandbox = calls(64);
    all_work(&sandbox, SMALL, &["lint", "simulate", "cost", "run", "pack"]);
    capped(&sandbox, SMALL, &["run", "flow.dipx"]).exits(0);
    assert_eq!(sandbox.read("reached").len(), 2);

    for sandbox in [calls(65), calls(1000)] {
        for command in ["run", "pack"] {
            refused(capped(&sandbox, SMALL, &[command, "flow.dip"]), "64");
        }
        assert!(!sandbox.path("reached").exists());
    }
}

/// Packs the directory `assets` with a small workflow.
fn pack(sandbox: &Sandbox) -> Output {
    sandbox.write("flow.dip", single(&tool("A", "true")));
    capped(sandbox, (512, 120), &["pack", "flow.dip", "--no-inline", "--include", "assets"])
}

#[test]
#[ignore = "slow"]
fn a_bundle_may_have_100_mib_in_files_of_50() {
    let sandbox = project("");
    sandbox.write("assets/a", "");
    sparse(&sandbox, "assets/a", 50 * MIB);
    sparse(&sandbox, "assets/b", 50 * MIB - 1024);
    pack(&sandbox).exits(0);
    for command in ["inspect", "run", "unpack"] {
        capped(&sandbox, (512, 120), &[command, "flow.dipx"]).exits(0);
    }

    sparse(&sandbox, "assets/b", 50 * MIB);
    refused(pack(&sandbox), "100 MiB");
    sparse(&sandbox, "assets/b", 50 * MIB + 1);
    refused(pack(&sandbox), "50 MiB");
    sparse(&sandbox, "flow.dipx", 64 * 1024 * MIB);
    refused(capped(&sandbox, (512, 20), &["inspect", "flow.dipx"]), "128 MiB");
}

/// The manifest's own limit comes first: each file takes 95 bytes of it, and its name.
#[test]
#[ignore = "slow"]
fn a_bundle_may_have_as_many_files_as_its_manifest_holds() {
    let sandbox = project("");
    let fill = |count| (0..count).for_each(|n| _ = sandbox.write(&format!("assets/{n}"), ""));
    fill(9_500);
    pack(&sandbox).exits(0);
    capped(&sandbox, SMALL, &["run", "flow.dipx"]).exits(0);
    fill(9_999);
    refused(pack(&sandbox), "1 MiB");
    fill(10_100);
    refused(pack(&sandbox), "10,000");
}
