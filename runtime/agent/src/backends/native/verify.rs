//! Runs the project's tests after an edit, and asks for repairs.

use std::fmt::Display;
use std::path::Path;
use std::time::Duration;

use dip_exec::Exit;

use super::transcript::Transcript;
use super::turn::{Purpose, Turn};
use crate::session::Log;
use crate::tools::Toolbox;
use crate::{Ending, Settings, Verification, Verified};

const TIMEOUT: Duration = Duration::from_secs(600);

/// A file, how one of its lines must begin, and the command that it then stands for.
const PROJECTS: [(&str, Option<&str>, &str); 6] = [
    ("go.mod", None, "go test ./..."),
    ("Cargo.toml", None, "cargo test"),
    ("package.json", None, "npm test"),
    ("Makefile", Some("test:"), "make test"),
    ("pytest.ini", None, "pytest"),
    ("pyproject.toml", Some("[tool.pytest"), "pytest"),
];

pub fn is_due(turn: &Turn, settings: &Settings) -> bool {
    let may_have_changed = turn.has_edit() || turn.purpose() == Purpose::Repair;
    settings.verify_after_edit && may_have_changed && turn.verification.is_none()
}

/// What to tell the model, if the last edit failed verification and a repair is left.
pub fn repair_request(transcript: &Transcript, settings: &Settings) -> Option<String> {
    let turn = transcript.turns.last()?;
    let Verification { command, result, output } = turn.verification.as_ref()?;
    let repairs = transcript.streak(|turn| turn.purpose() == Purpose::Repair);
    let follows_edit = settings.verify_after_edit && (turn.has_edit() || repairs > 0);
    (follows_edit && *result == Verified::Failed && repairs < settings.max_verify_retries)
        .then(|| format!("After your edit, `{command}` fails. Repair that now.\n\n{output}"))
}

pub async fn run(log: &Log<'_>, tools: &Toolbox<'_>) -> Result<Verification, Ending> {
    let config = log.config;
    let written = config.settings.verify_command.as_deref();
    let Some(script) = written.or_else(|| detect(&config.shell.directory)) else {
        return Ok(skipped(String::new()));
    };
    let command = log.redact(script);
    let unverified = |error: &dyn Display| {
        log.warn(format!("`{command}` could not start, so nothing was verified: {error}"));
        Ok(skipped(command.clone()))
    };
    let (exit, output) = match tools.run(script, TIMEOUT, log.cancel).await {
        Ok((Exit::Cancelled, _)) => return Err(Ending::Cancelled),
        // These are the shell's codes for a program that it cannot find or run.
        Ok((Exit::Code(126 | 127), output)) => return unverified(&output),
        Err(error) => return unverified(&error),
        Ok(ran) => ran,
    };
    let result = if exit.is_success() { Verified::Passed } else { Verified::Failed };
    Ok(Verification { command, result, output })
}

fn skipped(command: String) -> Verification {
    Verification { command, result: Verified::Skipped, output: String::new() }
}

fn detect(directory: &Path) -> Option<&'static str> {
    PROJECTS.iter().find_map(|&(file, start, command)| {
        let bytes = std::fs::read(directory.join(file)).ok()?;
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        start
            .is_none_or(|start| text.lines().any(|line| line.starts_with(start)))
            .then_some(command)
    })
}
