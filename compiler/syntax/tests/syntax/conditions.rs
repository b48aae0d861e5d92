use dip_syntax::SyntaxKind;
use dip_syntax::condition::{MAX_DEPTH, parse, terms};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn holds(text: &str) -> bool {
    let parsed = parse(text).unwrap_or_else(|error| panic!("{text}: {error:?}"));
    parsed.condition.holds(&mut |key| match key {
        "a" => "1",
        "b" => "x \"y\"",
        "c" => "f(1)",
        _ => "",
    })
}

fn fault(text: &str) -> (&str, Option<String>) {
    let error = parse(text).expect_err(text);
    (&text[error.range], error.replacement)
}

#[test]
fn not_binds_tighter_than_and_and_and_than_or() {
    assert!(holds("a = 1 or a = 2 and a = 3"));
    assert!(!holds("(a = 1 or a = 2) and a = 3"));
    assert!(!holds("not a = 2 and a = 3"));
    assert!(holds("not(a=2 and a=3)"));
    assert!(holds("ctx.a not contains 2"));
}

#[test]
fn values_are_read_as_written() {
    for text in [r#"b == "x \"y\"""#, r#"b = 'x "y"'"#, "c = f(1)", r#"z = """#, "a != and"] {
        assert!(holds(text), "{text}");
    }
    for list in ["0,1", "0 , 1", "0, 1", r#""0, 1""#, r#""0" , "1""#] {
        assert!(holds(&format!("a in {list}")) && !holds(&format!("c in {list}")), "{list}");
    }
}

#[test]
fn an_error_points_at_its_cause() {
    assert_eq!(fault("a = 1 && b = 2"), ("&&", Some("and".into())));
    assert_eq!(fault("a = two words"), ("two words", Some("\"two words\"".into())));
    assert_eq!(fault("a >= 7"), (">=", None));
    assert_eq!(fault("a matches b"), ("matches", None));
    assert_eq!(fault("ready and a = 1"), ("ready", None));
    assert_eq!(fault("(a = 1"), ("(", None));
    assert_eq!(fault("a ="), ("=", None));
    assert_eq!(fault("a = \"open"), ("\"open", None));
}

#[test]
fn nesting_is_limited() {
    let nested = |depth| format!("{}a = 1{}", "( ".repeat(depth), " )".repeat(depth));
    assert!(holds(&nested(MAX_DEPTH)));
    assert!(parse(&nested(MAX_DEPTH + 1)).is_err());
    assert!(parse(&"not ".repeat(100_000)).is_err());
}

#[test]
fn an_edges_tree_holds_its_comparisons() {
    let text = crate::workflow("edges\n  A -> B  when not (a = 1 or b not in x, y) and c  loop");
    let tree = dip_syntax::parse(&text).syntax();
    let all = |kind| -> Vec<_> {
        tree.descendants().filter(|it| it.kind() == kind).map(|it| it.to_string()).collect()
    };
    assert_eq!(all(SyntaxKind::Comparison), ["a = 1", "b not in x, y", "c"]);
    assert_eq!(all(SyntaxKind::Variable), ["a", "b", "c"]);
    assert_eq!(all(SyntaxKind::Operand), ["1", "x, y"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..<_>::default() })]

    #[test]
    fn any_text_is_read_whole(text in r#"(a|é|not|and|or|in|&&|=|!|<|,|\(|\)|"|'|\\| | ){0,16}"#) {
        let parts = terms(&text).into_iter().flat_map(|it| {
            [it.joint, it.openers, it.variable, it.negation, it.operator, it.value, it.closers].concat()
        });
        prop_assert_eq!(parts.collect::<String>().replace(' ', ""), text.replace(' ', ""));
        if let Err(error) = parse(&text) {
            prop_assert!(text.get(error.range).is_some());
        }
    }
}
