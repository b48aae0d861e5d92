//! `dip answer`.

use std::process::ExitCode;

use anyhow::{Context, anyhow, bail, ensure};
use dip_engine::{Answer, Question};
use dip_ir::HumanMode;
use serde_json::json;

use crate::live::console;
use crate::output::print_done;
use crate::runs::link;

pub fn run(
    id: &str,
    node: Option<&str>,
    answers: Vec<String>,
    is_json: bool,
) -> anyhow::Result<ExitCode> {
    let link = link(id)?;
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
    print_done(is_json, json!({ "answered": name }), &format!("Answered `{name}`."))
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
