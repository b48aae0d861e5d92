//! What can happen next in a state.

use std::sync::Arc;

use dip_engine::{Plan, State, Task};
use dip_ir::{Action, InputType};

use crate::driver::Reply;
use crate::explore::relevance::{Relevances, is_reset};
use crate::read::{Read, Test};
use crate::results::{Lister, Possible, Results, texts};
use crate::stub::{TAKES, Values};

const MAX_STARTS: usize = 256;

pub fn results_of(state: &State, task: &Task, relevances: &Relevances) -> Results {
    let (mut reads, mut timeouts) = (Vec::<Read>::new(), Vec::new());
    for frame in state.outwards(task.frame) {
        let is_own = frame.id == task.frame;
        let later = relevances.of(&frame.plan).after[frame.node_id().index()].iter();
        reads.extend(later.filter(|read| is_own || !is_reset(&read.key)).cloned());
        if let Action::Parallel(parallel) = &frame.current().action {
            timeouts.extend(parallel.params.branch_timeout.filter(|_| !is_own));
        }
    }
    let mut results = Lister::new(task, state.frames[&task.frame].current(), &reads).list();
    for timeout in timeouts {
        let seconds = timeout.as_secs() + 1;
        results.all.push(Possible {
            values: Values::from([(TAKES.to_owned(), format!("{seconds}s"))]),
            reply: Reply { takes: seconds.saturating_mul(1000), ..Reply::default() },
            is_default: false,
        });
    }
    results
}

/// The inputs and params that guards tell apart. The first result gives none.
pub fn of_the_start(plan: &Arc<Plan>, relevances: &Relevances) -> Results {
    let workflow = plan.workflow();
    let reads = &relevances.of(plan).before[workflow.start.index()];
    let params = workflow.vars.keys().map(|name| (format!("graph.params.{name}"), None));
    let inputs =
        workflow.inputs.iter().map(|input| (format!("inputs.{}", input.name), Some(input)));
    let (mut starts, mut is_partial) = (vec![Values::new()], false);
    for (key, input) in params.chain(inputs) {
        let own = reads.iter().filter(|read| *read.key == key);
        let tests: Vec<&Test> = own.map(|read| &read.test).collect();
        if tests.is_empty() {
            continue;
        }
        let (mut values, is_cut) = texts(&tests);
        if let Some(input) = input {
            let words: &[&str] = match input.kind {
                Some(InputType::Bool) => &["true", "false"],
                Some(InputType::Number) => &["0", "1"],
                _ => &[],
            };
            let bounds = input.min.into_iter().chain(input.max).map(|it| it.to_string());
            values.extend(
                words.iter().map(|&it| it.to_owned()).chain(bounds).chain(input.options.clone()),
            );
            values.retain(|value| input.bind(Some(value)).is_ok());
            is_partial |= input.pattern.is_some();
        }
        let name = key.strip_prefix("graph.").unwrap_or(&key);
        let with = |start: &Values, value: &String| {
            start.clone().into_iter().chain([(name.into(), value.clone())]).collect()
        };
        let varied: Vec<Values> =
            starts.iter().flat_map(|it| values.iter().map(|value| with(it, value))).collect();
        starts.extend(varied);
        is_partial |= is_cut || starts.len() > MAX_STARTS;
        starts.truncate(MAX_STARTS);
    }
    let possible = |values: Values| Possible {
        is_default: values.is_empty(),
        values,
        reply: Reply::default(),
    };
    Results { all: starts.into_iter().map(possible).collect(), is_partial }
}
