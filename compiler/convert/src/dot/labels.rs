//! A label as the text that Graphviz would show, since it may become a prompt or a question.

use super::syntax::Graph;

/// `\N` stands for the node's id, and `\G` for the graph's name.
pub fn fill_names(graph: &mut Graph, source: &str) {
    for node in &mut graph.nodes {
        // A label that is only `\N` is Graphviz's way to write none.
        let labels = node.attributes.0.iter_mut();
        for label in labels.filter(|it| it.name == "label" && it.value != "\\N") {
            for (escape, name) in [("\\N", &node.id), ("\\G", &graph.name)] {
                // Only the source tells `\N` from the `\\N` of `C:\\New`.
                if source[label.range].split("\\\\").any(|part| part.contains(escape)) {
                    label.value = label.value.replace(escape, name);
                }
            }
        }
    }
}

/// Without its tags. A break or a row ends a line, and a cell ends a word.
pub fn html_text(html: &str) -> String {
    let mut text = String::new();
    for (index, part) in html.replace(['\r', '\n'], " ").split('<').enumerate() {
        let (tag, after) = part.split_once('>').filter(|_| index > 0).unwrap_or(("", part));
        let name = tag.trim_end_matches('/').split(' ').next().unwrap_or_default();
        text += match name.to_lowercase().as_str() {
            "br" | "/tr" => "\n",
            "/td" => " ",
            _ => "",
        };
        text += after;
    }
    let lines = text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" "));
    let text = Vec::from_iter(lines).join("\n");
    // `&amp;` is last, so that `&amp;lt;` stays `&lt;`.
    const ENTITIES: [(&str, &str); 7] = [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&quot;", "\""),
        ("&apos;", "'"),
        ("&#39;", "'"),
        ("&nbsp;", " "),
        ("&amp;", "&"),
    ];
    ENTITIES.iter().fold(text.trim().to_owned(), |text, (entity, c)| text.replace(entity, c))
}
