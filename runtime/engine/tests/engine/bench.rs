//! Runs a workflow that a test gives in few words.

use std::collections::BTreeMap;
use std::sync::Arc;

use dip_engine::lineage::Fingerprint;
use dip_engine::*;
use dip_ir::{Backend, ModelSource};

/// Completes a workflow that runs from `Start` to `Done`. Every node that an edge or a fork names and that `body`
/// does not declare becomes a tool.
pub fn workflow(body: &str, edges: &str) -> String {
    let is_declared = |name: &str| {
        body.lines().any(|line| !line.starts_with(' ') && line.split(' ').nth(1) == Some(name))
    };
    let linking = body.lines().filter(|line| {
        line.starts_with("parallel") || line.contains("_target:") || line.contains("on_failure:")
    });
    let words = edges
        .lines()
        .chain(linking)
        .flat_map(|line| line.split('"').step_by(2))
        .flat_map(|it| it.split([' ', ',', ';']));
    let mut names: Vec<&str> =
        words.filter(|word| word.starts_with(char::is_uppercase) && !is_declared(word)).collect();
    names.sort_unstable();
    names.dedup();
    let declare = |name: &&str| match *name {
        "Start" | "Done" => format!("  agent {name}\n    label: x\n"),
        _ => format!("  tool {name}\n    command: true\n"),
    };
    // A node must have a field.
    let needs_field =
        |line: &str| ["agent ", "human ", "conditional "].iter().any(|kind| line.starts_with(kind));
    let field = |line| if needs_field(line) { "    label: x\n" } else { "" };
    let body: String = body.lines().map(|line| format!("  {line}\n{}", field(line))).collect();
    // Dippin allows `on` after only some kinds of node.
    let edges = ["success", "fail", "retry"].iter().fold(edges.to_owned(), |edges, it| {
        edges.replace(&format!(" on {it}"), &format!(" when ctx.outcome = {it}"))
    });
    let edges: String =
        edges.split([';', '\n']).map(|edge| format!("    {}\n", edge.trim())).collect();
    let implied: String = names.iter().map(declare).collect();
    format!(
        "workflow Test\n  goal: \"the goal\"\n  start: Start\n  exit: Done\n{body}{implied}  edges\n{edges}"
    )
}

pub fn plan(files: &[(&str, &str)]) -> Arc<Plan> {
    Plan::new(
        dip_check::compile_texts(files)
            .unwrap_or_else(|error| panic!("{error}\n{}", files[0].1))
            .program,
    )
}

pub fn bench(body: &str, edges: &str) -> Bench {
    Bench::start(plan(&[("main.dip", &workflow(body, edges))]), Setup::default())
}

#[derive(Clone)]
pub struct Bench {
    pub engine: Engine,
    pub records: Vec<Record>,
    pub tasks: BTreeMap<Id, Task>,
    pub cancelled: Vec<Id>,
    pub now: Millis,
    pub wake_at: Option<Millis>,
}

impl Bench {
    pub fn start(plan: Arc<Plan>, setup: Setup) -> Self {
        Self::over(Engine::start(plan, setup, 0), Vec::new(), 0)
    }

    /// As after a crash that left only `records`, a day ago.
    pub fn recover(plan: Arc<Plan>, records: &[Record], setup: Setup) -> Result<Self, String> {
        let now = records.last().map_or(0, |last| last.at) + 86_400_000;
        Ok(Self::over(
            Engine::resume(State::fold(plan, records), setup, now)
                .map_err(|misfit| misfit.to_string())?,
            records.to_vec(),
            now,
        ))
    }

    pub fn resume(&self) -> Self {
        let state = self.engine.state();
        Self::recover(state.root().plan.clone(), &self.records, Setup::clone(&state.setup)).unwrap()
    }

    fn over((engine, step): (Engine, Step), records: Vec<Record>, now: Millis) -> Self {
        let mut bench = Self {
            engine,
            records,
            tasks: BTreeMap::new(),
            cancelled: Vec::new(),
            now,
            wake_at: None,
        };
        bench.absorb(step);
        bench
    }

    pub fn send(&mut self, input: Input) {
        let step = self.engine.step(self.now, input);
        self.absorb(step);
    }

    fn absorb(&mut self, step: Step) {
        self.records.extend(step.records);
        self.wake_at = step.wake_at;
        for effect in step.effects {
            match effect {
                Effect::Run(task) => assert!(self.tasks.insert(task.id, *task).is_none()),
                Effect::Cancel(task) => self.cancelled.push(task),
            }
        }
    }

    pub fn wait(&mut self, millis: Millis) {
        self.now += millis;
        self.send(Input::Tick);
    }

    pub fn busy(&self) -> Vec<&str> {
        self.tasks.values().map(|task| &*task.node).collect()
    }

    pub fn task(&self, node: &str) -> &Task {
        let found = self.tasks.values().find(|task| &*task.node == node);
        found.unwrap_or_else(|| {
            panic!("`{node}` is not running, but {:?}; {:?}", self.busy(), self.engine.state().end)
        })
    }

    pub fn give(&mut self, node: &str, result: Return) {
        self.give_task(self.task(node).id, result);
    }

    pub fn give_task(&mut self, task: Id, result: Return) {
        self.tasks.remove(&task);
        self.send(Input::Returned { task, result });
    }

    /// `result` is a status, then any `key=value` updates.
    pub fn finish(&mut self, node: &str, result: &str) {
        self.give(node, Return::Done(outcome(result)));
    }

    pub fn answer(&mut self, node: &str, text: &str, actor: Actor) {
        let outcome = self.question(node).outcome(&Answer::Text(text.to_owned()), actor);
        self.give(node, Return::Done(outcome.unwrap()));
    }

    pub fn question(&self, node: &str) -> &Question {
        let Work::Ask(question) = &self.task(node).work else { panic!("`{node}` asks nothing") };
        question
    }

    pub fn prompt(&self, node: &str) -> &str {
        let Work::Agent(work) = &self.task(node).work else { panic!("`{node}` is no agent") };
        &work.prompt
    }

    pub fn progress(&mut self, node: &str, progress: Progress) {
        self.send(Input::Progress { task: self.task(node).id, progress });
    }

    pub fn spend(&mut self, node: &str, tokens: u64, cost_usd: f64) {
        let spend = Spend { input_tokens: tokens, cost_usd, ..Spend::default() };
        self.progress(
            node,
            Progress::Worked {
                session: String::new(),
                model: None,
                spend,
                detail: dip_engine::Detail::Own(Default::default()),
            },
        );
    }

    pub fn obey_cancels(&mut self) {
        while let Some(task) = self.cancelled.pop() {
            self.give_task(task, Return::Cancelled);
        }
    }

    /// Runs to the end. A node gives its listed results in turn and then repeats the last; any other succeeds.
    pub fn play(mut self, script: &[(&str, &[&str])]) -> Self {
        let mut visits = BTreeMap::<String, usize>::new();
        while self.engine.state().end.is_none() {
            let Some(node) = self.busy().first().map(ToString::to_string) else {
                self.wait(self.wake_at.expect("a run with no task has a timer") - self.now);
                continue;
            };
            let visit = visits.entry(node.clone()).or_default();
            let results =
                script.iter().find(|(name, _)| *name == node).map_or(&["success"][..], |it| it.1);
            self.finish(&node, results[results.len().min(*visit + 1) - 1]);
            *visit += 1;
        }
        self
    }

    /// The nodes in the order that they finished, and then how the run ended.
    pub fn story(&self) -> String {
        let end = self.end();
        let cause = end.halt.as_ref().map(|halt| format!(" {:?}", halt.cause)).unwrap_or_default();
        let nodes: Vec<&str> =
            self.finishes().map(|it| &*it.node).filter(|it| !it.ends_with("Start")).collect();
        format!("{} => {}{cause}", nodes.join(" "), end.status)
    }

    pub fn finishes(&self) -> impl Iterator<Item = &Finish> {
        self.records.iter().filter_map(|it| {
            if let Event::NodeFinished(it) = &it.event { Some(&**it) } else { None }
        })
    }

    pub fn moves(&self) -> impl Iterator<Item = &Move> {
        self.records
            .iter()
            .filter_map(|it| if let Event::Moved(it) = &it.event { Some(&**it) } else { None })
    }

    pub fn end(&self) -> &RunEnd {
        self.engine
            .state()
            .end
            .as_ref()
            .unwrap_or_else(|| panic!("the run is still at {:?}", self.busy()))
    }

    pub fn message(&self) -> &str {
        &self.end().halt.as_ref().expect("a halt").message
    }

    pub fn read(&self, key: &str) -> &str {
        self.engine.state().root().context.read(key)
    }
}

pub fn outcome(result: &str) -> Outcome {
    let mut words = result.split(' ');
    let mut outcome = Outcome::new(Status::from_word(words.next().unwrap_or_default()));
    words.filter_map(|word| word.split_once('=')).for_each(|(key, value)| outcome.set(key, value));
    outcome
}

pub fn session(session: &str, parent: Option<&str>, brief: &str) -> Progress {
    let fingerprint = Box::new(Fingerprint {
        backend: Backend::Native,
        provider: "anthropic".to_owned(),
        model: "a-model".to_owned(),
        reasoning_effort: None,
        resolved_at: jiff::Timestamp::UNIX_EPOCH,
        routing_key: ModelSource::Node,
    });
    Progress::SessionStarted {
        session: session.to_owned(),
        parent: parent.map(Into::into),
        brief: brief.into(),
        fingerprint,
    }
}
