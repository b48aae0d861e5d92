//! Times, tokens and money as people read them.

use dip_check::analysis::Dollars;
use dip_engine::{Millis, Spend};

pub fn time(span: Millis) -> String {
    match span / 1000 {
        0 => format!("{span}ms"),
        1..10 => format!("{}.{}s", span / 1000, span % 1000 / 100),
        seconds @ 10..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds % 3600 / 60),
    }
}

pub fn tokens(count: u64) -> String {
    match count {
        0..10_000 => count.to_string(),
        10_000..999_950 => format!("{:.1}k", count as f64 / 1e3),
        _ => format!("{:.2}M", count as f64 / 1e6),
    }
}

/// It tells of an estimate.
pub fn tokens_of(spend: Spend) -> String {
    format!("{}{}", if spend.estimated { "about " } else { "" }, tokens(spend.tokens()))
}

/// A fraction of a cent does not pass for nothing.
pub fn dollars(amount: f64) -> String {
    if amount > 0.0 && amount < 0.01 { format!("${amount:.4}") } else { format!("${amount:.2}") }
}

/// `None` where nothing was spent.
pub fn spend(spend: Spend) -> Option<String> {
    (spend != Spend::default())
        .then(|| format!("{} tokens, {}", tokens_of(spend), dollars(spend.cost_usd)))
}

/// `$0.83 ($0.41 to $2.77)`
pub fn range(cost: Dollars) -> String {
    match cost.max > 0.0 {
        true => {
            format!(
                "{} ({} to {})",
                estimate(cost.expected),
                estimate(cost.min),
                estimate(cost.max)
            )
        }
        false => estimate(0.0),
    }
}

/// A guess, which is no finer than a cent, but never shows a cost as nothing.
pub fn estimate(amount: f64) -> String {
    if 0.0 < amount && amount < 0.005 { "<$0.01".to_owned() } else { format!("${amount:.2}") }
}

/// `, 900 tokens, $0.01`, or nothing where nothing was spent.
pub fn and_spend(spent: Spend) -> String {
    spend(spent).map(|spend| format!(", {spend}")).unwrap_or_default()
}
