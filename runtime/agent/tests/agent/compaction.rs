//! A session never dies of a full window.

use std::sync::atomic::{AtomicUsize, Ordering};

use dip_agent::{Ending, NoteKind, Record};
use dip_scripted_model::{Item, ScriptedModel, Seen, Turn};

use crate::bench::{Bench, Run, done, read, write};

const OLD: &str = "left out to save room";

fn size(seen: &Seen) -> usize {
    seen.body.to_string().len()
}

/// A model that takes `window` bytes, plays `turns` turns, and summarises when it has no tools.
fn play(bench: &Bench, window: usize, turns: usize, turn: fn(usize) -> Turn) -> Run {
    let played = AtomicUsize::new(0);
    let model = ScriptedModel::answering(move |seen| {
        if size(seen) > window {
            return Turn::too_long();
        } else if seen.tools.is_empty() {
            return Turn::text("So far, so good.");
        }
        let number = played.fetch_add(1, Ordering::Relaxed);
        let reply = if number < turns { turn(number) } else { done() };
        reply.usage(size(seen) as u64 / 4, 10)
    });
    let run = bench.against(model, Vec::new());
    assert_eq!(run.report.ending, Ending::Finished);
    run
}

fn bench() -> Bench {
    let text = |number| format!("A line of the file with the number {number}.\n").repeat(1000);
    let bench = Bench::new().set("turn_checkpoints", "none").with(|it| it.settings.max_turns = 500);
    (0..8).fold(bench, |bench, number| bench.file(&format!("{number}.txt"), text(number)))
}

fn reading(number: usize) -> Turn {
    read(format!("{}.txt", number % 8)).thinking("Hm.")
}

fn summaries(run: &Run) -> usize {
    let asks =
        |record: &&Record| matches!(record, Record::Note(it) if it.kind == NoteKind::Summary);
    run.records.iter().filter(asks).count()
}

#[test]
fn old_turns_shrink_in_one_step_and_then_the_prefix_stays_put() {
    let bench = bench().with(|config| config.settings.compaction_threshold = 0.1);
    let run = play(&bench, usize::MAX, 14, reading);
    let changes = |pair: &&[Seen]| !pair[1].items.starts_with(&pair[0].items);
    let [[_, after]] = run.requests.windows(2).filter(changes).collect::<Vec<_>>()[..] else {
        panic!("the history should change once")
    };
    let whole = after.results().into_iter().filter(|result| !result.contains(OLD));
    assert_eq!(whole.count(), 5);
}

#[test]
fn recent_turns_give_way_when_the_request_does_not_fit() {
    let run = play(&bench(), 110_000, 12, reading);
    assert_eq!(summaries(&run), 0);
    assert!(!run.last().results()[11].contains(OLD));
    let refused = run.requests.iter().filter(|seen| size(seen) > 110_000).count();
    assert!(refused <= 2, "the window is learnt, and not probed {refused} times");
}

#[test]
fn one_result_that_is_too_large_keeps_its_ends() {
    let run = play(&bench(), 30_000, 1, reading);
    assert!(run.last().results()[0].contains("bytes were dropped here"));
}

#[test]
fn old_arguments_shrink_too() {
    let run = play(&bench(), 60_000, 30, |n| write(&format!("{n}.rs"), &"some code\n".repeat(600)));
    let is_short = |item: &Item| matches!(item, Item::Call { arguments, .. } if arguments.to_string().contains(OLD));
    assert!(run.last().items.iter().any(is_short));
    assert_eq!(summaries(&run), 0);
}

#[test]
fn a_summary_is_the_last_resort_and_keeps_the_task_and_steering() {
    let bench = bench();
    bench.steering.lock().unwrap().push("Use tabs.".into());
    let rambling = |n| {
        Turn::text("Let me think. ".repeat(300))
            .and_raw_call("glob", &format!(r#"{{"pattern": "{n}*"}}"#))
    };
    let run = play(&bench, 40_000, 20, rambling);
    assert!((1..=4).contains(&summaries(&run)));
    assert!(
        ["Do the task.", "So far, so good.", "Use tabs."].iter().all(|it| run.last().mentions(it))
    );
    assert_eq!((run.report.turns, &*run.report.response), (21, "Done."));

    // A resume rebuilds the same history.
    let resumed = bench.resume(run.records[..run.records.len() - 1].to_vec(), [done()]);
    assert_eq!(resumed.last().items, run.last().items);
}

#[test]
fn a_prompt_that_alone_is_too_long_is_not_sent_again() {
    let run = Bench::new().run([Turn::too_long()]);
    assert_ne!(run.report.ending, Ending::Finished);
}

#[test]
fn the_reasoning_behind_a_plan_is_not_sent_beside_tools() {
    let run = Bench::new().set("plan", "true").run([Turn::text("1. Go.").thinking("Hm."), done()]);
    assert!(!run.last().items.iter().any(|item| matches!(item, Item::Thinking(_))));
}
