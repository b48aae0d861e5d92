//! Runs on many machines: Temporal says which worker drives a run, and an object store holds the run.
//!
//! A run has two numbered sequences in the store. Its [inbox] is what people have asked, and its [log] is what workers
//! have done. A [leg] makes the run again from those on a worker, and drives it with the ordinary runner.
//!
//! - An object is only ever created, and never changed. Whoever finds its number taken has lost the run.
//! - A step is in the log, with its files, before the work that follows from it starts.
//! - Temporal holds ids and amounts. It may forget everything, and a resume goes on from the store.
//! - No secret is stored or sent.

pub mod batch;
pub mod bucket;
pub mod client;
mod files;
pub mod inbox;
pub mod leg;
pub mod log;
mod restore;
pub mod temporal;

/// Of everything in the store.
const VERSION: u32 = 1;

/// Reads a stored object, which has a `version`.
fn decode<T: serde::de::DeserializeOwned>(json: &[u8]) -> anyhow::Result<T> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        version: u32,
    }
    let Versioned { version } = serde_json::from_slice(json)?;
    anyhow::ensure!(version <= VERSION, "it has format {version}, which needs a later dip-fleet");
    Ok(serde_json::from_slice(json)?)
}

fn encode(value: &impl serde::Serialize) -> anyhow::Result<Vec<u8>> {
    #[derive(serde::Serialize)]
    struct Versioned<T> {
        version: u32,
        #[serde(flatten)]
        value: T,
    }
    Ok(serde_json::to_vec(&Versioned { version: VERSION, value })?)
}

/// A line of a worker's own log.
fn note(text: impl std::fmt::Display) {
    use std::io::Write;
    let text = dip_history::text::one_line(&text.to_string());
    let _ = writeln!(std::io::stderr(), "{} {text}", dip_engine::timestamp(dip_history::now()));
}
