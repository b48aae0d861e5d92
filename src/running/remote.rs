//! The commands that watch a run and act on it from another terminal.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, anyhow, bail, ensure};
use clap::{Args, Subcommand};
use dip_engine::{Answer, Plan, Question};
use dip_ir::HumanMode;
use dip_runner::remote::{self, Link, wait_for_exit};
use dip_runner::view::{Summary, View};
use dip_runner::{Store, StoredRun};

use super::progress::Progress;
use super::{console, directory, status, summary};
use crate::dashboard::{self, Dashboard};
use crate::output::{Usage, one_line, print_json, warn_all};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Open the dashboard on a run, be it running or over
    Attach(Which),
    /// Show what a run is doing, and which gates wait for an answer
    Status(Which),
    /// Print a run's progress so far
    Logs {
        #[command(flatten)]
        which: Which,
        /// Go on until the run ends, and exit with 1 unless it succeeded
        #[arg(short, long)]
        follow: bool,
        /// Also print what agents and commands said and did
        #[arg(short, long)]
        verbose: bool,
        /// Print each event as a line of JSON
        #[arg(long)]
        json: bool,
    },
    /// Answer the gate that a run waits at
    Answer {
        /// The run's id, or its start
        id: String,
        /// A choice's label or number, or free text; for an interview, one for each question [default: the gate's own]
        answers: Vec<String>,
        /// The gate, if several are open
        #[arg(long)]
        node: Option<String>,
    },
    /// Send a message to a run's agents, which they read before their next turn
    Steer {
        /// The run's id, or its start
        id: String,
        message: String,
        /// Only to the agent at this node
        #[arg(long)]
        node: Option<String>,
    },
    /// Stop a run, so that it can be resumed
    Cancel(Which),
    /// Write a run's run.json, and print its path
    RunJson(Which),
}

#[derive(Args)]
pub struct Which {
    /// The run's id, or its start [default: the running run of this directory, or else its latest]
    id: Option<String>,
    /// The directory that the run works in
    #[arg(short, long, value_name = "DIR")]
    workdir: Option<PathBuf>,
}

impl Command {
    pub fn run(self, json: bool) -> anyhow::Result<ExitCode> {
        let link = |id: &str| anyhow::Ok(Link::Remote(Store::locate()?.find(id)?.into()));
        let (data, text) = match self {
            Self::Attach(which) => return attach(&which.find()?, json),
            Self::Status(which) => return status::print(&which.find()?, json),
            Self::Logs { which, follow, verbose, json: events } => {
                return logs(&which.find()?, follow, verbose, json || events);
            }
            Self::Answer { id, answers, node } => {
                let node = answer(&link(&id)?, node.as_deref(), answers)?;
                (serde_json::json!({ "answered": node }), format!("Answered `{node}`."))
            }
            Self::Steer { id, message, node } => {
                ensure!(!message.trim().is_empty(), Usage("the message is empty".to_owned()));
                let nodes =
                    link(&id)?.steer(node.as_deref(), &message).map_err(|it| anyhow!(it))?;
                let text = format!("Queued for the next turn of `{}`.", nodes.join("`, `"));
                (serde_json::json!({ "queued_for": nodes }), text)
            }
            Self::Cancel(which) => {
                let run = which.find()?;
                let id = &run.manifest.id;
                link(id)?.interrupt("cancelled with `dip cancel`").map_err(|it| anyhow!(it))?;
                wait_for_exit(&run);
                let text = format!("Stopped. Continue with: dip resume {id}");
                (serde_json::json!({ "cancelled": id }), text)
            }
            Self::RunJson(which) => {
                let run = which.find()?;
                let (is_live, view) = (run.is_live(), View::of(&run.read()?.records));
                let summary = Summary::of(&run.manifest, &view, is_live);
                let path = dip_runner::write_summary(&run.manifest, &summary)?;
                (serde_json::json!({ "path": path }), path.display().to_string())
            }
        };
        if json { print_json(&data) } else { writeln!(io::stdout(), "{}", one_line(&text)) }?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Which {
    pub fn find(&self) -> anyhow::Result<StoredRun> {
        Ok(Store::locate()?
            .named_or_current(self.id.as_deref(), &directory(self.workdir.as_deref())?)?)
    }
}

fn attach(run: &StoredRun, json: bool) -> anyhow::Result<ExitCode> {
    if json || !dashboard::is_possible() {
        return logs(run, true, false, json);
    }
    let (plan, was_live) = (Plan::new(run.compile()?.program), run.is_live());
    let (history, updates) = remote::follow(run)?;
    let mut dashboard = Dashboard::new(Link::Remote(run.clone().into()), plan, &history);
    dashboard.lingers = !was_live;
    if let Some(view) = dashboard.show(updates)? {
        return conclude(run, &view);
    }
    writeln!(io::stdout(), "The run goes on. Watch it with: dip attach {}", run.manifest.id)?;
    Ok(ExitCode::SUCCESS)
}

fn logs(run: &StoredRun, follow: bool, verbose: bool, json: bool) -> anyhow::Result<ExitCode> {
    let (colours, out) = (anstream::AutoStream::choice(&io::stdout()), Box::new(io::stdout()));
    let mut progress = Progress { view: View::default(), json, verbose, colours, out };
    if !follow {
        let journal = run.read()?;
        warn_all(&journal.problems)?;
        progress.print(&journal.records)?;
        return Ok(ExitCode::SUCCESS);
    }
    let (history, updates) = remote::follow(run)?;
    progress.print(&history)?;
    progress.follow(updates, |_, _| {
        let _ = writeln!(io::stderr(), "A gate waits. See it with: dip status {}", run.manifest.id);
    })?;
    if json {
        wait_for_exit(run);
        return Ok(exit_code(&progress.view));
    }
    conclude(run, &progress.view)
}

fn conclude(run: &StoredRun, view: &View) -> anyhow::Result<ExitCode> {
    wait_for_exit(run);
    summary::print(&mut anstream::stdout(), &run.manifest, view, None)?;
    Ok(exit_code(view))
}

fn exit_code(view: &View) -> ExitCode {
    ExitCode::from(u8::from(view.end.as_ref().is_none_or(|end| !end.status.is_success())))
}

/// Gives the gate's node.
fn answer(link: &Link, node: Option<&str>, answers: Vec<String>) -> anyhow::Result<String> {
    let mut open = link.questions().map_err(|it| anyhow!(it))?;
    let names = open.iter().map(|(_, name, _)| &**name).collect::<Vec<_>>().join(", ");
    ensure!(!open.is_empty(), "no gate is open");
    open.retain(|(_, name, _)| node.is_none_or(|node| **name == *node));
    ensure!(
        open.len() < 2 || node.is_some(),
        "several gates are open; pass `--node` with one of: {names}"
    );
    let (task, name, question) =
        open.first().with_context(|| format!("the open gates are: {names}"))?;
    link.answer(*task, read_answer(question, answers)?).map_err(|it| anyhow!(it))?;
    Ok(name.to_string())
}

fn read_answer(question: &Question, answers: Vec<String>) -> anyhow::Result<Answer> {
    let (asked, given) = (question.items.len(), answers.len());
    if question.mode != HumanMode::Interview {
        return Ok(Answer::Text(answers.join(" ")));
    } else if asked != given {
        bail!(
            "the interview takes one answer for each question: it has {asked}, and got {given}; \"\" skips one"
        );
    }
    let replies = question.items.iter().zip(answers).map(|(item, text)| console::reply(item, text));
    Ok(Answer::Interview { replies: replies.collect(), canceled: false })
}
