//! What holds for the formatting of every valid workflow, however untidy.

use std::path::Path;

use dip_check::{Compiler, Sources};
use dip_ir::Workflow;
use dip_syntax::fields::{self, Field, Key, Scope, Type};
use dip_syntax::summary::Summary;
use dip_syntax::{NodeKind, format, migrate};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn formatting_keeps_the_ir_and_its_comments_and_settles(text in untidy_workflow()) {
        let before = meaning(&text);
        prop_assume!(before.is_some());
        let formatted = format(&text).unwrap();
        prop_assert_eq!(meaning(&formatted), before);
        prop_assert_eq!(comments(&formatted), comments(&text));
        prop_assert_eq!(format(&formatted), Ok(formatted));

        let migrated = migrate(&text).unwrap();
        prop_assert_eq!(meaning(&migrated).unwrap().0.version, 2);
        prop_assert_eq!(comments(&migrated), comments(&text));
        prop_assert_eq!(migrate(&migrated), Ok(migrated));
    }
}

/// The workflow as written and its IR, which drops what is not valid. `None` for a syntax error.
fn meaning(text: &str) -> Option<(Summary, Workflow)> {
    let compiler = Compiler::new(Sources::of(&[("a.dip", text)]));
    let document = compiler.document(Path::new("a.dip")).unwrap();
    let workflow = Workflow::clone(document.workflow()?);
    let is_broken = document.issues.iter().any(|issue| issue.is_error());
    (!is_broken).then(|| (document.summary.clone().sorted(), workflow))
}

fn comments(text: &str) -> Vec<&str> {
    let mut numbers: Vec<_> =
        text.split("# note ").skip(1).filter_map(|it| it.split('.').next()).collect();
    numbers.sort_unstable();
    numbers
}

/// Lines with their depth. A line's block follows it after a line feed.
type Lines = Vec<(usize, String)>;

const NAMES: &[&str] = &["A", "B", "\"C\"", "'two words'", "café", "\"else\"", "loop"];

#[rustfmt::skip]
const TEXTS: &[&str] = &[
    "plain", "two words", "\"quoted\"", "'it''s'", "'a \"b\"'", r#""a\"b\\c\d""#, r"x\", "a#b", ".",
    "\"# hash\"", "\" padded \"", "\"\"", "", "3\" pipe", "完了", "Bob's", "a: b", "'open",
    "\none", "\n# hash", "\none  \n\n  two\n \nthree", "\n\"a\" b",
];

fn value(field: &'static Field) -> &'static [&'static str] {
    match (field.key, field.ty) {
        (
            Key::TimeoutAction | Key::PromptPrefix | Key::PromptSuffix | Key::WritablePathsMode,
            _,
        ) if !field.words.is_empty() => field.words,
        (_, Type::Int) => &["0", "+7", "\"12\"", "\n3"],
        (_, Type::Float) => &[".5", "1", "8e-1", "1e-9"],
        (_, Type::Bool) => &["yes", "OFF", "'true'"],
        (_, Type::Duration) => &["0", "90s", "1.5s", "-1m", "61m", "250ms"],
        (_, Type::List | Type::Set) => &["a", "a,b", "a,,b,", "\"**, #x\"", "\na,\nb", "\na\nb"],
        (_, Type::Map) => {
            &["b: c", "\nz: 'x y'\na: \"\\\\\"", "\nz: 1 # no\n# k: v\n  a:", "\na=1"]
        }
        (_, Type::Pairs) => &["b=2,a='x'", "\nb: 1\na=: 2", "\nb=1,\na=2"],
        (_, Type::Stylesheet) => &[
            "\n#A\n   z: 1\n   a:\n.c\n  # why\n*",
            "\n.b\n k: 1\n.a\n k: 2",
            "\n*\n model: a\n llm_model: b",
        ],
        _ => TEXTS,
    }
}

fn fields_of(scope: Scope, depth: usize, count: std::ops::Range<usize>) -> BoxedStrategy<Lines> {
    let field = select(fields::of(scope).collect::<Vec<_>>()).prop_flat_map(move |field| {
        select(value(field)).prop_map(move |value| (depth, format!("{}: {value}", field.name)))
    });
    vec(field, count).boxed()
}

fn under(depth: usize, head: String, body: Lines) -> Lines {
    [(depth, head)].into_iter().chain(body).collect()
}

fn item() -> impl Strategy<Value = Lines> {
    let name = || select(NAMES);
    let node = (select(&NodeKind::ALL[..6]), name()).prop_flat_map(|(kind, name)| {
        fields_of(Scope::Node(kind), 2, 1..6)
            .prop_map(move |it| under(1, format!("{kind}  {name}"), it))
    });
    let fan = (select(&["parallel P ->", "fan_in A<-"][..]), vec(name(), 1..3))
        .prop_map(|(head, members)| vec![(1, format!("{head}{}", members.join(",")))]);
    let nested = |scope, head: &'static str| {
        let one = (0..1000u32, fields_of(scope, 3, 0..3))
            .prop_map(move |(n, body)| under(2, head.replace('?', &n.to_string()), body));
        vec(one, 1..3).prop_map(|all| all.concat())
    };
    let var = (0..1000u32, select(TEXTS)).prop_map(|(n, value)| (2, format!("v{n}: {value}")));
    let attribute = select(
        &[
            "when ctx.outcome=fail",
            "when not(ctx.a == 'x \"y' or ctx.b in p,q)",
            "when ctx.n = -1",
            "label: 'a:b'",
            "choice:\"go\"",
            "weight: -1",
            "loop",
            "restart: yes",
            "override: false",
        ][..],
    );
    let edge = (select(&["A", "P", "\"else\""][..]), name(), vec(attribute, 0..4))
        .prop_map(|(from, to, attributes)| (2, format!("{from} ->{to} {}", attributes.join(" "))));
    let edge = prop_oneof![12 => edge, 1 => Just((2, "else -> B label: x".to_owned()))];
    prop_oneof![
        4 => node,
        2 => fan,
        2 => fields_of(Scope::Workflow, 1, 1..3),
        1 => nested(Scope::Branch, "branch: N?").prop_map(|it| under(1, "parallel V".into(), it)),
        1 => nested(Scope::Input, "in?: text").prop_map(|it| under(1, "inputs".into(), it)),
        1 => fields_of(Scope::Defaults, 2, 1..4).prop_map(|it| under(1, "defaults".into(), it)),
        1 => vec(var, 1..4).prop_map(|it| under(1, "vars".into(), it)),
        3 => vec(edge, 1..5).prop_map(|it| under(1, "edges".into(), it)),
    ]
}

/// What follows a line: a comment beside it, then blank lines and comments at any depth.
fn litter() -> impl Strategy<Value = (bool, Vec<Option<usize>>)> {
    let below = prop_oneof![2 => Just(Vec::new()), 1 => vec(prop::option::of(0..5usize), 1..4)];
    (prop::bool::weighted(0.2), below)
}

fn untidy_workflow() -> impl Strategy<Value = String> {
    let layout = (select(&[" ", "\t", "  ", "    "][..]), select(&["\n", "\r\n"][..]));
    let opening =
        select(&["", "# note a.\n", "\u{feff}---\n\n# note a.\ndip 1\n  # note b.\n"][..]);
    (opening, vec(item(), 1..7), vec(litter(), 30), layout).prop_map(
        |(opening, items, litter, (indent, line_end))| {
            let mut text = opening.to_owned();
            let ends = [(1, "agent A"), (2, "class: b, a"), (1, "start: A"), (1, "exit: A")];
            let ends = ends.map(|(depth, line)| (depth, line.to_owned()));
            let lines =
                under(0, "workflow W".into(), items.concat().into_iter().chain(ends).collect());
            for (number, ((depth, line), (beside, below))) in
                lines.iter().zip(litter.iter().cycle()).enumerate()
            {
                let mut parts = line.split('\n');
                text += &(indent.repeat(*depth) + parts.next().unwrap());
                if *beside {
                    text += &format!(" # note {number}.");
                }
                parts.for_each(|part| text += &format!("\n{}{part}", indent.repeat(depth + 1)));
                for comment in below {
                    text.push('\n');
                    text.extend(comment.map(|at| format!("{}# note {number}.", indent.repeat(at))));
                }
                text.push('\n');
            }
            text.replace('\n', line_end)
        },
    )
}
