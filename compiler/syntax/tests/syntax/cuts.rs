use dip_syntax::summary::cuts::{Cuts, RunKind};

const TEXT: &str = "dip 2\n# About it.\nworkflow W\n  start: A\n  defaults\n    model: m\n  agent A\n    prompt:\n      \
    edges\n  ----\n    label: é\n  tool\tB\n    command: true\n  stylesheet:\n    *\n      model: m\n  edges\n    A -> B\n";

#[test]
fn a_run_holds_items_of_one_kind() {
    use RunKind::*;
    let runs: Vec<_> = Cuts::of(TEXT)
        .runs(TEXT)
        .map(|(cut, place)| (cut.kind, TEXT[place].lines().count()))
        .collect();
    assert_eq!(runs, [(Head, 3), (Other, 1), (Settings, 2), (Nodes, 7), (Settings, 3), (Edges, 2)]);
}

#[test]
fn a_line_between_two_levels_is_a_stray() {
    assert!(!Cuts::of(TEXT).has_stray());
    for item in ["\ntool B", "\n tool B", "\n   tool B"] {
        assert!(Cuts::of(&TEXT.replace("\n  tool\tB", item)).has_stray(), "{item}");
    }
}

#[test]
fn following_an_edit_gives_the_cuts_of_the_new_text() {
    let old = (0..90).fold(TEXT.to_owned(), |text, at| format!("{text}    A -> N{at}\n"));
    let cuts = Cuts::of(&old);
    assert!(cuts.runs(&old).any(|(cut, _)| cut.kind == RunKind::MoreEdges));
    let texts = |cuts: &Cuts, text: &str| -> Vec<String> {
        cuts.runs(text).map(|(_, place)| text[place].to_owned()).collect()
    };
    for (start, _) in old.char_indices() {
        for (length, scrap) in
            [(1, ""), (40, ""), (0, " "), (0, "\n"), (1, "#"), (0, "\n  human H\n")]
        {
            let mut new = old.clone();
            new.replace_range(start..old.ceil_char_boundary(start + length), scrap);
            let mut followed = cuts.clone();
            let [gone, fresh] = followed.follow(&old, &new);
            assert_eq!(followed, Cuts::of(&new), "{new}");

            let (mut before, mut after) = (texts(&cuts, &old), texts(&followed, &new));
            _ = (before.drain(gone), after.drain(fresh));
            assert_eq!(before, after, "{new}");
        }
    }
}
