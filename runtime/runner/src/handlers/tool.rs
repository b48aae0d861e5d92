//! Runs a tool node's command.

use dip_engine::{CommandPart, Return, ToolEnd, ToolWork};
use dip_exec::{Exit, Limits};
use dip_history::Options;
use dip_policy::command::prepare;
use dip_policy::data::Piece;

use crate::Job;

pub async fn run(job: &Job, work: &ToolWork) -> Result<Return, String> {
    let (context, options) = (&job.context, &job.context.manifest.options);
    let pieces = work.command.iter().map(|part| match part {
        CommandPart::Code(text) => Piece::Code(text),
        CommandPart::Data { key, value } => Piece::Data { name: key, value },
    });
    let bound = prepare(&pieces.collect::<Vec<_>>(), &options.command_lists(&job.task));
    let bound = bound.map_err(|refusal| refusal.to_string())?;

    let mut shell = context.shell(job.directory().await?);
    shell.environment = shell.environment.without_secrets();
    shell.environment.extend(bound.variables);
    let kept = work.output_limit.min(options.max_output.unwrap_or(Options::DEFAULT_MAX_OUTPUT));
    let output =
        shell.run(&bound.script, Limits { timeout: work.timeout, output: kept }, &job.cancel).await;
    let output = output.map_err(|error| format!("the shell did not start: {error}"))?;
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
            outcome.notice("tool_output_truncated", message);
        }
    }
    Ok(Return::Done(outcome))
}
