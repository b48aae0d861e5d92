//! Takes the terminal over, and gives it back however the process ends.

use std::io::{self, BufWriter, IsTerminal, Stdout};
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use ratatui::backend::CrosstermBackend;
use ratatui::style::Color;
use ratatui::{Frame, Terminal};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// A job in the shell's background would be suspended for touching the terminal.
pub fn is_possible() -> bool {
    io::stdout().is_terminal()
        && rustix::termios::tcgetpgrp(io::stdin()) == Ok(rustix::process::getpgrp())
        && rustix::termios::tcgetwinsize(io::stdout()).is_ok_and(|size| size.ws_col > 0)
        && std::env::var_os("TERM").is_some_and(|name| name != "dumb")
}

pub fn exit_now() -> ! {
    // Held to the end, so that no frame is drawn on the shell's screen.
    let _out = IS_TAKEN.load(SeqCst).then(|| io::stdout().lock());
    restore();
    std::process::exit(1)
}

pub struct Screen {
    /// Its own `drop` panics on a terminal that has hung up.
    terminal: ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
    signalled: Arc<AtomicBool>,
    has_colour: bool,
}

impl Screen {
    pub fn enter(catches_signals: bool) -> io::Result<Self> {
        let screen = Self {
            terminal: ManuallyDrop::new(Terminal::new(CrosstermBackend::new(BufWriter::new(
                io::stdout(),
            )))?),
            signalled: Arc::default(),
            has_colour: std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
        };
        for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().filter(|_| catches_signals) {
            signal_hook::flag::register(signal, screen.signalled.clone())?;
        }
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
        }));
        IS_TAKEN.store(true, SeqCst);
        terminal::enable_raw_mode()?;
        execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste)?;
        Ok(screen)
    }

    pub fn is_signalled(&self) -> bool {
        self.signalled.load(SeqCst)
    }

    pub fn draw(&mut self, draw: impl FnOnce(&mut Frame)) -> io::Result<()> {
        if !IS_TAKEN.load(SeqCst) {
            return Err(io::Error::other("dip has panicked"));
        }
        let drawn = self.terminal.draw(|frame| {
            draw(frame);
            for cell in frame.buffer_mut().content.iter_mut().filter(|_| !self.has_colour) {
                cell.set_fg(Color::Reset).set_bg(Color::Reset);
            }
        });
        drawn.map(drop)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}

fn restore() {
    if IS_TAKEN.swap(false, SeqCst) {
        let _ = terminal::disable_raw_mode();
        let _ = execute!(io::stdout(), DisableBracketedPaste, LeaveAlternateScreen, cursor::Show);
    }
}
