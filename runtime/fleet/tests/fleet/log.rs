use dip_fleet::log::{Fenced, Log};
use futures::future::join_all;

use crate::bucket;

#[tokio::test(flavor = "multi_thread")]
async fn of_writers_that_race_exactly_one_wins() {
    let store = tempfile::tempdir().unwrap();
    let bucket = bucket(store.path());
    for round in 0..20 {
        let claim = async |writer: usize| {
            let mut log = Log::of(&bucket, &round.to_string());
            log.amend(|state| state.worker = writer.to_string()).await
        };
        let results = join_all((0..8).map(claim)).await;
        let winners: Vec<_> = (0..8).filter(|&writer| results[writer].is_ok()).collect();
        assert!(results.iter().filter_map(|it| it.as_ref().err()).all(|it| it.is::<Fenced>()));
        let mut log = Log::of(&bucket, &round.to_string());
        assert_eq!(log.catch_up().await.unwrap().len(), 1);
        assert_eq!(winners, [log.state.worker.parse::<usize>().unwrap()]);
    }
}

#[tokio::test]
async fn a_write_that_is_made_again_is_no_lost_race() {
    let store = tempfile::tempdir().unwrap();
    let bucket = bucket(store.path());
    bucket.prove().await.unwrap();
    for _ in 0..2 {
        Log::of(&bucket, "a").amend(|state| state.worker = "one".to_owned()).await.unwrap();
    }
}

#[tokio::test]
async fn a_reader_gets_every_entry_once_and_in_order() {
    let store = tempfile::tempdir().unwrap();
    let (mut writer, mut reader) =
        (Log::of(&bucket(store.path()), "a"), Log::of(&bucket(store.path()), "a"));
    let mut read = Vec::new();
    for burst in [0, 1, 2, 3, 64, 65] {
        for _ in 0..burst {
            writer.amend(|state| state.steered += 1).await.unwrap();
        }
        read.extend(reader.catch_up().await.unwrap().iter().map(|entry| entry.state.steered));
    }
    assert_eq!(read, Vec::from_iter(1..=135));
}

#[tokio::test]
async fn an_entry_that_cannot_be_read_is_named() {
    for (content, why) in [(r#"{"version":2}"#, "needs a later dip-fleet"), ("", "EOF")] {
        let store = tempfile::tempdir().unwrap();
        let bucket = bucket(store.path());
        bucket.create("runs/a/00000000", content.into()).await.unwrap();
        let error = format!("{:#}", Log::of(&bucket, "a").catch_up().await.err().unwrap());
        assert!(
            error.starts_with("cannot read entry 0 of run a") && error.contains(why),
            "{error}"
        );
    }
}
