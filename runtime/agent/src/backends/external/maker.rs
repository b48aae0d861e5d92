//! The makers whose programs `dip` knows how to set up.

use std::path::PathBuf;

use dip_exec::Environment;
use dip_llm::Provider;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Maker {
    Claude,
    Codex,
    Gemini,
}

impl Maker {
    /// By the name of the program, or of the package that `npx` or the like is given.
    pub fn of(command: &[String]) -> Option<Self> {
        const LAUNCHERS: [&str; 7] = ["env", "node", "npx", "bunx", "pnpm", "yarn", "dlx"];
        let words = command.iter().filter(|word| !word.starts_with('-') && !word.contains('='));
        let mut names = words.filter_map(|word| word.rsplit('/').next()?.split('@').next());
        match names.find(|name| !LAUNCHERS.contains(name))? {
            "claude" | "claude-agent-acp" | "claude-code-acp" => Some(Self::Claude),
            "codex-acp" => Some(Self::Codex),
            "gemini" | "gemini-cli" => Some(Self::Gemini),
            _ => None,
        }
    }

    pub fn provider(self) -> Provider {
        match self {
            Self::Claude => Provider::Anthropic,
            Self::Codex => Provider::OpenAi,
            Self::Gemini => Provider::Gemini,
        }
    }

    /// The folders in which its program keeps conversations and renews a login.
    pub fn folders(self, environment: &Environment) -> Vec<PathBuf> {
        let path = |name| environment.get(name).filter(|it| !it.is_empty()).map(PathBuf::from);
        let at_home = |name| Some(path("HOME")?.join(name));
        let folder = match self {
            Self::Claude => path("CLAUDE_CONFIG_DIR").or(at_home(".claude")),
            Self::Codex => path("CODEX_HOME").or(at_home(".codex")),
            Self::Gemini => path("GEMINI_CLI_HOME").or(path("HOME")).map(|it| it.join(".gemini")),
        };
        match folder {
            // With no login to renew, its settings and hooks can stay out of reach.
            Some(folder) if self == Self::Claude && !folder.join(".credentials.json").exists() => {
                vec![folder.join("projects"), folder.join("session-env")]
            }
            folder => Vec::from_iter(folder),
        }
    }
}
