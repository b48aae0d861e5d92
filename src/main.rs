//! The `dip` command line.

mod commands;
mod compat;
mod dashboard;
mod diagnostics;
mod help;
mod live;
mod load;
mod output;
mod runs;
mod save;
mod starters;
mod tool;

// Trees and summaries are many small allocations, at which the system's allocator is slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    compat::enter()
}
