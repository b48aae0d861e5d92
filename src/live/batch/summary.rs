//! What is printed when a batch stops, and by `dip status`.

use std::io::{self, Write};

use anstyle::Style;
use dip_engine::{Allowance, Spend};
use dip_history::batch::{BatchStatus, BatchSummary, ItemSummary, Stage};
use dip_history::{StandIn, words};

use crate::output::{BOLD, DIM, WARN, count, glimpse, one_line, status_style, table, units};

/// Of more than `most` items that have begun, those that did not succeed are listed first.
pub fn print(
    out: &mut dyn Write,
    batch: &BatchSummary,
    stand_in: Option<StandIn>,
    most: usize,
) -> io::Result<()> {
    let (id, counts) = (&batch.batch_id, batch.counts);
    let is_news = |item: &&ItemSummary| item.stage != Stage::Pending || item.message.is_some();
    let mut items: Vec<_> = batch.items.iter().filter(is_news).collect();
    let more = items.len().saturating_sub(most);
    if more > 0 {
        items.sort_by_key(|item| item.stage == Stage::Succeeded);
        items.truncate(most);
    }
    write!(out, "\n{}", items_table(&items))?;
    if more > 0 {
        writeln!(out, "{DIM}and {more} more, which `dip status {id}` lists{DIM:#}")?;
    }
    writeln!(out)?;

    let obstacle = batch.items.iter().find(|item| item.stops_the_batch());
    if let Some(message) = obstacle.and_then(|item| item.message.as_ref()) {
        writeln!(out, "{WARN}{}{WARN:#}", one_line(message))?;
    }
    if counts.waiting > 0 {
        writeln!(
            out,
            "See what an item asks, and how to answer it, with: {BOLD}dip status RUN{BOLD:#}"
        )?;
    }
    if counts.failed > 0 {
        writeln!(out, "See the failures by node and cause with: {BOLD}dip report {id}{BOLD:#}")?;
    }
    let answerer = match stand_in {
        Some(StandIn::AutoApprove) => " --auto-approve".to_owned(),
        Some(StandIn::Autopilot(persona)) => format!(" --autopilot {persona:?}").to_lowercase(),
        _ => String::new(),
    };
    let resume = |flag: &str| format!("{BOLD}dip resume {id}{flag}{answerer}{BOLD:#}");
    match batch.status {
        BatchStatus::Running | BatchStatus::Success | BatchStatus::PausedGate => {}
        BatchStatus::Fail => writeln!(out, "Try them again with: {}", resume(" --retry-failed"))?,
        BatchStatus::BudgetExceeded => {
            writeln!(out, "The budget is spent. Continue with: {}", resume(&larger_budget(batch)))?
        }
        BatchStatus::PausedBilling | BatchStatus::Stopped => {
            writeln!(out, "Continue with: {}", resume(""))?
        }
    }
    let status = batch.status.to_string();
    let (style, spent) = (status_style(&status), spent(batch.spend, batch.budget));
    let items = count(batch.items.len(), "item");
    writeln!(out, "{style}{status}{style:#}: of {items}, {counts}{spent} {DIM}(batch {id}){DIM:#}")
}

pub fn items_table(items: &[&ItemSummary]) -> String {
    let row = |item: &&ItemSummary| {
        let plain = |text: Option<String>| (Style::new(), text.unwrap_or_default());
        let place = item.repository.as_deref().map(|it| format!(" in {}", words::path(it)));
        let branch = item.branch.clone().filter(|_| item.stage == Stage::Succeeded);
        let result = branch.map(|branch| branch + &place.unwrap_or_default());
        vec![
            (BOLD, glimpse(&item.id, 40)),
            plain(item.run_id.clone()),
            (status_style(item.word()), item.word().to_owned()),
            plain(item.node.as_ref().map(|node| glimpse(node, 32))),
            plain(item.run_id.as_ref().map(|_| units::time(item.elapsed_ms))),
            plain(Some(words::cost(item.spend))),
            plain(
                result.map(|it| one_line(&it)).or(item.message.as_ref().map(|it| glimpse(it, 80))),
            ),
        ]
    };
    let rows: Vec<_> = items.iter().map(row).collect();
    let headings = ["Item", "Run", "Status", "At", ">Time", ">Cost", "Result"];
    if rows.is_empty() { String::new() } else { table(&headings, &rows) }
}

/// `; $1.20 of $50.00`, or nothing where nothing was spent and nothing is limited.
pub fn spent(spend: Spend, budget: Allowance) -> String {
    if spend == Spend::default() && budget == Allowance::default() {
        return String::new();
    }
    let of = |limit: Option<String>| limit.map(|limit| format!(" of {limit}")).unwrap_or_default();
    let (tokens, dollars) = (units::tokens_of(spend), units::dollars(spend.cost_usd));
    let of_tokens = of(budget.tokens.map(units::tokens));
    let of_dollars = of(budget.micro_usd.map(|micros| units::dollars(micros as f64 / 1e6)));
    format!("; {tokens}{of_tokens} tokens, {dollars}{of_dollars}")
}

/// The flags that allow as much again as has been used.
fn larger_budget(BatchSummary { spend, budget, .. }: &BatchSummary) -> String {
    let twice = |used: u64, limit: Option<u64>| limit.filter(|&it| used >= it).map(|_| used * 2);
    let cents = twice(spend.micro_usd(), budget.micro_usd).map(|micros| micros.div_ceil(10_000));
    let flags = [("cost", cents), ("tokens", twice(spend.tokens(), budget.tokens))];
    flags.iter().filter_map(|(name, limit)| Some(format!(" --max-{name} {}", (*limit)?))).collect()
}
