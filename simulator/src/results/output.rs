//! How a tool can end, and what it can have printed by then.

use dip_ir::Tool;
use dip_policy::shell::{Printout, printouts};

use super::texts::lines_for;
use super::{Lister, MAX_COMBINATIONS};
use crate::stub::{MARKER, OUTCOME, ROUTE, STDOUT, TIMEOUT, Values};

pub fn endings(tool: &Tool, lister: &mut Lister) -> Vec<Values> {
    let ending = |succeeds: bool, text: Option<&str>| {
        let status = (OUTCOME, if succeeds { "success" } else { "fail" });
        let pairs = [status].into_iter().chain(text.map(|text| (STDOUT, text)));
        pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect::<Values>()
    };
    // Any command can time out, and what it has printed by then has no say in its route.
    let timeout = Values::from([(OUTCOME.to_owned(), TIMEOUT.to_owned())]);
    let has_contract = tool.marker_grep.is_some() || tool.route_required;
    if !has_contract && ![STDOUT, MARKER, ROUTE].iter().any(|key| lister.is_read(key)) {
        let timeout = Some(timeout).filter(|_| !lister.reads.is_empty());
        return [ending(true, None), ending(false, None)].into_iter().chain(timeout).collect();
    }

    let wanted = wanted(tool, lister);
    let mut endings = Vec::new();
    for printout in printouts_of(tool) {
        let texts = filled(&printout.text, &wanted);
        endings.extend(texts.iter().map(|text| ending(printout.succeeds, Some(text))));
    }
    // Any command can be killed before it has printed a thing.
    endings.push(ending(false, Some("")));
    // Guards further on may still read what it had printed.
    let printed = endings.iter().filter_map(|it| it.get(STDOUT).cloned());
    let cut_short = printed.rev().map(|text| {
        timeout.clone().into_iter().chain((!text.is_empty()).then(|| (STDOUT.to_owned(), text)))
    });
    let cut_short: Vec<Values> = cut_short.map(Values::from_iter).collect();
    endings.extend(cut_short);
    endings
}

/// Those that `outputs:` declares, or else those that the command shows.
pub fn printouts_of(tool: &Tool) -> Vec<Printout> {
    let either =
        |text: String| [true, false].map(|succeeds| Printout { text: text.clone(), succeeds });
    if !tool.outputs.is_empty() {
        let line = |output: &String| match &tool.marker_grep {
            Some(pattern) => lines_for(pattern, std::slice::from_ref(output)),
            None if tool.route_required => vec![format!("_TRACKER_ROUTE={output}")],
            None => Vec::new(),
        };
        let own = |output| line(output).into_iter().filter(move |it| it.contains(output.as_str()));
        let lines = tool.outputs.iter().flat_map(own);
        return tool.outputs.iter().cloned().chain(lines).flat_map(either).collect();
    }
    let source = tool.command.expand(|_| Some("${unknown}".into()));
    let is_whole = tool.output_limit.is_none();
    printouts(&source).filter(|_| is_whole).unwrap_or_else(|| either(Printout::ANY.into()).into())
}

/// Output that gives each text, marker and route that the guards tell apart.
fn wanted(tool: &Tool, lister: &mut Lister) -> Vec<String> {
    let mut wanted = lister.texts(&[STDOUT]);
    let markers = tool.marker_grep.iter().flat_map(|it| lines_for(it, &lister.texts(&[MARKER])));
    let markers: Vec<String> = markers.collect();
    let routes = lister.texts(&[ROUTE]).into_iter().map(|route| format!("_TRACKER_ROUTE={route}"));
    let routes = routes.filter(|_| tool.route_required || lister.is_read(ROUTE)).collect();
    for lines in [markers, routes] {
        let both =
            wanted.iter().flat_map(|text| lines.iter().map(move |line| format!("{text}\n{line}")));
        let both: Vec<_> = both.take(MAX_COMBINATIONS).collect();
        lister.is_partial |= both.len() == MAX_COMBINATIONS;
        wanted = [wanted, lines, both].concat();
    }
    wanted
}

/// The pattern with its unknown parts filled in, in the ways that could matter.
fn filled(pattern: &str, wanted: &[String]) -> Vec<String> {
    let trimmed = |text: &str| text.trim_end().to_owned();
    let parts: Vec<&str> = pattern.trim_end().split(Printout::ANY).collect();
    let mut texts = vec![trimmed(&parts.concat())];
    let [first, .., last] = parts.as_slice() else { return texts };
    for text in wanted {
        let inner = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
        let mut middle = parts[1..parts.len() - 1].iter();
        let fits =
            inner.and_then(|it| middle.try_fold(it, |rest, part| Some(rest.split_once(part)?.1)));
        texts.extend(fits.map(|_| text.clone()));
        for gap in [1, parts.len() - 1] {
            let (before, after) = (parts[..gap].concat(), parts[gap..].concat());
            let opening = if before.is_empty() || before.ends_with('\n') { "" } else { "\n" };
            texts.push(trimmed(&format!("{before}{opening}{text}\n{after}")));
        }
    }
    texts.dedup();
    texts
}
