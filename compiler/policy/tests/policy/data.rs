use std::process::Command;

use dip_policy::data::{BindError, Bound, Piece, bind};

/// Puts `value` at each `@`.
fn bound(template: &str, value: &str) -> Result<Bound, BindError> {
    let pieces: Vec<_> = template
        .split('@')
        .flat_map(|code| [Piece::Data { name: "v", value }, Piece::Code(code)])
        .collect();
    bind(&pieces[1..])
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
    assert!(bound("echo @", "a\0b").is_err() && bound("echo @", &"x".repeat(200_000)).is_err());
}
