//! Texts that between them pass and fail a set of comparisons in every way that can be done. The
//! linter and the explorer both try guards on these.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Operator;

/// Of more `contains` tests than this, only each alone and all together are tried.
const MOST_PARTS: usize = 8;
const MOST_CANDIDATES: usize = 1 << 14;

#[derive(Debug)]
pub struct Witnesses {
    /// No two answer the comparisons alike.
    pub texts: Vec<String>,
    /// How many of the first texts some comparison names whole. The rest stand for any other text.
    pub named: usize,
    /// There were too many ways to list them all.
    pub is_partial: bool,
}

impl Witnesses {
    pub fn of(tests: &[(Operator, &str)]) -> Self {
        let operands = |wanted: &[Operator]| {
            let mut seen = FxHashSet::default();
            let found = tests.iter().filter(|(it, with)| wanted.contains(it) && seen.insert(*with));
            found.map(|&(_, with)| with).collect::<Vec<_>>()
        };
        let (comparisons, mut answers) = (Comparisons::new(tests), FxHashSet::default());
        let mut is_new = |text: &String| answers.insert(comparisons.answers(text));
        let whole = operands(&[Operator::Equals, Operator::DoubleEquals, Operator::NotEquals]);
        let listed =
            operands(&[Operator::In]).into_iter().flat_map(|it| it.split(',').map(str::trim));
        let mut texts: Vec<_> =
            whole.into_iter().chain(listed).map(String::from).filter(&mut is_new).collect();
        let named = texts.len();

        let parts = operands(&[Operator::Contains]);
        let middles: Vec<Vec<&str>> = if parts.len() <= MOST_PARTS {
            let chosen = |mask: usize| (0..parts.len()).filter(move |at| mask >> at & 1 == 1);
            (0..1 << parts.len()).map(|mask| chosen(mask).map(|at| parts[at]).collect()).collect()
        } else {
            parts.iter().map(|&part| vec![part]).chain([Vec::new(), parts.clone()]).collect()
        };
        let [starts, ends] = [Operator::StartsWith, Operator::EndsWith]
            .map(|it| [vec![""], operands(&[it])].concat());
        let count = starts.len() * ends.len() * middles.len();
        // Padding that no comparison mentions cannot make one hold by accident.
        let is_unused = |c: &char| tests.iter().all(|(_, with)| !with.contains(*c));
        let pad = ('~'..).find(|c| !c.is_control() && is_unused(c)).unwrap_or_default().to_string();

        let (mut plain, mut padded) = (vec!["other".to_owned(), pad.clone()], Vec::new());
        for at in 0..count.min(MOST_CANDIDATES) {
            let (frame, middle) = (at / middles.len(), &middles[at % middles.len()]);
            let (start, end) = (starts[frame / ends.len()], ends[frame % ends.len()]);
            let words = [start].into_iter().chain(middle.iter().copied()).chain([end]);
            plain.push(words.filter(|it| !it.is_empty()).collect::<Vec<_>>().join(" "));
            padded.push(format!("{start}{pad}{}{pad}{end}", middle.join(&pad)));
        }
        texts.extend(plain.into_iter().chain(padded).filter(is_new));
        Self { texts, named, is_partial: parts.len() > MOST_PARTS || count > MOST_CANDIDATES }
    }
}

/// Comparisons of one key. Any number of tests for equality cost as much as one.
pub struct Comparisons<'c> {
    equal: FxHashMap<&'c str, usize>,
    others: Vec<(Operator, &'c str)>,
}

/// Two texts have the same answers just if no comparison tells them apart.
#[derive(PartialEq, Eq, Hash)]
pub struct Answers(Option<usize>, Vec<bool>);

impl<'c> Comparisons<'c> {
    pub fn new(tests: &[(Operator, &'c str)]) -> Self {
        let is_equality = |(operator, _): &(Operator, &str)| {
            matches!(operator, Operator::Equals | Operator::DoubleEquals | Operator::NotEquals)
        };
        let (equal, others): (Vec<_>, _) = tests.iter().copied().partition(is_equality);
        Self { equal: equal.into_iter().map(|(_, with)| with).zip(0..).collect(), others }
    }

    pub fn answers(&self, text: &str) -> Answers {
        let others = self.others.iter().map(|(operator, with)| operator.holds(text, with));
        Answers(self.equal.get(text).copied(), others.collect())
    }
}

#[cfg(test)]
mod tests {
    use super::Operator::*;
    use super::*;

    #[test]
    fn there_is_a_text_for_every_way_to_pass_and_fail() {
        let found = Witnesses::of(&[(Equals, "ok"), (Contains, "ok"), (EndsWith, "!")]);
        assert_eq!(found.texts, ["ok", "other", "!", "ok !", "~ok~"]);
        assert_eq!((found.named, found.is_partial), (1, false));
    }

    #[test]
    fn no_short_text_answers_in_a_way_that_is_missing() {
        let longer = |texts: Vec<String>, _| {
            let grown = texts.iter().flat_map(|it| ["a", "~", " "].map(|c| format!("{it}{c}")));
            grown.chain([String::new()]).collect::<Vec<_>>()
        };
        let texts = (0..4).fold(vec![String::new()], longer);
        let tests: Vec<_> = Operator::ALL
            .into_iter()
            .flat_map(|it| ["a", "a~", "~"].map(|with| (it, with)))
            .collect();
        for at in 0..tests.len().pow(3) {
            let three =
                [at, at / tests.len(), at / tests.len().pow(2)].map(|it| tests[it % tests.len()]);
            let answers = |text: &String| three.map(|(operator, with)| operator.holds(text, with));
            let found: Vec<_> = Witnesses::of(&three).texts.iter().map(answers).collect();
            assert!(texts.iter().all(|text| found.contains(&answers(text))), "{three:?}");
        }
    }
}
