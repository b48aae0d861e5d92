//! What a tool can print, as far as its fields and its script tell.

use dip_syntax::fields::Key;
use dip_syntax::summary::Node;
use dip_syntax::value;

pub fn outputs(tool: &Node, script: &str) -> Vec<String> {
    let printed = dip_policy::shell::parse(script).map(|script| script.printed_literals());
    [tool.fields.list(Key::Outputs).to_vec(), printed.unwrap_or_default()].concat()
}

pub fn routes(tool: &Node, script: &str) -> Vec<String> {
    let route = |line: &String| Some(line.strip_prefix("_TRACKER_ROUTE=")?.to_owned());
    outputs(tool, script).iter().filter_map(route).collect()
}

/// The words that `marker_grep` lists, then what it takes from each known output.
pub fn markers(tool: &Node, script: &str) -> Vec<String> {
    let Some(pattern) = tool.fields.some(Key::MarkerGrep) else { return Vec::new() };
    let group = pattern.split_once('(').and_then(|(_, rest)| rest.split_once(')'));
    let listed = group.map_or(pattern, |(group, _)| group).split('|');
    let listed =
        listed.map(|word| word.trim_matches(['^', '$'])).filter(|it| value::is_outcome(it));
    let mut markers: Vec<_> = listed.map(String::from).collect();
    if let Ok(regex) = regex::Regex::new(pattern) {
        for line in outputs(tool, script).iter().flat_map(|output| output.lines()) {
            let marker = regex.captures(line).and_then(|found| found.get(1).or(found.get(0)));
            markers.extend(marker.map(|marker| marker.as_str().to_owned()));
        }
    }
    markers
}
