//! `write_enriched_sprint` and `dispatch_sprints`: one child drafts a sprint's specification, and
//! another audits it.

use dip_llm::{ResponseFormat, Target};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{destination, unfenced, writer};
use crate::tools::document::Document;
use crate::tools::files::{Write, existing};
use crate::tools::tool::{Answer, Builtin, Context, Effect};
use crate::tools::{Task, ToolError, arguments};
use crate::{Config, text};

const CONTRACT: &str = ".ai/contract.md";
const PLAN: &str = ".ai/sprint_descriptions.jsonl";
const SPRINTS: &str = ".ai/sprints";

/// The headings, and the paths in the lists of files, are what workflows' scripts look for.
const AUTHOR: &str = "\
You expand one sprint of a plan into a specification. A small model will build the sprint from it \
alone, and will guess at nothing, so give exact names, signatures, values and commands. The project's \
contract has settled whatever sprints share: repeat what this one needs of it, and contradict none of it.

Reply with the Markdown and nothing else, under these headings, in this order.

# Sprint NNN — Title (enriched spec)
## Scope
## Non-goals
## Dependencies
What it uses of earlier sprints, by symbol.
## Conventions
## Tricky semantics
Numbered rules that are easy to break, each with what goes wrong otherwise.
## Data contract
Each new type, with every field.
## API contract
Each route or public function, in the order in which to declare them.
## Algorithm
Numbered steps for each, rather than finished code.
## Test contract
For each test file, a table: the test's name, what it does, what it asserts.
## Verbatim files
The whole text of each small manifest or configuration file, and an empty code block for each empty \
file. Leave the section out if there are none.
## New files
A bullet for each file that does not exist yet. It begins with the path in backticks, and then gives \
the file's purpose and its import statements.
## Modified files
The same for files that earlier sprints made, or `(none)`.
## Rules
## DoD
Five to ten `- [ ]` items that a command can check.
## Validation
One `bash` code block, which passes only when the sprint is done.";

const AUDITOR: &str = "You check a sprint's specification before a small model builds from it word for \
    word. Look for what would make that build fail: a departure from the contract, a name that is used \
    but never declared or imported, sections that disagree, a test that cannot pass, or a file listed as \
    new that is not. Leave matters of style alone. Give the fewest fixes that will do, or none.";

/// Have another model write and audit the full specification of one sprint, from the project's contract.
#[derive(Deserialize, JsonSchema)]
pub struct WriteSprint {
    /// Relative to `output_dir`, such as `SPRINT-005.md`.
    path: String,
    /// The sprint's title, scope and requirements, the files that it owns, and what it uses of others.
    description: String,
    /// By default, `.ai/contract.md`.
    #[serde(default)]
    contract_file: String,
    /// The contract's text, in place of the file.
    #[serde(default)]
    contract: String,
    /// By default, the working directory.
    #[serde(default)]
    output_dir: String,
}

impl Builtin for WriteSprint {
    const NAME: &'static str = "write_enriched_sprint";
    const EFFECT: Effect = Effect::Edits;
    const DELEGATES: bool = true;

    fn is_offered(config: &Config) -> bool {
        author(config).is_some()
    }

    async fn run(self, context: &Context<'_>) -> Answer {
        let contract = match self.contract.is_empty() {
            true => load(context, or(&self.contract_file, CONTRACT)).await?,
            false => self.contract,
        };
        let sprint = Sprint { path: self.path, description: self.description };
        sprint.write(context, &contract, &self.output_dir).await.map(Into::into)
    }
}

/// Do as `write_enriched_sprint` does, for every sprint of a plan. Call it once, when the contract and
/// the plan are written.
#[derive(Deserialize, JsonSchema)]
pub struct DispatchSprints {
    /// The plan: a line `{"path": "SPRINT-001.md", "description": "..."}` for each sprint. By default,
    /// `.ai/sprint_descriptions.jsonl`.
    #[serde(default)]
    descriptions_file: String,
    /// By default, `.ai/contract.md`.
    #[serde(default)]
    contract_file: String,
    /// By default, `.ai/sprints`.
    #[serde(default)]
    output_dir: String,
    /// Stop at the first sprint that fails.
    #[serde(default)]
    strict: bool,
}

impl Builtin for DispatchSprints {
    const NAME: &'static str = "dispatch_sprints";
    const EFFECT: Effect = Effect::Edits;
    const DELEGATES: bool = true;

    fn is_offered(config: &Config) -> bool {
        author(config).is_some()
    }

    async fn run(self, context: &Context<'_>) -> Answer {
        let contract = load(context, or(&self.contract_file, CONTRACT)).await?;
        let plan = or(&self.descriptions_file, PLAN);
        let sprints = read_plan(plan, &load(context, plan).await?)?;
        let (mut lines, mut written) = (Vec::new(), 0);
        for sprint in &sprints {
            match sprint.write(context, &contract, or(&self.output_dir, SPRINTS)).await {
                Err(error @ ToolError::Stopped(_)) => return Err(error),
                Err(error) => lines.push(format!("{} failed: {error}", sprint.path)),
                Ok(line) => {
                    lines.push(line);
                    written += 1;
                }
            }
            if self.strict && written < lines.len() {
                break;
            }
        }
        let report =
            format!("Wrote {written} of {} sprints.\n{}", sprints.len(), text::lines(lines));
        if written == sprints.len() { Ok(report.into()) } else { Err(ToolError::Failed(report)) }
    }
}

fn author(config: &Config) -> Option<Target> {
    writer(config, "SPRINT_WRITER", "anthropic")
}

fn or<'a>(given: &'a str, usual: &'a str) -> &'a str {
    if given.is_empty() { usual } else { given }
}

async fn load(context: &Context<'_>, path: &str) -> Result<String, ToolError> {
    let path = path.to_owned();
    context
        .with_files(move |workspace| Ok(Document::decode(&existing(workspace, &path)?).text))
        .await
}

fn read_plan(path: &str, text: &str) -> Result<Vec<Sprint>, ToolError> {
    let is_sound = |sprint: &Sprint| {
        let number = sprint.path.strip_prefix("SPRINT-").and_then(|rest| rest.strip_suffix(".md"));
        number.is_some_and(|number| number.len() == 3 && number.bytes().all(|b| b.is_ascii_digit()))
            && !sprint.description.trim().is_empty()
    };
    let read = |(line, text): (usize, &str)| {
        let sprint = serde_json::from_str(text).ok().filter(is_sound);
        sprint.ok_or_else(|| ToolError::PlanLine { path: path.into(), line })
    };
    let lines = (1..).zip(text.lines()).filter(|(_, text)| !text.trim().is_empty());
    let sprints: Vec<Sprint> = lines.map(read).collect::<Result<_, _>>()?;
    if sprints.is_empty() { Err(ToolError::EmptyPlan(path.into())) } else { Ok(sprints) }
}

#[derive(Deserialize)]
struct Sprint {
    path: String,
    description: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Audit {
    fixes: Vec<Fix>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Fix {
    /// A passage that occurs exactly once in the draft.
    old: String,
    new: String,
}

impl Sprint {
    async fn write(
        &self,
        context: &Context<'_>,
        contract: &str,
        directory: &str,
    ) -> Result<String, ToolError> {
        let path = destination(context, directory, &self.path)?;
        let brief = format!("# Contract\n\n{contract}\n\n# {}\n\n{}", self.path, self.description);
        let ask = |role: &str, prompt, format| {
            let (system_prompt, writer) = (role.into(), author(context.config));
            context.caller.delegate(Task { prompt, system_prompt, writer, format, max_turns: None })
        };
        let mut content = unfenced(&ask(AUTHOR, brief.clone(), ResponseFormat::Text).await?);
        let format = ResponseFormat::JsonSchema(arguments::definition::<Audit>("audit").parameters);
        let audit = match ask(AUDITOR, format!("{brief}\n\n# The draft\n\n{content}"), format).await
        {
            Err(error @ ToolError::Stopped(_)) => return Err(error),
            // The draft has been paid for, so it is kept all the same.
            Err(error) => format!("It was not audited: {error}"),
            Ok(reply) => match serde_json::from_str::<Audit>(&unfenced(&reply)) {
                Ok(audit) => audit.apply(&mut content),
                Err(error) => format!("It was not audited: {error}"),
            },
        };
        Ok(format!("{} {audit}", Write { path, content }.run(context).await?.text))
    }
}

impl Audit {
    /// Makes the fixes that have one place in the draft, and says how that went.
    fn apply(&self, draft: &mut String) -> String {
        let mut made = 0;
        for Fix { old, new } in &self.fixes {
            if draft.matches(old).count() == 1 {
                *draft = draft.replace(old, new);
                made += 1;
            }
        }
        match self.fixes.len() {
            0 => "The audit passed it.".into(),
            asked => format!("The audit asked for fixes: {made} of {asked} could be made."),
        }
    }
}
