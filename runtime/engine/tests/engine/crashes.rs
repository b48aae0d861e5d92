//! Generated workflows, with their branches finishing in any order and a crash after every record.

use std::collections::{BTreeMap, BTreeSet};

use dip_engine::lineage::Ledger;
use dip_engine::{Event, Record, Return, Setup, Work, digest};
use dip_ir::NodeKind;
use fastrand::Rng;

use crate::bench::{Bench, outcome, plan, session, workflow};

#[test]
fn order_and_crashes_change_nothing() {
    let mut seen = BTreeSet::new();
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed);
        let (main, child) = (generate(&mut rng, true), generate(&mut rng, false));
        let plan = plan(&[("main.dip", &main), ("child.dip", &child)]);
        let whole = finish(Bench::start(plan.clone(), Setup::default()), seed, &mut rng);
        // The work grows with the square of a run's length.
        if whole.records.len() > 200 {
            continue;
        }
        let stored: Vec<Record> =
            serde_json::from_str(&serde_json::to_string(&whole.records).unwrap()).unwrap();
        assert_eq!(stored, whole.records);
        let expected = account(&whole);
        seen.extend(
            whole
                .moves()
                .map(|step| format!("{:?}", step.reason))
                .chain([whole.end().status.to_string()]),
        );

        for cut in 1..whole.records.len() {
            // Resuming a run that has failed is a second try, not a recovery.
            if matches!(
                whole.records[cut - 1].event,
                Event::FrameEnded { frame: dip_engine::ROOT, .. }
            ) && !whole.end().status.is_success()
            {
                continue;
            }
            let recovered =
                Bench::recover(plan.clone(), &whole.records[..cut], Setup::default()).unwrap();
            assert_eq!(
                account(&finish(recovered, seed, &mut rng)),
                expected,
                "seed {seed}, cut {cut}\n{main}"
            );
        }
    }
    for reached in
        ["success", "fail", "Retry", "Fallback", "BranchExit", "GateRetry", "Condition", "Join"]
    {
        assert!(seen.contains(reached), "no generated run had {reached}");
    }
}

/// Finishes the tasks in random order. A node's result depends only on how often it has finished before.
fn finish(mut run: Bench, seed: u64, rng: &mut Rng) -> Bench {
    while run.engine.state().end.is_none() {
        let Some(task) = rng.choice(run.tasks.values()).cloned() else {
            run.wait(run.wake_at.unwrap() - run.now);
            continue;
        };
        let visit = run.finishes().filter(|finish| finish.node == task.node).count();
        let is_agent = matches!(task.work, Work::Agent(_));
        if is_agent {
            run.progress(&task.node, session("", None, "brief"));
        }
        let status = match &digest(format!("{seed} {} {visit}", task.node))[..1] {
            "0" | "1" => "fail",
            "2" | "3" if is_agent => "retry",
            _ => "success",
        };
        run.give_task(
            task.id,
            Return::Done(outcome(&format!("{status} shared={}-{visit}", task.node))),
        );
    }
    run
}

/// What must not depend on order or on crashes, after checking what must hold of any run.
fn account(run: &Bench) -> (String, BTreeMap<String, usize>, String) {
    let ledger = Ledger::of(&run.records);
    assert!(
        ledger.problems().next().is_none() && ledger.edges().all(|edge| edge.finished.is_some())
    );

    let mut laps = BTreeMap::<(u64, String), i32>::new();
    for record in &run.records {
        if let Event::NodeStarted {
            frame,
            node,
            kind: kind @ (NodeKind::Parallel | NodeKind::FanIn),
            ..
        } = &record.event
        {
            let open = laps.entry((*frame, node.replace("Join", "Fork"))).or_default();
            assert!(*kind == NodeKind::Parallel || *open == 1, "`{node}` ran twice in a lap");
            *open = i32::from(*kind == NodeKind::Parallel);
        }
    }
    let mut finished = BTreeMap::new();
    run.finishes().for_each(|finish| *finished.entry(finish.node.to_string()).or_default() += 1);
    let mut context = run.engine.state().root().context.entries();
    context.remove("graph.goal");
    (format!("{:?}", run.end()), finished, format!("{context:?}"))
}

fn generate(rng: &mut Rng, may_call: bool) -> String {
    let mut maker = Maker {
        rng,
        may_call,
        body: "defaults\n  max_restarts: 2\n".to_owned(),
        edges: Vec::new(),
        count: 0,
    };
    let (first, last) = maker.path(if may_call { 2 } else { 1 });
    maker.edges.extend([format!("Start -> {first}"), format!("{last} -> Done")]);
    workflow(&maker.body, &maker.edges.join(";"))
}

struct Maker<'r> {
    rng: &'r mut Rng,
    may_call: bool,
    body: String,
    edges: Vec<String>,
    count: usize,
}

impl Maker<'_> {
    /// Gives the path's first and last nodes.
    fn path(&mut self, depth: usize) -> (String, String) {
        let (first, mut last) = self.stage(depth);
        for _ in 0..self.rng.usize(0..=depth) {
            let (next, end) = self.stage(depth);
            self.edges.push(format!("{last} -> {next}"));
            last = end;
        }
        (first, last)
    }

    fn stage(&mut self, depth: usize) -> (String, String) {
        self.count += 1;
        let (name, other) = (format!("N{}", self.count), format!("M{}", self.count));
        match self.rng.usize(0..10) {
            0..4 if depth > 0 => return self.fork(depth),
            0 | 4 if self.may_call => self.body += &format!("subgraph {name}\n  ref: child.dip\n"),
            1 | 5 => {
                self.edges.extend([
                    format!("{name} -> {name} on fail loop"),
                    format!("{name} -> {other} on success"),
                ]);
                return (name, other);
            }
            2 | 6 => {
                self.body += &format!(
                    "agent {name}\n  prompt: x\n  goal_gate: true\n  retry_target: {name}\n"
                );
                self.edges.extend(
                    ["fail", "success"].map(|status| format!("{name} -> {other} on {status}")),
                );
                return (name, other);
            }
            7 => {
                self.body += &format!(
                    "agent {name}\n  prompt: x\n  max_retries: 1\n  fallback_target: Done\n"
                )
            }
            8 if self.may_call => {
                self.body += &format!("manager_loop {name}\n  subgraph_ref: child.dip\n")
            }
            _ => self.body += &format!("agent {name}\n  prompt: x\n"),
        }
        (name.clone(), name)
    }

    fn fork(&mut self, depth: usize) -> (String, String) {
        let (fork, join) = (format!("Fork{}", self.count), format!("Join{}", self.count));
        let mut targets = Vec::new();
        for _ in 0..self.rng.usize(2..=3) {
            let (first, last) = self.path(depth - 1);
            self.edges.push(format!("{last} -> {join}"));
            targets.push(first);
        }
        let params = self.rng.choice([
            "fan_in_policy: all",
            "fan_in_policy: any",
            "max_concurrency: 2",
            "max_concurrency: 9",
        ]);
        let (targets, params) = (targets.join(", "), params.unwrap());
        self.body += &format!(
            "parallel {fork} -> {targets}\n  params:\n    {params}\nfan_in {join} <- {targets}\n"
        );
        (fork, join)
    }
}
