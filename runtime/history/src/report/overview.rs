//! The top of the page: the run's figures, and what went wrong.

use dip_engine::Tried;
use maud::{Markup, html};

use super::{prose, section, text, tone};
use crate::diagnosis::Diagnosis;
use crate::{History, advice, units, words};

pub fn of(history: &History) -> Markup {
    let (summary, manifest) = (history.summary(), &history.run.manifest);
    let figures = [
        ("time", units::time(summary.elapsed_ms)),
        ("cost", units::dollars(summary.spend.cost_usd)),
        ("tokens", units::tokens_of(summary.spend)),
        ("steps", history.view.visits().len().to_string()),
    ];
    html! {
        header {
            div {
                h1 { (summary.workflow) " " span.badge.(tone(&summary.status)) { (summary.status) } }
                p.dim {
                    "Run " (summary.run_id) " of " (summary.file.display())
                    ", " (summary.started_at.strftime("%Y-%m-%d %H:%M UTC"))
                    @if let Some(origin) = &manifest.origin { ", " (words::origin(origin)) }
                }
            }
            dl { @for (name, value) in figures { div { dt { (name) } dd { (value) } } } }
        }
    }
}

pub fn trouble(history: &History) -> Markup {
    let diagnosis = Diagnosis::of(history);
    let advice = advice::of(history, &diagnosis);
    let integrity = html! { ul { @for problem in diagnosis.integrity { li { (problem) } } } };
    let cause = html! {
        @if let Some(halt) = diagnosis.halt {
            p.cause { (prose(&halt.message)) }
            (guards(&halt.guards))
        }
        @for seen in diagnosis.failing.iter().chain(&diagnosis.led_by).filter(|it| !it.output.is_empty()) {
            h3 { "The last output of " (words::visit(seen.node, seen.visit)) }
            (text(&seen.output))
        }
        @for repeat in &diagnosis.repeats { p { (prose(&words::repeated(repeat))) "." } }
        ul {
            @for advice in &advice {
                li { (prose(&advice.text)) @if let Some(command) = &advice.command { ": " code { (command) } } }
            }
        }
    };
    html! {
        @if !diagnosis.integrity.is_empty() {
            (section("integrity", "The journal is not as the run wrote it", integrity))
        }
        @if !advice.is_empty() && !history.is_live { (section("trouble", "Why it stopped", cause)) }
    }
}

pub fn guards(guards: &[Tried]) -> Markup {
    html! {
        @for tried in guards {
            p.guard {
                span.badge.good[tried.held] { (tried.held) }
                " " code { (tried.guard) } " to " (tried.to) " "
                span.dim { (words::saw(tried).join(", ")) }
            }
        }
    }
}
