use std::os::unix::fs::symlink;

use dip_agent::{Ending, Jail, Verdict};
use dip_exec::{SandboxMode, SandboxPolicy};
use dip_policy::backend::Backend;
use dip_policy::jail::WritablePaths;
use dip_scripted_model::Turn;
use serde_json::json;

use crate::bench::{Bench, bash, done, write};

fn jailed(globs: &[&str]) -> Bench {
    Bench::new().file("src/main", "kept").with(|config| {
        if let Ok(paths) = WritablePaths::new(globs) {
            let policy = SandboxPolicy { mode: SandboxMode::Off, ..SandboxPolicy::default() };
            let sandbox = policy.sandbox(&config.shell, &config.shell.directory, Some(&paths));
            config.shell.sandbox = sandbox.ok().flatten();
        }
        let globs = globs.iter().copied().map(String::from).collect();
        config.jail = Some(Jail { globs, within: config.shell.directory.clone() });
    })
}

#[test]
#[cfg(target_os = "linux")]
fn file_tools_write_only_the_exact_globs() {
    let bench = jailed(&["docs/*.md", "out/**"]).file("out/a", "");
    symlink("../src", bench.path("out/link")).unwrap();
    symlink("../src/main", bench.path("out/file")).unwrap();
    std::fs::hard_link(bench.path("src/main"), bench.path("out/hard")).unwrap();
    let write = |path| bench.call("write", json!({"path": path, "content": "x"}));
    for path in ["docs/a.md", "./out/deep/er"] {
        write(path).unwrap();
    }
    for path in [
        "docs/a.txt",
        "docs/x/a.md",
        "src/main",
        "out/../src/main",
        "out/link/main",
        "out/file",
        "out/hard",
    ] {
        assert!(write(path).is_err(), "{path}");
    }
    let patch = "*** Begin Patch\n*** Update File: src/main\n*** Move to: out/main\n*** End Patch";
    assert!(bench.call("apply_patch", json!({"patch": patch})).is_err());
    assert_eq!(bench.call("read", json!({"path": "src/main"})).unwrap(), "kept");
}

#[test]
#[cfg(target_os = "linux")]
fn commands_really_cannot_write_outside() {
    let bench = jailed(&["out/**"]);
    let allowed = "echo a > out/a && echo b > /dev/null && echo c > $(mktemp) && cat src/main";
    assert_eq!(bench.call("bash", json!({"command": allowed})).unwrap(), "kept");
    let forbidden = [
        "echo x > src/main",
        "touch new",
        "touch ../outside",
        "rm src/main",
        "mv src/main out/main",
        "truncate -s 0 src/main",
        "ln -s ../src/main out/soft && echo x > out/soft",
        "ln src/main out/hard && echo x > out/hard",
    ];
    for command in forbidden {
        assert!(
            bench.call("bash", json!({"command": command})).unwrap().contains("[exit code"),
            "{command}"
        );
    }
    assert_eq!(bench.read("src/main"), "kept");
    assert!(!bench.path("new").exists() && !bench.path("../outside").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn verification_and_children_are_jailed_too() {
    let bench = jailed(&["out/**"])
        .set("spawn_agent", "true")
        .set("verify_after_edit", "true")
        .set("max_verify_retries", "0")
        .set("verify_command", "touch out/verified by-verify");
    let spawn = Turn::call("spawn_agent", json!({"task": "Help."}));
    bench.run([write("out/a", ""), spawn, bash("touch out/helped by-child"), done(), done()]);
    assert!(bench.path("out/verified").exists() && bench.path("out/helped").exists());
    assert!(!bench.path("by-verify").exists() && !bench.path("by-child").exists());
}

#[test]
fn what_cannot_be_enforced_fails_before_any_call() {
    let on = |backend, bench: Bench| bench.with(|config| config.backend = backend);
    let cases = [
        (jailed(&[]), "is empty"),
        (on(Backend::Acp, jailed(&["../x"])), "`..`"),
        (jailed(&["x/**"]).with(|config| config.shell.directory.push("..")), "outside the run's"),
        (Bench::new().with(|config| config.shell.directory.push("gone")), "does not exist"),
    ];
    for (bench, reason) in cases {
        let run = bench.run([]);
        assert!(matches!(run.report.ending, Ending::Refused(_)) && run.records.is_empty());
        assert_eq!(run.outcome.verdict, Verdict::Fail);
        assert!(run.reason().contains(reason), "{}", run.reason());
    }
}
