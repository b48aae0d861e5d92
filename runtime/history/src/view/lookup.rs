//! Visits as people name them.

use dip_syntax::{did_you_mean, nearest, quoted};

use super::{View, Visit};

impl View {
    /// `NODE` is its latest visit, and `NODE@2` its second.
    pub fn named(&self, name: &str) -> Result<&Visit, String> {
        let numbered = name.rsplit_once('@').filter(|_| self.total(name).is_none());
        let (node, number) = numbered.map_or((name, None), |(node, number)| (node, Some(number)));
        let Some(latest) = self.visits_to(node).next_back() else {
            let names = self.visits().map(|visit| &*visit.node);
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
}
