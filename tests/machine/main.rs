//! `dip setup`, `dip doctor` with no file, completions, and the settings of a run.

mod runs;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use dip_sandbox::{Sandbox, sandbox};
use dip_scripted_model::{KEY, Protocol, ScriptedModel, Turn};

/// A sandbox whose `PATH` holds these programs and no others.
fn with_programs(names: &[&str]) -> Sandbox {
    let sandbox = sandbox!();
    let bin = sandbox.home().join("bin");
    fs::create_dir(&bin).unwrap();
    for name in names {
        let places = ["/usr/bin", "/bin"].map(|directory| Path::new(directory).join(name));
        symlink(places.iter().find(|place| place.exists()).unwrap(), bin.join(name)).unwrap();
    }
    sandbox.env("PATH", bin.to_str().unwrap())
}

fn key_file(sandbox: &Sandbox) -> PathBuf {
    sandbox.home().join(".config/dip/.env")
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

/// The status and detail of each of doctor's checks in one area.
fn checks(sandbox: &Sandbox, args: &[&str], area: &str, exit: i32) -> Vec<String> {
    let report = sandbox.dip(&[&["doctor", "--format", "json"], args].concat()).exits(exit).json();
    assert_eq!(report["ok"], exit == 0);
    let in_area = report["checks"].as_array().unwrap().iter().filter(|check| check["area"] == area);
    let line = |check: &serde_json::Value| {
        ["status", "detail"].map(|field| check[field].as_str().unwrap()).join(": ")
    };
    in_area.map(line).collect()
}

#[test]
fn a_stored_key_is_private_and_reaches_the_provider() {
    let model = ScriptedModel::start([Turn::text("O").cut()]);
    let sandbox = with_programs(&["sh"]).env("ANTHROPIC_BASE_URL", model.url());
    let stored =
        sandbox.dip_with_input(&["setup", "anthropic"], format!("\u{feff}{KEY}\r\n")).exits(0);
    let file = key_file(&sandbox);
    assert_eq!((mode(&file), mode(file.parent().unwrap())), (0o600, 0o700));

    let report = sandbox.dip(&["doctor", "--probe"]).exits(0);
    assert!(report.stdout.contains(" answered"), "{report:?}");
    assert_eq!(model.requests()[0].body["max_tokens"], 1);
    assert!(!format!("{stored:?}{report:?}").contains(KEY));
}

#[test]
fn setup_changes_only_its_own_lines_through_a_link() {
    let sandbox = sandbox!();
    sandbox.write("dotfiles", "# mine\r\nexport GEMINI_API_KEY=old\r\nGOOGLE_API_KEY=g\r\nOTHER=1");
    fs::create_dir_all(key_file(&sandbox).parent().unwrap()).unwrap();
    symlink(sandbox.path("dotfiles"), key_file(&sandbox)).unwrap();

    sandbox.dip_with_input(&["setup", "google"], "new$#1").exits(0);
    sandbox.dip(&["setup", "openai-compat", "--base-url", "http://127.0.0.1:9/v1"]).exits(0);
    let url = "OPENAI_COMPAT_BASE_URL='http://127.0.0.1:9/v1'\n";
    let expected = format!("# mine\nGOOGLE_API_KEY=g\nOTHER=1\nGEMINI_API_KEY='new$#1'\n{url}");
    assert_eq!((sandbox.read("dotfiles"), mode(&sandbox.path("dotfiles"))), (expected, 0o600));

    sandbox.dip(&["setup", "gemini", "--remove"]).exits(0);
    assert_eq!(sandbox.read("dotfiles"), format!("# mine\nOTHER=1\n{url}"));
}

#[test]
fn setup_refuses_what_it_cannot_use_and_stores_nothing() {
    let sandbox = sandbox!();
    for (args, input, code, reason) in [
        (&["setup"][..], "key", 2, "name the provider"),
        (&["setup", "acme"], "key", 2, "cannot call the provider `acme`"),
        (&["setup", "openai"], "\n", 2, "holds no key"),
        (&["setup", "openai"], "key\nDIP_PASS_ENV=1", 2, "no key has"),
        (&["setup", "openai"], "k'ey", 1, "cannot hold a quote"),
        (&["setup", "openai", "--base-url", "localhost:80"], "key", 2, "is not a URL"),
    ] {
        let output = sandbox.dip_with_input(args, input).exits(code);
        assert!(output.stderr.contains(reason), "{output:?}");
        assert!(!key_file(&sandbox).exists());
    }
}

#[test]
fn setup_says_when_another_value_wins() {
    let sandbox = sandbox!().env("OPENAI_API_KEY", "older");
    let output = sandbox.dip_with_input(&["setup", "openai", "--format", "json"], "newer").exits(0);
    assert_eq!(output.json()["stored"][0], "OPENAI_API_KEY");
    assert!(output.stderr.contains("OPENAI_API_KEY is also set in the environment"), "{output:?}");
}

#[test]
fn doctor_on_a_bare_machine_only_warns() {
    let sandbox = with_programs(&["sh"]);
    let report = sandbox.dip(&["doctor"]).exits(0).stdout;
    let (portable, jail) = report.split_once("jail\n").unwrap();
    assert!(jail.contains("a trial write outside it was stopped"), "{jail}");
    insta::assert_snapshot!(portable.replace(sandbox.home().to_str().unwrap(), "~"));
}

#[test]
fn doctor_fails_without_a_shell_or_with_a_setting_that_cannot_work() {
    assert!(checks(&with_programs(&[]), &[], "programs", 1)[0].starts_with("fail: not on PATH"));

    let sandbox = with_programs(&["sh"]);
    sandbox.write(".env", "OPENAI_API_KEY=k\nOPENAI_COMPAT_BASE_URL=nowhere\nGEMINI_API_KEY='k\n");
    fs::set_permissions(sandbox.path(".env"), fs::Permissions::from_mode(0o644)).unwrap();
    let report = checks(&sandbox, &[], "providers", 1).join("\n");
    let directory = sandbox.dir().canonicalize().unwrap();
    insta::assert_snapshot!(report.replace(directory.to_str().unwrap(), "."));
}

#[test]
fn doctor_calls_a_model_only_when_asked() {
    let model = ScriptedModel::answering(|seen| match seen.protocol {
        Protocol::Anthropic => Turn::out_of_credit(),
        Protocol::Gemini => Turn::error(429, "rate_limit_error", "Slow down."),
        Protocol::Responses | Protocol::Chat => Turn::text("OK"),
    });
    let point = |sandbox: Sandbox, (name, value): (String, String)| sandbox.env(&name, value);
    let sandbox = model.env().into_iter().fold(with_programs(&["sh"]), point);
    assert_eq!((checks(&sandbox, &[], "calls", 0).len(), model.requests().len()), (0, 0));
    assert_eq!(
        checks(&sandbox, &["--probe", "openai-compat/tiny"], "calls", 0),
        ["ok: tiny answered"]
    );

    let all = checks(&sandbox, &["--probe"], "calls", 1);
    let statuses: Vec<_> = all.iter().map(|line| line.split(':').next().unwrap()).collect();
    assert_eq!(statuses, ["off", "fail", "ok", "warn"], "{all:?}");
}

#[test]
fn doctor_follows_a_repository_from_nothing_to_its_first_commit() {
    let sandbox = with_programs(&["sh", "git"]).env("GIT_CONFIG_NOSYSTEM", "1");
    let after = |script: &str| {
        assert!(
            sandbox.program("/bin/sh").args(["-ec", script]).output().unwrap().status.success()
        );
        checks(&sandbox, &[], "git", 0).remove(0)
    };
    assert!(after("").starts_with("off"));
    assert!(after("git init; git config user.useConfigOnly true").contains("no commit yet"));
    let commit = "git -c user.name=a -c user.email=a@example.com commit --allow-empty -m a";
    assert!(after(commit).contains("set user.name and user.email"));
    assert!(after("git config user.name a; git config user.email a@example.com").starts_with("ok"));
}

#[test]
fn bash_completes_commands_and_their_flags() {
    let sandbox = sandbox!();
    sandbox.write("dip.bash", sandbox.dip(&["completions", "bash"]).exits(0).stdout);
    let complete = |words: &str| {
        let script = r#". ./dip.bash; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
            _dip dip "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"; echo "${COMPREPLY[@]}""#;
        let mut bash = sandbox.program("bash");
        String::from_utf8(
            bash.args(["-c", script, "bash"]).args(words.split(' ')).output().unwrap().stdout,
        )
        .unwrap()
    };
    assert_eq!(complete("dip doct"), "doctor\n");
    assert_eq!(complete("dip setup --ba"), "--base-url\n");
}
