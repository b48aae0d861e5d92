//! `kill -9` at random moments of a batch. Each is resumed at once.
//!
//! `DIP_TEST_ITEMS=500 DIP_TEST_KILLS=60` makes it the full trial.

use std::time::{Duration, Instant};

use rustix::process::Pid;

use super::budget::{cents, taking};
use super::*;
use crate::kills::{ends_within, kill, setting};

const SLOTS: usize = 4;

#[test]
fn each_item_ends_exactly_once_and_the_batch_within_its_budget() {
    let (count, wanted) = (setting("DIP_TEST_ITEMS", 16) as usize, setting("DIP_TEST_KILLS", 10));
    let mut random = fastrand::Rng::with_seed(setting("DIP_TEST_SEED", 1));
    let model = taking(|_| 2);
    // Every seventh fails, and each costs two cents.
    let work = tool("Save", "echo ${params.n} > out; test $((${params.n} % 7)) != 0");
    let sandbox = with_model(project(&[AGENT, &work], count), &model);
    let (slots, half, whole) = (SLOTS.to_string(), count.to_string(), (count * 2 + 1).to_string());

    let began = Instant::now();
    let trial = with_model(project(&[AGENT, &work], SLOTS), &model);
    batch(&trial, &["--parallel", &slots]).exits(0);
    let (between, earlier) = (
        began.elapsed().mul_f64(count as f64 / SLOTS as f64 / wanted as f64),
        model.requests().len(),
    );

    let mut kills = 0;
    let mut drive = |budget: &str, most: u64| loop {
        let is_stored = dip(&sandbox, &["status"]).code == Some(0);
        let begin = ["batch", "flow.dip", "--each", "items.jsonl", "--parallel", &slots];
        let mut command = sandbox.command(if is_stored { &["resume"] } else { &begin });
        command.args(["--max-cost", budget]).stdout(std::process::Stdio::null());
        let mut process =
            command.stderr(fs::File::create(sandbox.home().join("log")).unwrap()).spawn().unwrap();
        let patience =
            if kills < most { between.mul_f64(random.f64() * 1.5) } else { Duration::MAX };
        if ends_within(&mut process, patience) {
            return dip(&sandbox, &["status"]).exits(0).json();
        }
        kill(Pid::from_child(&process), random.bool());
        process.wait().unwrap();
        kills += 1;
    };
    let stopped = drive(&half, wanted / 2);
    assert_eq!(stopped["status"], "budget_exceeded", "{}", sh(&sandbox, "cat ~/log"));
    assert!((count..=count + SLOTS).contains(&cents(&stopped)), "{}", cents(&stopped));
    let ended = drive(&whole, wanted);
    assert_eq!(
        (text(&ended["status"]), cents(&ended)),
        ("fail", count * 2),
        "{}",
        sh(&sandbox, "cat ~/log")
    );

    // Only a reply that was on its way at a kill is asked for again.
    let repeated = model.requests().len() - earlier - count * 2;
    assert!(kills > 0 && repeated <= kills as usize * SLOTS, "{repeated} after {kills} kills");
    assert_eq!(fs::read_dir(store(&sandbox)).unwrap().count(), count + 1);
    for (n, item) in (1..).zip(ended["items"].as_array().unwrap()) {
        let path: Vec<_> =
            records(&sandbox, item, "node_finished").iter().map(|it| it["node"].clone()).collect();
        let ends = records(&sandbox, item, "run_ended");
        let ends: Vec<_> = ends
            .iter()
            .filter(|it| it["halt"]["limit"] != "allowance")
            .map(|it| &it["status"])
            .collect();
        if n % 7 == 0 {
            assert_eq!(json!([path, ends]), json!([["Start", "Work", "Save"], ["fail"]]), "{item}");
        } else {
            assert_eq!(
                json!([path, ends]),
                json!([["Start", "Work", "Save", "Done"], ["success"]]),
                "{item}"
            );
            let work =
                format!("git show {0}:out; git rev-list --count main..{0}", text(&item["branch"]));
            assert_eq!(sh(&sandbox, &work), format!("{n}\n1\n"));
        }
    }
    println!(
        "{count} items, {kills} kills, {} of {count} cents at the stop, {repeated} requests repeated",
        cents(&stopped)
    );
}
