use std::fs;
use std::os::unix::fs::PermissionsExt;

use dip_engine::{Event, RunStatus};
use dip_history::journal::{Journal, ProblemKind, Reader};

use crate::{resume, run, stubs};

fn try_read(bytes: &[u8]) -> Result<Reader, dip_history::Error> {
    let (file, mut reader) = (tempfile::NamedTempFile::new().unwrap(), Reader::default());
    fs::write(&file, bytes).unwrap();
    reader.catch_up(file.path()).map(|()| reader)
}

fn read(bytes: &[u8]) -> Reader {
    try_read(bytes).unwrap()
}

#[tokio::test]
async fn a_journal_cut_at_any_byte_opens_with_its_whole_lines() {
    let scratch = tempfile::tempdir().unwrap();
    let (stored, _) = run(scratch.path(), stubs("é\n")).await;
    let (bytes, whole) = (fs::read(stored.journal()).unwrap(), stored.read().unwrap().records);
    let (mut before, mut line_start) = (Reader::default(), 0);
    let piece = scratch.path().join("piece");
    for cut in 0..bytes.len() {
        if cut > 0 && bytes[cut - 1] == b'\n' {
            (before, line_start) = (read(&bytes[..cut]), cut);
        }
        let mut reader = before.clone();
        fs::write(&piece, &bytes[..cut]).unwrap();
        reader.catch_up(&piece).unwrap();
        let lines = bytes[..cut].iter().filter(|&&byte| byte == b'\n').count();
        assert_eq!((&reader.records[..], reader.problems.len()), (&whole[..lines], 0), "cut {cut}");

        // Resuming is slower than reading, so it is tried at the start and the middle of each line.
        if [0, 1, 60].contains(&(cut - line_start)) {
            fs::write(stored.journal(), &bytes[..cut]).unwrap();
            assert_eq!(
                resume(&stored, stubs("é\n")).await.unwrap().end.status,
                RunStatus::Success,
                "cut {cut}"
            );
            let after = stored.read().unwrap();
            let finishes = after
                .records
                .iter()
                .filter(|it| matches!(it.event, Event::NodeFinished(_)))
                .count();
            assert_eq!((after.problems, finishes), (Vec::new(), 5), "cut {cut}");
        }
    }
}

#[tokio::test]
async fn each_kind_of_tampering_is_found_at_its_line() {
    let scratch = tempfile::tempdir().unwrap();
    let (stored, _) = run(scratch.path(), stubs("")).await;
    let text = fs::read_to_string(stored.journal()).unwrap();
    let lines: Vec<String> = text.split_inclusive('\n').map(str::to_owned).collect();
    let found = |change: &dyn Fn(&mut Vec<String>)| {
        let mut lines = lines.clone();
        change(&mut lines);
        read(lines.concat().as_bytes())
            .problems
            .iter()
            .map(|it| (it.line, it.kind))
            .collect::<Vec<_>>()
    };
    for at in 1..lines.len() {
        let here = |kind| vec![(at + 1, kind)];
        assert_eq!(
            found(&|it| it.insert(at, "{\"type\":\"run_ended\"}\n".to_owned())),
            here(ProblemKind::Injected)
        );
        assert_eq!(found(&|it| it.insert(at, it[at - 1].clone())), here(ProblemKind::Injected));
        assert_eq!(
            found(&|it| it[at] = it[at].replace("\"at\":1", "\"at\":2")),
            here(ProblemKind::Edited)
        );
        assert_eq!(
            found(&|it| it[at] = it[at].replace("\"seq\":", "\"seq\":9")),
            here(ProblemKind::Edited)
        );
        assert_eq!(
            found(&|it| it[at] = it[at].replace("\"seq\":", "")),
            here(ProblemKind::Malformed)
        );
        assert_eq!(found(&|it| _ = it.remove(at - 1)), [(at, ProblemKind::Removed)]);
    }

    fs::write(stored.journal(), [&lines[..2], &lines[3..5]].concat().concat()).unwrap();
    let refusal = resume(&stored, stubs("")).await.err().unwrap().to_string();
    assert!(
        refusal.ends_with(
            "line 3 of the journal comes after removed lines: record 4 follows record 2"
        ),
        "{refusal}"
    );
}

#[tokio::test]
async fn a_large_value_is_stored_once_and_no_output_can_pose_as_it() {
    let large = "x".repeat(5000);
    for printed in
        [large.clone(), format!("\0{large}"), format!("\0sha256:{}", dip_engine::digest(&large))]
    {
        let scratch = tempfile::tempdir().unwrap();
        let (stored, _) = run(scratch.path(), stubs(&printed)).await;
        let reader = stored.read().unwrap();
        let values = reader.records.iter().filter_map(|record| match &record.event {
            Event::NodeFinished(finish) => finish.outcome.updates.get("tool_stdout"),
            _ => None,
        });
        assert_eq!(values.filter(|value| ***value == printed).count(), 4);
        // Once for itself, and twice inside the JSON of `parallel.results`.
        assert!(fs::read_to_string(stored.journal()).unwrap().matches(&large).count() <= 3);
    }
}

#[tokio::test]
async fn a_run_is_private_and_has_one_writer() {
    let scratch = tempfile::tempdir().unwrap();
    let (stored, _) = run(scratch.path(), stubs("")).await;
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(stored.path.clone()), 0o700);
    assert!(
        fs::read_dir(&stored.path).unwrap().all(|file| mode(file.unwrap().path()) & 0o077 == 0)
    );

    assert!(!stored.is_live());
    let _writer = Journal::open(&stored.journal()).unwrap();
    assert!(stored.is_live());
    assert_eq!(
        Journal::open(&stored.journal()).unwrap_err().to_string(),
        "another process is running this run"
    );
}

#[test]
fn a_later_format_is_refused_by_its_number() {
    let refusal = try_read(b"\x1f\x1e{\"seq\":1,\"version\":2}\n").unwrap_err();
    assert_eq!(
        refusal.to_string(),
        "the journal has format 2, and this release of dip reads up to 1"
    );
}
