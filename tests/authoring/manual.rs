//! The manual's links lead somewhere.

use std::fs;
use std::path::Path;

/// The lines outside fenced blocks.
fn prose(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    text.split("\n```").step_by(2).flat_map(str::lines).map(str::to_owned).collect()
}

/// As GitHub makes one of a heading.
fn anchor(heading: &str) -> String {
    let kept = |c: &char| c.is_alphanumeric() || " -_".contains(*c);
    String::from_iter(heading.trim_start_matches(['#', ' ']).chars().filter(kept))
        .to_lowercase()
        .replace(' ', "-")
}

#[test]
fn every_link_names_a_file_and_a_heading() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages =
        docs.chain([root.join("README.md")]).filter(|it| it.extension() == Some("md".as_ref()));
    let (mut links, mut broken) = (0, Vec::new());
    for page in pages {
        let text = prose(&page).join("\n");
        let targets = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for target in targets.filter(|target| !target.contains("://")) {
            let (file, heading) = target.split_once('#').unwrap_or((target, ""));
            let file = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading =
                || prose(&file).iter().any(|it| it.starts_with('#') && anchor(it) == heading);
            links += 1;
            if !(file.exists() && (heading.is_empty() || has_heading())) {
                broken.push(format!("{}: {target}", page.display()));
            }
        }
    }
    assert!(links > 100 && broken.is_empty(), "of {links} links: {broken:#?}");
}
