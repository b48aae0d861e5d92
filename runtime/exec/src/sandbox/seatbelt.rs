//! The sandbox on macOS: a Seatbelt profile, in which the last rule that matches decides.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use tokio::process::Command;

use super::Rules;

/// Runs `program` under the rules.
pub fn command(rules: &Rules, program: &Path) -> Command {
    let (profile, paths) = profile(rules);
    let mut command = Command::new("/usr/bin/sandbox-exec");
    command.arg("-p").arg(profile);
    for (index, path) in paths.into_iter().enumerate() {
        let mut parameter = OsString::from(format!("P{index}="));
        parameter.push(path);
        command.arg("-D").arg(parameter);
    }
    command.arg("--").arg(program);
    command
}

/// Paths travel as parameters, so that none is read as part of the profile.
fn profile(rules: &Rules) -> (String, Vec<&PathBuf>) {
    let mut lines = vec![
        "(version 1)".to_owned(),
        "(allow default)".to_owned(),
        "(deny file-write*)".to_owned(),
        r#"(allow file-write* (regex #"^/dev/(ttys[0-9]+|fd/[0-9]+|dtracehelper)$"))"#.to_owned(),
    ];
    if rules.is_strict {
        lines.push("(deny signal) (allow signal (target same-sandbox))".to_owned());
    }
    if rules.is_offline {
        lines.push("(deny network*)".to_owned());
    }
    let mut paths = Vec::new();
    for (rule, places) in [
        ("deny file-read-data", rules.home.as_slice()),
        ("allow file-read-data", &rules.readable),
        ("allow file-read-data file-write*", &rules.writable),
        ("deny file-read-data file-write*", &rules.hidden),
    ] {
        for place in places {
            lines.push(format!(r#"({rule} (subpath (param "P{}")))"#, paths.len()));
            paths.push(place);
        }
    }
    (lines.join("\n"), paths)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_hidden_has_the_last_word_and_no_path_is_in_the_text() {
        let rules = Rules {
            writable: vec![r#"/work"))(allow default"#.into()],
            hidden: vec!["/home/runs".into()],
            home: Some("/home".into()),
            is_offline: true,
            ..Rules::default()
        };
        let (profile, paths) = profile(&rules);
        let last: Vec<_> = profile.lines().skip(4).collect();
        assert_eq!(
            last,
            [
                "(deny network*)",
                r#"(deny file-read-data (subpath (param "P0")))"#,
                r#"(allow file-read-data file-write* (subpath (param "P1")))"#,
                r#"(deny file-read-data file-write* (subpath (param "P2")))"#,
            ]
        );
        assert_eq!(paths, [rules.home.as_ref().unwrap(), &rules.writable[0], &rules.hidden[0]]);
    }
}
