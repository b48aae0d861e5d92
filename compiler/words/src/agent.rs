//! The table of an agent's params. Lint, editors, the reference and the run all read it, so a new
//! param is a row here and the code that uses its field.

use std::collections::BTreeMap;

use crate::value::*;
use crate::{Target, params, words};

/// For an agent that sets no `max_turns`.
pub const DEFAULT_MAX_TURNS: u32 = 80;
/// The share of the window at which a conversation shrinks, if `compaction_threshold` is not set.
pub const DEFAULT_COMPACTION_THRESHOLD: f64 = 0.6;
/// The latest turns, which stay whole when it does.
pub const SPARED_TURNS: usize = 5;
/// For text whose tokens no provider has counted yet.
pub const BYTES_PER_TOKEN: u64 = 4;

params! {
    /// What an agent's `params` set.
    AgentParams {
        /// The most that the node and its retries may cost.
        max_cost_usd: Option<f64> = DOLLARS;
        /// How the node ends when it goes over `max_cost_usd`.
        cost_exceeded_action: CostAction = word::<CostAction>(), default "retry";
        /// Tell the agent to commit existing work and change no source. An instruction, not a jail.
        commit_only: bool = SWITCH;
        /// Replay a success while the node and the context are unchanged.
        memoize: bool = SWITCH;
        /// How many bytes of the last reply a prompt is shown; 4,096 if unset, and all if negative.
        injection_cap: Option<i64> = INTEGER;

        /// Ask for a diagnosis after a tool error.
        reflect_on_error: bool = SWITCH, default "true", on Native;
        /// Run the tests after each edit.
        verify_after_edit: bool = SWITCH, on Native;
        /// The command that runs the tests; detected if unset.
        verify_command: Option<String> = TEXT, on Native;
        /// How often the agent is asked to repair what fails the tests.
        max_verify_retries: usize = COUNT, default "2", on Native;
        /// When to say how many turns are left, as fractions of `max_turns`. If unset, `0.5,0.75`
        /// from 10 turns up.
        turn_checkpoints: Option<Vec<f64>> = FRACTIONS, on Native;
        /// With `guard`, a passing `verify_command` excuses the turn limit.
        turn_breach_policy: BreachPolicy = word::<BreachPolicy>(), default "guard", on Native;
        /// Stop after this many idle turns.
        no_progress_turns: Option<usize> = LIMIT, on Native;
        /// Make one first call, without tools, for a plan.
        plan_before_execute | plan: bool = SWITCH, on Native;
        /// Offer the `spawn_agent` tool.
        spawn_agent: bool = SWITCH, on Native;
        /// The most tokens in one reply, reasoning included; the model's own limit if unset.
        max_output_tokens: Option<usize> = LIMIT, on Native;
        /// The models to try, in order, when one is down, unknown or unpaid, or rejects its key.
        llm_fallbacks: Vec<Target> = TARGETS, on Native;

        /// What `claude` may do without asking.
        permission_mode: PermissionMode = word::<PermissionMode>(), default "bypassPermissions", on ClaudeCode;
        /// The only tools that `claude` has.
        allowed_tools: Vec<String> = NAMES, on ClaudeCode, unless disallowed_tools;
        /// The tools that `claude` may not use.
        disallowed_tools: Vec<String> = NAMES, on ClaudeCode, unless allowed_tools;
        /// The MCP servers whose tools the agent gets.
        mcp_servers: BTreeMap<String, Vec<String>> = NAMED_COMMANDS, on Native | ClaudeCode;
        /// One more limit on what `claude` may cost.
        max_budget_usd: Option<f64> = DOLLARS, on ClaudeCode;

        /// The agent's program; chosen by the provider if unset.
        acp_agent: Vec<String> = COMMAND, on Acp;
    }
}

words! {
    #[derive(Default)]
    CostAction { #[default] Retry = "retry", Fail = "fail" }
}

words! {
    #[derive(Default)]
    BreachPolicy { #[default] Guard = "guard", Fail = "fail" }
}

words! {
    #[derive(Default)]
    PermissionMode {
        #[default]
        Bypass = "bypassPermissions",
        Default = "default",
        AcceptEdits = "acceptEdits",
        Plan = "plan",
        DontAsk = "dontAsk",
        Auto = "auto",
    }
}
