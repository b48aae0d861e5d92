//! The types that a param can have, and how each is read from text.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::time::Duration;

use crate::{Target, Word};

pub struct Type<T> {
    /// `None` if the text is malformed.
    pub read: fn(&str) -> Option<T>,
    /// Completes "must be".
    pub takes: fn() -> String,
    /// The values to offer.
    pub words: &'static [&'static str],
}

impl<T> Type<T> {
    /// A field's value before anything is set.
    pub fn initial<F: Default + From<T>>(&self, default: &str) -> F {
        if default.is_empty() {
            return F::default();
        }
        (self.read)(default).expect("a table's default is well formed").into()
    }
}

const fn new<T>(takes: fn() -> String, read: fn(&str) -> Option<T>) -> Type<T> {
    Type { read, takes, words: &[] }
}

pub const SWITCH: Type<bool> =
    Type { words: &["true", "false"], ..new(|| "`true` or `false`".into(), parse_bool) };
pub const TEXT: Type<String> = new(|| "text".into(), |text| Some(text.into()));
pub const INTEGER: Type<i64> = new(|| "a whole number".into(), |text| text.parse().ok());
pub const COUNT: Type<usize> =
    new(|| "a whole number, zero or more".into(), |text| text.parse().ok());

/// Zero is no limit.
pub const LIMIT: Type<Option<usize>> =
    new(COUNT.takes, |text| text.parse().ok().map(|count| (count > 0).then_some(count)));

/// Zero is no limit.
pub const TIME_LIMIT: Type<Option<Duration>> = new(
    || "a duration, such as `90s`".into(),
    |text| {
        let nanoseconds = u64::try_from(parse_duration(text)?).ok();
        Some(nanoseconds.filter(|&it| it > 0).map(Duration::from_nanos))
    },
);

/// Zero is no limit.
pub const DOLLARS: Type<Option<f64>> = new(
    || "a number of dollars, such as `2.50`".into(),
    |text| {
        let amount = text.parse::<f64>().ok().filter(|it| it.is_finite() && *it >= 0.0)?;
        Some((amount > 0.0).then_some(amount))
    },
);

pub const FRACTIONS: Type<Vec<f64>> = new(
    || "`none`, or fractions between 0 and 1 such as `0.5,0.75`".into(),
    |text| {
        let fractions = if text == "none" { Vec::new() } else { list::<f64>(text)? };
        fractions.iter().all(|fraction| (0.0..=1.0).contains(fraction)).then_some(fractions)
    },
);

pub const NAMES: Type<Vec<String>> = new(|| "names, with commas".into(), list);
pub const TARGETS: Type<Vec<Target>> =
    new(|| "a list of `provider/model`, with commas".into(), list);
pub const COMMAND: Type<Vec<String>> = new(|| "a program and its arguments".into(), command);

pub const NAMED_COMMANDS: Type<BTreeMap<String, Vec<String>>> = new(
    || "`name=command args` or `name=URL`, with `;` between two".into(),
    |text| {
        let named = |line: &str| {
            let (name, rest) = line.split_once('=').filter(|(name, _)| !name.trim().is_empty())?;
            Some((name.trim().to_owned(), command(rest)?))
        };
        // A `;` in quotes, or after a backslash, is part of an argument.
        let (mut entries, mut start) = (Vec::new(), 0);
        for (end, _) in text.match_indices([';', '\n']) {
            if shlex::split(&text[start..end]).is_some() {
                entries.push(&text[start..end]);
                start = end + 1;
            }
        }
        entries.push(&text[start..]);
        entries.into_iter().filter(|entry| !entry.trim().is_empty()).map(named).collect()
    },
);

/// One of an enum's words, in any case.
pub const fn word<W: Word>() -> Type<W> {
    Type {
        read: |text| {
            let index = W::WORDS.iter().position(|word| word.eq_ignore_ascii_case(text))?;
            Some(W::VARIANTS[index])
        },
        takes: || format!("one of `{}`", W::WORDS.join("`, `")),
        words: W::WORDS,
    }
}

fn list<T: FromStr>(text: &str) -> Option<Vec<T>> {
    let items = text.split(',').map(str::trim).filter(|item| !item.is_empty());
    items.map(|item| item.parse().ok()).collect()
}

fn command(text: &str) -> Option<Vec<String>> {
    shlex::split(text).filter(|words| !words.is_empty())
}

pub fn parse_bool(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "1" | "yes" | "on" => Some(true),
        "false" | "0" | "no" | "off" => Some(false),
        _ => None,
    }
}

/// Nanoseconds, from numbers with units such as `1h30m` or `-1.5s`.
pub fn parse_duration(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut total: i64 = 0;
    loop {
        let (number, after) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let unit: i64 = match unit {
            "ns" => 1,
            "us" | "µs" | "μs" => 1_000,
            "ms" => 1_000_000,
            "s" => 1_000_000_000,
            "m" => 60_000_000_000,
            "h" => 3_600_000_000_000,
            _ => return None,
        };
        number.parse::<f64>().ok()?;
        let (whole, fraction) = number.split_at(number.find('.').unwrap_or(number.len()));
        let whole = if whole.is_empty() { 0 } else { whole.parse::<i64>().ok()? };
        let fraction = (fraction.parse::<f64>().unwrap_or(0.0) * unit as f64).round() as i64;
        total = total.checked_add(whole.checked_mul(unit)?)?.checked_add(fraction)?;
        rest = after;
        if rest.is_empty() {
            return Some(if text.starts_with('-') { -total } else { total });
        }
    }
}
