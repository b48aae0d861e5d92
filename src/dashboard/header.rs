//! The top two lines: which run this is, how it stands, and its spend against its budget.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Color, Stylize};
use ratatui::text::{Line, Span, Text};

use super::Dashboard;
use crate::output::{one_line, units};

impl Dashboard {
    pub(super) fn draw_header(&self, frame: &mut Frame, area: Rect) {
        let (name, id) = (one_line(&self.plan.workflow().name), one_line(&self.view.setup.run_id));
        let title = [
            " ".into(),
            self.standing().bold().reversed(),
            format!(" {name}").bold(),
            format!("  run {id}").dim(),
        ];
        frame.render_widget(
            Text::from_iter([Line::from_iter(title), self.meters(area.width)]),
            area,
        );
    }

    fn standing(&self) -> Span<'static> {
        match &self.view.end {
            Some(end) if end.status.is_success() => format!(" {} ", end.status).green(),
            Some(end) => format!(" {} ", end.status).red(),
            None if self.is_over => " crashed ".red(),
            None if self.is_stopping || self.view.stopping.is_some() => " stopping ".yellow(),
            None if !self.gates.is_empty() => " waiting for you ".yellow(),
            None => " running ".cyan(),
        }
    }

    fn meters(&self, width: u16) -> Line<'static> {
        let (budget, spend) =
            (self.view.setup.budget.or(self.plan.workflow().budget), self.view.spend);
        let elapsed = self.view.elapsed_by(self.now());
        let dollars = budget.cost_cents.map(|cents| cents as f64 / 100.0);
        let time = budget.wall_time.map(|limit| limit.as_millis() as u64);
        let meters = [
            (
                "cost",
                units::dollars(spend.cost_usd),
                dollars.map(|it| (units::dollars(it), spend.cost_usd / it)),
            ),
            (
                "tokens",
                units::tokens_of(spend),
                budget.tokens.map(|it| (units::tokens(it), spend.tokens() as f64 / it as f64)),
            ),
            (
                "time",
                units::time(elapsed),
                time.map(|it| (units::time(it), elapsed as f64 / it as f64)),
            ),
        ];
        let with_bars_of = |cells: usize| {
            let mut line = Line::default();
            for (name, used, limit) in &meters {
                line.extend([format!(" {name} ").dim(), used.clone().bold()]);
                if let Some((limit, share)) = limit {
                    line.push_span(format!(" of {limit} ").dim());
                    line.extend(bar(*share, cells));
                }
                line.push_span(" ");
            }
            line
        };
        let fitting =
            [16, 8, 4, 3].into_iter().map(with_bars_of).find(|it| it.width() <= width.into());
        fitting.unwrap_or_else(|| with_bars_of(0))
    }
}

fn bar(share: f64, cells: usize) -> [Span<'static>; 2] {
    let colour = match share {
        0.9.. => Color::Red,
        0.7.. => Color::Yellow,
        _ => Color::Green,
    };
    let full = ((share * cells as f64).ceil() as usize).min(cells);
    ["━".repeat(full).fg(colour), "─".repeat(cells - full).dim()]
}
