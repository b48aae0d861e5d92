//! Each part of a condition is where the parser says, and `not` negates the whole.

use dip_ir::Condition;
use dip_syntax::condition::{MAX_DEPTH, parse};

use crate::{assert_within, seeds};

pub fn seeds() -> seeds::Seeds {
    seeds::of(&[
        "ctx.outcome = success and not (a != 'é' or b contains \"x \\\" y\")",
        "a not in 1, 2,\"3\" or params.p startswith ${ctx.a} and b endswith f(1)",
        "a == two words && !b",
    ])
}

pub fn check(text: &str) {
    let parsed = match parse(text) {
        Ok(parsed) => parsed,
        Err(error) => return assert_within(text, error.range),
    };
    parsed.extensions.iter().for_each(|(range, _)| assert_within(text, range.clone()));
    let comparisons = parsed.condition.comparisons();
    assert_eq!(comparisons.len(), parsed.leaves.len());
    for ((comparison, _), leaf) in comparisons.into_iter().zip(&parsed.leaves) {
        for (written, read) in [
            (&text[leaf.variable.clone()], comparison.variable.as_str()),
            (&text[leaf.value.clone()], comparison.value.text()),
        ] {
            assert!(written == read || written.contains(['"', '\'', ',']), "{written} is {read}");
        }
    }

    let spaced = parse(&format!(" {text}\t")).expect("blank space changes nothing");
    assert_eq!(spaced.condition, parsed.condition);
    // A `)` in a bare value would end the group early.
    if !text.contains(')') && text.matches("not").count() < MAX_DEPTH - 1 {
        let negated = parse(&format!("not ({text})")).expect("it can be grouped");
        for value in ["", "1", "success"] {
            let holds = |condition: &Condition| condition.holds(&mut |_| value);
            assert_ne!(holds(&negated.condition), holds(&parsed.condition));
        }
    }
}
