//! Each word is where the parser says, and a value bound as data never becomes part of a script. Nothing is run.

use dip_policy::data::{self, Piece};
use dip_policy::lists::CommandLists;
use dip_policy::shell;

use crate::{assert_within, seeds};

const VALUE: &str = "\u{e000}'\"; $(value)";

pub fn seeds() -> seeds::Seeds {
    seeds::of(&[
        "set -e; for f in *.c; do cc \"${f%.c}\" @ 2>&1 | tail -n 3; done >log &",
        "f() { case $(echo `id` '@') in a|b) printf 'é\\n';; *) exit $((1 + 2));; esac; }",
        "cat <<END <<-'RAW'\n@ $x\nEND\n\t@\nRAW\nif [[ -n $a ]]; then (a=1 b); else ! c; fi # @",
    ])
}

pub fn check(text: &str) {
    match shell::parse(text) {
        Err(error) => assert_within(text, error.span),
        Ok(script) => {
            for command in &script.commands {
                assert_within(text, command.span.clone());
                command.words.iter().for_each(|word| assert_within(text, word.span.clone()));
            }
            let _ = CommandLists::default().allow("echo *").check_parsed(text, &script);
        }
    }

    let Some((before, after)) = text.split_once('@').filter(|_| !text.contains('\u{e000}')) else {
        return;
    };
    let pieces = [Piece::Code(before), Piece::Data { name: "k", value: VALUE }, Piece::Code(after)];
    if let Ok(bound) = data::bind(&pieces) {
        assert!(!bound.script.contains('\u{e000}'), "{bound:?}");
        assert!(bound.variables.iter().all(|(_, value)| value == VALUE), "{bound:?}");
    }
}
