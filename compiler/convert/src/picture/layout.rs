//! Places boxes in rows, so that the lines between neighbouring rows are short and rarely cross.
//!
//! It makes a fixed number of sweeps, which keeps its time close to linear.

const ORDERING_SWEEPS: usize = 12;
const PLACING_SWEEPS: usize = 40;
const ROW_GAP: f64 = 22.0;
const BOX_GAP: f64 = 20.0;
pub const MARGIN: f64 = 20.0;

#[derive(Default)]
pub struct Layout {
    pub items: Vec<Item>,
    rows: Vec<Vec<usize>>,
    pub width: f64,
    pub height: f64,
}

#[derive(Default)]
pub struct Item {
    pub row: usize,
    pub width: f64,
    pub height: f64,
    /// The centre.
    pub x: f64,
    pub y: f64,
    pub row_height: f64,
    /// The items joined to this one in the rows above and below, and how hard each pulls.
    neighbours: [Vec<(usize, f64)>; 2],
}

/// A place, and how hard it pulls.
type Pull = (f64, f64);

const ABOVE: usize = 0;
const BELOW: usize = 1;

impl Layout {
    pub fn add(&mut self, row: usize, (width, height): (f64, f64)) -> usize {
        if self.rows.len() <= row {
            self.rows.resize(row + 1, Vec::new());
        }
        self.rows[row].push(self.items.len());
        self.items.push(Item { row, width, height, ..Item::default() });
        self.items.len() - 1
    }

    /// Joins two items of neighbouring rows.
    pub fn join(&mut self, one: usize, other: usize, pull: f64) {
        let side = if self.items[one].row < self.items[other].row { BELOW } else { ABOVE };
        self.items[one].neighbours[side].push((other, pull));
        self.items[other].neighbours[1 - side].push((one, pull));
    }

    pub fn solve(&mut self) {
        self.order();
        for sweep in 0..PLACING_SWEEPS {
            // Early sweeps carry positions from end to end. Later ones settle and straighten.
            let sides: &[usize] = if sweep < 3 { &[sweep % 2] } else { &[ABOVE, BELOW] };
            for row in self.sweep(sweep) {
                self.place(row, sides, sweep >= PLACING_SWEEPS / 2);
            }
        }
        self.frame();
    }

    /// The rows, downwards and upwards in turn.
    fn sweep(&self, sweep: usize) -> impl Iterator<Item = usize> + use<> {
        let count = self.rows.len();
        (0..count).map(move |row| if sweep % 2 == ABOVE { row } else { count - 1 - row })
    }

    /// Sorts each row by where its items' neighbours are, and keeps the best order seen.
    fn order(&mut self) {
        (0..self.rows.len()).for_each(|row| self.number(row));
        let mut best = (usize::MAX, Vec::new());
        for sweep in 0..ORDERING_SWEEPS {
            for row in self.sweep(sweep) {
                let items = &self.items;
                let centre = |&item: &usize| mean(&self.pulls(item, &[sweep % 2]));
                let keys: Vec<_> = self.rows[row].iter().map(centre).collect();
                let mut movable: Vec<_> = keys
                    .iter()
                    .zip(&self.rows[row])
                    .filter_map(|(key, &item)| Some(((*key)?, item)))
                    .collect();
                // Ties flip now and then, to get out of a rut.
                let tie = |item: usize| if sweep % 4 < 2 { items[item].x } else { -items[item].x };
                movable.sort_by(|a, b| a.0.total_cmp(&b.0).then(tie(a.1).total_cmp(&tie(b.1))));
                let slots = self.rows[row].iter_mut().zip(&keys).filter(|(_, key)| key.is_some());
                slots.zip(movable).for_each(|((slot, _), (_, item))| *slot = item);
                self.number(row);
            }
            let crossings = self.rows.iter().map(|row| self.crossings_below(row)).sum();
            if crossings < best.0 {
                best = (crossings, self.rows.clone());
            }
        }
        self.rows = best.1;
    }

    /// While rows are ordered, `x` is an item's position in its row.
    fn number(&mut self, row: usize) {
        for (position, &item) in self.rows[row].iter().enumerate() {
            self.items[item].x = position as f64;
        }
    }

    fn crossings_below(&self, row: &[usize]) -> usize {
        let mut ends: Vec<f64> = Vec::new();
        let mut crossings = 0;
        for &item in row {
            let mut own = self.pulls(item, &[BELOW]);
            own.sort_by(|a, b| a.0.total_cmp(&b.0));
            for (end, _) in own {
                let at = ends.partition_point(|&earlier| earlier <= end);
                crossings += ends.len() - at;
                ends.insert(at, end);
            }
        }
        crossings
    }

    /// Where the item's neighbours on `sides` are, and how hard each pulls.
    fn pulls(&self, item: usize, sides: &[usize]) -> Vec<Pull> {
        let neighbours = sides.iter().flat_map(|&side| &self.items[item].neighbours[side]);
        neighbours.map(|&(other, pull)| (self.items[other].x, pull)).collect()
    }

    /// Moves a row's items as near to their neighbours as their order and widths allow. Items
    /// that would overlap are pooled, and move as one.
    fn place(&mut self, row: usize, sides: &[usize], straighten: bool) {
        let centre = |pulls: &mut Vec<_>| if straighten { median(pulls) } else { mean(pulls) };
        let mut offsets = Vec::new();
        let mut edge = 0.0;
        // Each pool has its size, what pulls on it, and where that puts the row's left edge.
        let mut pools: Vec<(usize, Vec<Pull>, f64)> = Vec::new();
        for &item in &self.rows[row] {
            let offset = edge + self.items[item].width / 2.0;
            edge += self.items[item].width + BOX_GAP;
            offsets.push(offset);
            let mut pulls = self.pulls(item, sides);
            if pulls.is_empty() {
                pulls.push((self.items[item].x, 0.01));
            }
            pulls.iter_mut().for_each(|(x, _)| *x -= offset);
            let (mut size, mut at) = (1, centre(&mut pulls).unwrap_or(0.0));
            while let Some((others, mut more, _)) = pools.pop_if(|pool| pool.2 > at) {
                // The pool stands in for its members, so that a wide row costs no more than its length.
                let weight = more.iter().map(|(_, pull)| pull).sum();
                if more.len() > 32 {
                    more = vec![(centre(&mut more).unwrap_or(0.0), weight)];
                }
                pulls.append(&mut more);
                (size, at) = (size + others, centre(&mut pulls).unwrap_or(0.0));
            }
            pools.push((size, pulls, at));
        }
        let places = pools.iter().flat_map(|&(size, _, at)| std::iter::repeat_n(at, size));
        for ((&item, offset), at) in self.rows[row].iter().zip(offsets).zip(places) {
            self.items[item].x = at + offset;
        }
    }

    /// Stacks the rows, and moves everything inside the margins.
    fn frame(&mut self) {
        let left = self.items.iter().map(|item| item.x - item.width / 2.0).fold(f64::MAX, f64::min);
        let mut top = MARGIN;
        for row in &self.rows {
            let height = row.iter().map(|&item| self.items[item].height).fold(0.0, f64::max);
            let mut reach: f64 = 0.0;
            for &index in row {
                let below = self.pulls(index, &[BELOW]);
                let item = &mut self.items[index];
                reach = below.iter().map(|(x, _)| (x - item.x).abs()).fold(reach, f64::max);
                item.x += MARGIN - left;
                (item.y, item.row_height) = (top + height / 2.0, height);
                self.width = self.width.max(item.x + item.width / 2.0 + MARGIN);
            }
            self.height = top + height + MARGIN;
            // Lines that travel far sideways need more room to stay apart.
            top += height + ROW_GAP + (reach / 10.0).min(2.0 * ROW_GAP);
        }
    }
}

fn mean(pulls: &[Pull]) -> Option<f64> {
    let total: f64 = pulls.iter().map(|(_, pull)| pull).sum();
    (total > 0.0).then(|| pulls.iter().map(|(x, pull)| x * pull).sum::<f64>() / total)
}

/// The weighted median, or midway between two when the pulls balance.
fn median(pulls: &mut [Pull]) -> Option<f64> {
    pulls.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut balance = -pulls.iter().map(|(_, pull)| pull).sum::<f64>();
    let at = pulls.iter().position(|(_, pull)| {
        balance += 2.0 * pull;
        balance > -1e-6
    })?;
    let next = pulls.get(at + 1).filter(|_| balance < 1e-6).unwrap_or(&pulls[at]);
    Some(f64::midpoint(pulls[at].0, next.0))
}
