//! The store's log and the legs over it, in a directory. What needs Temporal is in `tests/peers/fleet`.

mod legs;
mod log;
mod repositories;
mod settings;

use dip_exec::Environment;
use dip_fleet::bucket::Bucket;

fn bucket(directory: &std::path::Path) -> Bucket {
    let address = format!("file://{}", directory.display());
    Bucket::of(&Environment::default().with("DIP_STORE", address)).unwrap()
}
