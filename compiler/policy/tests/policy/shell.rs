use dip_policy::shell::{MAX_NESTING, first_program, parse};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn commands(source: &str) -> Vec<&str> {
    parse(source).unwrap().commands.into_iter().map(|command| &source[command.span]).collect()
}

#[test]
fn commands_come_in_source_order_from_every_depth() {
    let source = "é=1 a \"$(b `c`)\" 2>&1\nf() { d; }\nif e; then ( (g) ); fi\ncat <<E\n$(h) i\nE\nx=$(case y in z) j;; esac)";
    let expected = [
        "é=1 a \"$(b `c`)\" 2>&1",
        "b `c`",
        "c",
        "d",
        "e",
        "g",
        "cat <<E",
        "h",
        "x=$(case y in z) j;; esac)",
        "j",
    ];
    assert_eq!(commands(source), expected);
}

#[test]
fn text_is_not_taken_for_commands() {
    assert_eq!(
        commands("cat <<'E' # a; b\n$(c) it's\nE\necho 'd; e' if"),
        ["cat <<'E'", "echo 'd; e' if"]
    );
}

#[test]
fn a_number_too_large_for_a_descriptor_is_an_argument() {
    for redirection in [">out", ">>out", "<in", "<<END\nEND", "<<<text", ">&2"] {
        let words = |number: &str| {
            let script = parse(&format!("echo {number}{redirection}")).unwrap();
            script.commands[0].words.iter().map(|it| it.value().to_owned()).collect::<Vec<_>>()
        };
        assert_eq!(words("2147483647"), ["echo"]);
        assert_eq!(words("2147483648"), ["echo", "2147483648"]);
    }
}

#[test]
fn a_syntax_error_points_at_its_bytes() {
    for (source, marked, message) in [
        ("echo é 'x", "'", "this `'` is never closed"),
        ("echo é; fi", "fi", "`fi` is not expected here"),
        ("echo \"é $(a | | b)\"", "|", "`|` is not expected here"),
        ("a\ndone\nb", "done", "`done` is not expected here"),
        ("echo $(a", "$(", "this `$(` is never closed"),
        ("if a; then b", "", "the command ends before it is complete"),
    ] {
        let error = parse(source).unwrap_err();
        assert_eq!((&source[error.span], error.message.as_str()), (marked, message));
    }
}

#[test]
fn nesting_is_read_up_to_the_limit_and_refused_beyond_it() {
    let nest =
        |open: &str, close: &str, depth| format!("{}a{}", open.repeat(depth), close.repeat(depth));
    for (open, close) in [
        ("$(", " )"),
        ("( ", " )"),
        ("if a; then ", "; fi"),
        ("{ ", "; }"),
        ("${a:-", "}"),
        ("f() { ", "; }"),
    ] {
        assert!(parse(&nest(open, close, MAX_NESTING)).is_ok(), "{open}");
        assert!(parse(&nest(open, close, 50_000)).unwrap_err().message.contains("nests"), "{open}");
    }
    assert!(parse(&nest("case a in a) ", "\nesac", 50)).unwrap_err().message.contains("nests"));
    assert!(parse(&nest("a[", "]", 50_000)).is_ok());
}

#[test]
fn the_first_program_passes_over_builtins_and_unknowable_names() {
    for (source, expected) in [
        ("set -e\nX=$(git log)\nmake", Some("git")),
        ("command -v jq && command -p make", Some("make")),
        ("\"$CC\" x; [[ -f y ]] && ./run", Some("./run")),
        ("${params.tool} x; make", None),
        (". ./env; make", None),
        ("go; go() { :; }", None),
        ("if make 'x", Some("make")),
    ] {
        assert_eq!(first_program(source, parse(source).ok().as_ref()), expected, "{source}");
    }
}

#[test]
fn printed_literals_are_those_that_reach_stdout() {
    let source = "echo -n pass; printf '%s\\n' \"fail\"; printf 'a b\\n'; echo pass; echo $X; echo no >f; echo no >&2\n\
        echo no | cat; x=$(echo no); { echo no; } >f; echo yes 2>/dev/null";
    assert_eq!(parse(source).unwrap().printed_literals(), ["pass", "fail", "a b", "yes"]);
}

#[test]
fn bashisms_are_found_and_portable_forms_are_not() {
    let source = "set -o pipefail; [[ a =~ (b|c) ]]; x=(1 2); cat <<<a <(b) &>f; echo ${x//a/b} $'a'; ((i<<1))\n\
        function f { :; }; for ((i=0;i<2;i++)); do :; done";
    let found: Vec<_> = parse(source)
        .unwrap()
        .bashisms()
        .into_iter()
        .map(|bashism| &source[bashism.span])
        .collect();
    let expected = [
        "pipefail",
        "[[",
        "(",
        "<<<",
        "<(",
        "&>",
        "${x//a/b}",
        "$'a'",
        "((i<<1))",
        "function",
        "((i=0;i<2;i++))",
    ];
    assert_eq!(found, expected);
    assert_eq!(
        parse("echo ${a:-b} ${#a} ${a%%/*} ${ctx.a-b} $((1<<2)) '[[' \"a$'\"").unwrap().bashisms(),
        []
    );
}

const FRAGMENTS: &[&str] = &[
    "a",
    "é",
    " ",
    "\n",
    ";",
    ";;",
    "|",
    "&",
    "(",
    ")",
    "$(",
    "${",
    "}",
    "{ ",
    "$((",
    "))",
    "`",
    "'",
    "\"",
    "\\",
    "<<",
    "<<-",
    ">",
    "2",
    "=",
    "#",
    "$",
    "if ",
    "then ",
    "fi",
    "case ",
    " in ",
    "esac",
    "[[ ",
    " ]]",
    "for ",
    "do ",
    "done",
    "! ",
    "function ",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_gives_spans_inside_it(fragments in prop::collection::vec(prop::sample::select(FRAGMENTS), 0..14)) {
        let source = fragments.concat();
        let spans: Vec<_> = match parse(&source) {
            Ok(script) => script.bashisms().into_iter().map(|found| found.span).chain(script.commands.into_iter().map(|found| found.span)).collect(),
            Err(error) => vec![error.span],
        };
        prop_assert!(spans.into_iter().all(|span| source.get(span).is_some()));
    }
}
