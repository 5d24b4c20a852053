//! Sums over all bands of a cloth, with the same bits however its rows are divided.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use glam::DVec3;

use crate::crew::spin_until;

struct Board {
    bands: u64,
    arrivals: AtomicU64,
    /// The bits of each row's values. Two sets suffice: no band can be two rounds ahead of another.
    rows: [Vec<[AtomicU64; 3]>; 2],
}

/// One band's place at the board. Clone it before the first round.
#[derive(Clone)]
pub struct Team {
    board: Arc<Board>,
    rounds: u64,
}

impl Team {
    pub fn new(bands: usize, rows: usize) -> Self {
        let blank = |()| (0..if bands > 1 { rows } else { 0 }).map(|_| Default::default()).collect();
        Self {
            board: Arc::new(Board { bands: bands as u64, arrivals: AtomicU64::new(0), rows: [(); 2].map(blank) }),
            rounds: 0,
        }
    }

    /// Waits for the values of the other bands' rows.
    pub fn combine(
        &mut self,
        first_row: usize,
        values: impl Iterator<Item = DVec3>,
        fold: fn(DVec3, DVec3) -> DVec3,
    ) -> DVec3 {
        let Board { bands, arrivals, rows } = &*self.board;
        if *bands == 1 {
            return values.fold(DVec3::ZERO, fold);
        }
        let rows = &rows[self.rounds as usize % 2];
        for (row, value) in rows[first_row..].iter().zip(values) {
            row.iter().zip(value.to_array()).for_each(|(cell, value)| cell.store(value.to_bits(), Ordering::Relaxed));
        }
        self.rounds += 1;
        arrivals.fetch_add(1, Ordering::AcqRel);
        spin_until(|| arrivals.load(Ordering::Acquire) >= self.rounds * bands);
        let read =
            |row: &[AtomicU64; 3]| DVec3::from(row.each_ref().map(|cell| f64::from_bits(cell.load(Ordering::Relaxed))));
        rows.iter().map(read).fold(DVec3::ZERO, fold)
    }
}
