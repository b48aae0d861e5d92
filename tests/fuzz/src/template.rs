//! A template's parts make up its text, and its references are the ones that a pattern finds.

use std::sync::LazyLock;

use dip_ir::{Namespace, Template};
use regex::Regex;

use crate::seeds;

static BRACED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{(ctx|graph|params|inputs|stack)\.[^}]*\}").unwrap());

pub fn seeds() -> seeds::Seeds {
    seeds::of(&["é ${ctx.node.A.k}${params.p} $goal $workflow_dir/${f%.c} ${inputs.open"])
}

pub fn check(text: &str) {
    let template = Template::parse(text);
    assert_eq!(template.expand(|_| None), text);

    let braced = template.references().iter().filter(|it| it.namespace != Namespace::Bare);
    assert!(braced.map(|it| it.range.clone()).eq(BRACED.find_iter(text).map(|it| it.range())));

    let value = "${ctx.again}";
    let expanded = template.expand(|it| (it.namespace != Namespace::Bare).then(|| value.into()));
    assert_eq!(expanded, BRACED.replace_all(text, regex::NoExpand(value)));

    let stored = serde_json::to_string(&template).unwrap();
    assert_eq!(serde_json::from_str::<Template>(&stored).unwrap(), template);
}
