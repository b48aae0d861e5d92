//! The three ways to run an agent.

mod acp;
mod claude_code;
mod external;
mod native;

use dip_llm::ResponseFormat;
use dip_policy::backend;
use dip_policy::jail::WritablePaths;
use futures_util::future::BoxFuture;

pub use self::external::{Unready, check_claude_login, check_program};
use crate::session::{Answer, Log};
use crate::{Config, Ending, Record, Report, Schema, Session};

pub(crate) trait Backend: Sync {
    /// Holds the whole conversation, appending to the log as it goes.
    fn converse<'a>(&self, log: &'a Log<'a>) -> BoxFuture<'a, (Ending, Answer)>;
}

impl Session<'_> {
    /// Runs to an ending. `past` is empty, or the records of a session that was cut short.
    pub async fn run(self, past: Vec<Record>) -> Report {
        let log = Log::new(self, past);
        let (ending, answer) = match admit(self.config) {
            Ok(_) if log.past.is_empty() && log.is_over_cost() => {
                (Ending::CostCeiling, Answer::default())
            }
            Ok(backend) => match check_program(self.config, self.client) {
                Ok(()) => backend.converse(&log).await,
                Err(unready) => (unready.into(), Answer::default()),
            },
            Err(reason) => (Ending::Refused(reason.to_string()), Answer::default()),
        };
        log.report(ending, answer)
    }
}

#[derive(Debug, thiserror::Error)]
enum Unfit {
    #[error(transparent)]
    Jail(#[from] dip_policy::jail::GlobError),
    #[error("the working directory {} does not exist", .0.display())]
    NoDirectory(std::path::PathBuf),
    #[error(transparent)]
    Schema(#[from] crate::schema::SchemaError),
}

/// The backend for a config, or why it cannot be run as asked.
fn admit(config: &Config) -> Result<&'static dyn Backend, Unfit> {
    if let Some(jail) = &config.jail {
        WritablePaths::new(&jail.globs)?;
    }
    if !config.shell.directory.is_dir() {
        return Err(Unfit::NoDirectory(config.shell.directory.clone()));
    }
    if let ResponseFormat::JsonSchema(schema) = &config.format {
        Schema::new(schema)?;
    }
    Ok(match config.backend {
        // Whoever runs a session has decided `auto`; if not, it needs no other program.
        backend::Backend::Native | backend::Backend::Auto => &native::Native,
        backend::Backend::ClaudeCode => &claude_code::ClaudeCode,
        backend::Backend::Acp => &acp::Acp,
    })
}
