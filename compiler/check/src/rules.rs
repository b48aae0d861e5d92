//! The rules. Each file holds one: its explanation, its examples, its check and its fix.
//!
//! An example shows only the lines that matter; the test that runs it supplies the rest.

mod allow;
mod explored;
mod findings;
mod passes;
mod report;
mod support;

pub use self::explored::EXPLORED;
pub(crate) use self::passes::{before_a_run, found_by, lint, not_read, sift, to_fix, unreadable};
pub(crate) use self::report::Report;
use crate::{Document, Severity};

pub struct Rule {
    pub code: &'static str,
    pub name: &'static str,
    pub severity: Severity,
    pub stage: Stage,
    pub unit: Unit,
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
    /// Only `explore` looks for it.
    Explore,
}

/// What a rule reads, which decides the edits after which it runs again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    /// Each node alone, in full, with `defaults` and the stylesheet. It reports in that order:
    /// those two first, and then node by node.
    Node,
    /// The outline, in which most of a node's texts and numbers say only that they are set.
    Graph,
    /// The outline, the name in each `${...}`, and in full any node that it asks for.
    File,
}

impl Rule {
    /// Our own rules do. Those of the Go tools keep their triggers, which are the fields as written.
    pub(crate) fn reads_resolved_settings(&self) -> bool {
        self.code.starts_with("DPX")
    }

    /// Everything but the code and the summary, for `dip explain`, editors and the rule reference.
    pub fn markdown(&self) -> String {
        let Self { name, severity, explanation, remedy, bad, good, .. } = self;
        let stage = match self.stage {
            Stage::Structure | Stage::Load => ", stops a run",
            Stage::Notice => ", also shown before a run",
            Stage::Lint => "",
            Stage::Explore => ", found by `dip explore`",
        };
        format!(
            "`{name}`: {severity}{stage}\n\n{explanation}\n\n```dip{bad}\n```\n\n{remedy}\n\n```dip{good}\n```\n"
        )
    }
}

/// Lint's rules, and then the explorer's.
pub fn every() -> impl Iterator<Item = &'static Rule> {
    ALL.iter().copied().chain(&EXPLORED)
}

/// By code or name, in any case.
pub fn find(word: &str) -> Option<&'static Rule> {
    let names =
        |rule: &&Rule| [rule.code, rule.name].iter().any(|it| it.eq_ignore_ascii_case(word));
    every().find(names)
}

/// What nearly every rule needs.
mod prelude {
    pub use dip_syntax::fields::Key;
    pub use dip_syntax::{NodeKind, quoted};

    pub(super) use super::findings::Findings;
    pub use super::{Rule, Stage, Unit};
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
    dip101_only_guarded_entry,
    dip102_no_default_edge,
    dip103_repeated_comparison,
    dip104_retry_without_limit,
    dip105_no_path_to_exit,
    dip106_malformed_placeholder,
    dip107_unread_key,
    dip108_unknown_model,
    dip109_repeated_child,
    dip110_empty_prompt,
    dip111_no_timeout,
    dip112_unwritten_read,
    dip113_unknown_retry_policy,
    dip114_unknown_fidelity,
    dip115_gate_without_recovery,
    dip116_bad_compaction_or_resume,
    dip117_unused_style_class,
    dip118_unknown_style_node,
    dip119_unknown_effort,
    dip120_bare_variable,
    dip121_guard_on_undeclared_key,
    dip122_undeclared_output,
    dip123_shell_syntax,
    dip124_context_in_command,
    dip125_program_not_found,
    dip126_missing_child,
    dip127_unknown_mode,
    dip128_interview_default,
    dip129_interview_labels,
    dip130_unknown_response_format,
    dip131_schema_and_format_differ,
    dip132_schema_not_json,
    dip133_field_in_params,
    dip134_retries_for_restarts,
    dip135_missing_supervised_child,
    dip136_negative_manager_limit,
    dip137_unbounded_manager,
    dip139_unknown_tool_access,
    dip140_tool_param_without_tools,
    dip141_paths_without_tools,
    dip142_path_escapes,
    dip143_restriction_may_not_hold,
    dip144_no_failure_route,
    dip145_negative_budget,
    dip146_child_restricts_nothing,
    dip147_restricted_output_reaches_tools,
    dip148_negative_truncation,
    dip149_ambiguous_edges,
    dip150_label_as_choice,
    dip151_edge_weight,
    dip152_unrouted_marker,
    dip153_redundant_fan_edge,
    dip154_needless_opt_out,
    dip155_unknown_input_type,
    dip156_undeclared_input,
    dip157_input_in_command,
    dip158_bad_input_constraint,
    dip159_unused_input,
    dip160_unbound_child_input,
    dip161_deprecated_model,
    dip162_empty_family,
    dip163_unknown_jail_mode,
    dip164_mode_without_paths,
    dip165_jail_is_optional,
    trk101_route_on_noisy_output,
    trk102_unmarked_override,
    dpx001_go_tools_differ,
    dpx002_no_effect,
    dpx003_misplaced_override,
    dpx004_unknown_branch,
    dpx005_unknown_target,
    dpx006_malformed_setting,
    dpx007_broken_child,
    dpx008_dead_end,
    dpx009_cycle_through_fork,
    dpx010_empty_command,
    dpx011_bad_marker_pattern,
    dpx012_unrouted_result,
    dpx013_model_without_provider,
    dpx014_bad_style,
    dpx015_reserved_write,
    dpx016_guard_never_holds,
    dpx017_shadowed_edge,
    dpx018_failure_goes_on,
    dpx019_unsafe_key_in_command,
    dpx020_placeholder_not_filled,
    dpx021_bashism,
    dpx022_refused_command,
    dpx023_bad_jail_glob,
    dpx024_read_before_write,
    dpx025_branches_write_same_key,
    dpx026_mixed_labels,
    dpx027_restart_target_redirects,
    dpx028_backend_cannot_enforce,
    dpx029_half_steering,
    dpx030_misspelt_param,
    dpx099_unused_allow,
}
