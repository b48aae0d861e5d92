//! What a project tells its agents: instructions, and skills.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::ToolError;
use super::document::Document;
use super::workspace::Workspace;
use crate::text;

/// In one directory, the first that is there.
const INSTRUCTIONS: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const SKILLS: [&str; 2] = [".claude/skills", ".agents/skills"];

const LONGEST_INSTRUCTIONS: usize = 64 << 10;
const LONGEST_DESCRIPTION: usize = 400;
const MOST_SKILLS: usize = 200;

#[derive(Default)]
pub struct Project {
    /// Each file's path and text, from the top of the repository down.
    instructions: Vec<(PathBuf, String)>,
    /// By name. One nearer the working directory replaces one further up.
    skills: BTreeMap<String, Skill>,
    pub warnings: Vec<Warning>,
}

struct Skill {
    description: String,
    /// As the model is to name it.
    file: PathBuf,
    folder: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub enum Warning {
    #[error("agents are not shown {}. {}", .0.display(), .1)]
    Unreadable(PathBuf, ToolError),
    #[error("agents are shown only the first 64 KiB of {}", .0.display())]
    Long(PathBuf),
    #[error("agents are shown only {MOST_SKILLS} of the project's {0} skills")]
    ManySkills(usize),
}

impl Project {
    pub fn read(workspace: &Workspace) -> Self {
        // A link may lead anywhere in the repository, but not out of it.
        let top = workspace.repository().unwrap_or(workspace.root());
        let mut repository = workspace.clone();
        repository.also_read([top]);

        let mut project = Self::default();
        let directories = workspace.root().ancestors().take_while(|path| path.starts_with(top));
        for directory in directories.collect::<Vec<_>>().into_iter().rev() {
            let mut files = INSTRUCTIONS.iter().map(|name| directory.join(name));
            if let Some((file, text)) = files.find_map(|file| project.load(&repository, &file)) {
                if text.len() > LONGEST_INSTRUCTIONS {
                    project.warnings.push(Warning::Long(file.clone()));
                }
                project.instructions.push((file, text::head(text.trim(), LONGEST_INSTRUCTIONS)));
            }
            let folders = SKILLS.iter().flat_map(|skills| directory.join(skills).read_dir());
            for folder in folders.flatten().flatten() {
                project.add_skill(&repository, &folder.path());
            }
        }
        if project.skills.len() > MOST_SKILLS {
            project.warnings.push(Warning::ManySkills(project.skills.len()));
        }
        project
    }

    pub fn skill_folders(&self) -> impl Iterator<Item = &Path> {
        self.skills.values().map(|skill| &*skill.folder)
    }

    /// Its part of the system prompt.
    pub fn prompt(&self) -> String {
        let instructions = self.instructions.iter().map(|(file, text)| {
            format!("# The project's instructions, from {}\n\n{text}", file.display())
        });
        let skills = self.skills.iter().take(MOST_SKILLS).map(|(name, skill)| {
            format!("- {name} ({}): {}", skill.file.display(), skill.description)
        });
        let skills = (!self.skills.is_empty()).then(|| {
            let heading = "# Skills\n\nIf one of these fits the task, read its file and follow it.";
            format!("{heading}\n{}", text::lines(skills))
        });
        text::paragraphs(instructions.chain(skills))
    }

    fn add_skill(&mut self, repository: &Workspace, folder: &Path) {
        let Some((file, text)) = self.load(repository, &folder.join("SKILL.md")) else { return };
        let name = field(&text, "name")
            .unwrap_or_else(|| folder.file_name().unwrap_or_default().to_string_lossy().into());
        let description = field(&text, "description").unwrap_or_default();
        let description = text::brief(&description, LONGEST_DESCRIPTION);
        // The folder of the real file, which is known to lie in the repository.
        let folder = repository.root().join(&file).parent().unwrap_or(folder).into();
        self.skills.insert(text::brief(&name, 64), Skill { description, file, folder });
    }

    /// A file's real path and its text, if it is there.
    fn load(&mut self, repository: &Workspace, file: &Path) -> Option<(PathBuf, String)> {
        if !file.exists() {
            return None;
        }
        let read = repository.for_reading(file).and_then(|place| {
            let text = Document::decode(&repository.read(&place)?.unwrap_or_default()).text;
            Ok((place.path().to_owned(), repository.secrets.redact(text)))
        });
        let warn = |error| self.warnings.push(Warning::Unreadable(repository.shorten(file), error));
        read.map_err(warn).ok()
    }
}

/// A text in a file's YAML front matter: plain, quoted or a block.
fn field(text: &str, name: &str) -> Option<String> {
    let mut lines = text.trim_start().strip_prefix("---")?.split("\n---").next()?.lines();
    let first = lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?.trim();
    let first = if first.starts_with(['>', '|']) { "" } else { first };
    let rest = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t']));
    let value = text::lines([first].into_iter().chain(rest));
    let unquoted = |quote| value.trim().strip_prefix(quote)?.strip_suffix(quote);
    Some(unquoted('"').or_else(|| unquoted('\'')).unwrap_or(value.trim()).to_owned())
        .filter(|value| !value.is_empty())
}
