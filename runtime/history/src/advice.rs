//! What to try, given a diagnosis.

use dip_engine::{Cause, Fault, Halt, Limit};
use dip_ir::{NodeKind, Operator};
use serde::Serialize;

use crate::History;
use crate::diagnosis::{Diagnosis, Seen};
use crate::text::{one_line, shell_word};
use crate::view::View;

#[derive(Serialize)]
pub struct Advice {
    pub text: String,
    pub command: Option<String>,
}

/// The likeliest help comes first.
pub fn of(history: &History, diagnosis: &Diagnosis) -> Vec<Advice> {
    let (manifest, view) = (&history.run.manifest, &history.view);
    let (id, file) = (shell_word(&manifest.id), shell_word(&manifest.argument().to_string_lossy()));
    let (resume, edited) = (format!("dip resume {id}"), format!("dip run {file} --resume {id}"));
    let rewind = |node: &str, visit: usize| {
        let is_latest = view.visits_to(node).count() == visit;
        let target = if is_latest { node.to_owned() } else { format!("{node}@{visit}") };
        format!("dip rewind {id} {} {file}", shell_word(&target))
    };
    let mut advice = Vec::new();
    let mut add = |text: &str, command: Option<&str>| {
        advice.push(Advice { text: one_line(text), command: command.map(str::to_owned) });
    };

    if history.journal.damage().is_some() {
        let sound = history.journal.sound_count() as u64;
        let last = view.visits().rfind(|visit| visit.task <= sound + 1 && sound > 0);
        let command = last.map(|visit| rewind(&visit.node, visit.number));
        let again = format!("dip run {file}");
        let text = if last.is_some() { "Go on from before the damage" } else { "Start again" };
        add(&format!("The journal cannot be trusted. {text}"), Some(&command.unwrap_or(again)));
        return advice;
    }
    let Some(halt) = diagnosis.halt else {
        if history.is_live {
            add("The run is still going. Watch it", Some(&format!("dip attach {id}")));
        } else if view.end.is_none() {
            add("Continue it. Only what was in flight is repeated", Some(&resume));
        }
        return advice;
    };

    let node = &halt.node;
    for seen in diagnosis.led_by.iter().chain(&diagnosis.failing) {
        hint(seen).into_iter().for_each(|hint| add(&hint, None));
    }
    near_miss(halt).into_iter().for_each(|hint| add(&hint, None));
    let stuck = diagnosis.repeats.iter().find(|it| it.alike > 1 && !it.between.is_empty());
    if let Some(repeat) = stuck {
        let (check, agent) = (repeat.node, repeat.between[0]);
        let text = format!(
            "`{agent}` made no difference to `{check}`, so more rounds are unlikely to help. \
             Change its prompt or model, or the check, and go back to where the loop began"
        );
        add(&text, Some(&rewind(check, repeat.first_visit)));
    }
    match halt.cause {
        Cause::Interrupted => add("Continue it", Some(&resume)),
        Cause::Billing => add("Add credit with the provider, and continue", Some(&resume)),
        Cause::KeyRejected => add("Set a key that the provider takes, and continue", Some(&resume)),
        Cause::UnknownModel => {
            add("Name a model that the provider has, and continue", Some(&edited))
        }
        Cause::Outage => add("Continue it once the service is back", Some(&resume)),
        Cause::Unanswered => {
            add("See the question, and how to answer it", Some(&format!("dip status {id}")))
        }
        Cause::Budget => {
            let flag = halt.limit.and_then(|limit| larger_budget(view, limit));
            let text = if flag.is_some() { "Continue with a larger budget" } else { "Continue it" };
            add(text, Some(&(resume.clone() + &flag.unwrap_or_default())));
        }
        Cause::NoEdgeMatches | Cause::DeadEnd => {
            let text = format!("Give `{node}` an edge that matches. It is not run again");
            add(&text, Some(&edited));
        }
        Cause::RestartLimit => add("To allow more rounds, raise `max_restarts`", Some(&edited)),
        Cause::MaxCycles => add("To give the child longer, raise `max_cycles`", Some(&edited)),
        Cause::BranchTimeout => add("To give it longer, raise `branch_timeout`", Some(&edited)),
        Cause::Abandoned => {
            if let Some(gate) = view.visits().rfind(|visit| visit.kind == NodeKind::Human) {
                add(
                    "To answer otherwise, go back to the gate",
                    Some(&rewind(&gate.node, gate.number)),
                );
            }
        }
        Cause::Fatal
        | Cause::NodeFailed
        | Cause::RetriesExhausted
        | Cause::GateUnmet
        | Cause::StopCondition => {
            // A fatal error, such as a refused key, is no verdict on the failure that led there.
            let led_by = diagnosis.led_by.as_ref().filter(|_| halt.cause != Cause::Fatal);
            if let Some(&Seen { node: first, visit, .. }) = led_by {
                let text = format!(
                    "A resume would only run `{node}` again. To try `{first}` again, go back to it"
                );
                add(&text, Some(&rewind(first, visit)));
            } else {
                add(
                    &format!(
                        "If the cause is outside the workflow, put it right and run `{node}` again"
                    ),
                    Some(&resume),
                );
                add("If it is in the workflow, edit that and continue", Some(&edited));
                if let Some(agent) =
                    view.visits().rfind(|it| it.transcript.prompt.is_some() && it.node != *node)
                {
                    let text = format!(
                        "If `{}` went wrong before it, edit that node and go back to it",
                        agent.node
                    );
                    add(&text, Some(&rewind(&agent.node, agent.number)));
                }
            }
        }
    }
    let needs_an_edit =
        stuck.is_some() || advice.iter().any(|it| it.command.as_ref() == Some(&edited));
    if let Some(name) = manifest.uncopied_builtin().filter(|_| needs_an_edit) {
        let first = advice.iter().position(|it| it.command.as_ref() != Some(&resume));
        let text = "The workflow is built in. To edit it, first make a copy".to_owned();
        advice
            .insert(first.unwrap_or(0), Advice { text, command: Some(format!("dip init {name}")) });
    }
    advice
}

/// The failures that have one usual cure.
fn hint(Seen { node, fault, .. }: &Seen) -> Option<String> {
    let cure = match (*fault)? {
        Fault::TimedOut => "needs a longer `timeout`, or waits for something that never comes",
        Fault::Exited(127) => "calls a program that is not on the PATH",
        Fault::Exited(126) => "calls a file that is not executable",
        Fault::Exited(_) => return None,
        Fault::NoMarker => "must print its marker on stdout, on every path",
        Fault::NoRoute => "must print its route on stdout, on every path",
        Fault::TurnLimit => "needs a larger `max_turns`, or a smaller task",
        Fault::NoVerdict => {
            "must end its reply with a `STATUS:` line, and its prompt should say so"
        }
    };
    Some(format!("`{node}` {cure}."))
}

/// A value that no guard took as a whole, though one of its lines is what one asks for.
fn near_miss(halt: &Halt) -> Option<String> {
    halt.guards.iter().filter(|tried| !tried.held).find_map(|tried| {
        let condition = dip_syntax::condition::parse(&tried.guard).ok()?.condition;
        condition.comparisons().into_iter().find_map(|(test, is_negated)| {
            let (key, wanted) = (test.key(), test.value.text());
            let value = tried.saw.get(&*key)?.as_deref().filter(|value| *value != wanted)?;
            let is_near = value.lines().any(|line| line.trim().eq_ignore_ascii_case(wanted));
            (is_near && matches!(test.operator, Operator::Equals | Operator::DoubleEquals) && !is_negated).then(|| {
                format!("A line of {key} is nearly `{wanted}`, but `=` compares the whole value, and its case.")
            })
        })
    })
}

/// The flag that allows as much again as has been used. A resume restarts the `stall_timeout` by itself.
pub fn larger_budget(view: &View, limit: Limit) -> Option<String> {
    Some(match limit {
        Limit::Tokens => format!(" --max-tokens {}", view.spend.tokens().saturating_mul(2)),
        Limit::Cost => format!(" --max-cost {}", (view.spend.cost_usd * 200.0).ceil()),
        Limit::WallTime => match view.elapsed().div_ceil(500) {
            seconds @ ..120 => format!(" --max-wall-time {seconds}s"),
            seconds => format!(" --max-wall-time {}m", seconds / 60),
        },
        Limit::Stall | Limit::Laps | Limit::Allowance => return None,
    })
}
