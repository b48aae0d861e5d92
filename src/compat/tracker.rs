//! `tracker COMMAND ...`, or `tracker [flags] PIPELINE [flags]` to run.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use clap::{CommandFactory, Parser, Subcommand};
use dip::load;
use dip_check::Severity;
use dip_convert::dot::is_dot;

use super::flags::{Arguments, subcommand};
use crate::commands::machine::doctor::{self, Status};
use crate::diagnostics;

/// Each of Tracker's commands, and the one that does its work: one of [`Own`], or else dip's.
const COMMANDS: [(&str, &str); 13] = [
    ("list", "list"),
    ("audit", "audit"),
    ("diagnose", "diagnose"),
    ("status", "status"),
    ("run-json", "run-json"),
    ("validate", "validate"),
    ("simulate", "graph"),
    ("doctor", "doctor"),
    ("estimate", "cost"),
    ("setup", "setup"),
    ("workflows", "workflows"),
    ("init", "init"),
    ("version", "version"),
];

/// Each of Tracker's built-in workflows, and the one of dip's that does the same kind of job.
const BUILTINS: [(&str, &str); 4] = [
    ("ask_and_execute", "compete"),
    ("build_product", "build-from-spec"),
    ("build_product_with_superspec", "build-from-spec"),
    ("deep_review", "review-change"),
];

/// What `tracker doctor` takes to narrow its checks. dip's always makes them all.
const DOCTOR_SCOPE: [&str; 2] = ["backend", "git"];

/// `dip` runs dip's own arguments.
pub fn enter(
    grammar: &clap::Command,
    mut given: Vec<OsString>,
    dip: impl FnOnce(Vec<OsString>) -> anyhow::Result<ExitCode>,
) -> anyhow::Result<ExitCode> {
    let first = given.first().and_then(|word| word.to_str()).unwrap_or_default();
    let mut name = COMMANDS.iter().find(|(word, _)| *word == first).map_or("run", |(_, name)| name);
    match first {
        "update" => bail!("this `tracker` is dip, which does not update itself"),
        "verify-tests" => bail!("this `tracker` is dip, which has no `verify-tests`"),
        "-version" | "--version" => return dip(vec!["version".into()]),
        "help" => given = vec!["-help".into()],
        // It probes unless it is told not to.
        "doctor" => given[0] = "-probe".into(),
        _ if name != "run" => _ = given.remove(0),
        _ => {}
    }
    let command = subcommand(&Own::command(), name).or_else(|| subcommand(grammar, name));
    let commands: Vec<_> = command.iter().chain([grammar]).collect();
    let mut arguments = Arguments::read(&commands, &DOCTOR_SCOPE, given)?;

    match name {
        "list" | "audit" => name = if arguments.operands.is_empty() { "list" } else { "audit" },
        "doctor" => {
            DOCTOR_SCOPE.iter().chain(&["allow-init"]).for_each(|it| _ = arguments.take(it))
        }
        "init" if let [given] = &arguments.operands[..] => {
            let file = Path::new(given).with_added_extension("dip");
            arguments.operands = vec![unless_trackers_own(Path::new(given))?.into(), file.into()];
        }
        "run" if arguments.take("help").is_some() => {
            io::stdout().write_all(HELP.as_bytes())?;
            return Ok(ExitCode::SUCCESS);
        }
        _ => {}
    }
    if matches!(name, "run" | "validate" | "doctor" | "graph" | "cost") {
        let format = arguments.take("format");
        if let Some(pipeline) = arguments.operands.first_mut() {
            *pipeline = locate(Path::new(pipeline), format)?.into();
        }
    }
    let arguments = arguments.for_command(name);
    match name {
        _ if Own::has_subcommand(name) => Own::try_parse_from(arguments)?.run(),
        // To Tracker, explaining a failed run is no failure.
        "diagnose" => dip(arguments).map(|_| ExitCode::SUCCESS),
        _ => dip(arguments),
    }
}

/// `format` is the pipeline's, and not the output's.
fn locate(pipeline: &Path, format: Option<OsString>) -> anyhow::Result<PathBuf> {
    let is_path = pipeline.components().count() > 1
        || pipeline.extension().is_some_and(|it| it == "dip" || it == "dipx")
        || is_dot(pipeline);
    let longer = Some(pipeline.with_added_extension("dip")).filter(|it| !is_path && it.is_file());
    let path = longer.unwrap_or(pipeline.to_owned());
    let own = if is_dot(&path) { "dot" } else { "dip" };
    ensure!(
        format.is_none_or(|format| format == own),
        "`{}` is read as {own}: a file is DOT if, and only if, its name ends in .dot, .gv or .fabro",
        path.display()
    );
    Ok(if path.is_file() { path } else { unless_trackers_own(&path)? })
}

/// Another workflow would spend money on a job that nobody asked for, so it is only named.
fn unless_trackers_own(name: &Path) -> anyhow::Result<PathBuf> {
    let Some((theirs, ours)) = BUILTINS.iter().find(|(theirs, _)| name == *theirs) else {
        return Ok(name.to_owned());
    };
    bail!(
        "dip does not have Tracker's built-in `{theirs}`. Copy `{theirs}.dip` here from Tracker's `examples` \
         directory, and this command finds it. dip's own workflow for such a job is `{ours}`"
    )
}

/// The commands whose names mean something else in dip.
#[derive(Parser)]
#[command(name = "tracker", no_binary_name = true)]
enum Own {
    /// Say whether a pipeline is fit to run
    Validate { pipeline: PathBuf },
    /// Check this machine, and a pipeline
    Doctor {
        pipeline: Option<PathBuf>,
        #[arg(short, long)]
        workdir: Option<PathBuf>,
        #[command(flatten)]
        machine: doctor::Args,
    },
}

impl Own {
    fn run(self) -> anyhow::Result<ExitCode> {
        let status = match self {
            Self::Validate { pipeline } => validate(&pipeline).map(|_| Status::Ok)?,
            Self::Doctor { pipeline, workdir, machine } => {
                let workflow = pipeline.as_deref().map(validate).transpose();
                if let Some(directory) = workdir {
                    let place = || format!("cannot work in `{}`", directory.display());
                    std::env::set_current_dir(&directory).with_context(place)?;
                }
                doctor::examine(machine, false)?.max(workflow?.unwrap_or(Status::Ok))
            }
        };
        Ok(ExitCode::from(match status {
            Status::Ok | Status::Off => 0,
            Status::Fail => 1,
            Status::Warn => 2,
        }))
    }
}

fn validate(pipeline: &Path) -> anyhow::Result<Status> {
    let opened = load::open(pipeline)?;
    let summary = opened.document()?.summary;
    // Only what stops a run makes a pipeline invalid here.
    opened.compile()?;
    let mut found = opened.compiler.lint(&opened.entry);
    found.retain(|diagnostic| diagnostic.severity > Severity::Hint);
    diagnostics::eprint(&found)?;
    let edges = summary.edges.len() + summary.fan_edges().count() - summary.redundant_edges().len();
    let (warnings, status) = match found.len() {
        0 => (String::new(), Status::Ok),
        count => (format!(" with {count} warning(s)"), Status::Warn),
    };
    let (path, nodes) = (pipeline.display(), summary.nodes.len());
    writeln!(io::stdout(), "{path}: valid{warnings} ({nodes} nodes, {edges} edges)")?;
    Ok(status)
}

const HELP: &str = "\
This is dip, taking the arguments of tracker.

Usage: tracker [flags] <pipeline> [flags]    as `dip run`, whose --help lists the flags
       tracker <command> [flags]

  validate, simulate, estimate <pipeline>    check it, draw it, or estimate its cost
  list, audit, diagnose, status, run-json    look at runs
  workflows, init <name>                     list the built-in workflows, or copy one
  doctor [pipeline], setup, version          check or set up this machine
";
