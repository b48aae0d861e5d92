//! `dip answer`.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use dip_engine::{Actor, Answer, Id, Question};
use dip_history::batch::{Given, StoredBatch};
use dip_history::{History, StoredRun};
use dip_ir::{HumanMode, Text};
use dip_runner::batch::{Batch, BatchError, Scope};
use dip_runner::remote::{Link, wait_for_exit};
use dip_runner::{Error, Run};
use serde_json::json;

use crate::live::batch::BatchFlags;
use crate::live::{self, Flags, console, detach, execute};
use crate::output::print_done;

pub fn run(
    id: &str,
    node: Option<&str>,
    answers: Vec<String>,
    is_json: bool,
) -> anyhow::Result<ExitCode> {
    let history = History::recent(crate::runs::find(id)?)?;
    let batch = history.run.batch()?;
    if let Some(batch) = batch.clone().filter(|_| detach::is_detached()) {
        return drive_answered(batch);
    }
    // A fleet wakes its own.
    let is_stopped_here = !history.is_live && !history.run.manifest.on_fleet;
    if is_stopped_here && history.view.parked_gates().next().is_some() {
        let parked = history.waiting_gates().into_iter();
        let parked = parked.map(|(it, asked)| (it.task, it.node.clone(), asked.clone())).collect();
        let gate = chosen(parked, node)?;
        let answer = read_answer(&gate.2, answers)?;
        return match batch {
            Some(batch) => hand_to(&batch, &history.run, gate, answer, is_json),
            None => wake(history.run, gate, answer, is_json),
        };
    }
    let link = Link::Remote(history.run.into());
    let (task, name, question) = chosen(link.questions()?, node)?;
    link.answer(task, read_answer(&question, answers)?)?;
    print_done(is_json, json!({ "answered": name }), &format!("Answered `{name}`."))
}

type Gate = (Id, Text, Question);

fn chosen(mut open: Vec<Gate>, node: Option<&str>) -> anyhow::Result<Gate> {
    let names = open.iter().map(|(_, name, _)| &**name).collect::<Vec<_>>().join(", ");
    ensure!(!open.is_empty(), "no gate is open");
    open.retain(|(_, name, _)| node.is_none_or(|node| **name == *node));
    ensure!(
        open.len() < 2 || node.is_some(),
        "several gates are open; pass `--node` with one of: {names}"
    );
    open.into_iter().next().with_context(|| format!("the open gates are: {names}"))
}

/// Continues a parked run with the answer, in a process of its own that runs this command again.
fn wake(
    run: StoredRun,
    (task, name, question): Gate,
    answer: Answer,
    is_json: bool,
) -> anyhow::Result<ExitCode> {
    if detach::is_detached() {
        let flags = Flags::answering(task, answer, &run.manifest.options)?;
        let launch = flags.launch(run.manifest.home())?;
        return execute(&flags, false, async { Ok(Run::resume(run, None, launch).await?) });
    }
    ensure_taken(&name, &question, &answer, &run.manifest.id)?;
    wait_for_exit(&run);
    detach::start(|id, process| {
        let text = format!("Answered `{name}`. The run goes on. Watch it with: dip attach {id}");
        print_done(is_json, json!({ "answered": name, "pid": process }), &text)
    })
}

/// An item goes on only through its batch, which has the slots and the budget.
fn hand_to(
    batch: &StoredBatch,
    run: &StoredRun,
    (task, name, question): Gate,
    answer: Answer,
    is_json: bool,
) -> anyhow::Result<ExitCode> {
    let (id, batch_id, answers) = (&run.manifest.id, &batch.manifest.id, batch.answers());
    ensure_taken(&name, &question, &answer, batch_id)?;
    wait_for_exit(run);
    answers.give(&Given { run_id: id.clone(), task, answer, obstacle: None })?;
    if !batch.is_live() && detach::start(|_, _| Ok(ExitCode::SUCCESS))? != ExitCode::SUCCESS {
        bail!("the answer is kept, and is taken by: dip resume {batch_id}");
    }
    let asked = Instant::now();
    while answers.is_new(id, task) && batch.is_live() && asked.elapsed() < Duration::from_secs(30) {
        std::thread::sleep(Duration::from_millis(20));
    }
    if let Some(obstacle) = answers.obstacle(id, task) {
        bail!(
            "the item cannot go on: {obstacle}\nThe answer to `{name}` is kept, and is taken by: dip resume {batch_id}"
        );
    }
    let is_queued = answers.get(id, task).is_some();
    let text = match is_queued {
        true => {
            format!("It goes on when its batch has a slot and the budget: dip status {batch_id}")
        }
        false => format!("The run goes on. Watch it with: dip attach {id}"),
    };
    let data = json!({ "answered": name, "batch_id": batch_id, "queued": is_queued });
    print_done(is_json, data, &format!("Answered `{name}`. {text}"))
}

fn drive_answered(stored: StoredBatch) -> anyhow::Result<ExitCode> {
    let flags = Flags::in_background(&stored.manifest.options)?;
    let launch = BatchFlags::default().launch(&flags, &stored.manifest.directory)?;
    let opening = async { Ok(Batch::resume(stored, Scope::Answered, None, launch).await?) };
    match live::batch::execute(&flags, false, opening) {
        // Another answer has started it meanwhile.
        Err(error)
            if matches!(error.downcast_ref(), Some(Error::Batch(BatchError::Running(_)))) =>
        {
            Ok(ExitCode::SUCCESS)
        }
        result => result,
    }
}

/// `resumed` is the id of what takes the way of a timeout.
fn ensure_taken(
    name: &str,
    question: &Question,
    answer: &Answer,
    resumed: &str,
) -> anyhow::Result<()> {
    question.outcome(answer, Actor::Human)?;
    ensure!(
        question.deadline.is_none_or(|deadline| deadline > dip_history::now()),
        "`{name}` has timed out. Continue with: dip resume {resumed}"
    );
    Ok(())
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
