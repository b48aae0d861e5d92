use std::sync::Arc;

use dip_convert::picture::{self, Route};
use dip_ir::Workflow;

use crate::EVERY_FEATURE;

fn workflow(text: &str) -> Arc<Workflow> {
    dip_check::compile_texts(&[("a.dip", text)]).unwrap().program.workflow.clone()
}

fn route() -> Route {
    let visits = ["Fetch", "Fetch", "Split", "Build", "Docs", "Join", "Abort", "Done", "Unknown"];
    let visits = visits.map(String::from).to_vec();
    let steps = visits.windows(2).map(|pair| (pair[0].clone(), pair[1].clone())).collect();
    Route { visits, steps, failed: vec!["Join".to_owned()] }
}

#[test]
fn in_a_terminal_with_and_without_a_route() {
    let workflow = workflow(EVERY_FEATURE);
    let both = [None, Some(&route())].map(|route| picture::terminal(&workflow, route)).join("\n");
    insta::assert_snapshot!(
        anstream::adapter::strip_str(&both).to_string() + &picture::compact(&workflow)
    );
}

#[test]
fn as_mermaid() {
    insta::assert_snapshot!(picture::mermaid(&workflow(EVERY_FEATURE)));
}

#[test]
fn an_svg_marks_the_route_and_keeps_text_as_text() {
    let svg = picture::svg(&workflow(EVERY_FEATURE), Some(&route()));
    assert!(svg.contains(r#"data-node="Fetch" data-taken="true""#) && svg.contains("Fetch ×2"));
    assert!(svg.contains(r#"data-node="Sign off" opacity="#));
    assert!(svg.contains("Ship &lt;b&gt;now&lt;/b&gt;?") && !svg.contains("<b>"));
}

#[test]
fn every_node_of_a_tangle_is_drawn_in_a_place_of_its_own() {
    let mut random = fastrand::Rng::with_seed(5);
    for count in [1, 2, 5, 12, 40, 40, 120] {
        let mut text = format!("workflow W\n  start: N0\n  exit: N{}\n", count - 1);
        let mut edges = "  edges\n    else -> N0\n".to_owned();
        for node in 0..count {
            text += &format!("  conditional N{node}\n    label: N{node}\n");
            if node + 1 < count {
                edges += &format!("    N{} -> N{}\n", random.usize(..=node), node + 1);
                edges +=
                    &format!("    N{node} -> N{}  when ctx.a = b  loop\n", random.usize(..count));
            }
        }
        let workflow = workflow(&(text + &edges));
        let (svg, terminal) = (picture::svg(&workflow, None), picture::terminal(&workflow, None));
        assert!(!svg.contains("NaN") && !svg.contains("inf"));
        assert_eq!(terminal.matches('◇').count(), count);

        let number = |line: &str, name: &str| -> i64 {
            line.split(name).nth(1).and_then(|it| it.split('"').next()?.parse().ok()).unwrap()
        };
        let nodes = svg.lines().filter(|line| line.starts_with("<g class=\"node\""));
        let mut places: Vec<_> =
            nodes.map(|it| (number(it, " y=\""), number(it, " x=\""))).collect();
        places.sort_unstable();
        assert_eq!(places.len(), count);
        assert!(places.windows(2).all(|it| it[0].0 < it[1].0 || it[0].1 + 92 < it[1].1));
    }
}
