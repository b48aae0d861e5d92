//! What can be said of a workflow without running it: its gaps and its changes.
//!
//! Each report serialises to the JSON of the `dippin` command of the same name. Analyses accept a
//! workflow that could not run, since finding out why is one of their uses.

pub mod coverage;
pub mod diff;
pub mod doctor;
mod dollars;
pub mod unused;

use std::path::Path;
use std::sync::Arc;

use dip_ir::Program;
use dip_models::Catalog;
use serde::{Serialize, Serializer};

pub use self::dollars::Dollars;
use crate::{Compiler, Document, Rejected, Settings};

/// A workflow that has no syntax error, and has a start and an exit.
pub struct Subject<'db> {
    pub document: Document<'db>,
    /// If the workflow is not valid, this lacks its children and whatever is broken.
    pub program: Arc<Program>,
    pub is_valid: bool,
    settings: &'db Settings,
}

impl<'db> Subject<'db> {
    pub fn new(compiler: &'db Compiler, path: &Path) -> Result<Self, Rejected> {
        let compiled = compiler.compile(path).map(|compiled| compiled.program);
        let document = compiler.document(path).ok().filter(Document::is_readable);
        let parts =
            document.and_then(|it| Some((it, it.workflow()?, compiler.settings(path).ok()?)));
        let Some((document, workflow, settings)) = parts else {
            let diagnostics = compiled.err().map(|it| it.diagnostics).unwrap_or_default();
            return Err(Rejected { diagnostics });
        };
        let is_valid = compiled.is_ok();
        let program = compiled.unwrap_or_else(|_| {
            let (workflow, path) = (workflow.clone(), path.display().to_string());
            Arc::new(Program { workflow, path, ..Program::default() })
        });
        Ok(Self { document, program, is_valid, settings })
    }

    pub fn catalog(&self) -> &'db Catalog {
        self.settings.catalog()
    }
}

/// A row of a report that JSON lists under its node's name.
pub trait OfNode: Serialize {
    fn node_id(&self) -> &str;
}

pub fn by_node<S: Serializer>(rows: &[impl OfNode], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(rows.iter().map(|row| (row.node_id(), row)))
}
