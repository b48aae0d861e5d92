//! A journal reads alike in any pieces, its records can be written again and viewed, and no edit goes unnoticed.

use std::fs;
use std::io::Write;
use std::sync::{Arc, LazyLock};

use dip_check::Sources;
use dip_engine::lineage::Ledger;
use dip_engine::{Plan, Record, State};
use dip_history::journal::{Journal, Reader};
use dip_history::view::View;
use tempfile::NamedTempFile;

use crate::seeds;

const STORED: &[u8] = include_bytes!("../../running/format-1/journal");

static PLAN: LazyLock<Arc<Plan>> = LazyLock::new(|| {
    let sources = serde_json::from_str(include_str!("../../running/format-1/sources.json"));
    Plan::new(Sources::compile(sources.unwrap()).unwrap().program)
});

/// The stored journal, its lines in threes, and its records with no chain around them.
pub fn seeds() -> seeds::Seeds {
    let lines: Vec<_> = STORED.split_inclusive(|&byte| byte == b'\n').collect();
    let records = read([STORED]).unwrap().records;
    let bare = records.iter().map(|it| serde_json::to_string(it).unwrap() + "\n");
    let bare: Vec<_> = bare.filter(|line| line.len() < 1000).collect();
    let bare = (2..bare.len()).step_by(4).map(|count| bare[..count].concat().into_bytes());
    lines.chunks(3).map(<[_]>::concat).chain(bare).chain([STORED.to_vec()]).collect()
}

pub fn check(bytes: &[u8]) {
    let Ok(whole) = read([bytes]) else { return };
    let lines = || bytes.split_inclusive(|&byte| byte == b'\n');
    let pieces = read(lines()).unwrap();
    assert_eq!((&pieces.records, &pieces.problems), (&whole.records, &whole.problems));

    // Mutation cannot keep a chain whole, so bare records count too. As values, they have no key twice.
    let bare = lines()
        .filter_map(|line| serde_json::from_slice(line).and_then(serde_json::from_value).ok());
    let mut records: Vec<Record> = whole.records.into_iter().chain(bare).collect();
    View::of(&records).by_node();
    Ledger::of(&records).spend(dip_engine::ROOT);
    State::fold(PLAN.clone(), &records);

    (1..).zip(&mut records).for_each(|(seq, record)| record.seq = seq);
    let file = NamedTempFile::new().unwrap();
    Journal::open(file.path()).unwrap().0.append(&records).unwrap();
    let mut written = fs::read(&file).unwrap();
    let again = read([&*written]).unwrap();
    assert_eq!((&again.records, &*again.problems), (&records, &[][..]));

    // The last newline aside, whose loss is a torn line.
    if let Some(at) = (bytes.len() * 31).checked_rem(written.len().saturating_sub(1)) {
        written[at] ^= 1;
        assert!(read([&*written]).ok().is_none_or(|edited| !edited.problems.is_empty()));
    }
}

fn read<'b>(pieces: impl IntoIterator<Item = &'b [u8]>) -> Result<Reader, dip_history::Error> {
    let (mut file, mut reader) = (NamedTempFile::new().unwrap(), Reader::default());
    for piece in pieces {
        file.write_all(piece).unwrap();
        reader.catch_up(file.path())?;
    }
    Ok(reader)
}
