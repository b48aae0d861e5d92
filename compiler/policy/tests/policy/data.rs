use std::process::Command;

use dip_policy::command::{Refusal, prepare};
use dip_policy::data::{Bound, Piece};
use dip_policy::lists::CommandLists;

/// Puts `value` at each `@`.
fn bound(template: &str, value: &str) -> Result<Bound, Refusal> {
    let pieces: Vec<_> = template
        .split('@')
        .flat_map(|code| [Piece::Data { name: "v", value }, Piece::Code(code)])
        .collect();
    prepare(&pieces[1..], &CommandLists::default().bypass_denylist(true))
}

#[test]
fn a_value_reads_as_itself_in_every_quoting() {
    let value = "a  'b' \"c\" $(echo d) `echo e` * \\n; echo f\nE\n$HOME é";
    for (template, expected) in [
        ("printf %s @", "@"),
        ("printf %s \"<@>\" '<@>'", "<@><@>"),
        ("printf %s \"$(printf %s '@')\" \"`printf %s @`\"", "@@"),
        ("x=@; printf %s \"$x\" ${none:-@} \"${none:-@}\"", "@@@"),
        ("printf %s \"$@\" $@ '$@' \"\\$@\"", "$@$@$@$@"),
        ("cat <<E\n'@' $((1+1))\nE", "'@' 2\n"),
        ("cat <<-'E'\n\t$x `y` \\ $@ \\\n\tE\necho z", "$x `y` \\ $@ \\\nz\n"),
        ("# it's @\nsh -c 'printf %s \"$1\"' sh @", "@"),
    ] {
        let Bound { script, variables } = bound(template, value).unwrap();
        let mut shell = Command::new("/bin/sh");
        let output = shell
            .args(["-c", &script])
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .envs(variables)
            .output()
            .unwrap();
        assert_eq!(
            String::from_utf8_lossy(&output.stdout),
            expected.replace('@', value),
            "{script}"
        );
    }
}

#[test]
fn a_value_is_refused_where_it_would_be_code() {
    for (template, reason) in [
        ("@ x", "choose the program"),
        ("eval \"echo @\"", "second time"),
        ("timeout 5 bash -ec 'echo @'", "second time"),
        ("sh <<'E'\necho @\nE", "second time"),
        ("bash <<< @", "second time"),
        ("#!/usr/bin/env python3\nprint(@)", "must be a shell script"),
        ("echo $((@ + 1))", "whole number"),
        ("echo \\@", "backslash"),
        ("echo ${@}", "name of a variable"),
        ("cat <<@\nx", "delimiter"),
        ("cat <<'a b'\n@\na b", "delimiter"),
    ] {
        let error = bound(template, "x").unwrap_err().to_string();
        assert!(error.contains(reason), "{template}: {error}");
    }
    assert!(bound("echo $((@ + 1))", "41").is_ok());
    assert!(bound("echo @", "a\0b").is_err());
}

#[test]
fn a_value_that_bash_would_run_as_a_subscript_is_kept_from_arithmetic() {
    let value = "a[$(touch x)]";
    for template in [
        "n=@; echo $((n + 1))",
        "[[ @ -gt 1 ]]",
        "declare -i n=@",
        "n=@; echo \"${list[n]}\"",
        "n=@; list[n]=1",
        "printf -v @ x",
        "read @",
        "export @",
    ] {
        assert!(bound(template, value).is_err(), "{template}");
        assert!(bound(template, "7").is_ok(), "{template}");
    }
    for template in ["printf %s @ > f", "[[ @ == x ]]", "[ @ -gt 1 ]", "export X=@"] {
        assert!(bound(template, value).is_ok(), "{template}");
    }
}
