//! `bash` and `bash_job`.

use std::time::Duration;

use dip_exec::Exit;
use schemars::JsonSchema;
use serde::Deserialize;

use super::ToolError;
use super::tool::{Answer, Builtin, Context, Effect, Output};
use crate::{Ending, text};

const LONGEST_WAIT: Duration = Duration::from_secs(600);

/// Run a bash script in the working directory. Each call is a new shell with no input, and whatever it
/// leaves running is killed.
#[derive(Deserialize, JsonSchema)]
pub struct Bash {
    command: String,
    /// Seconds, up to 600. Set it for a long build.
    timeout: Option<f64>,
    /// Return at once and leave it running as a job, as for a server.
    #[serde(default)]
    background: bool,
}

impl Builtin for Bash {
    const NAME: &'static str = "bash";
    const EFFECT: Effect = Effect::Runs;

    async fn run(self, context: &Context<'_>) -> Answer {
        let Context { config, commands, cancel, .. } = context;
        if config.secrets.would_be_lost("", &self.command) {
            return Err(ToolError::LosesSecret);
        } else if self.background {
            let job = commands.start_job(&self.command)?;
            return Ok(format!("Started job {job}. Read or stop it with `bash_job`.").into());
        }
        let usual = config.settings.cmd_timeout;
        let timeout = seconds(self.timeout, LONGEST_WAIT.max(usual)).unwrap_or(usual);
        match commands.run(&self.command, timeout, cancel).await? {
            (Exit::Cancelled, _) => Err(ToolError::Stopped(Ending::Cancelled)),
            (Exit::TimedOut, text) => Err(ToolError::Failed(explained(text, true, context))),
            (Exit::Code(code), text) => {
                Ok(Output { exit_code: Some(code), ..explained(text, code != 0, context).into() })
            }
        }
    }
}

/// Read what a background job has printed since you last asked, or stop it.
#[derive(Deserialize, JsonSchema)]
pub struct BashJob {
    job: usize,
    /// First wait up to this many seconds for it to end.
    wait: Option<f64>,
    #[serde(default)]
    stop: bool,
}

impl Builtin for BashJob {
    const NAME: &'static str = "bash_job";
    /// The job may have changed files since it was last heard of.
    const EFFECT: Effect = Effect::Runs;

    async fn run(self, context: &Context<'_>) -> Answer {
        let wait = seconds(self.wait, LONGEST_WAIT).unwrap_or_default();
        let reading = context.commands.read_job(self.job, wait, self.stop);
        match context.cancel.run_until_cancelled(reading).await.transpose()? {
            None => Err(ToolError::Stopped(Ending::Cancelled)),
            Some((Some(Exit::Code(code @ 1..)), text)) => {
                Ok(Output { exit_code: Some(code), ..explained(text, code != 0, context).into() })
            }
            Some((_, text)) => Ok(text.into()),
        }
    }
}

/// Models fill optional numbers with zero.
fn seconds(asked: Option<f64>, most: Duration) -> Option<Duration> {
    let asked = asked.filter(|&seconds| seconds > 0.0)?;
    Some(Duration::try_from_secs_f64(asked).map_or(most, |asked| asked.min(most)))
}

/// Tells both the model and the user if it was the sandbox that refused a command.
fn explained(output: String, has_failed: bool, context: &Context<'_>) -> String {
    let sandbox = context.config.shell.sandbox.as_ref();
    let Some(denial) = sandbox.and_then(|sandbox| sandbox.explain_denial(&output, has_failed))
    else {
        return output;
    };
    context.caller.warn(denial.to_string());
    text::lines([output, format!("[{denial}]")])
}
