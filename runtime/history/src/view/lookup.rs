//! Visits as people name them.

use dip_syntax::{did_you_mean, nearest, quoted};

use super::{View, Visit};

#[derive(Debug, thiserror::Error)]
pub enum NoSuchVisit {
    #[error("it never reached {}{}", quoted(node), meant.as_deref().map(did_you_mean).unwrap_or_default())]
    Node { node: String, meant: Option<String> },
    #[error("{} has no visit {}; they count from 1 to {last}", quoted(node), quoted(number))]
    Number { node: String, number: String, last: usize },
}

impl View {
    /// `NODE` is its latest visit, and `NODE@2` its second.
    pub fn named(&self, name: &str) -> Result<&Visit, NoSuchVisit> {
        let numbered = name.rsplit_once('@').filter(|_| self.total(name).is_none());
        let (node, number) = numbered.map_or((name, None), |(node, number)| (node, Some(number)));
        let Some(latest) = self.visits_to(node).next_back() else {
            let names = self.visits().map(|visit| &*visit.node);
            let nested = names.clone().find(|it| it.rsplit('/').next() == Some(node));
            let meant = nested.or_else(|| nearest(node, names)).map(str::to_owned);
            return Err(NoSuchVisit::Node { node: node.to_owned(), meant });
        };
        let Some(number) = number else { return Ok(latest) };
        self.visits_to(node).find(|visit| number.parse() == Ok(visit.number)).ok_or_else(|| {
            NoSuchVisit::Number {
                node: node.to_owned(),
                number: number.to_owned(),
                last: latest.number,
            }
        })
    }
}
