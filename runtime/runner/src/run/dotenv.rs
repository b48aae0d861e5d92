//! The project's `.env` files, which an agent can read like any other.

use std::fs::DirEntry;
use std::path::{Path, PathBuf};

const TEMPLATES: [&str; 4] = [".example", ".sample", ".template", ".dist"];
/// Folders of other people's code, or of a build's.
const FOREIGN: [&str; 4] = ["node_modules", "target", "vendor", "venv"];
/// Keeps the start of a run quick in a tree of any size.
const MOST_FOLDERS: usize = 1000;

/// The variables in `.env`, `.env.local` and their like, below `directory` and up to its repository's root.
pub fn variables(directory: &Path) -> Vec<(String, String)> {
    let depth = directory.ancestors().position(|above| above.join(".git").exists());
    let above = directory.ancestors().skip(1).take(depth.unwrap_or(0)).map(Path::to_path_buf);
    let directories = above.chain(folders(directory));
    let entries = directories.filter_map(|it| it.read_dir().ok()).flatten().flatten();
    let files = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_dotenv));
    let files = files.map(|entry| entry.path()).filter(|path| path.is_file());
    files.flat_map(|path| dip_llm::dotenv::variables(&path)).collect()
}

/// `top` and the project's own folders in it, the shallowest first. No link is followed.
fn folders(top: &Path) -> Vec<PathBuf> {
    let is_own = |entry: &DirEntry| {
        entry.file_type().is_ok_and(|kind| kind.is_dir())
            && entry
                .file_name()
                .to_str()
                .is_some_and(|name| !name.starts_with('.') && !FOREIGN.contains(&name))
    };
    let (mut found, mut next) = (vec![top.to_path_buf()], 0);
    while next < found.len() && found.len() < MOST_FOLDERS {
        let entries = found[next].read_dir().into_iter().flatten().flatten();
        found.extend(entries.filter(is_own).map(|entry| entry.path()));
        next += 1;
    }
    found.truncate(MOST_FOLDERS);
    found
}

fn is_dotenv(name: &str) -> bool {
    name == ".env"
        || (name.starts_with(".env.") && !TEMPLATES.iter().any(|end| name.ends_with(end)))
}
