//! What is imported is a readable `.dip` file, and a valid workflow survives the way back to DOT.

use std::sync::Arc;

use dip_check::{Diagnostic, Source, Sources};
use dip_convert::dot::{self, Options, Translation};
use dip_convert::parity;
use dip_syntax::summary::Summary;

use crate::syntax::read;
use crate::{assert_within, seeds};

pub fn seeds() -> seeds::Seeds {
    let workflows = seeds::workflows().into_iter().step_by(3);
    let exported = workflows.map(|it| export(&read(&String::from_utf8_lossy(&it)).summary).into());
    let written = seeds::of(&[
        r#"/* c */ strict digraph "G" { node [shape=box] // c
        model_stylesheet="box { llm_model: m; } #a { fidelity: full }"
        subgraph s { a [prompt="$x\l" + "y", label=<<b>é</b>>] } a:n -> {b c}
        b -> a [condition="outcome=fail && context.k!=v w", weight=2] }"#,
        r#"digraph { goal="{{ inputs.g }}" vars="v,w=1" max_node_visits=3 retry_target=t
        t [script="echo $v ${context.k} $goal", goal_gate=true] r [shape=tab, label="{% x %}"]
        h [shape=hexagon] start -> t -> {a b} -> r r -> h [label=Go] r -> t [label=No, weight=0.5]
        h -> exit [label=x] h -> exit [freeform=true] h -> end exit [goal_gate="all is well"] }"#,
    ]);
    seeds::files("*.dot").into_iter().chain(written).chain(exported).collect()
}

pub fn check(text: &str) {
    let first = match translate(text) {
        Ok(translation) => translation,
        Err(error) => return assert_within(text, error.span.range),
    };
    first
        .warnings
        .iter()
        .chain(&first.losses)
        .for_each(|warning| assert_within(text, warning.span.range));
    let written = read(&first.text);
    assert!(!written.has_errors(), "{}", first.text);

    let exported = export(&written.summary);
    // An export replaces control characters, which Graphviz cannot draw.
    if first.text.contains(|c: char| c.is_control() && c != '\n' && c != '\t')
        || dip_check::compile_texts(&[("flow.dip", &first.text)]).is_err()
    {
        return;
    }
    let second = translate(&exported).unwrap_or_else(|error| panic!("{error}\n{exported}"));
    let differences = parity::differences(&read(&second.text).summary, &written.summary);
    assert!(differences.is_empty(), "{differences:?}\n{exported}");
}

fn translate(text: &str) -> Result<Translation, Box<Diagnostic>> {
    dot::translate(
        &Arc::new(Source::new("flow.dot", text.to_owned()).unwrap()),
        &Sources::default(),
    )
}

fn export(summary: &Summary) -> String {
    dot::export(summary, &Options { prompts: true, ..Options::default() })
}
