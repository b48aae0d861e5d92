//! Child workflows: called by a subgraph node, or supervised by a manager.

use std::collections::BTreeMap;

use dip_ir::keys::{CHILD_CYCLES, CHILD_EXIT_STATUS, CHILD_STATUS, OUTCOME, PREFERRED_LABEL};
use dip_ir::{Guard, Input, ManagerLoop, Subgraph, Template};

use crate::{
    Cause, Context, Ending, Engine, Event, Fixed, Flaw, Frame, Id, Opening, Outcome, Role, Trust,
    millis,
};

impl Engine {
    pub(super) fn call(&mut self, id: Id, task: Id, subgraph: &Subgraph) -> Result<(), Flaw> {
        let reference = &subgraph.reference;
        let child = self.state.children(self.frame(id)).next();
        match child {
            None => self.open_child(
                id,
                Role::Subgraph { reference: reference.clone() },
                reference,
                &subgraph.params,
            )?,
            _ if let Some(halt) = self.stop_within(id) => self.end_frame(id, Ending::Halt(halt)),
            Some(child) if child.ending.is_some() => self.finish(id, task, handed_back(child)),
            Some(_) => {}
        }
        Ok(())
    }

    pub(super) fn supervise(
        &mut self,
        id: Id,
        task: Id,
        manager: &ManagerLoop,
    ) -> Result<(), Flaw> {
        if manager.steer_condition.is_some() == manager.steer_context.is_empty() {
            return Err(Flaw::HalfSteering);
        }
        let frame = self.frame(id);
        let (Some(child), Some(call)) = (self.state.children(frame).next(), &frame.call) else {
            let role = Role::ManagerChild { reference: manager.reference.clone() };
            return self.open_child(id, role, &manager.reference, &BTreeMap::new());
        };
        if let Some(halt) = self.stop_within(id) {
            self.end_frame(id, Ending::Halt(halt));
        } else if child.ending.is_some() {
            self.finish(id, task, supervised(child, call.cycles));
        } else if child.stopping.is_none() {
            let interval =
                millis(manager.poll_interval.unwrap_or(ManagerLoop::DEFAULT_POLL_INTERVAL)).max(1);
            let (child, cycles) = (child.id, call.cycles + 1);
            let due = call.polled_at.max(self.frame(child).started_at).saturating_add(interval);
            if self.is_due(id, due) {
                self.poll(id, child, cycles, manager);
            }
        }
        Ok(())
    }

    fn poll(&mut self, id: Id, child: Id, cycles: u32, manager: &ManagerLoop) {
        let (frame, count) = (self.frame(id), cycles.to_string());
        let holds = |guard: &Option<Guard>| {
            let mut read = |key: &str| match key {
                CHILD_CYCLES => count.as_str(),
                // The child has none yet, and that of its last node must not pass for it.
                OUTCOME => "",
                _ if key.starts_with("stack.child.") || frame.context.is_fixed(key) => {
                    frame.context.read(key)
                }
                _ => self.frame(child).context.read(key),
            };
            guard.as_ref().is_some_and(|guard| guard.condition.holds(&mut read))
        };
        let stop = if cycles >= manager.max_cycles.unwrap_or(ManagerLoop::DEFAULT_MAX_CYCLES) {
            Some((Cause::MaxCycles, format!("the child was still running after {cycles} cycles")))
        } else {
            holds(&manager.stop_condition)
                .then(|| (Cause::StopCondition, "the stop condition holds".to_owned()))
        };
        let steers = stop.is_none() && holds(&manager.steer_condition);
        let steer = if steers { manager.steer_context.clone() } else { BTreeMap::new() };
        self.emit(Event::Polled { frame: id, node: frame.scoped(&frame.node), cycles, steer });
        if let Some((cause, message)) = stop {
            self.stop_frame(child, cause, message);
        }
    }

    fn open_child(
        &mut self,
        id: Id,
        role: Role,
        reference: &str,
        params: &BTreeMap<String, Template>,
    ) -> Result<(), Flaw> {
        let frame = self.frame(id);
        let child = frame.plan.child(reference).ok_or(Flaw::NoChild)?;
        let node = frame.scoped(&frame.node);
        self.open_frame(Opening {
            parent: id,
            start: format!("{node}/{}", child.name(child.workflow().start)).into(),
            node,
            role,
            arguments: arguments(passed(&frame.context, params), &child.workflow().inputs)?,
            worktree: None,
        });
        Ok(())
    }
}

/// A param is trusted no more than the values that it is made of.
pub fn passed(caller: &Context, params: &BTreeMap<String, Template>) -> BTreeMap<String, Fixed> {
    let argument = |(name, template): (&String, &Template)| {
        let trust = template.references().iter().map(|it| caller.trust(&it.key)).max();
        let fixed =
            Fixed { value: caller.expand(template).into(), trust: trust.unwrap_or(Trust::Code) };
        (format!("graph.params.{name}"), fixed)
    };
    params.iter().map(argument).collect()
}

/// The params that a child is passed, and the inputs that they give it.
pub fn arguments<'i>(
    mut arguments: BTreeMap<String, Fixed>,
    inputs: impl IntoIterator<Item = &'i Input>,
) -> Result<BTreeMap<String, Fixed>, Flaw> {
    for input in inputs {
        let given =
            arguments.get(&format!("graph.params.{}", input.name)).map(|fixed| &*fixed.value);
        if given.is_some() && input.is_staged() {
            return Err(Flaw::StagedInput(input.name.clone()));
        }
        if let Some(value) = input.bind(given)?.filter(|_| !input.is_staged()) {
            arguments.insert(
                format!("inputs.{}", input.name),
                Fixed { value: value.into(), trust: Trust::Data },
            );
        }
    }
    Ok(arguments)
}

/// All that the child wrote, whether it succeeded or not.
fn handed_back(child: &Frame) -> Outcome {
    let updates =
        child.context.written().filter(|(key, _)| !matches!(&**key, OUTCOME | PREFERRED_LABEL));
    let mut outcome = Outcome { updates: updates.collect(), ..Outcome::default() };
    match &child.ending {
        Some(Ending::Halt(halt)) if halt.cause != Cause::StopCondition => {
            outcome.fail(&halt.message)
        }
        _ => {}
    }
    outcome
}

fn supervised(child: &Frame, cycles: u32) -> Outcome {
    let mut outcome = handed_back(child);
    let status = match &child.ending {
        Some(Ending::Halt(halt)) if halt.cause == Cause::StopCondition => "stop_condition_met",
        Some(Ending::Halt(halt)) if halt.cause == Cause::MaxCycles => "max_cycles_exceeded",
        Some(Ending::Halt(_)) => "failed",
        _ => "success",
    };
    outcome.set(CHILD_STATUS, status);
    outcome.set(CHILD_EXIT_STATUS, outcome.status.word());
    outcome.set(CHILD_CYCLES, cycles.to_string());
    outcome
}
