//! The rules. Each file holds one: its explanation, its examples, its check and its fix.
//!
//! An example shows only the lines that matter; the test that runs it supplies the rest.

mod edits;
mod findings;
mod passes;

pub(crate) use self::passes::{before_a_run, lint, not_read, unreadable};
use crate::{Document, Severity};

pub struct Rule {
    pub code: &'static str,
    pub name: &'static str,
    pub severity: Severity,
    pub stage: Stage,
    /// One line that says what is wrong.
    pub summary: &'static str,
    /// When it is raised, and what a run would do.
    pub explanation: &'static str,
    /// What to do about it.
    pub remedy: &'static str,
    pub bad: &'static str,
    pub good: &'static str,
    check: fn(&Document, &mut findings::Findings),
}

/// What a finding means to a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// An error stops the run, and cannot be lowered or allowed.
    Structure,
    /// It stops the run, whatever its level is in `lint`.
    Load,
    /// It is shown before the run, which will not do all that is written.
    Notice,
    /// Only `lint` and `check` look for it.
    Lint,
}

impl Rule {
    /// Everything but the code and the summary, for `dip explain`, editors and the rule reference.
    pub fn markdown(&self) -> String {
        let Self { name, severity, explanation, remedy, bad, good, .. } = self;
        let stage = match self.stage {
            Stage::Structure | Stage::Load => ", stops a run",
            Stage::Notice => ", also shown before a run",
            Stage::Lint => "",
        };
        format!(
            "`{name}`: {severity}{stage}\n\n{explanation}\n\n```dip{bad}\n```\n\n{remedy}\n\n```dip{good}\n```\n"
        )
    }
}

/// By code or name, in any case.
pub fn find(word: &str) -> Option<&'static Rule> {
    let names =
        |rule: &&Rule| [rule.code, rule.name].iter().any(|it| it.eq_ignore_ascii_case(word));
    ALL.iter().copied().find(names)
}

/// What nearly every rule needs.
mod prelude {
    pub use dip_syntax::fields::Key;
    pub use dip_syntax::{NodeKind, quoted};

    pub(super) use super::findings::Findings;
    pub use super::{Rule, Stage};
    pub use crate::{Document, Edit, Severity};
}

macro_rules! rules {
    ($($module:ident,)*) => {
        $(mod $module;)*

        /// In the order of their codes.
        pub static ALL: &[&Rule] = &[$(&$module::RULE),*];
    };
}

rules! {
    dip000_syntax,
    dip001_missing_start,
    dip002_missing_exit,
    dip003_unknown_node,
    dip004_unreachable_node,
    dip005_unmarked_cycle,
    dip006_edge_from_exit,
    dip007_unpaired_fork,
    dip008_duplicate_node,
    dip009_duplicate_edge,
    dip010_bad_condition,
    dpx001_go_tools_differ,
    dpx002_no_effect,
    dpx003_misplaced_override,
    dpx004_unknown_branch,
    dpx005_unknown_target,
    dpx006_malformed_setting,
}
