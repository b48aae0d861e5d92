//! Streams that nobody reads, homes that cannot be written, and odd paths.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::{fs, io};

use crate::{after, binary, journals, output, project, single, tool};

const RUN: &[&str] = &["run", "flow.dip"];

fn pipe_with_no_reader() -> io::PipeWriter {
    io::pipe().unwrap().1
}

#[test]
fn a_run_finishes_though_nobody_reads_it() {
    let sandbox = project(&single(&tool("A", "echo said; echo said >&2; echo >> runs")));
    output(&mut after(&sandbox, "exec <&- >&- 2>&-", RUN)).exits(0);
    output(sandbox.command(RUN).stdout(pipe_with_no_reader()).stderr(pipe_with_no_reader()))
        .exits(0);
    assert_eq!(sandbox.read("runs").len(), 2);
    assert!(sandbox.dip(&["resume"]).exits(1).stderr.contains("is unfinished"));
}

#[test]
fn no_command_panics_or_complains_when_its_reader_has_left() {
    // A missing timeout gives the linter something to say.
    let sandbox = project(&single("tool A\n  command: true"));
    sandbox.dip(RUN).exits(0);
    let on_a_file = "lint check validate fmt graph simulate parse inputs cost coverage doctor unused \
        optimize export-dot export-mermaid export-dip";
    let alone = ["--help", "version", "spec", "explain DIP111", "new minimal", "lineage"];
    let on_a_file = on_a_file.split(' ').map(|command| format!("{command} flow.dip"));
    for line in on_a_file.chain(alone.map(String::from)).chain(["completions bash".into()]) {
        let args: Vec<_> = line.split(' ').collect();
        let said = output(sandbox.command(&args).stdout(pipe_with_no_reader()));
        let is_quiet = !said.stderr.contains("panicked") && !said.stderr.contains("pipe");
        assert!(is_quiet && matches!(said.code, Some(0 | 1)), "{line}: {said:?}");
        let said = output(sandbox.command(&args).stderr(pipe_with_no_reader()));
        assert!(matches!(said.code, Some(0 | 1)), "{line}: {said:?}");
    }
}

#[test]
fn with_no_home_only_a_run_is_refused_and_it_names_the_cure() {
    let sandbox = project(&single(&tool("A", "touch ran")));
    for command in ["lint", "simulate", "cost"] {
        output(sandbox.command(&[command, "flow.dip"]).env_remove("HOME")).exits(0);
    }
    let refusal = output(sandbox.command(RUN).env_remove("HOME")).exits(1).stderr;
    assert!(refusal.contains("XDG_STATE_HOME") && !sandbox.path("ran").exists(), "{refusal}");
    output(sandbox.command(RUN).env_remove("HOME").env("XDG_STATE_HOME", sandbox.path("state")))
        .exits(0);
    output(sandbox.command(RUN).env("HOME", sandbox.path("not/made/yet"))).exits(0);
}

#[test]
fn a_read_only_home_or_directory_is_named_before_anything_runs() {
    const NOBODY: u32 = 65534;
    let sandbox = project(&single(&tool("A", "touch ran")));
    let chmod = |path, mode| fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    // Permissions do not bind root, and another user may be unable to reach the build directory.
    let is_root = sandbox.dir().metadata().unwrap().uid() == 0;
    output(sandbox.program("cp").arg(binary()).arg("dip")).exits(0);
    let run = |state: &str| {
        let mut dip = sandbox.program(sandbox.path("dip"));
        dip.args(RUN).env("XDG_STATE_HOME", state);
        output(if is_root { dip.uid(NOBODY).gid(NOBODY) } else { &mut dip })
    };
    let state = sandbox.home().with_file_name("state");
    fs::create_dir(&state).unwrap();
    chmod(state.parent().unwrap().to_owned(), 0o755);
    chmod(state.clone(), 0o777);
    chmod(sandbox.home(), 0o555);

    chmod(sandbox.dir(), 0o555);
    let refusal = run(state.to_str().unwrap()).exits(1).stderr;
    assert!(refusal.contains(".tracker") && refusal.contains("Permission denied"), "{refusal}");
    chmod(sandbox.dir(), 0o777);
    let refusal = run("").exits(1).stderr;
    assert!(
        refusal.contains("Permission denied") && refusal.contains("XDG_STATE_HOME"),
        "{refusal}"
    );
    assert!(!sandbox.path("ran").exists());
    run(state.to_str().unwrap()).exits(0);
}

#[test]
fn paths_may_hold_spaces_accents_and_the_shells_own_characters() {
    const ODD: &str = "Mes tâches 完 'a' \"b\" $(touch x) & [c]*";
    let (file, bundle) = ("le flux é.dip", "le flux é.dipx");
    let sandbox = project("");
    let script =
        "test -e again && test -d \"$TRACKER_RUN_DIR\" && echo \"$TRACKER_WORKDIR\" > where";
    sandbox
        .write(&format!("{ODD}/{file}"), single("subgraph A\n  ref: \"sous dossier/été.dip\""))
        .write(
            &format!("{ODD}/sous dossier/été.dip"),
            single("tool A\n  command_file: \"à faire.sh\""),
        )
        .write(&format!("{ODD}/sous dossier/à faire.sh"), script);
    let (directory, home) = (sandbox.path(ODD).canonicalize().unwrap(), sandbox.home().join(ODD));
    let dip =
        |args: &[&str]| output(sandbox.command(args).current_dir(&directory).env("HOME", &home));

    assert_eq!(sandbox.dip(&["check"]).json_lines().len(), 3);
    for command in ["lint", "simulate", "graph", "cost"] {
        sandbox.dip(&[command, &format!("{ODD}/{file}")]).exits(0);
    }
    dip(&["run", file]).exits(1);
    sandbox.write(&format!("{ODD}/again"), "");
    dip(&["resume"]).exits(0);
    assert_eq!(sandbox.read(&format!("{ODD}/where")).trim_end(), directory.to_str().unwrap());
    dip(&["pack", file, "-o", bundle]).exits(0);
    dip(&["run", bundle]).exits(0);
    assert!(!directory.join("x").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn a_path_that_is_not_utf8_is_linted_but_not_run() {
    let sandbox = project(&single(&tool("A", "true")));
    let directory = sandbox.path(OsStr::from_bytes(b"caf\xe9"));
    fs::create_dir(&directory).unwrap();
    fs::copy(sandbox.path("flow.dip"), directory.join("flow.dip")).unwrap();
    output(sandbox.command(&["check"]).arg(&directory)).exits(0);
    for refused in [
        output(sandbox.command(RUN).current_dir(&directory)),
        output(sandbox.command(&["run"]).arg(directory.join("flow.dip"))),
    ] {
        let said = refused.exits(1).stderr;
        assert!(said.contains("caf\u{fffd}") && said.contains("is not UTF-8"), "{said}");
    }
    assert!(journals(&sandbox).is_empty());
}
