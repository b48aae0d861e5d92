//! The commands that help to write a workflow, and say what is wrong with it.

mod check;
mod explain;
mod fmt;
mod init;
pub mod inputs;
mod lint;
mod new;
mod parse;
mod scope;
mod spec;
mod validate;
mod watch;
mod workflows;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Subcommand;
use dip::starters::BUILTIN;

use crate::output::Format;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Find mistakes in workflows, and fix those that can be fixed
    Lint(lint::Lint),
    /// Lint, and print one line of JSON for each file
    Check(scope::Scope),
    /// Lint again whenever a file changes
    Watch(scope::Scope),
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
    /// Give workflows the canonical layout
    Fmt(fmt::Fmt),
    /// Start a workflow from a template, or list the templates
    New(new::New),
    /// Copy a built-in workflow and its tests here, to make it your own
    Init(init::Init),
    /// List the built-in workflows, which can be run by name
    Workflows,
    /// List the inputs that a workflow takes
    Inputs {
        /// A file, or `-`
        path: PathBuf,
    },
    /// Print the language reference, as Markdown
    Spec,
}

impl Command {
    pub fn run(self, format: Option<Format>) -> anyhow::Result<ExitCode> {
        let (is_json, done) = (format == Some(Format::Json), |()| ExitCode::SUCCESS);
        let or_text = format.unwrap_or(Format::Text);
        match self {
            Self::Lint(lint) => lint.run(or_text),
            Self::Check(scope) => check::run(&scope, format.unwrap_or(Format::Json)),
            Self::Watch(scope) => watch::run(&scope, or_text),
            Self::Validate { paths } => validate::run(&paths, or_text),
            Self::Parse { path } => parse::run(&path),
            Self::Explain { code } => explain::run(code.as_deref(), is_json),
            Self::Fmt(fmt) => fmt.run(is_json),
            Self::New(new) => new.run(is_json).map(done),
            Self::Init(init) => init.run(is_json).map(done),
            Self::Workflows => workflows::list(&BUILTIN, is_json).map(done),
            Self::Inputs { path } => inputs::run(&path, is_json).map(done),
            Self::Spec => spec::run().map(done),
        }
    }
}
