//! The part that each word of a condition plays, even while the condition is half written.

pub const OPERATORS: [&str; 6] = ["=", "!=", "contains", "startswith", "endswith", "in"];

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Variable,
    Operator,
    Value,
    /// `and` or `or`.
    Joiner,
}

pub struct Words<'a> {
    pub variables: Vec<&'a str>,
    /// What may follow the last word.
    pub next: Part,
}

pub fn read(condition: &str) -> Words<'_> {
    let mut words = Words { variables: Vec::new(), next: Part::Variable };
    let mut rest = condition.trim_start();
    while !rest.is_empty() {
        let (word, after) = rest.split_at(word_length(rest));
        words.next = match (words.next, word) {
            (next, "(" | ")") | (next @ (Part::Variable | Part::Operator), "not") => next,
            (Part::Variable, _) => {
                words.variables.push(word);
                Part::Operator
            }
            (Part::Operator, _) | (Part::Joiner, ",") => Part::Value,
            (Part::Joiner, "and" | "or" | "&&" | "||") => Part::Variable,
            (Part::Value | Part::Joiner, _) => Part::Joiner,
        };
        rest = after.trim_start();
    }
    words
}

fn word_length(text: &str) -> usize {
    let is_operator = |c| "=!<>&|".contains(c);
    let end = match text.chars().next() {
        Some('"' | '\'') => dip_syntax::value::quoted_length(text),
        Some('(' | ')' | ',') => Some(1),
        Some(first) if is_operator(first) => text.find(|c| !is_operator(c)),
        _ => text.find(|c: char| c.is_whitespace() || is_operator(c) || "(),".contains(c)),
    };
    end.unwrap_or(text.len())
}
