//! The picture as one self-contained SVG element, with no script and no style sheet.

mod shapes;

use std::fmt::Write;

use dip_ir::{NodeId, Workflow};
use unicode_width::UnicodeWidthStr;

use super::layout::{Item, Layout};
use super::links::{Link, Role};
use super::{Emphasis, Picture, Route, clip};

const INK: &str = "#1f2937";
const MUTED: &str = "#596273";
const TAKEN: &str = "#15803d";
const FAILED: &str = "#c62828";
const LOOP: &str = "#b45309";
const BRANCH: &str = "#6d28d9";

/// A link across more layers than this is drawn as a tag that names its target.
const LONGEST_LINE: usize = 9;
/// So is one that skips layers on its way to a node that this many links lead to.
const CROWD: usize = 4;

/// Each node is a `<g class="node">` whose `data-node` is its name.
pub fn svg(workflow: &Workflow, route: Option<&Route>) -> String {
    let picture = Picture::new(workflow, route);
    let mut layout = Layout::default();
    let mut boxes = vec![(0, Vec::new()); workflow.nodes.len()];
    for &id in &picture.order {
        let text = node_text(&picture, id);
        let (width, height) = measure(&text);
        let size = (width.max(56.0) + 36.0, height + 16.0);
        boxes[id.index()] = (layout.add(2 * picture.layer[id.index()], size), text);
    }
    let mut arrivals = vec![0; workflow.nodes.len()];
    for link in picture.links.iter().filter(|link| link.role != Role::Branch) {
        arrivals[link.to.index()] += 1;
    }
    let mut arrows: Vec<_> = (picture.links.iter())
        .map(|link| {
            let ends = [link.from, link.to].map(|node| boxes[node.index()].0);
            Arrow::new(&picture, link, ends, arrivals[link.to.index()], &mut layout)
        })
        .collect();
    layout.solve();
    spread_ends(&mut arrows, &layout);

    let (width, height) = (layout.width.ceil(), layout.height.ceil());
    let mut out = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
         viewBox=\"0 0 {width} {height}\" role=\"img\" text-anchor=\"middle\" \
         font-family=\"Helvetica, Arial, sans-serif\">\n<title>{}</title>\n\
         <rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n",
        escape(&workflow.name)
    );
    arrows.sort_by_key(|arrow| arrow.link.is_taken);
    arrows.iter().for_each(|arrow| arrow.draw(&picture, &layout, &mut out));
    for (id, (item, text)) in workflow.node_ids().zip(&boxes) {
        draw_node(&picture, id, &layout.items[*item], text, &mut out);
    }
    out + "</svg>\n"
}

fn node_text(picture: &Picture, id: NodeId) -> Vec<Line> {
    let mut name = clip(&picture.workflow[id].name, 40);
    if picture.visits(id).count > 1 {
        name += &format!(" ×{}", picture.visits(id).count);
    }
    let label = picture.label(id).map(|label| Line::new(clip(label, 36), 11.0, INK));
    let caption = Line::new(picture.caption(id), 10.0, MUTED);
    [Line::new(name, 13.0, INK).bold()].into_iter().chain(label).chain([caption]).collect()
}

fn draw_node(picture: &Picture, id: NodeId, item: &Item, text: &[Line], out: &mut String) {
    let (workflow, visits) = (picture.workflow, picture.visits(id));
    let (outline, fill, colour) = shapes::of(workflow, id, item);
    let emphasis = picture.emphasis(visits.count > 0);
    let (colour, weight) = match emphasis {
        Emphasis::Taken => (if visits.failed { FAILED } else { TAKEN }, 3.0),
        _ => (colour, if workflow[id].is_goal_gate() { 2.5 } else { 1.2 }),
    };
    let _ = write!(
        out,
        "<g class=\"node\" data-node=\"{}\"{}><title>{}</title>\
         <path d=\"{outline}\" fill=\"{fill}\" stroke=\"{colour}\" stroke-width=\"{weight}\"/>",
        escape(&workflow[id].name),
        state(emphasis),
        escape(picture.label(id).unwrap_or(&workflow[id].name)),
    );
    draw_text(text, item, out);
    out.push_str("</g>\n");
}

struct Arrow<'p> {
    link: &'p Link,
    /// The items that it passes, from its source. The second holds its text.
    path: Vec<usize>,
    text: Vec<Line>,
    colour: &'static str,
    is_tag: bool,
    /// How far from the centre of its first and last item it starts and ends.
    shifts: [f64; 2],
}

impl<'p> Arrow<'p> {
    fn new(
        picture: &Picture,
        link: &'p Link,
        [from, to]: [usize; 2],
        arrivals: usize,
        layout: &mut Layout,
    ) -> Self {
        let (first, last) = (layout.items[from].row, layout.items[to].row);
        let span = first.abs_diff(last) / 2;
        let is_crowded = span > 2 && arrivals >= CROWD && link.role != Role::Branch;
        let is_tag = span == 0 || span > LONGEST_LINE || is_crowded;
        let colour = match link.role {
            _ if link.is_taken => TAKEN,
            _ if picture.goes_back(link) => LOOP,
            Role::Failure | Role::Recovery => FAILED,
            Role::Branch => BRANCH,
            Role::Plain | Role::Guarded => MUTED,
        };
        let lines = link.text.iter().flat_map(|text| wrap(text, 26));
        let mut text: Vec<_> = lines.map(|line| Line::new(line, 11.0, colour)).collect();
        if is_tag {
            let sign = if picture.goes_back(link) { '↑' } else { '↓' };
            let target = clip(&picture.workflow[link.to].name, 40);
            text.push(Line::new(format!("{sign} {target}"), 11.0, colour).bold());
        }

        let rows: Vec<_> = match first < last {
            _ if is_tag => vec![first + 1],
            true => (first + 1..last).collect(),
            false => (last + 1..first).rev().collect(),
        };
        let (width, height) = measure(&text);
        let padding = if is_tag { 10.0 } else { 0.0 };
        let mut sizes = [(width + padding, height + padding / 2.0)].into_iter();
        let mut path = vec![from];
        path.extend(rows.into_iter().map(|row| layout.add(row, sizes.next().unwrap_or_default())));
        path.extend((!is_tag).then_some(to));

        // The main way through a workflow is the one to keep straight.
        let is_aside =
            matches!(link.role, Role::Failure | Role::Recovery) || picture.goes_back(link);
        for (step, pair) in path.windows(2).enumerate() {
            let pull = match span {
                _ if is_tag => 0.3,
                _ if step > 0 && step + 2 < path.len() => 8.0,
                1 if !is_aside => 3.0,
                _ => 1.0,
            };
            layout.join(pair[0], pair[1], pull);
        }
        Self { link, path, text, colour, is_tag, shifts: [0.0; 2] }
    }

    fn draw(&self, picture: &Picture, layout: &Layout, out: &mut String) {
        let items: Vec<_> = self.path.iter().map(|&item| &layout.items[item]).collect();
        let (first, last) = (items[0], items[items.len() - 1]);
        let down = if first.row < last.row { 0.5 } else { -0.5 };
        let (mut x, mut y) = (first.x + self.shifts[0], first.y + down * first.height);
        let mut line = format!("M{x:.0} {y:.0}");
        y = first.y + down * first.row_height;
        let tip = last.y - down * last.height;
        let head = if self.is_tag { 0.0 } else { down * 14.0 };
        // A row with nothing in it is crossed in one curve.
        let stops = items.iter().enumerate().skip(1).filter(|(_, item)| item.row_height > 0.0);
        for (step, item) in stops {
            let is_last = step + 1 == items.len();
            let (shift, short) = if is_last { (self.shifts[1], head) } else { (0.0, 0.0) };
            let (to_x, to_y) = (item.x + shift, item.y - down * item.row_height - short);
            if (to_x - x).abs() >= 0.5 {
                let middle = f64::midpoint(y, to_y);
                let _ = write!(
                    line,
                    "V{y:.0}C{x:.0} {middle:.0} {to_x:.0} {middle:.0} {to_x:.0} {to_y:.0}"
                );
            }
            (x, y) = (to_x, item.y + down * item.row_height);
        }

        let (colour, emphasis) = (self.colour, picture.emphasis(self.link.is_taken));
        let weight = if self.link.is_taken { 2.6 } else { 1.3 };
        let dashes = match self.link.role {
            Role::Recovery => " stroke-dasharray=\"2 3\"",
            _ if picture.goes_back(self.link) => " stroke-dasharray=\"6 4\"",
            _ => "",
        };
        let ends = [self.link.from, self.link.to].map(|node| &*picture.workflow[node].name);
        let _ = write!(
            out,
            "<g class=\"edge\"{}><title>{}</title><path d=\"{line}V{:.0}\" fill=\"none\" \
             stroke=\"{colour}\" stroke-width=\"{weight}\"{dashes}/>",
            state(emphasis),
            escape(&format!("{} → {} {}", ends[0], ends[1], self.link.text.join("; "))),
            tip - head,
        );
        if !self.is_tag {
            let _ = write!(
                out,
                "<path d=\"M{x:.0} {tip:.0}l-4 {}h8z\" fill=\"{colour}\"/>",
                -down * 16.0
            );
        }
        if !self.text.is_empty() {
            let border = if self.is_tag { colour } else { "none" };
            let outline = shapes::rounded(items[1], 6.0);
            let _ = write!(out, "<path d=\"{outline}\" fill=\"#fff\" stroke=\"{border}\"/>");
            draw_text(&self.text, items[1], out);
        }
        out.push_str("</g>\n");
    }
}

/// Gives the arrows that meet one side of a node a place each, in the order that they come from.
fn spread_ends(arrows: &mut [Arrow], layout: &Layout) {
    let mut ends = Vec::new();
    for (index, Arrow { path, .. }) in arrows.iter().enumerate() {
        let last = path.len() - 1;
        for (end, node, next) in [(0, path[0], path[1]), (1, path[last], path[last - 1])] {
            let next = &layout.items[next];
            ends.push(((node, next.row), next.x, index, end));
        }
    }
    ends.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    for side in ends.chunk_by(|a, b| a.0 == b.0) {
        let node = &layout.items[side[0].0.0];
        let step = ((node.width - 36.0) / side.len() as f64).min(16.0);
        // An arrow that comes straight at the node stays straight, if the others then still fit.
        let middle = (side.len() - 1) as f64 / 2.0;
        let straight = side.iter().position(|end| (end.1 - node.x).abs() < 1.0).map(|at| at as f64);
        let fits = |at: &f64| ((at - middle).abs() + middle) * step <= node.width / 2.0 - 14.0;
        let centre = straight.filter(fits).unwrap_or(middle);
        for (place, &(_, _, arrow, end)) in side.iter().enumerate() {
            arrows[arrow].shifts[end] = (place as f64 - centre) * step;
        }
    }
}

#[derive(Clone)]
struct Line {
    text: String,
    size: f64,
    colour: &'static str,
    is_bold: bool,
}

impl Line {
    fn new(text: String, size: f64, colour: &'static str) -> Self {
        Self { text, size, colour, is_bold: false }
    }

    fn bold(self) -> Self {
        Self { is_bold: true, ..self }
    }
}

/// An estimate, since the viewer chooses the font.
fn measure(lines: &[Line]) -> (f64, f64) {
    let width =
        |line: &Line| line.text.width() as f64 * line.size * if line.is_bold { 0.61 } else { 0.54 };
    (lines.iter().map(width).fold(0.0, f64::max), lines.iter().map(|line| line.size + 3.0).sum())
}

fn draw_text(lines: &[Line], item: &Item, out: &mut String) {
    let mut y = item.y - measure(lines).1 / 2.0 - 3.5;
    for Line { text, size, colour, is_bold } in lines {
        y += size + 3.0;
        let weight = if *is_bold { " font-weight=\"bold\"" } else { "" };
        let _ = write!(
            out,
            "<text x=\"{:.0}\" y=\"{y:.0}\" font-size=\"{size}\" fill=\"{colour}\"{weight}>{}</text>",
            item.x,
            escape(text)
        );
    }
}

fn wrap(text: &str, columns: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in clip(text, 4 * columns).split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.width() + word.width() < columns => *line += &format!(" {word}"),
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}

fn state(emphasis: Emphasis) -> &'static str {
    match emphasis {
        Emphasis::Normal => "",
        Emphasis::Taken => " data-taken=\"true\"",
        Emphasis::Missed => " opacity=\"0.4\"",
    }
}

fn escape(text: &str) -> String {
    let text = clip(text, usize::MAX).replace('&', "&amp;");
    text.replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
