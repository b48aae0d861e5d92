//! Ferries between the engine and whoever answers its tasks, on a clock that jumps to the next deadline.

use std::collections::BTreeMap;
use std::sync::Arc;

use dip_engine::{
    Effect, Engine, Id, Input, Millis, Obstacle, Outcome, Plan, Progress, Record, Return, Setup,
    Spend, State, Step, Task,
};
use rpds::RedBlackTreeMapSync;

/// Cheap to clone, so that a reply can be tried on a copy.
#[derive(Clone, Debug)]
pub struct Driver {
    pub engine: Engine,
    now: Millis,
    wake_at: Option<Millis>,
    /// By the frames around each, outermost first, so that one branch is finished before the next.
    waiting: RedBlackTreeMapSync<Vec<Id>, Arc<Task>>,
    /// The replies that are on their way.
    due: BTreeMap<(Millis, Id), Return>,
}

#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub outcome: Outcome,
    /// The world is not ready, so the outcome does not count.
    pub obstacle: Option<(Obstacle, String)>,
    /// How long the node works.
    pub takes: Millis,
}

impl Driver {
    pub fn start(plan: Arc<Plan>, setup: Setup, now: Millis) -> (Self, Vec<Record>) {
        let (engine, step) = Engine::start(plan, setup, now);
        Self::over(engine, step, now)
    }

    fn over(engine: Engine, step: Step, now: Millis) -> (Self, Vec<Record>) {
        let (waiting, due) = Default::default();
        let mut driver = Self { engine, now, wake_at: None, waiting, due };
        let mut records = driver.absorb(step);
        driver.settle(&mut records);
        (driver, records)
    }

    pub fn state(&self) -> &State {
        self.engine.state()
    }

    /// The task to answer next. `None` once the run has ended.
    pub fn task(&self) -> Option<Arc<Task>> {
        self.waiting.first().filter(|_| self.state().end.is_none()).map(|(_, task)| task.clone())
    }

    /// How much longer a task will work, if it has been answered.
    pub fn time_left(&self, task: Id) -> Option<Millis> {
        self.due.keys().find(|(_, id)| *id == task).map(|(at, _)| at - self.now)
    }

    /// Answers [`Self::task`], and runs until there is another.
    pub fn reply(&mut self, reply: &Reply) -> Vec<Record> {
        let result = match reply.obstacle.clone() {
            Some((obstacle, message)) => Return::NotReady(obstacle, message),
            None => Return::Done(reply.outcome.clone()),
        };
        self.give(result, reply.takes)
    }

    pub fn give(&mut self, result: Return, takes: Millis) -> Vec<Record> {
        if let Some((_, task)) = self.waiting.first() {
            self.due.insert((self.now.saturating_add(takes), task.id), result);
        }
        self.leave()
    }

    /// Tells the engine of a turn of this task. False if a budget has then cancelled it.
    pub fn spend(&mut self, task: Id, spend: Spend) -> bool {
        let (session, model, detail) = (String::new(), None, dip_engine::Detail::Own(().into()));
        let progress = Progress::Worked { session, model, spend, detail };
        let step = self.engine.step(self.now, Input::Progress { task, progress });
        let is_cancelled = step.effects.contains(&Effect::Cancel(task));
        let mut records = self.absorb(step);
        self.settle(&mut records);
        !is_cancelled
    }

    /// Goes on to the next task. Unless this one was given a result, it never returns.
    pub fn leave(&mut self) -> Vec<Record> {
        let mut records = Vec::new();
        if let Some(frames) = self.waiting.first().map(|(frames, _)| frames.clone()) {
            self.waiting.remove_mut(&frames);
        }
        self.settle(&mut records);
        records
    }

    /// `None` if the run has ended for good.
    pub fn resume(&mut self, setup: Setup) -> Option<Vec<Record>> {
        let (engine, step) = Engine::resume(self.state().clone(), setup, self.now).ok()?;
        let (resumed, records) = Self::over(engine, step, self.now);
        *self = resumed;
        Some(records)
    }

    /// Time passes only when no task is waiting for its stub.
    fn settle(&mut self, records: &mut Vec<Record>) {
        while self.state().end.is_none() {
            let reply_at = self.due.keys().next().map(|&(at, _)| at);
            let Some(next) = reply_at.into_iter().chain(self.wake_at).min() else { return };
            if next > self.now && !self.waiting.is_empty() {
                return;
            }
            self.now = self.now.max(next);
            let reply = if reply_at == Some(next) { self.due.pop_first() } else { None };
            let input =
                reply.map_or(Input::Tick, |((_, task), result)| Input::Returned { task, result });
            let step = self.engine.step(self.now, input);
            records.extend(self.absorb(step));
        }
    }

    fn absorb(&mut self, step: Step) -> Vec<Record> {
        self.wake_at = step.wake_at;
        for effect in step.effects {
            match effect {
                Effect::Run(task) => {
                    let around = self.state().outwards(task.frame);
                    let mut frames: Vec<Id> = around.map(|frame| frame.id).collect();
                    frames.reverse();
                    self.waiting.insert_mut(frames, task.into());
                }
                Effect::Cancel(id) => {
                    let waiting = self.waiting.iter().find(|(_, task)| task.id == id);
                    if let Some(frames) = waiting.map(|(frames, _)| frames.clone()) {
                        self.waiting.remove_mut(&frames);
                    }
                    self.due.retain(|&(_, task), _| task != id);
                    self.due.insert((self.now, id), Return::Cancelled);
                }
            }
        }
        step.records
    }
}
