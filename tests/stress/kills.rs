//! `kill -9` at random moments of a run with a loop, branches, children and agents.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::time::Duration;
use std::{fs, thread};

use dip_sandbox::Sandbox;
use dip_scripted_model::{ScriptedModel, Turn};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::{journals, project, records, tool, workflow};

#[test]
fn a_few_kills() {
    survive(6);
}

#[test]
#[ignore = "slow"]
fn two_hundred_kills() {
    survive(200);
}

/// Every run is killed up to three times, so that resumes are killed too.
fn survive(kills: usize) {
    let reference = Trial::new();
    reference.sandbox.dip(reference.next_command()).exits(0);
    let (result, length) = (reference.result(), reference.journal_length());
    assert_eq!(reference.times_run()["Call/Inner"], 3);

    let (mut random, mut done) = (Rng::with_seed(1), 0);
    while done < kills {
        let mut trial = Trial::new();
        // The moments below zero fall in the start-up.
        let mut moments = [0; 3].map(|_| random.i64(-length / 20..length));
        moments.sort();
        for &moment in &moments[random.usize(..3)..] {
            let delay = Duration::from_micros(random.u64(..if moment < 0 { 30_000 } else { 2000 }));
            done += usize::from(!trial.has_ended() && trial.kill(moment, delay));
        }
        if !trial.has_ended() {
            trial.sandbox.dip(trial.next_command()).exits(0);
        }

        assert_eq!(trial.result(), result, "killed at {moments:?}");
        assert_eq!(trial.sandbox.dip(&["lineage"]).exits(0).stderr, "");
        let needed = reference.times_run();
        for (node, times) in trial.times_run() {
            let excused = trial.cut_short.iter().filter(|it| **it == node).count();
            assert!(times <= needed[&node] + excused, "{node} was repeated; killed at {moments:?}");
        }
    }
}

struct Trial {
    sandbox: Sandbox,
    model: ScriptedModel,
    /// The nodes that were in flight at each kill.
    cut_short: Vec<String>,
}

impl Trial {
    fn new() -> Self {
        // Each agent uses one tool and then answers, whatever the tool said.
        let model = ScriptedModel::answering(|seen| match seen.results().len() {
            0 => Turn::call("bash", json!({"command": "sleep 0.01"})),
            _ => Turn::text("It is done."),
        });
        let traced = |name: &str, scope: &str, command: &str| {
            tool(name, &format!("echo {scope}{name} >> trail; {command}"))
        };
        let agent = |name: &str, scope: &str| format!("agent {name}\n  prompt: <{scope}{name}>\n");
        // The count of laps takes two steps, each of which may be repeated.
        let nodes = [
            traced("Next", "", "echo $(($(cat lap) + 1)) > next"),
            "parallel Fork -> Think, Build, Call\nfan_in Join <- Think, Build, Call\n".into(),
            agent("Think", ""),
            traced("Build", "", "cp next built"),
            traced("Test", "", "cat built"),
            "subgraph Call\n  ref: Call.dip\n".into(),
            traced("Lap", "", "cp next new; mv new lap; test $(cat lap) = 3"),
            "manager_loop Boss\n  subgraph_ref: Boss.dip\n  max_cycles: 99\n".into(),
        ];
        let edges = "Start -> Next\nNext -> Fork\nBuild -> Test\nTest -> Join\nJoin -> Lap\nBoss -> Done\n\
            Lap -> Boss when ctx.outcome = success\nLap -> Next when ctx.outcome = fail loop";
        let sandbox = project(&workflow(&nodes.concat(), edges));
        for name in ["Call", "Boss"] {
            let scope = format!("{name}/");
            let nodes = traced("Inner", &scope, "cat next") + &agent("Review", &scope);
            let edges = "Start -> Inner\nInner -> Review\nReview -> Done";
            sandbox.write(&format!("{name}.dip"), workflow(&nodes, edges));
        }
        sandbox.write("lap", "0");
        let sandbox =
            model.env().into_iter().fold(sandbox, |it, (name, value)| it.env(&name, value));
        Self { sandbox, model, cut_short: Vec::new() }
    }

    /// Kills `dip` a little after its journal has reached this length. False if it ended first.
    fn kill(&mut self, length: i64, delay: Duration) -> bool {
        let mut command = self.sandbox.command(self.next_command());
        let mut dip = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while self.journal_length() < length && dip.try_wait().unwrap().is_none() {
            thread::sleep(Duration::from_micros(500));
        }
        thread::sleep(delay);
        dip.kill().unwrap();
        let code = dip.wait().unwrap().code();
        assert!(matches!(code, None | Some(0)), "it exited with {code:?}");

        let records = self.records();
        let is_finished = |start: &Value| {
            records.iter().any(|it| it["type"] == "node_finished" && it["task"] == start["seq"])
        };
        let open = records.iter().filter(|it| it["type"] == "node_started" && !is_finished(it));
        self.cut_short.extend(open.map(|it| it["node"].as_str().unwrap().to_owned()));
        code.is_none()
    }

    fn next_command(&self) -> &'static [&'static str] {
        if journals(&self.sandbox).is_empty() { &["run", "flow.dip"] } else { &["resume"] }
    }

    fn records(&self) -> Vec<Value> {
        journals(&self.sandbox).iter().flat_map(|journal| records(journal)).collect()
    }

    fn journal_length(&self) -> i64 {
        journals(&self.sandbox).iter().map(|it| fs::metadata(it).unwrap().len() as i64).sum()
    }

    fn has_ended(&self) -> bool {
        self.records().last().is_some_and(|last| last["type"] == "run_ended")
    }

    /// By node: how each visit ended and what it printed, where it led, and the tokens that were counted.
    fn result(&self) -> BTreeMap<String, Vec<Value>> {
        let mut result = BTreeMap::<_, Vec<_>>::new();
        for it in self.records() {
            let (outcome, tokens) = (&it["outcome"], &it["spend"]["input_tokens"]);
            let (node, fact) = match it["type"].as_str().unwrap() {
                "node_finished" => {
                    let said = ["tool_stdout", "last_response"].map(|key| &outcome["updates"][key]);
                    (&it["node"], json!([outcome["status"], said]))
                }
                "moved" => (&it["from"], json!([it["to"], it["reason"], it["restart"]])),
                "worked" if tokens.as_u64() > Some(0) => (&it["node"], tokens.clone()),
                "run_ended" => (&it["type"], it["status"].clone()),
                _ => continue,
            };
            result.entry(node.to_string()).or_default().push(fact);
        }
        result
    }

    /// By node: the commands that were started, or the requests that reached the model.
    fn times_run(&self) -> BTreeMap<String, usize> {
        let (trail, requests) = (self.sandbox.read("trail"), self.model.requests());
        let agents = ["Think", "Call/Review", "Boss/Review"];
        let askers = requests.iter().map(|seen| {
            let is_asker = |name: &&str| seen.user_texts()[0].contains(&format!("<{name}>"));
            agents.into_iter().find(is_asker).expect("a known prompt")
        });
        let mut times = BTreeMap::new();
        trail.lines().chain(askers).for_each(|it| *times.entry(it.to_owned()).or_default() += 1);
        times
    }
}
