//! The commands that read a workflow and say what is wrong with it.

mod explain;
mod lint;
mod parallel;
mod watch;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Subcommand;

use crate::output::Format;
use crate::{diagnostics, load};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Find mistakes in workflows, and fix those that can be fixed
    Lint(lint::Lint),
    /// Lint, and print one line of JSON for each file
    Check(lint::Scope),
    /// Lint again whenever a file changes
    Watch(lint::Scope),
    /// Say whether workflows are fit to run
    Validate {
        /// Files, directories or `-` [default: the current directory]
        paths: Vec<PathBuf>,
    },
    /// Print a workflow as JSON
    Parse {
        /// A file, or `-`
        path: PathBuf,
    },
    /// Explain a lint rule, or list them all
    Explain {
        /// A code such as DIP111, or a rule's name
        code: Option<String>,
    },
}

impl Command {
    pub fn run(self, format: Option<Format>) -> anyhow::Result<ExitCode> {
        match self {
            Self::Lint(lint) => lint.run(Format::among(format, &diagnostics::FORMATS)?),
            Self::Check(scope) => {
                lint::check(&scope, Format::among(format, &[Format::Json, Format::Text])?)
            }
            Self::Watch(scope) => watch::run(&scope, Format::among(format, &diagnostics::FORMATS)?),
            Self::Validate { paths } => {
                validate(&paths, Format::among(format, &diagnostics::FORMATS)?)
            }
            Self::Parse { path } => Format::is_json(format).and_then(|_| parse(&path)),
            Self::Explain { code } => explain::run(code.as_deref(), Format::is_json(format)?),
        }
    }
}

fn validate(paths: &[PathBuf], format: Format) -> anyhow::Result<ExitCode> {
    let mut found = Vec::new();
    for path in load::some_workflows(paths)? {
        let opened = load::open(&path)?;
        let compiled = opened.compiler.compile(&opened.entry);
        found.extend(compiled.map_or_else(|rejected| rejected.diagnostics, |it| it.warnings));
        // These do not stop the compiler, but a run refuses a child that it cannot load.
        if opened
            .compiler
            .document(&opened.entry)
            .is_ok_and(|it| it.nodes().any(|node| node.reference_key().is_some()))
        {
            let lints = opened.compiler.lint(&opened.entry).into_iter();
            found.extend(lints.filter(|it| ["DIP126", "DIP135", "DPX007"].contains(&it.code)));
        }
    }
    diagnostics::print(format, &found)?;
    if found.iter().any(dip_check::Diagnostic::is_error) {
        return Ok(ExitCode::FAILURE);
    } else if format == Format::Text {
        writeln!(io::stdout(), "validation passed")?;
    }
    Ok(ExitCode::SUCCESS)
}

fn parse(path: &Path) -> anyhow::Result<ExitCode> {
    let opened = load::open(path)?;
    writeln!(io::stdout(), "{}", dip_convert::json::to_text(&opened.readable()?))?;
    Ok(ExitCode::SUCCESS)
}
