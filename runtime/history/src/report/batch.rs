//! A batch's report as one page.

use maud::{Markup, html};

use super::{document, section, tone};
use crate::batch::{ItemSummary, Report, Table};
use crate::{units, words};

pub fn page(report: &Report) -> String {
    let batch = &report.batch;
    let status = batch.status.to_string();
    let items = Table {
        title: "Items".to_owned(),
        headings: &["Item", "Run", "Status", "At", ">Time", ">Cost", "Branch", "Message"],
        rows: batch.items.iter().map(row).collect(),
    };
    let body = html! {
        header {
            div {
                h1 { (batch.workflow) " " span.badge.(tone(&status)) { (status) } }
                p.dim { "Batch " (batch.batch_id) ", " (batch.started_at.strftime("%Y-%m-%d %H:%M UTC")) }
            }
        }
        main.batch {
            @for (number, part) in report.tables().iter().chain([&items]).enumerate() {
                (section(&format!("part{number}"), &part.title, table(part)))
            }
        }
    };
    document(&format!("{}: batch {}", batch.workflow, batch.batch_id), body, None)
}

fn row(item: &ItemSummary) -> Vec<String> {
    vec![
        item.id.clone(),
        item.run_id.clone().unwrap_or_default(),
        item.word().to_owned(),
        item.node.as_deref().unwrap_or_default().to_owned(),
        item.run_id.as_ref().map(|_| units::time(item.elapsed_ms)).unwrap_or_default(),
        words::cost(item.spend),
        item.branch.clone().unwrap_or_default(),
        item.message.clone().unwrap_or_default(),
    ]
}

/// A column with nothing in it is left out.
fn table(Table { headings, rows, .. }: &Table) -> Markup {
    let is_used = |(column, _): &(usize, &&str)| rows.iter().any(|row| !row[*column].is_empty());
    let columns: Vec<_> = headings.iter().enumerate().filter(is_used).collect();
    html! {
        table {
            tr {
                @for (_, heading) in &columns {
                    th.number[heading.starts_with('>')] { (heading.trim_start_matches('>')) }
                }
            }
            @for row in rows {
                tr { @for (column, heading) in &columns { td.number[heading.starts_with('>')] { (row[*column]) } } }
            }
        }
    }
}
