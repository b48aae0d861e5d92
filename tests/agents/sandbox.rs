//! The operator's sandbox, from the flags and the settings file to an agent's command.

use std::fs;
use std::path::Path;

use dip_sandbox::Sandbox;
use dip_scripted_model::{ScriptedModel, Turn};
use serde_json::json;
use tempfile::TempDir;

use crate::{project, run};

fn running(command: &str) -> ScriptedModel {
    ScriptedModel::start([Turn::call("bash", json!({"command": command})), Turn::text("Done.")])
}

/// Not under `/tmp`, which commands may write.
fn elsewhere() -> TempDir {
    TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

fn store_settings(sandbox: &Sandbox, text: &str) {
    fs::create_dir_all(sandbox.home().join(".config/dip")).unwrap();
    fs::write(sandbox.home().join(".config/dip/.env"), text).unwrap();
}

fn told(model: &ScriptedModel) -> String {
    model.requests().last().unwrap().results().concat()
}

#[test]
fn a_denied_write_tells_the_model_and_the_user_how_to_allow_it() {
    let outside = elsewhere();
    let place = outside.path().canonicalize().unwrap().display().to_string();
    let model = running(&format!("touch inside '{place}/new'"));
    let sandbox = project(&model, "");
    sandbox.write(".env", "DIP_SANDBOX=off");
    let output = sandbox.dip(&["run", "flow.dip"]).exits(0);
    assert!(sandbox.path("inside").exists() && !outside.path().join("new").exists());
    assert!(told(&model).contains(&format!("--sandbox-write {place}")), "{}", told(&model));
    assert!((output.stdout + &output.stderr).contains("--sandbox-write"));
}

#[test]
fn the_operator_can_open_more() {
    let is_written = |allow: &dyn Fn(&Sandbox, &str) -> Vec<String>| {
        let outside = elsewhere();
        let place = outside.path().to_str().unwrap();
        let model = running(&format!("touch '{place}/new'"));
        let sandbox = project(&model, "");
        let flags = allow(&sandbox, place);
        run(&sandbox, &flags.iter().map(String::as_str).collect::<Vec<_>>()).exits(0);
        Path::new(place).join("new").exists()
    };
    assert!(is_written(&|_, _| vec!["--sandbox=off".into()]));
    assert!(is_written(&|_, place| vec![format!("--sandbox-write={place}")]));
    assert!(is_written(&|sandbox, place| {
        store_settings(sandbox, &format!("DIP_SANDBOX_WRITE=~/none:{place}"));
        Vec::new()
    }));
    assert!(!is_written(&|sandbox, _| {
        store_settings(sandbox, "DIP_SANDBOX=off");
        vec!["--sandbox=strict".into()]
    }));
}

#[test]
fn a_workflow_cannot_open_more_by_its_working_directory() {
    let (outside, model) = (elsewhere(), running("touch new"));
    let sandbox = project(&model, "working_dir: link");
    std::os::unix::fs::symlink(outside.path(), sandbox.path("link")).unwrap();
    assert!(run(&sandbox, &[]).exits(1).stderr.contains("--sandbox-write"));
    assert!(model.requests().is_empty());
}

#[test]
fn a_command_reaches_neither_keys_nor_runs() {
    let dip = env!("CARGO_BIN_EXE_dip");
    let model = running(&format!(
        "cd ~/.local/state/dip/runs/$TRACKER_RUN_ID
        for file in journal control.key ~/.config/dip/.env; do test -e $file && ! cat $file && echo closed; done
        touch new || echo closed; {dip} steer $TRACKER_RUN_ID go || echo closed"
    ));
    let sandbox = project(&model, "");
    store_settings(&sandbox, "");
    run(&sandbox, &[]).exits(0);
    assert_eq!(
        told(&model).lines().filter(|line| *line == "closed").count(),
        5,
        "{}",
        told(&model)
    );
}

#[test]
fn without_a_sandbox_the_default_warns_and_what_is_named_is_refused() {
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
    let test = || {
        // Landlock's calls now fail as on an old kernel, in this thread and all that it starts.
        const CREATE_RULESET: i64 = 444;
        let missing = SeccompAction::Errno(rustix::io::Errno::NOSYS.raw_os_error().cast_unsigned());
        let (calls, architecture) = ([(CREATE_RULESET, Vec::new())], std::env::consts::ARCH);
        let filter = SeccompFilter::new(
            calls.into(),
            SeccompAction::Allow,
            missing,
            architecture.try_into().unwrap(),
        );
        seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();

        let jail = "writable_paths: docs/**";
        for (fields, flag) in [("", "--sandbox=workspace"), (jail, "--sandbox=off")] {
            let model = running("touch new");
            let output = project(&model, fields).dip(&["run", "flow.dip", flag]).exits(1);
            assert!(
                output.stderr.contains("Landlock") && model.requests().is_empty(),
                "{output:?}"
            );
        }
        for fields in ["", &format!("{jail}\nwritable_paths_mode: prefer")] {
            let model = running("touch new");
            let sandbox = project(&model, fields);
            let output = run(&sandbox, &[]).exits(0);
            assert_eq!(output.stderr.matches("since this machine has no").count(), 1, "{output:?}");
            assert!(sandbox.path("new").exists());
            assert_eq!(crate::journal(&sandbox).contains("jail_degraded"), !fields.is_empty());
        }
    };
    std::thread::spawn(test).join().unwrap();
}
