//! What is printed when a run ends.

use std::io::{self, Write};
use std::time::Duration;

use dip_engine::Cause;
use dip_runner::{Ended, Manifest};

use crate::output::{BAD, GOOD, plain, print_json};

pub fn print(
    manifest: &Manifest,
    Ended { end, state, saved }: &Ended,
    json: bool,
) -> io::Result<()> {
    let (id, spend, elapsed_ms) =
        (&manifest.id, state.root().spend, state.clock.elapsed(state.clock.at));
    if json {
        let saved = saved.as_ref().and_then(|saved| saved.as_ref().ok());
        return print_json(&serde_json::json!({
            "run_id": id, "status": end.status, "halt": end.halt, "elapsed_ms": elapsed_ms, "spend": spend, "saved": saved,
        }));
    }
    let mut out = anstream::stdout();
    if let Some(halt) = &end.halt {
        writeln!(out, "\n{BAD}{}{BAD:#}", plain(&halt.message))?;
    }
    let style = if end.status.is_success() { GOOD } else { BAD };
    let (took, tokens, cost) =
        (Duration::from_millis(elapsed_ms), spend.tokens_shown(), spend.cost_usd);
    writeln!(out, "\n{style}{}{style:#} in {took:.1?}, {tokens} tokens, ${cost:.4}", end.status)?;
    match saved {
        Some(Ok(reference)) => {
            writeln!(out, "Uncommitted work is saved in the git ref {reference}")?
        }
        Some(Err(problem)) => {
            writeln!(out, "Uncommitted work could not be saved to git: {}", plain(problem))?
        }
        None => {}
    }
    match end.halt.as_ref().map(|halt| halt.cause) {
        Some(Cause::Budget) => {
            writeln!(out, "Continue with a larger budget: dip resume {id} --max-cost CENTS")
        }
        _ if end.is_resumable() => writeln!(out, "Continue with: dip resume {id}"),
        _ => Ok(()),
    }
}
