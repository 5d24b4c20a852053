//! Hands border rows between two bands once a sweep.
//!
//! A substep of a small cloth lasts microseconds, far less than waking a sleeping thread, so the
//! receiver spins. Only neighbours wait for each other; there is no barrier across all threads.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use crate::crew::spin_until;

/// Two slots suffice: a band cannot send twice more before it has received once.
#[repr(align(128))]
struct Mailbox<T> {
    sent: AtomicU64,
    slots: [Mutex<Vec<T>>; 2],
}

/// One band's end of a connection. Sending and receiving must alternate.
pub struct Link<T> {
    outgoing: Arc<Mailbox<T>>,
    incoming: Arc<Mailbox<T>>,
    received: u64,
}

impl<T: Copy> Link<T> {
    pub fn pair() -> [Self; 2] {
        let mailboxes = [(); 2].map(|()| Arc::new(Mailbox { sent: AtomicU64::new(0), slots: Default::default() }));
        [0, 1].map(|end| Self { outgoing: mailboxes[end].clone(), incoming: mailboxes[1 - end].clone(), received: 0 })
    }

    pub fn send(&self, items: &[T]) {
        let slot = &self.outgoing.slots[self.received as usize % 2];
        items.clone_into(&mut slot.lock().unwrap_or_else(PoisonError::into_inner));
        self.outgoing.sent.store(self.received + 1, Ordering::Release);
    }

    pub fn receive(&mut self, items: &mut [T]) {
        spin_until(|| self.incoming.sent.load(Ordering::Acquire) > self.received);
        let slot = &self.incoming.slots[self.received as usize % 2];
        items.copy_from_slice(&slot.lock().unwrap_or_else(PoisonError::into_inner));
        self.received += 1;
    }
}
