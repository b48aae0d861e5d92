//! Confines a command's writes with Landlock.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use tokio::process::{Child, Command};

/// The directories under which a command may write. It may still read and run anything.
///
/// They are held open, so that a symlink put in the place of one later leads nowhere new.
#[derive(Clone, Debug)]
pub struct Confinement {
    writable: Arc<[OwnedFd]>,
}

impl Confinement {
    pub fn new(writable: Vec<OwnedFd>) -> Self {
        Self { writable: writable.into() }
    }

    /// Whether the kernel has Landlock ABI 3 (Linux 6.2), the first that also guards truncation.
    pub fn is_available() -> bool {
        kernel::is_available()
    }

    /// Landlock binds a thread and its children for good, so a thread is spent on each command.
    pub(crate) fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        let runtime = tokio::runtime::Handle::current();
        let spawn = || {
            let _inside = runtime.enter();
            kernel::confine_thread(&self.writable)?;
            command.spawn()
        };
        std::thread::scope(|scope| scope.spawn(spawn).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

#[cfg(target_os = "linux")]
mod kernel {
    use std::fs::File;
    use std::io;
    use std::os::fd::OwnedFd;

    use landlock::{
        ABI, AccessFs, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreated,
        RulesetCreatedAttr, RulesetError,
    };

    pub fn is_available() -> bool {
        ruleset().is_ok()
    }

    pub fn confine_thread(writable: &[OwnedFd]) -> io::Result<()> {
        let null = File::open("/dev/null")?;
        let confine = || {
            let null = PathBeneath::new(null, AccessFs::WriteFile | AccessFs::Truncate);
            // A device node would be a way around the jail, for root.
            let access =
                AccessFs::from_write(ABI::V3) & !(AccessFs::MakeBlock | AccessFs::MakeChar);
            let mut rules = ruleset()?.add_rule(null)?;
            for directory in writable {
                rules = rules.add_rule(PathBeneath::new(directory, access))?;
            }
            rules.restrict_self()
        };
        confine().map(drop).map_err(io::Error::other)
    }

    fn ruleset() -> Result<RulesetCreated, RulesetError> {
        Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessFs::from_write(ABI::V3))?
            .create()
    }
}

#[cfg(not(target_os = "linux"))]
mod kernel {
    pub fn is_available() -> bool {
        false
    }

    pub fn confine_thread(_: &[std::os::fd::OwnedFd]) -> std::io::Result<()> {
        Err(std::io::Error::other("only Linux has Landlock"))
    }
}
