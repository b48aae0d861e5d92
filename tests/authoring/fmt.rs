use std::fs;

use dip_check::{Encoding, compile_texts};
use dip_sandbox::sandbox;
use serde_json::json;

const UNTIDY: &str = "workflow Café\n\texit: A\n\tstart: A\n\tagent A\n\t\tprompt: Go.\n";
const TIDY: &str = "workflow Café\n  start: A\n  exit: A\n\n  agent A\n    prompt:\n      Go.\n";

#[test]
fn one_file_or_stdin_is_printed() {
    let sandbox = sandbox!();
    assert_eq!(sandbox.write("a.dip", UNTIDY).dip(&["fmt", "a.dip"]).exits(0).stdout, TIDY);
    assert_eq!(sandbox.read("a.dip"), UNTIDY);
    assert_eq!(sandbox.dip_with_input(&["fmt", "-"], UNTIDY).exits(0).stdout, TIDY);
    let migrated = sandbox.dip(&["fmt", "--migrate", "a.dip"]).exits(0).stdout;
    assert_eq!(migrated, format!("dip 2\n\n{TIDY}"));
}

#[test]
fn check_and_diff_write_nothing() {
    let sandbox = sandbox!();
    sandbox.write("a.dip", TIDY).write("sub/b.dip", TIDY.replace("start: A", "start:  A"));
    assert_eq!(sandbox.dip(&["fmt", "--check", "a.dip"]).exits(0).stderr, "");
    assert_eq!(
        sandbox.dip(&["fmt", "--check"]).exits(1).stderr,
        "sub/b.dip: not canonically formatted\n"
    );
    let diff = sandbox.dip(&["fmt", "--diff"]).exits(1).stdout;
    assert!(diff.contains("\n-  start:  A\n+  start: A\n"), "{diff}");
    let report = sandbox.dip(&["fmt", "--check", "--format", "json"]).exits(1).json();
    assert_eq!(
        report,
        json!([{"file": "a.dip", "changed": false}, {"file": "sub/b.dip", "changed": true}])
    );
}

#[test]
fn a_file_keeps_its_encoding_and_line_endings() {
    let sandbox = sandbox!();
    for encoding in [Encoding::Utf8, Encoding::Utf8WithBom, Encoding::Utf16Le, Encoding::Utf16Be] {
        for line_end in ["\n", "\r\n"] {
            let saved = |text: &str| encoding.encode(&text.replace('\n', line_end));
            sandbox.write("a.dip", saved(UNTIDY)).dip(&["fmt", "--write", "a.dip"]).exits(0);
            assert_eq!(fs::read(sandbox.path("a.dip")).unwrap(), saved(TIDY));
            sandbox.dip(&["fmt", "--check", "a.dip"]).exits(0);
        }
    }
    let piped = sandbox.dip_with_input(&["fmt", "-"], format!("\u{feff}{UNTIDY}")).exits(0);
    assert_eq!(piped.stdout, format!("\u{feff}{TIDY}"));
}

#[test]
fn a_broken_file_is_left_alone_and_stops_no_other() {
    let sandbox = sandbox!();
    let broken = UNTIDY.replace("prompt", "promt");
    sandbox.write("a.dip", &broken).write("b.dip", b"goal: caf\xe9").write("c.dip", UNTIDY);
    let stderr = sandbox.dip(&["fmt", "--write"]).exits(1).stderr;
    assert_eq!((sandbox.read("a.dip"), sandbox.read("c.dip")), (broken, TIDY.to_owned()));
    assert!(stderr.starts_with("error[DIP000]: an agent has no field `promt`"), "{stderr}");
    assert!(stderr.contains("`b.dip` is not UTF-8 text") && stderr.ends_with("c.dip: formatted\n"));
}

#[test]
fn a_missing_included_file_does_not_matter() {
    let text = TIDY.replace("prompt:\n      Go.", "prompt_file: gone.md");
    sandbox!().write("a.dip", text).dip(&["fmt", "--check"]).exits(0);
}

#[test]
fn senseless_requests_are_usage_errors() {
    let sandbox = sandbox!();
    sandbox.write("a.dip", UNTIDY).write("b.dip", UNTIDY);
    for args in [&["fmt"][..], &["fmt", "--write", "-"], &["fmt", "--write", "--check"]] {
        sandbox.dip(args).exits(2);
    }
    assert_eq!(sandbox.read("a.dip"), UNTIDY);
}

#[test]
fn the_later_of_two_equal_style_rules_still_wins() {
    let text = format!(
        "{UNTIDY}\t\tclass: a, b\n\tstylesheet:\n\t\t.b\n\t\t\tmodel: x\n\t\t.a\n\t\t\tmodel: y\n"
    );
    let program = |text: &str| compile_texts(&[("a.dip", text)]).unwrap().program;
    assert_eq!(program(&dip_syntax::format(&text).unwrap()), program(&text));
}

#[test]
fn a_diff_of_many_changes_gives_the_formatted_file() {
    let sandbox = sandbox!();
    let mut random = fastrand::Rng::with_seed(3);
    for ending in ["", "\n", "\n\n\n"] {
        let mut node = |at: usize| {
            let (gap, space) = ("\n".repeat(random.usize(..3)), " ".repeat(random.usize(1..3)));
            format!("\n{gap}  tool N{at}\n    timeout:{space}5s\n    command:\n      true")
        };
        let nodes: String = (0..300).map(&mut node).collect();
        sandbox.write("a.dip", format!("workflow  W\n  start: N0\n  exit: N0{nodes}{ending}"));
        let formatted = sandbox.dip(&["fmt", "a.dip"]).exits(0).stdout;
        sandbox.write("a.diff", sandbox.dip(&["fmt", "--diff", "a.dip"]).exits(1).stdout);
        assert!(
            sandbox.program("git").args(["apply", "-p0", "a.diff"]).status().unwrap().success()
        );
        assert_eq!(sandbox.read("a.dip"), formatted);
    }
}
