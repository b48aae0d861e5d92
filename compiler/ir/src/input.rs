//! Declared inputs, and the check of a value against its declaration.

use regex::Regex;

use crate::InputType;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Input {
    pub name: String,
    /// `None` for a type that Dippin lacks, which is an error once the input has a value.
    pub kind: Option<InputType>,
    pub required: bool,
    pub default: Option<String>,
    pub options: Vec<String>,
    pub pattern: Option<String>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub max_length: Option<usize>,
}

/// It never repeats a secret.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("input `{name}` {problem}")]
pub struct InputError {
    pub name: String,
    pub problem: InputProblem,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum InputProblem {
    #[error("is required")]
    Missing,
    #[error("has an unknown type")]
    UnknownType,
    #[error("has the invalid pattern `{0}`")]
    BadPattern(String),
    #[error("is longer than {0} characters")]
    TooLong(usize),
    #[error("does not match `{0}`")]
    NoMatch(String),
    #[error("must be {expected}, not `{value}`")]
    Wrong { expected: String, value: String },
}

impl Input {
    /// The value that a run uses, given the one supplied.
    pub fn bind(&self, supplied: Option<&str>) -> Result<Option<String>, InputError> {
        let bound = match supplied {
            _ if self.required && supplied.is_none_or(|value| value.trim().is_empty()) => {
                Err(InputProblem::Missing)
            }
            Some(value) => self.check(value).map(Some),
            None => Ok(self.default.clone()),
        };
        bound.map_err(|problem| InputError { name: self.name.clone(), problem })
    }

    /// Is kept in a file, so that the context holds only its path.
    pub fn is_staged(&self) -> bool {
        matches!(self.kind, Some(InputType::File | InputType::Secret))
    }

    fn check(&self, value: &str) -> Result<String, InputProblem> {
        match self.kind.ok_or(InputProblem::UnknownType)? {
            InputType::Text | InputType::Secret => self.check_text(value)?,
            InputType::Number => self.check_number(value)?,
            InputType::Bool => {
                let word = value.trim().to_lowercase();
                return match word.parse::<bool>() {
                    Ok(_) => Ok(word),
                    Err(_) => Err(wrong("`true` or `false`", value)),
                };
            }
            InputType::Enum if !self.options.iter().any(|option| option == value) => {
                return Err(wrong(format!("one of {}", self.options.join(", ")), value));
            }
            InputType::Enum | InputType::File => {}
        }
        Ok(value.to_owned())
    }

    fn check_text(&self, value: &str) -> Result<(), InputProblem> {
        if let Some(limit) = self.max_length.filter(|&limit| value.chars().count() > limit) {
            return Err(InputProblem::TooLong(limit));
        }
        let Some(pattern) = &self.pattern else { return Ok(()) };
        match Regex::new(pattern) {
            Ok(regex) if regex.is_match(value) => Ok(()),
            Ok(_) => Err(InputProblem::NoMatch(pattern.clone())),
            Err(_) => Err(InputProblem::BadPattern(pattern.clone())),
        }
    }

    fn check_number(&self, value: &str) -> Result<(), InputProblem> {
        let number = value.trim().parse::<f64>().ok().filter(|number| number.is_finite());
        let number = number.ok_or_else(|| wrong("a number", value))?;
        match (self.min, self.max) {
            (Some(min), _) if number < min => Err(wrong(format!("at least {min}"), value)),
            (_, Some(max)) if number > max => Err(wrong(format!("at most {max}"), value)),
            _ => Ok(()),
        }
    }
}

fn wrong(expected: impl Into<String>, value: &str) -> InputProblem {
    InputProblem::Wrong { expected: expected.into(), value: value.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn input(kind: InputType) -> Input {
        Input { name: "x".into(), kind: Some(kind), ..Input::default() }
    }

    #[test]
    fn a_default_does_not_satisfy_required() {
        let optional = Input { default: Some("d".into()), ..input(InputType::Text) };
        assert_eq!(optional.bind(None), Ok(Some("d".into())));
        let required = Input { required: true, ..optional };
        for missing in [None, Some("  ")] {
            assert_eq!(required.bind(missing).unwrap_err().to_string(), "input `x` is required");
        }
    }

    #[test]
    fn values_are_held_to_their_type() {
        assert_eq!(input(InputType::Bool).bind(Some("TRUE")), Ok(Some("true".into())));
        assert!(input(InputType::Bool).bind(Some("yes")).is_err());

        let number = Input { min: Some(1.0), max: Some(3.0), ..input(InputType::Number) };
        let accepted = ["0.9", "1", "3", "3.1", "NaN", "two"].map(|n| number.bind(Some(n)).is_ok());
        assert_eq!(accepted, [false, true, true, false, false, false]);

        let choice = Input { options: vec!["a".into()], ..input(InputType::Enum) };
        assert_eq!(
            choice.bind(Some("A")).unwrap_err().to_string(),
            "input `x` must be one of a, not `A`"
        );

        let short = Input { max_length: Some(4), ..input(InputType::Text) };
        assert!(short.bind(Some("café")).is_ok() && short.bind(Some("cafés")).is_err());
    }

    #[test]
    fn an_error_does_not_repeat_a_secret() {
        let secret = Input { pattern: Some("^sk-".into()), ..input(InputType::Secret) };
        assert_eq!(
            secret.bind(Some("hunter2")).unwrap_err().to_string(),
            "input `x` does not match `^sk-`"
        );
    }
}
