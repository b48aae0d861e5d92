//! `dip answer`.

use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use dip_engine::{Actor, Answer, Id, Question};
use dip_history::{History, Store, StoredRun};
use dip_ir::{HumanMode, Text};
use dip_runner::Run;
use dip_runner::remote::{Link, wait_for_exit};
use serde_json::json;

use crate::live::{Flags, console, detach, execute};
use crate::output::print_done;

pub fn run(
    id: &str,
    node: Option<&str>,
    answers: Vec<String>,
    is_json: bool,
) -> anyhow::Result<ExitCode> {
    let history = History::recent(Store::locate()?.find(id)?)?;
    let parked = history.view.parked_gates().filter(|_| !history.is_live);
    let parked: Vec<_> =
        parked.map(|(it, asked)| (it.task, it.node.clone(), asked.clone())).collect();
    if !parked.is_empty() {
        return wake(history.run, chosen(parked, node)?, answers, is_json);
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
    answers: Vec<String>,
    is_json: bool,
) -> anyhow::Result<ExitCode> {
    let answer = read_answer(&question, answers)?;
    if detach::is_detached() {
        let flags = Flags::answering(task, answer, &run.manifest.options)?;
        let launch = flags.launch(run.manifest.home())?;
        return execute(&flags, false, async { Ok(Run::resume(run, None, launch).await?) });
    }
    question.outcome(&answer, Actor::Human)?;
    ensure!(
        question.deadline.is_none_or(|deadline| deadline > dip_history::now()),
        "`{name}` has timed out. Continue with: dip resume {}",
        run.manifest.id
    );
    wait_for_exit(&run);
    detach::start(|id, process| {
        let text = format!("Answered `{name}`. The run goes on. Watch it with: dip attach {id}");
        print_done(is_json, json!({ "answered": name, "pid": process }), &text)
    })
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
