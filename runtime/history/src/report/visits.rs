//! Each visit: what it was given, what it said and did, and where the run went next.

use std::collections::BTreeMap;

use dip_engine::Id;
use dip_ir::NodeKind;
use dip_ir::keys::{LAST_RESPONSE, TOOL_STDERR, TOOL_STDOUT};
use maud::{Markup, html};

use super::overview::guards;
use super::{prose, section, text, tone};
use crate::story::{self, Tone};
use crate::text::{count, glimpse};
use crate::view::{Act, Entry, Said, Visit};
use crate::{History, units, words};

/// What the visits' prompts, calls and output may add to the page. The latest come first.
const ROOM: usize = 8 << 20;

/// Lists the visits from the task `first` on.
pub fn of(history: &History, first: Id) -> Markup {
    let (mut insides, mut room) = (BTreeMap::new(), ROOM);
    for visit in history.view.visits().rev().take_while(|visit| visit.task >= first) {
        let inside = html! { (given(visit)) (done(visit)) (afterwards(visit)) };
        if let Some(left) = room.checked_sub(inside.0.len()) {
            room = left;
            insides.insert(visit.task, inside);
        }
    }
    let all = history.view.visits().len();
    let content = html! {
        @if insides.len() < all {
            p.warn {
                "This page has room for the text of " (insides.len()) " of the " (all) " steps. "
                code { "dip logs -v " (history.run.manifest.id) } " prints them all."
            }
        }
        input #search type="search" placeholder="Search names, prompts and output" aria-label="Search the steps";
        @for visit in history.view.outline().into_iter().filter(|visit| visit.task >= first) {
            @let status = history.status_of(visit);
            details.visit id={ "v" (visit.task) } data-node=(visit.node) style={ "margin-left:" (visit.depth * 16) "px" } {
                summary {
                    span.dot.(tone(status)) {}
                    b { (words::visit(&visit.node, visit.number)) }
                    span.badge { (visit.kind) }
                    span.dim.fill { (glimpse(gist(visit), 160)) }
                    @if status != "success" { span.(tone(status)) { (status) } }
                    span.figure { (units::time(history.elapsed(visit))) }
                    span.figure { (words::cost(visit.spend)) }
                }
                div.inside { @if let Some(inside) = insides.get(&visit.task) { (inside) } @else { p.dim { "Left out." } } }
            }
        }
    };
    section("steps", "Steps", content)
}

fn gist(visit: &Visit) -> &str {
    let printed = visit.wrote(TOOL_STDOUT).filter(|_| visit.kind == NodeKind::Tool);
    let said = visit.error().or(visit.response()).or(printed).unwrap_or_default();
    &said[..said.floor_char_boundary(1000)]
}

fn given(visit: &Visit) -> Markup {
    html! {
        @if let Some(model) = &visit.transcript.model {
            p.dim { (model) @if let Some(spend) = units::spend(visit.spend) { ", " (spend) } }
        }
        @if let Some(system) = &visit.transcript.system_prompt { (folded("System prompt", system, false)) }
        (titled("Prompt", visit.transcript.prompt.as_deref()))
        (titled("Question", visit.transcript.question.as_ref().map(|question| question.text.as_str())))
    }
}

fn done(visit: &Visit) -> Markup {
    let answer = visit.response().filter(|_| visit.kind == NodeKind::Human);
    html! {
        @for entry in &visit.transcript.entries { (act(entry)) }
        (titled("Response", visit.unrecorded_response()))
        (titled("Answer", answer))
        @if visit.kind == NodeKind::Tool {
            (titled("Output", visit.wrote(TOOL_STDOUT)))
            (titled("Error output", visit.wrote(TOOL_STDERR)))
        }
    }
}

fn act(entry: &Entry) -> Markup {
    let by = if entry.by_child { "Child: " } else { "" };
    let lines = |content: &str| count(content.lines().count(), "line");
    match (&entry.act, story::acted("", entry)) {
        (Act::Notice(_), _) | (_, None) => html! {},
        (Act::Text(said), _) => titled(&format!("{by}Response"), Some(said)),
        (Act::Reasoning(thought), _) => folded(&format!("{by}Reasoning"), thought, false),
        (Act::ToolResult { name, content, failed }, _) => {
            folded(&format!("{by}Result of {name}, {}", lines(content)), content, *failed)
        }
        (_, Some(message)) => {
            let title = glimpse(message.text.lines().next().unwrap_or_default(), 120);
            folded(
                &format!("{} {title}", message.tone.mark()),
                &message.text,
                message.tone == Tone::FailedOutput,
            )
        }
    }
}

fn afterwards(visit: &Visit) -> Markup {
    let updates = visit.outcome().into_iter().flat_map(|outcome| &outcome.updates);
    let is_shown = |key: &str| {
        key.starts_with("response.") || [LAST_RESPONSE, TOOL_STDOUT, TOOL_STDERR].contains(&key)
    };
    let written = updates.filter(|(key, value)| !value.is_empty() && !is_shown(key));
    let written: String = written.map(|(key, value)| format!("{key} = {value}\n")).collect();
    html! {
        @if !written.is_empty() { (folded("Written to the context", &written, false)) }
        @for notice in visit.notices() { p.warn { (prose(&notice.message)) } }
        @if let Some(error) = visit.error() { p.bad { (prose(error)) } }
        @for step in &visit.moves {
            p { "Went to " (words::step(step)) "." }
            (guards(&step.guards))
        }
    }
}

fn titled(title: &str, content: Option<&str>) -> Markup {
    html! { @if let Some(content) = content { h3 { (title) } (text(content)) } }
}

fn folded(title: &str, content: &str, failed: bool) -> Markup {
    html! { details.act { summary.bad[failed] { (title) } (text(content)) } }
}
