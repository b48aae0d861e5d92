//! A file that is being edited. It is linted through smaller files, which an edit mostly leaves as
//! they are: an excerpt for each run of nodes, and one [outline](crate::outline) of the whole.

mod lint;

use std::ops::Range;
use std::sync::Arc;

use dip_syntax::summary::cuts::{Cuts, RunKind, code_lines};
use salsa::Setter;

use crate::db::{Content, Database, File};
use crate::outline::{Run, Runs};
use crate::{ReadError, Source};

/// Every excerpt repeats the lead. Past this many bytes of that, the file is quicker linted whole.
const MOST_REPEATED: usize = 16 << 20;

pub(crate) struct Buffer {
    /// A closed one is kept for the next time, as salsa frees no input.
    pub is_open: bool,
    whole: Content,
    cuts: Cuts,
    /// For each run of nodes, a workflow that has the lead and then that run.
    excerpts: Vec<Option<File>>,
    /// Those whose runs have gone.
    spare: Vec<File>,
    /// The `workflow` line, `defaults` and `stylesheet`. `None` if the excerpts are not in use.
    lead: Option<String>,
    runs: Runs,
    outline: File,
}

impl Buffer {
    /// It is empty until it follows the file.
    pub fn new(db: &Database, file: File) -> Self {
        let (whole, runs) = (Err(ReadError::NotFound), Runs::new(db, file, Vec::new()));
        Self {
            is_open: true,
            outline: File::builder(file.path(db).clone(), whole.clone())
                .outline_of(Some(runs))
                .new(db),
            whole,
            cuts: Cuts::of(""),
            excerpts: vec![None],
            spare: Vec::new(),
            lead: None,
            runs,
        }
    }

    /// Brings the excerpts up to date with the file.
    pub fn follow(&mut self, db: &mut Database, file: File) {
        let (path, whole) = (file.path(db).clone(), file.content(db).clone());
        let earlier = std::mem::replace(&mut self.whole, whole.clone());
        let [old, text] = [&earlier, &whole].map(|it| it.as_ref().map_or("", |it| &it.text));
        let [gone, fresh] = self.cuts.follow(old, text);

        // They are handed out again in the same order, so a run that is as it was keeps its own.
        self.spare.extend(self.excerpts[gone.clone()].iter().rev().flatten());
        let blank = || File::new(&*db, path.clone(), Err(ReadError::NotFound));
        let runs = self.cuts.runs(text).take(fresh.end).skip(fresh.start);
        let excerpts = runs.map(|(cut, _)| {
            (cut.kind == RunKind::Nodes).then(|| self.spare.pop().unwrap_or_else(&blank))
        });
        self.excerpts.splice(gone, excerpts);

        let lead = self.lead(text);
        let is_new_lead = lead != self.lead;
        let mut list = Vec::with_capacity(self.excerpts.len());
        for (index, (_, place)) in self.cuts.runs(text).enumerate() {
            let excerpt = self.excerpts[index].zip(lead.as_deref());
            if let Some((excerpt, lead)) = excerpt.filter(|_| is_new_lead || fresh.contains(&index))
            {
                let content = Source::new(&path, [lead, &text[place.clone()]].concat());
                db.set(excerpt, content.map(Arc::new));
            }
            list.push(Run { place, excerpt: excerpt.map(|(excerpt, _)| excerpt) });
        }
        self.lead = lead;
        _ = self.runs.set_list(db).to(list);
    }

    fn lead(&self, text: &str) -> Option<String> {
        let (_, head) = self.cuts.runs(text).next()?;
        let mut lead = String::new();
        lead.extend(code_lines(&text[head]));
        for place in self.settings(text) {
            lead.extend([&text[place], "\n"]);
        }
        let repeated = lead.len() * self.excerpts.iter().flatten().count();
        (repeated <= MOST_REPEATED && !self.cuts.has_stray()).then_some(lead)
    }

    /// Where `defaults` and `stylesheet` are. The lead ends with each of these and a line feed.
    fn settings(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let runs = self.cuts.runs(text);
        runs.filter_map(|(cut, place)| (cut.kind == RunKind::Settings).then_some(place))
    }
}
