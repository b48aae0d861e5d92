//! `dip lsp`.

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Lsp {
    /// The only transport there is; some editors always pass this
    #[arg(long, hide = true)]
    stdio: bool,
}

impl Lsp {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let directory = |name| env::var_os(name).map(PathBuf::from).filter(|it| it.is_absolute());
        let cache = directory("XDG_CACHE_HOME").or_else(|| Some(directory("HOME")?.join(".cache")));
        let was_shut_down = dip_lsp::serve_stdio(cache.map(|cache| cache.join("dip")))?;
        Ok(if was_shut_down { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
