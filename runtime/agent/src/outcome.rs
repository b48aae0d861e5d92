//! What a session's ending means for the step that it ran.

use dip_words::{Backend, BreachPolicy, CostAction, SessionKey};

use crate::{Config, Ending, Report, Verdict, episode};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    pub verdict: Verdict,
    /// Why, if the agent did not say so itself.
    pub reason: Option<String>,
    pub response: String,
    /// Every key is always there, blank if it does not apply, so that none is left from an earlier
    /// session.
    pub context: Vec<(&'static str, String)>,
}

impl Outcome {
    pub fn of(report: &Report, config: &Config) -> Self {
        let (verdict, reason) = judge(report, config);
        let response = match &report.ending {
            Ending::Refused(error) | Ending::Transient(error) => error,
            _ => &report.response,
        };
        let context = context(report, config, reason.as_deref().unwrap_or_default());
        Self { verdict, reason, response: response.clone(), context }
    }
}

fn judge(report: &Report, config: &Config) -> (Verdict, Option<String>) {
    let (settings, turns) = (&config.settings, report.turns);
    let (verdict, reason) = match &report.ending {
        Ending::Cancelled => return (Verdict::Cancelled, None),
        Ending::NotReady(_, error) => (Verdict::Pause, error.clone()),
        Ending::Fatal(error) => (Verdict::Fatal, error.clone()),
        Ending::Transient(error) => (Verdict::Retry, error.clone()),
        Ending::Refused(error) | Ending::Failed(error) => (Verdict::Fail, error.clone()),
        Ending::CostCeiling => (
            match settings.cost_exceeded_action {
                CostAction::Retry => Verdict::Retry,
                CostAction::Fail => Verdict::Fail,
            },
            format!(
                "the agent went over its cost ceiling, at ${:.4}",
                config.spent_usd + report.spend.cost_usd
            ),
        ),
        Ending::NoProgress => {
            (Verdict::Retry, format!("the agent stopped making progress by turn {turns}"))
        }
        Ending::Loop { calls } => (
            Verdict::Fail,
            format!(
                "the agent was in a loop at turn {turns}, getting the same result from: {calls}"
            ),
        ),
        Ending::TurnLimit { verified } => (
            if *verified { Verdict::Success } else { Verdict::Fail },
            format!("the agent reached its turn limit of {}", settings.max_turns),
        ),
        Ending::Finished if turns == 0 && report.response.is_empty() => {
            (Verdict::Fail, "the agent took no turn and said nothing".into())
        }
        Ending::Finished => match report.verdict {
            _ if !config.needs_verdict => return (Verdict::Success, None),
            Some(stated) => return (stated, None),
            None => {
                (Verdict::Fail, "the agent gave no clean `STATUS:` line, though asked twice".into())
            }
        },
    };
    (verdict, Some(reason))
}

fn context(report: &Report, config: &Config, reason: &str) -> Vec<(&'static str, String)> {
    let ending = &report.ending;
    let class = match ending {
        Ending::Loop { .. } => "pathological",
        Ending::TurnLimit { verified: true } => "verified_green",
        Ending::TurnLimit { verified: false } => "operator_decision",
        _ => "",
    };
    let is_guarded = config.backend == Backend::Native
        && config.settings.turn_breach_policy == BreachPolicy::Guard;
    let when = |applies: bool, value: &str| if applies { value.into() } else { String::new() };
    vec![
        (SessionKey::Turns.word(), report.turns.to_string()),
        (SessionKey::Cost.word(), format!("{:.4}", report.spend.cost_usd)),
        (SessionKey::TurnLimitMessage.word(), when(!class.is_empty(), reason)),
        (SessionKey::TurnBreachClass.word(), when(is_guarded, class)),
        (SessionKey::CostExceeded.word(), when(*ending == Ending::CostCeiling, "true")),
        (SessionKey::NoProgress.word(), when(*ending == Ending::NoProgress, "true")),
        (SessionKey::Episode.word(), report.episode.clone()),
        (SessionKey::Episodes.word(), episode::remember(&config.episodes, &report.episode)),
    ]
}
