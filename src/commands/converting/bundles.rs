//! What `pack`, `unpack` and `inspect` share.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use dip_convert::bundle::{Error, Manifest};
use serde_json::json;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::failure;
use crate::output::{count, print_json};

/// These codes are part of the bundle format.
pub fn exit_code(outcome: anyhow::Result<()>) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    failure::report(&error);
    ExitCode::from(match error.chain().find_map(|cause| cause.downcast_ref()) {
        Some(Error::Integrity(_)) => 2,
        Some(Error::Cancelled) => 4,
        _ if error.chain().any(|cause| cause.is::<io::Error>()) => 3,
        _ => 1,
    })
}

pub fn report(manifest: &Manifest, done: &str, path: &Path, is_json: bool) -> anyhow::Result<()> {
    let (files, identity) = (&manifest.files, manifest.identity());
    if is_json {
        print_json(
            &json!({ "path": path.to_string_lossy(), "identity": identity, "files": files }),
        )?;
    } else {
        let files = count(files.len(), "file");
        writeln!(io::stderr(), "{done} {files} into {} ({identity})", path.display())?;
    }
    Ok(())
}

/// Lets the work stop between two files, and clean up.
pub fn cancel_on_signal() -> io::Result<Arc<AtomicBool>> {
    let cancel = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        // A second signal does not wait.
        signal_hook::flag::register_conditional_shutdown(signal, 4, cancel.clone())?;
        signal_hook::flag::register(signal, cancel.clone())?;
    }
    Ok(cancel)
}
