//! `generate_code`: a cheaper model writes the files that the agent has specified.

use dip_llm::Target;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{destination, unfenced, writer};
use crate::tools::files::Write;
use crate::tools::tool::{Answer, Builtin, Context, Effect};
use crate::tools::{Task, ToolError};
use crate::{Config, text};

const ROLE: &str = "You turn a contract into files. The contract has made every decision, so add none \
    of your own. Your reply is saved as it stands: put no remark in it. For an empty file, \
    send an empty code fence.";

/// Where an answer goes that names no file.
const UNNAMED: &str = "generated.py";

/// Have a cheaper model write files, of code or anything else, from a contract that leaves it nothing to decide.
#[derive(Deserialize, JsonSchema)]
pub struct GenerateCode {
    /// The data, the interfaces, the files, the algorithms and the rules.
    contract: String,
    /// By default, the working directory.
    #[serde(default)]
    output_dir: String,
    /// Ask for these one at a time, which suits a small model. Without them, one reply holds every file.
    #[serde(default)]
    files: Vec<File>,
}

#[derive(Deserialize, JsonSchema)]
struct File {
    /// Relative to `output_dir`.
    path: String,
    /// What it must hold.
    description: String,
}

impl Builtin for GenerateCode {
    const NAME: &'static str = "generate_code";
    const EFFECT: Effect = Effect::Edits;
    const DELEGATES: bool = true;

    fn is_offered(config: &Config) -> bool {
        coder(config).is_some()
    }

    async fn run(self, context: &Context<'_>) -> Answer {
        let mut written = Vec::new();
        match self.generate(context, &mut written).await {
            Ok(()) => Ok(text::lines(written).into()),
            Err(error @ ToolError::Stopped(_)) => Err(error),
            Err(error) => {
                Err(ToolError::Failed(text::lines([text::lines(written), error.to_string()])))
            }
        }
    }
}

fn coder(config: &Config) -> Option<Target> {
    writer(config, "CODEGEN", "openai")
}

impl GenerateCode {
    async fn generate(
        &self,
        context: &Context<'_>,
        written: &mut Vec<String>,
    ) -> Result<(), ToolError> {
        let place = |name: &str| destination(context, &self.output_dir, name);
        let paths = self.files.iter().map(|file| place(&file.path));
        let paths: Vec<String> = paths.collect::<Result<_, _>>()?;
        for (file, path) in self.files.iter().zip(paths) {
            let request = format!("Write only `{}`, which holds: {}", file.path, file.description);
            let content = self.ask(context, &request).await?;
            written.push(Write { path, content }.run(context).await?.text);
        }
        if self.files.is_empty() {
            context.workspace.for_reading(&self.output_dir)?;
            let request = "Write every file. Begin each with a line `# === FILE: its/path ===`.";
            let reply = self.ask(context, request).await?;
            let mut files = Vec::new();
            for (name, content) in split(&reply) {
                files.push(Write { path: place(name)?, content: unfenced(&content) });
            }
            for file in files {
                written.push(file.run(context).await?.text);
            }
        }
        Ok(())
    }

    async fn ask(&self, context: &Context<'_>, request: &str) -> Result<String, ToolError> {
        let task = Task {
            system_prompt: ROLE.into(),
            prompt: format!("# Contract\n\n{}\n\n# Your part\n\n{request}", self.contract),
            writer: coder(context.config),
            ..Task::default()
        };
        Ok(unfenced(&context.caller.delegate(task).await?))
    }
}

/// Each file's name and text.
fn split(reply: &str) -> Vec<(&str, String)> {
    let mut files: Vec<(&str, String)> = Vec::new();
    for line in reply.split_inclusive('\n') {
        let name =
            line.trim().strip_prefix("# === FILE:").and_then(|rest| rest.strip_suffix("==="));
        if let Some(name) = name {
            files.push((name.trim(), String::new()));
        } else if let Some((_, content)) = files.last_mut() {
            content.push_str(line);
        }
    }
    if files.is_empty() { vec![(UNNAMED, reply.into())] } else { files }
}
