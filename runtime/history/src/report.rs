//! A run as one HTML page that needs no other file and no network.
//!
//! Every recorded text goes through maud, which escapes it. Only our own style, script and drawings do not.

pub mod batch;
mod costs;
mod graphs;
mod lineage;
mod overview;
mod timeline;
mod visits;

use std::collections::BTreeMap;

use dip_engine::lineage::Ledger;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::text::plain;
use crate::{Error, History, StoredRun};

/// A browser labours under more. The latest are the ones listed.
const MOST_VISITS: usize = 10_000;

pub fn page(run: StoredRun) -> Result<String, Error> {
    let (mut ledger, mut worked) = (Ledger::default(), BTreeMap::new());
    let history = &History::observed(run, |view, record| {
        ledger.apply(record);
        worked.insert(record.at, view.elapsed());
    })?;
    let first = history.view.visits().nth_back(MOST_VISITS - 1).map_or(0, |visit| visit.task);
    let body = html! {
        (overview::of(history))
        main {
            div.left { (graphs::of(history)) }
            div.right {
                (overview::trouble(history))
                (timeline::of(history, worked, first))
                div.pair { (costs::of(history)) (lineage::of(&ledger, first)) }
                (visits::of(history, first))
            }
        }
    };
    let manifest = &history.run.manifest;
    let title = format!("{}: run {}", manifest.workflow, manifest.id);
    Ok(document(&title, body, Some(include_str!("report/page.js"))))
}

fn document(title: &str, body: Markup, script: Option<&'static str>) -> String {
    // No text can hold its own digest, so nothing that was recorded can carry this.
    let nonce = dip_engine::digest(&body.0);
    let policy =
        format!("default-src 'none'; style-src 'unsafe-inline'; script-src 'nonce-{nonce}'");
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(policy);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped(include_str!("report/page.css"))) }
            }
            body { (body) @if let Some(script) = script { script nonce=(nonce) { (PreEscaped(script)) } } }
        }
    };
    page.into_string()
}

fn section(id: &str, title: &str, content: Markup) -> Markup {
    html! { section id=(id) { h2 { (title) } (content) } }
}

/// The class that gives a status its colour.
fn tone(status: &str) -> &'static str {
    match status {
        "success" | "completed" => "good",
        "fail" | "failed" | "crashed" => "bad",
        _ => "warn",
    }
}

/// A block of recorded text, without a terminal's colour codes.
fn text(text: &str) -> Markup {
    // A browser drops the newline that follows the tag, which must not be the text's own.
    html! { pre { "\n" (plain(text)) } }
}

/// A message, with what it has in backticks set as code.
fn prose(message: &str) -> Markup {
    html! {
        @for (index, part) in plain(message).split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}
