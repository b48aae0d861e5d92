//! The project's `.env` files, which an agent can read like any other.

use std::path::Path;

const TEMPLATES: [&str; 4] = [".example", ".sample", ".template", ".dist"];

/// The variables in `.env`, `.env.local` and their like, from `directory` up to the root of its repository.
pub fn variables(directory: &Path) -> Vec<(String, String)> {
    let depth = directory.ancestors().position(|above| above.join(".git").exists());
    let directories = directory.ancestors().take(depth.unwrap_or(0) + 1);
    let entries = directories.filter_map(|it| it.read_dir().ok()).flatten().flatten();
    let files = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_dotenv));
    let files = files.map(|entry| entry.path()).filter(|path| path.is_file());
    files.flat_map(|path| dip_llm::dotenv::variables(&path)).collect()
}

fn is_dotenv(name: &str) -> bool {
    name == ".env"
        || (name.starts_with(".env.") && !TEMPLATES.iter().any(|end| name.ends_with(end)))
}
