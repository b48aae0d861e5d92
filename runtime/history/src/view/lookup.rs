//! Visits as people name them and read them.

use dip_syntax::{did_you_mean, nearest, quoted};

use super::{View, Visit};

impl View {
    /// `NODE` is its latest visit, and `NODE@2` its second.
    pub fn named(&self, name: &str) -> Result<&Visit, String> {
        let numbered = name.rsplit_once('@').filter(|_| !self.by_node.contains_key(name));
        let (node, number) = numbered.map_or((name, None), |(node, number)| (node, Some(number)));
        let Some(latest) = self.visits_to(node).next_back() else {
            let names = self.visits.iter().map(|visit| &*visit.node);
            let nested = names.clone().find(|it| it.rsplit('/').next() == Some(node));
            let guess = nested.or_else(|| nearest(node, names)).map(did_you_mean);
            return Err(format!("it never reached {}{}", quoted(node), guess.unwrap_or_default()));
        };
        let Some(number) = number else { return Ok(latest) };
        self.visits_to(node).find(|visit| number.parse() == Ok(visit.number)).ok_or_else(|| {
            let (node, number) = (quoted(node), quoted(number));
            format!("{node} has no visit {number}; they count from 1 to {}", latest.number)
        })
    }

    /// Every visit with its depth, each followed by its branches or its child, however they ran in time.
    pub fn outline(&self) -> Vec<(usize, &Visit)> {
        // A frame whose start is missing from a damaged journal counts as the top level.
        let is_top =
            |visit: &&Visit| self.frames.get(&visit.frame).is_none_or(|it| it.caller.is_none());
        let mut pending: Vec<_> =
            self.visits.iter().rev().filter(is_top).map(|it| (0, it)).collect();
        let mut outline = Vec::new();
        while let Some((depth, visit)) = pending.pop() {
            let frames = visit.children.iter().filter_map(|frame| self.frames.get(frame));
            let inside =
                frames.flat_map(|frame| &frame.visits).filter_map(|&task| self.visit(task));
            pending.extend(inside.rev().map(|visit| (depth + 1, visit)));
            outline.push((depth, visit));
        }
        outline
    }
}
