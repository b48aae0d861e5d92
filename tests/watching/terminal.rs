//! `dip` on a real pseudo-terminal, whose screen a test reads as a person would.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::Child;
use std::time::{Duration, Instant};

use dip_sandbox::Sandbox;
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, LocalModes, Winsize};

pub const UP: &str = "\x1b[A";
pub const DOWN: &str = "\x1b[B";
pub const HOME: &str = "\x1b[H";
pub const PAGE_DOWN: &str = "\x1b[6~";
pub const ESC: &str = "\x1b";
pub const CTRL_C: &str = "\x03";

pub struct Terminal {
    /// `None` once it has hung up.
    master: Option<File>,
    device: File,
    child: Child,
    pub parser: vt100::Parser,
    /// All that the program has written.
    pub raw: Vec<u8>,
}

impl Terminal {
    /// It begins at 80x24.
    pub fn open(sandbox: &Sandbox, args: &[&str]) -> Self {
        let master =
            pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        pty::grantpt(&master).and_then(|()| pty::unlockpt(&master)).unwrap();
        rustix::fs::fcntl_setfl(&master, OFlags::NONBLOCK).unwrap();
        let (name, flags) = (
            pty::ptsname(&master, Vec::new()).unwrap(),
            OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC,
        );
        let device = File::from(rustix::fs::open(name, flags, Mode::empty()).unwrap());
        set_size(&device, 80, 24);

        let (mut command, end) = (sandbox.command(args), || device.try_clone().unwrap());
        command.env("TERM", "xterm-256color").stdin(end()).stdout(end()).stderr(end());
        let take_control = || {
            rustix::process::setsid()?;
            Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
        };
        // SAFETY: the closure makes two system calls, and neither allocates nor locks.
        let child = unsafe { command.pre_exec(take_control) }.spawn().unwrap();
        let parser = vt100::Parser::default();
        Self { master: Some(master.into()), device, child, parser, raw: Vec::new() }
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.master.as_ref().unwrap().write_all(keys.as_bytes()).unwrap();
        self
    }

    /// The emulated screen keeps its size.
    pub fn resize(&mut self, columns: u16, rows: u16) -> &mut Self {
        set_size(&self.device, columns, rows);
        self
    }

    pub fn signal(&mut self, signal: Signal) -> &mut Self {
        rustix::process::kill_process(Pid::from_child(&self.child), signal).unwrap();
        self
    }

    /// Stops or restarts the output, so that a write waits.
    pub fn flow(&mut self, action: termios::Action) -> &mut Self {
        termios::tcflow(&self.device, action).unwrap();
        self
    }

    /// As when a window is closed or a connection drops.
    pub fn hang_up(&mut self) -> &mut Self {
        self.master = None;
        self
    }

    pub fn text(&self) -> String {
        self.parser.screen().rows(0, u16::MAX).collect::<Vec<_>>().join("\n")
    }

    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        self.until(&format!("it shows {text:?}"), |it| it.text().contains(text))
    }

    /// Waits for a gate's dialog. The log has the question a moment before that takes keys.
    #[track_caller]
    pub fn asks(&mut self, text: &str) -> &mut Self {
        self.shows("Esc see the log").shows(text)
    }

    #[track_caller]
    pub fn hides(&mut self, text: &str) -> &mut Self {
        self.until(&format!("{text:?} is gone"), |it| !it.text().contains(text))
    }

    /// Waits for the exit, and checks that the terminal is as it was found.
    #[track_caller]
    pub fn exits(&mut self, code: i32) -> &mut Self {
        self.until("it exits", |it| it.child.try_wait().unwrap().is_some()).read();
        assert_eq!(self.child.wait().unwrap().code(), Some(code), "{}", self.text());
        if self.master.is_some() {
            let (screen, modes) = (self.parser.screen(), termios::tcgetattr(&self.device).unwrap());
            assert!(
                !screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste()
            );
            assert!(modes.local_modes.contains(LocalModes::ECHO | LocalModes::ICANON));
        }
        self
    }

    /// The deadline only keeps a broken test from hanging.
    #[track_caller]
    pub fn until(&mut self, what: &str, mut holds: impl FnMut(&mut Self) -> bool) -> &mut Self {
        let deadline = Instant::now() + Duration::from_secs(60);
        while !holds(self.read()) {
            assert!(Instant::now() < deadline, "gave up waiting until {what}:\n{}", self.text());
            std::thread::sleep(Duration::from_millis(10));
        }
        self
    }

    fn read(&mut self) -> &mut Self {
        let from = self.raw.len();
        // It ends with an error once there is nothing more for now.
        let _ = self.master.as_ref().map(|mut master| master.read_to_end(&mut self.raw));
        self.parser.process(&self.raw[from..]);
        self
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn set_size(device: &File, ws_col: u16, ws_row: u16) {
    termios::tcsetwinsize(device, Winsize { ws_col, ws_row, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
}
