//! Where ordinary work needs to write and read.

use std::fs;
use std::path::{Path, PathBuf};

use super::real;
use crate::Environment;

/// A package cache: the program that fills it, the variable that moves its base, the base under the home directory,
/// and the parts of the base that are cache. The rest holds programs and settings, which the user later runs unconfined.
const PACKAGE_CACHES: [(&str, &str, &str, &[&str]); 14] = [
    ("cargo", "CARGO_HOME", ".cargo", &["registry", "git"]),
    ("npm", "npm_config_cache", ".npm", &[""]),
    ("pnpm", "PNPM_HOME", ".local/share/pnpm", &["store"]),
    ("yarn", "YARN_GLOBAL_FOLDER", ".yarn/berry", &[""]),
    ("bun", "BUN_INSTALL", ".bun", &["install/cache"]),
    ("go", "GOPATH", "go", &["pkg"]),
    ("mvn", "", ".m2", &["repository", "wrapper"]),
    ("gradle", "GRADLE_USER_HOME", ".gradle", &["caches", "daemon", "native", "wrapper", ".tmp"]),
    ("sbt", "", ".ivy2", &[""]),
    ("dotnet", "NUGET_PACKAGES", ".nuget/packages", &[""]),
    ("bundle", "BUNDLE_USER_CACHE", ".bundle/cache", &[""]),
    ("composer", "COMPOSER_HOME", ".composer", &["cache"]),
    ("mix", "HEX_HOME", ".hex", &["packages"]),
    ("dart", "PUB_CACHE", ".pub-cache", &["hosted", "git"]),
];

/// Cargo keeps its locks and its record of use beside its settings.
const CARGO_FILES: [&str; 3] = [".package-cache", ".package-cache-mutate", ".global-cache"];

/// Each names a directory that is all cache, or all build output.
const CACHE_VARIABLES: &str = "CARGO_TARGET_DIR GOCACHE GOMODCACHE PIP_CACHE_DIR UV_CACHE_DIR YARN_CACHE_FOLDER CCACHE_DIR SCCACHE_DIR";

/// Under the home directory. Git stops at a settings file that it cannot read.
const TOOLCHAINS: &str = ".cargo/bin .cargo/config.toml .rustup .pyenv .nvm .volta .fnm .bun .deno .rbenv .rvm \
    .asdf .sdkman .ghcup .opam .dotnet .nix-profile sdk go/bin miniconda3 anaconda3 miniforge3 .local/bin .local/lib \
    .local/share/uv/python .local/share/mise .local/share/fnm .gitconfig .config/git/config .config/git/ignore \
    .config/git/attributes";

pub fn home(environment: &Environment) -> Option<PathBuf> {
    // Some containers have `/` for a home.
    named(environment, "HOME").filter(|home| home.parent().is_some())
}

/// Terminals, shared memory and graphics cards, but no disk.
pub fn devices() -> Vec<PathBuf> {
    let names =
        ["null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm", "dri", "kfd"];
    let entries = fs::read_dir("/dev").into_iter().flatten().flatten();
    let wanted = entries.filter(|entry| {
        entry.file_name().to_str().is_some_and(|it| names.contains(&it) || it.starts_with("nvidia"))
    });
    wanted.map(|entry| real(&entry.path())).collect()
}

pub fn temporary(environment: &Environment) -> Vec<PathBuf> {
    let mut places = vec![real("/tmp".as_ref()), real("/var/tmp".as_ref())];
    if let Some(own) = named(environment, "TMPDIR") {
        // On macOS it is `T`, and compilers keep their caches in the `C` beside it.
        let has_caches = cfg!(target_os = "macos") && own.ends_with("T");
        places.extend(has_caches.then(|| own.with_file_name("C")));
        places.push(own);
    }
    places
}

/// The kernel can open only what exists, so the cache of a program that is installed is made if it is missing.
pub fn package_caches(environment: &Environment) -> Vec<PathBuf> {
    let mut places: Vec<_> =
        CACHE_VARIABLES.split(' ').filter_map(|name| named(environment, name)).map(made).collect();
    let home = home(environment);
    for (program, variable, base, parts) in PACKAGE_CACHES {
        let base = named(environment, variable).or_else(|| Some(home.as_ref()?.join(base)));
        let Some(base) = base else { continue };
        if base.exists() || which::which_in(program, environment.get("PATH"), "/").is_ok() {
            places.extend(parts.iter().map(|part| made(real(&base.join(part)))));
        }
        if program == "cargo" {
            let files = CARGO_FILES.map(|name| base.join(name));
            for lock in &files[..2] {
                // Without them cargo would go on unlocked, beside another agent's.
                let _ = fs::File::create_new(lock);
            }
            places.extend(files);
        }
    }
    places
}

/// Where pip, uv, Go and most others keep theirs.
pub fn general_caches(environment: &Environment) -> Vec<PathBuf> {
    let under_home = |path| Some(real(&home(environment)?.join(path)));
    let general = named(environment, "XDG_CACHE_HOME").or_else(|| under_home(".cache"));
    general.map(made).into_iter().chain(under_home("Library/Caches")).collect()
}

/// What stays readable in the home directory: the usual toolchains, the package caches, and whatever is on the `PATH`.
pub fn toolchains(environment: &Environment) -> Vec<PathBuf> {
    let Some(home) = home(environment) else { return Vec::new() };
    let usual = TOOLCHAINS.split_whitespace().map(|path| home.join(path));
    let moved = ["RUSTUP_HOME", "VIRTUAL_ENV", "CONDA_PREFIX", "JAVA_HOME", "GOROOT"];
    let moved = moved.into_iter().filter_map(|name| named(environment, name));
    let path = std::env::split_paths(environment.get("PATH").unwrap_or_default());
    let all = usual.chain(moved).chain(path.filter(|it| it.is_absolute())).map(|it| real(&it));
    all.filter(|path| !home.starts_with(path)).chain(package_caches(environment)).collect()
}

/// The git data of the repository that a directory is in. A command can write a `.git` file that points anywhere, so
/// one counts only if what it points to points back.
pub fn git_data(directory: &Path) -> Vec<PathBuf> {
    let mut links = directory.ancestors().map(|above| above.join(".git"));
    let Some((link, found)) =
        links.find_map(|link| link.symlink_metadata().ok().map(|it| (link, it)))
    else {
        return Vec::new();
    };
    if found.is_dir() {
        return vec![link];
    }
    let pointer = |file: &Path, key: &str| {
        // Reading a FIFO would wait for ever.
        let text = fs::read_to_string(Some(file).filter(|file| file.is_file())?).ok()?;
        let target = text.lines().find_map(|line| line.trim().strip_prefix(key))?;
        file.parent()?.join(target).canonicalize().ok()
    };
    let shared = pointer(&link, "gitdir: ").and_then(|data| {
        if pointer(&data.join("gitdir"), "").as_ref() == Some(&link) {
            // A worktree's, which is `worktrees/NAME` in the repository's.
            let worktrees = data.parent().filter(|it| it.ends_with("worktrees"))?;
            worktrees.parent().filter(|it| it.join("HEAD").is_file()).map(Path::to_owned)
        } else {
            // A submodule's.
            let points_back =
                pointer(&data.join("config"), "worktree = ").as_deref() == link.parent();
            points_back.then_some(data)
        }
    });
    shared.into_iter().collect()
}

fn named(environment: &Environment, variable: &str) -> Option<PathBuf> {
    environment.get(variable).map(Path::new).filter(|path| path.is_absolute()).map(real)
}

fn made(directory: PathBuf) -> PathBuf {
    // If it cannot be made, no command could have made it either.
    let _ = fs::create_dir_all(&directory);
    directory
}
