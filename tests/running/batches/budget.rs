//! One budget over items that run side by side.

use dip_engine::{Allowance, Spend};
use dip_history::batch::Purse;
use dip_scripted_model::Seen;

use super::*;

/// An agent takes `turns` replies, of a cent each.
pub fn taking(turns: impl Fn(&Seen) -> usize + Send + Sync + 'static) -> ScriptedModel {
    ScriptedModel::answering(move |seen| match seen.results().len() + 1 {
        turn if turn >= turns(seen) => cent(Turn::text("Done.")),
        turn => cent(Turn::call("bash", json!({ "command": format!("echo {turn}") }))),
    })
}

pub fn cents(batch: &Value) -> usize {
    (batch["spend"]["cost_usd"].as_f64().unwrap() * 100.0).round() as usize
}

#[test]
fn the_batch_stops_within_a_reply_of_each_slot_and_a_larger_budget_pays_for_nothing_twice() {
    let model = taking(|_| 3);
    let sandbox = with_model(project(&[AGENT], 8), &model);
    let stopped = batch(&sandbox, &["--parallel", "3", "--max-cost", "10"]).exits(1).json();
    assert_eq!(stopped["status"], "budget_exceeded");
    assert_eq!(cents(&stopped), model.requests().len());
    assert!((10..=13).contains(&cents(&stopped)), "{stopped}");
    assert!(stopped["counts"]["stopped"].as_u64() <= Some(3), "{stopped}");

    let spent = model.requests().len();
    assert!(
        sandbox.dip(&["resume"]).exits(1).stdout.contains(&format!("--max-cost {}", spent * 2))
    );
    let mut items = stopped["items"].as_array().unwrap().iter();
    let run = text(&items.find(|it| it["stage"] == "stopped").unwrap()["run_id"]);
    let alone = sandbox.dip(&["resume", run, "--max-cost", "1000"]).exits(1).stderr;
    assert!(alone.contains("is spent"), "{alone}");
    assert_eq!(model.requests().len(), spent);

    sandbox.dip(&["resume", "--max-cost", "25"]).exits(0);
    assert_eq!(model.requests().len(), 24);
}

#[test]
fn what_one_item_leaves_another_can_spend() {
    let model = taking(|seen| if seen.mentions("task 1.") { 8 } else { 1 });
    let sandbox = with_model(project(&[AGENT], 3), &model);
    let ended = batch(&sandbox, &["--parallel", "3", "--max-tokens", "66000"]).exits(0).json();
    assert_eq!((cents(&ended), model.requests().len()), (10, 10));
    assert!(!records(&sandbox, &ended["items"][0], "run_resumed").is_empty());
}

#[test]
fn an_item_over_its_own_budget_fails_alone() {
    let model = taking(|seen| if seen.mentions("task 1.") { 50 } else { 1 });
    let sandbox = with_model(project(&[AGENT], 2), &model);
    let ended = batch(&sandbox, &["--max-item-cost", "2", "--max-cost", "100"]).exits(1).json();
    assert_eq!(column(&ended, "status"), json!(["budget_exceeded", "success"]));
    assert_eq!((text(&ended["status"]), cents(&ended)), ("fail", 4));
}

#[test]
fn a_model_without_a_price_cannot_spend_past_the_budget() {
    let model = taking(|_| 1);
    let sandbox = with_model(project(&[AGENT], 3), &model);
    let flags = ["--model", "claude-unpriced", "--max-cost", "1", "--parallel", "1"];
    assert_eq!(batch(&sandbox, &flags).exits(1).json()["status"], "budget_exceeded");
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn loans_never_add_up_to_more_than_is_left() {
    let spend = |micros: u64| Spend { cost_usd: micros as f64 / 1e6, ..Spend::default() };
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (limit, slots, reply) =
            (random.u64(1..100_000), random.usize(1..9), random.u64(1..5_000));
        let mut purse = Purse::new(Allowance { micro_usd: Some(limit), tokens: None }, spend(0));
        let (mut out, mut spent) = (Vec::new(), 0);
        loop {
            let before = random.u64(..10_000);
            if out.len() < slots
                && let Some(loan) = purse.lend(spend(before), slots - out.len())
            {
                out.push((loan, before, loan.allowance().micro_usd.unwrap() - before));
                assert!(spent + out.iter().map(|it| it.2).sum::<u64>() <= limit, "seed {seed}");
            } else if out.is_empty() {
                break;
            } else {
                let (loan, before, lent) = out.swap_remove(random.usize(..out.len()));
                let used = random.u64(..=lent + reply);
                purse.settle(loan, spend(before + used));
                spent += used;
            }
        }
        assert!((limit..=limit + slots as u64 * reply).contains(&spent), "seed {seed}");
    }
}
