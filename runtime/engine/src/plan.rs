//! A program with the graph analyses that a run consults.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use dip_ir::{Graph, NodeId, Program, Text, Workflow};

#[derive(Debug)]
pub struct Plan {
    pub program: Arc<Program>,
    pub graph: Graph,
    children: BTreeMap<String, Arc<Plan>>,
    digest: OnceLock<String>,
}

impl Plan {
    pub fn new(program: Arc<Program>) -> Arc<Self> {
        Self::shared(&program, &mut BTreeMap::new())
    }

    /// A child that is called from many places is analysed once.
    fn shared(
        program: &Arc<Program>,
        known: &mut BTreeMap<*const Program, Arc<Self>>,
    ) -> Arc<Self> {
        if let Some(plan) = known.get(&Arc::as_ptr(program)) {
            return plan.clone();
        }
        let children = program.children.keys().filter_map(|reference| {
            Some((reference.clone(), Self::shared(program.child(reference)?, known)))
        });
        let plan = Arc::new(Self {
            children: children.collect(),
            graph: Graph::new(&program.workflow),
            program: program.clone(),
            digest: OnceLock::new(),
        });
        known.insert(Arc::as_ptr(program), plan.clone());
        plan
    }

    pub fn workflow(&self) -> &Workflow {
        &self.program.workflow
    }

    pub fn child(&self, reference: &str) -> Option<&Arc<Self>> {
        self.children.get(reference)
    }

    pub fn name(&self, node: NodeId) -> &Text {
        &self.workflow()[node].name
    }

    /// Differs between two workflows that one release of the compiler reads differently.
    pub fn digest(&self) -> &str {
        self.digest.get_or_init(|| crate::digest(format!("{:?}", self.workflow())))
    }
}
