//! The three ways to run an agent.

mod acp;
mod claude_code;
mod native;
mod program;

use dip_llm::ResponseFormat;
use dip_policy::backend::{self, Restriction};
use dip_policy::jail::WritablePaths;
use futures_util::future::BoxFuture;

use crate::session::Log;
use crate::{Config, Ending, Schema};

const JSON_OBJECT: &str = "Say nothing but one JSON object.";

pub(crate) trait Backend: Sync {
    /// Holds the whole conversation, appending to the log as it goes.
    fn converse<'a>(&self, log: &'a Log<'a>) -> BoxFuture<'a, (Ending, Answer)>;
}

#[derive(Default)]
pub(crate) struct Answer {
    pub response: String,
    pub turns: u32,
}

/// The backend for a config, or why it cannot be run as asked.
pub(crate) fn admit(config: &Config) -> Result<&'static dyn Backend, String> {
    if let Some(jail) = &config.jail {
        WritablePaths::new(&jail.globs).map_err(|error| error.to_string())?;
    }
    let restrictions = [
        (Restriction::ToolAccess, config.no_tools),
        (Restriction::WritablePaths, config.jail.is_some()),
    ];
    for (restriction, asked) in restrictions {
        if asked && !config.backend.enforces(restriction) {
            let (backend, field) = (config.backend, restriction.field());
            return Err(format!(
                "the {backend} backend cannot enforce `{field}`; the native one can"
            ));
        }
    }
    if !config.shell.directory.is_dir() {
        let directory = config.shell.directory.display();
        return Err(format!("the working directory {directory} does not exist"));
    }
    if let ResponseFormat::JsonSchema(schema) = &config.format {
        Schema::new(schema)?;
    }
    Ok(match config.backend {
        backend::Backend::Native => &native::Native,
        backend::Backend::ClaudeCode => &claude_code::ClaudeCode,
        backend::Backend::Acp => &acp::Acp,
    })
}
