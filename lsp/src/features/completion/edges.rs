//! The parts of an edge, and of a condition.

use dip_ir::Operator;
use dip_ir::keys::{CHILD_STATUS, OUTCOME, TOOL_MARKER, TOOL_ROUTE, TOOL_STDOUT};
use dip_syntax::fields::{self, Key, Scope, Type};
use dip_syntax::summary::Node;
use dip_syntax::value::{self, Text};
use dip_syntax::{NodeKind, condition};

use super::{Cursor, Offer, Offers, last_word, values};
use crate::model::markers;
use crate::model::mentions::{self, Kind};

impl<'a> Cursor<'a> {
    pub(super) fn edge(&self) -> Offers<'a> {
        let typed = last_word(self.line);
        let before = &self.line[..self.line.len() - typed.len()];
        let Some((from, rest)) = before.split_once("->") else {
            let starts = self.node_ids().into_iter().chain([Offer::keyword("else")]);
            return self.first_word(starts.collect());
        };
        if rest.trim().is_empty() {
            return Some((typed, self.node_ids()));
        }
        let source = self.document.node(&Text::unquoted(from.trim(), 0.into()).text)?;
        let words: Vec<_> = rest.split_whitespace().skip(1).collect();
        let is_attribute = |word: &&str| {
            *word == "loop"
                || word.split_once(':').is_some_and(|it| fields::find(Scope::Edge, it.0).is_some())
        };
        let after = attributes(source, &words);
        if let Some(when) = words.iter().position(|word| *word == "when")
            && !words[when..].iter().any(is_attribute)
        {
            let start = value::offsets(self.line, words[when]).end;
            return self.condition(source, &self.line[start..], after);
        }
        let offers = match words.last().copied() {
            Some("on") => {
                let mut outcomes = self.values_of(source, source.outcome_key()?);
                outcomes.retain(|outcome| value::is_outcome(outcome));
                Offer::values(outcomes)
            }
            Some(word) if word.ends_with(':') => {
                let field = fields::find(Scope::Edge, word.trim_end_matches(':'))?;
                (field.ty == Type::Bool).then(|| Offer::values(["true", "false"]))?
            }
            _ if rest.matches('"').count() % 2 == 1 => return None,
            _ => after,
        };
        Some((typed, offers))
    }

    /// `written` is judged when `node` has run. `after` is what may follow a whole condition.
    pub(super) fn condition(&self, node: &Node, written: &'a str, after: Vec<Offer>) -> Offers<'a> {
        let typed = last_word(written);
        let term = condition::terms(&written[..written.len() - typed.len()]).pop()?;
        let offers = match (term.variable.first(), term.value.last()) {
            (None, _) => self.variables(node, typed),
            (_, None) if term.operator.is_empty() => {
                let operators =
                    Operator::ALL.into_iter().filter(|&it| it != Operator::DoubleEquals);
                operators.map(|it| Offer::keyword(it.word())).collect()
            }
            (Some(variable), None | Some(&",")) => {
                let values = self.values_of(node, variable);
                let quote = |offer: Offer| {
                    let word = value::word(&offer.label).into_owned();
                    offer.text(word)
                };
                Offer::values(values).into_iter().map(quote).collect()
            }
            _ => ["and", "or"].map(Offer::keyword).into_iter().chain(after).collect(),
        };
        Some((typed, offers))
    }

    /// The values that `variable` is known to take after `node`.
    fn values_of(&self, node: &Node, variable: &str) -> Vec<String> {
        let summary = self.document.summary();
        let mentions = mentions::in_key(variable, |_| Default::default());
        let (writer, key) = match &mentions[..] {
            [input] if input.kind == Kind::Input => {
                let input = summary.inputs.iter().find(|it| it.name == input.name);
                return input.map(values::of_input).unwrap_or_default();
            }
            [id, key] => (self.document.node(&id.name), key),
            [key] => (None, key),
            _ => return Vec::new(),
        };
        let of_each = match key.name.as_str() {
            OUTCOME => return vec!["success".into(), "fail".into()],
            CHILD_STATUS => {
                return ["running", "success", "failed"].map(String::from).into();
            }
            TOOL_MARKER => markers::markers,
            TOOL_ROUTE => markers::routes,
            TOOL_STDOUT => markers::outputs,
            _ => return Vec::new(),
        };
        let writers = match writer {
            Some(writer) => vec![writer],
            None if node.kind == NodeKind::Tool => vec![node],
            None => self.upstream(node),
        };
        let checked = &self.document.checked;
        let tools = writers.iter().filter_map(|writer| checked.find(&writer.id));
        let mut seen = rustc_hash::FxHashSet::default();
        let values = tools.flat_map(|tool| of_each(checked, tool));
        values.filter(|value| !value.is_empty() && seen.insert(value.clone())).collect()
    }
}

/// What an edge from `source` can still say, after `written`.
fn attributes(source: &Node, written: &[&str]) -> Vec<Offer> {
    let is_guarded = written.contains(&"when") || written.contains(&"on");
    let is_human = source.kind == NodeKind::Human;
    let keywords = [
        ("on", !is_guarded && source.outcome_key().is_some()),
        ("when", !is_guarded),
        ("loop", !written.contains(&"loop")),
    ];
    let pairs = fields::of(Scope::Edge).filter(|field| {
        let applies = field.key == Key::Label
            || (is_human && matches!(field.key, Key::Choice | Key::Override));
        applies && !written.iter().any(|word| word.split(':').next() == Some(field.name))
    });
    let keywords = keywords.into_iter().filter(|it| it.1).map(|(word, _)| Offer::keyword(word));
    keywords.chain(pairs.map(|field| Offer::key(field.name).doc(field.doc))).collect()
}
