//! Runs a tool node's command.

use std::path::Path;

use dip_engine::{CommandPart, NoticeKind, Return, ToolEnd, ToolWork};
use dip_exec::{Exit, Limits, Secrets};
use dip_history::Options;
use dip_policy::command::prepare;

use crate::{Job, NodeError};

pub async fn run(job: &Job, work: &ToolWork) -> Result<Return, NodeError> {
    let (context, options) = (&job.context, &job.context.manifest.options);
    let pieces = work.command.iter().map(CommandPart::piece);
    let bound = prepare(&pieces.collect::<Vec<_>>(), &options.command_lists(&job.task.lists))?;

    let mut shell = context.shell(job.directory().await?);
    if let Some((key, file)) = secret_at_stake(work, &shell.directory, &context.secrets) {
        return Err(NodeError::SecretAtStake { key: key.to_owned(), file: file.to_owned() });
    }
    shell.environment = shell.environment.without_secrets();
    shell.environment.extend(bound.variables);
    let kept = work.output_limit.min(options.max_output.unwrap_or(Options::DEFAULT_MAX_OUTPUT));
    let output =
        shell.run(&bound.script, Limits { timeout: work.timeout, output: kept }, &job.cancel).await;
    let output = output.map_err(NodeError::Shell)?;
    let end = match output.exit {
        Exit::Code(code) => ToolEnd::Exited(code),
        Exit::TimedOut => ToolEnd::TimedOut,
        Exit::Cancelled => return Ok(Return::Cancelled),
    };

    // Before a marker or `writes:` can cut a secret in two.
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|stream| context.secrets.redact_captured(stream));
    let mut outcome = work.outcome(end, &stdout.text, &stderr.text);
    for (name, dropped) in [("stdout", stdout.dropped), ("stderr", stderr.dropped)] {
        if dropped > 0 {
            let message = format!(
                "only the last {kept} bytes of {name} are kept; {dropped} came before them"
            );
            outcome.notice(NoticeKind::ToolOutputTruncated, message);
        }
    }
    Ok(Return::Done(outcome))
}

/// A value that has been redacted, and a file named in the command that it might be written over.
fn secret_at_stake<'a>(
    work: &'a ToolWork,
    directory: &Path,
    secrets: &Secrets,
) -> Option<(&'a str, &'a str)> {
    const LARGEST_SETTINGS_FILE: u64 = 1 << 20;
    let key = work.command.iter().find_map(|part| match part {
        CommandPart::Data { key, value } if Secrets::is_marked(value) => Some(key),
        _ => None,
    })?;
    let texts = work
        .command
        .iter()
        .map(|(CommandPart::Code(text) | CommandPart::Data { value: text, .. })| text);
    let words = texts.filter(|text| !Secrets::is_marked(text));
    let mut words =
        words.flat_map(|text| text.split(|c: char| c.is_whitespace() || "<>|&;()='\"".contains(c)));
    let file = words.find(|word| {
        let path = directory.join(word);
        path.metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST_SETTINGS_FILE)
            && !word.starts_with(".tracker/inputs/")
            && std::fs::read(path).is_ok_and(|bytes| secrets.appear_in(&bytes))
    })?;
    Some((key, file))
}
