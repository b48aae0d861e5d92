//! The sandbox on Linux: Landlock for files and signals, and seccomp for the network.

use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use landlock::{
    ABI, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, Scope,
};
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};
use tokio::process::{Child, Command};

use super::Rules;

/// The last ruleset that was built. Building one opens every entry of the home directory.
#[derive(Debug, Default)]
pub struct Cache(Mutex<Option<Built>>);

#[derive(Debug)]
struct Built {
    rules: Rules,
    ruleset: RulesetCreated,
    /// It holds while these stay the same.
    seen: Vec<(PathBuf, Look, Option<Stamp>)>,
}

#[derive(Clone, Copy, Debug)]
enum Look {
    Identity,
    Entries,
}

/// An inode, and when its entries last changed, if that matters.
type Stamp = (u64, Option<SystemTime>);

/// Both bind a thread and its children for good, so a thread is spent on each command. That costs less than a fork.
pub fn spawn(rules: &Rules, cache: &Cache, command: &mut Command) -> io::Result<Child> {
    let ruleset = cache.ruleset(rules)?;
    let runtime = tokio::runtime::Handle::current();
    let spawn = || {
        let _inside = runtime.enter();
        ruleset.restrict_self().map_err(io::Error::other)?;
        give_up_powers()?;
        if rules.is_offline {
            go_offline().map_err(io::Error::other)?;
        }
        command.spawn()
    };
    std::thread::scope(|scope| scope.spawn(spawn).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

impl Cache {
    fn ruleset(&self, rules: &Rules) -> io::Result<RulesetCreated> {
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let holds = |built: &Built| {
            built.rules == *rules
                && built.seen.iter().all(|(path, look, then)| look.at(path) == *then)
        };
        let built = last.take().filter(holds).map_or_else(|| build(rules), Ok);
        last.insert(built.map_err(io::Error::other)?).ruleset.try_clone()
    }
}

impl Look {
    fn at(self, path: &Path) -> Option<Stamp> {
        let found = path.symlink_metadata().ok()?;
        Some((found.ino(), found.modified().ok().filter(|_| matches!(self, Self::Entries))))
    }
}

fn build(rules: &Rules) -> Result<Built, RulesetError> {
    // The first that also guards truncation, from Linux 6.2.
    let (read, mut write) = (AccessFs::ReadFile | AccessFs::ReadDir, AccessFs::from_write(ABI::V3));
    let mut ruleset = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(read | write)?
        .set_compatibility(CompatLevel::BestEffort);
    if rules.is_strict {
        ruleset = ruleset.scope(Scope::Signal)?;
    }
    if rules.is_offline {
        // A service such as Docker would be a way to the network.
        ruleset = ruleset.scope(Scope::AbstractUnixSocket)?.handle_access(AccessFs::ResolveUnix)?;
        write |= AccessFs::ResolveUnix;
    }
    // A device node would be a way around the sandbox, for root.
    write &= !(AccessFs::MakeBlock | AccessFs::MakeChar);

    let named = rules.readable.iter().chain(&rules.writable);
    let seen = named.map(|path| (path.clone(), Look::Identity, Look::Identity.at(path))).collect();
    let mut built = Built { rules: rules.clone(), ruleset: ruleset.create()?, seen };
    let unread: Vec<_> = rules.hidden.iter().chain(&rules.home).cloned().collect();
    let root = Path::new("/");
    allow(&mut built, root, read, &unread)?;
    // Names are no secret, and a directory above a hidden one must stay listable.
    if rules.home.is_none() {
        allow(&mut built, root, AccessFs::ReadDir.into(), &[])?;
    }
    for path in &rules.readable {
        allow(&mut built, path, read, &rules.hidden)?;
    }
    for path in &rules.writable {
        allow(&mut built, path, read | write, &rules.hidden)?;
    }
    Ok(built)
}

/// Landlock cannot take back part of what it allows. So a directory that holds an exception is allowed entry by entry,
/// and nothing can be added to it.
fn allow(
    built: &mut Built,
    path: &Path,
    access: BitFlags<AccessFs>,
    except: &[PathBuf],
) -> Result<(), RulesetError> {
    if except.iter().any(|it| path.starts_with(it)) {
        return Ok(());
    }
    if except.iter().any(|it| it.starts_with(path)) {
        built.seen.push((path.to_owned(), Look::Entries, Look::Entries.at(path)));
        let mut entries = fs::read_dir(path).into_iter().flatten().flatten();
        return entries.try_for_each(|entry| allow(built, &entry.path(), access, except));
    }
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    // What is missing, or has become a symlink, stays closed.
    if let Ok(opened) = openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
        (&mut built.ruleset).add_rule(PathBeneath::new(opened, access))?;
    }
    Ok(())
}

/// With these, root could read `dip`'s environment in `/proc`, or change the kernel.
fn give_up_powers() -> io::Result<()> {
    let powers = CapabilitySet::SYS_ADMIN
        | CapabilitySet::PERFMON
        | CapabilitySet::BPF
        | CapabilitySet::SYS_MODULE
        | CapabilitySet::SYS_RAWIO;
    let mut sets = capabilities(None)?;
    for set in [&mut sets.effective, &mut sets.permitted, &mut sets.inheritable] {
        set.remove(powers);
    }
    Ok(set_capabilities(None, sets)?)
}

/// Refuses every socket but a Unix one, and io_uring, which can open sockets by itself.
fn go_offline() -> Result<(), seccompiler::Error> {
    let unix = libc::AF_UNIX.cast_unsigned().into();
    let is_not_unix = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, unix)?;
    let calls = [
        (libc::SYS_socket, vec![SeccompRule::new(vec![is_not_unix])?]),
        (libc::SYS_io_uring_setup, Vec::new()),
    ];
    let refusal = SeccompAction::Errno(libc::ENETUNREACH.cast_unsigned());
    let architecture = std::env::consts::ARCH.try_into()?;
    let filter = SeccompFilter::new(calls.into(), SeccompAction::Allow, refusal, architecture)?;
    seccompiler::apply_filter(&BpfProgram::try_from(filter)?)
}
