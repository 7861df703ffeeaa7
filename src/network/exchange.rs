//! How threads tell one another what they have found, and wait for one another in doing so.

use std::sync::RwLock;
use std::sync::atomic::{AtomicU64, Ordering};

#[derive(Default)]
pub(super) struct Message {
    pub spikes: Vec<u32>,
    pub values: Vec<f64>,
    /// Whether the run is to end here.
    pub is_last: bool,
}

/// Alone on its cache lines.
#[derive(Default)]
#[repr(align(128))]
struct Apart<T>(T);

/// A thread is never more than one round ahead of another, so two messages serve in turn.
#[derive(Default)]
struct Mailbox {
    rounds: Apart<AtomicU64>,
    messages: [Apart<RwLock<Message>>; 2],
}

pub(super) struct Exchange(Vec<Mailbox>);

impl Exchange {
    pub fn new(threads: usize) -> Self {
        Self((0..threads).map(|_| Mailbox::default()).collect())
    }

    pub fn member(&self, thread: usize) -> Member<'_> {
        Member { mailboxes: &self.0, thread, rounds: 0, outbox: Message::default() }
    }
}

pub(super) struct Member<'e> {
    mailboxes: &'e [Mailbox],
    pub thread: usize,
    rounds: u64,
    pub outbox: Message,
}

impl Member<'_> {
    pub fn threads(&self) -> usize {
        self.mailboxes.len()
    }

    /// Sends the outbox, and reads every thread's message in order. Returns whether the run goes on.
    #[inline]
    pub fn exchange(&mut self, mut read: impl FnMut(usize, &Message)) -> bool {
        let mut goes_on = !self.outbox.is_last;
        if self.threads() == 1 {
            read(0, &self.outbox);
        } else {
            let (side, own) = (self.rounds as usize % 2, &self.mailboxes[self.thread]);
            self.rounds += 1;
            std::mem::swap(
                &mut *own.messages[side].0.write().expect("no thread panics with a lock"),
                &mut self.outbox,
            );
            own.rounds.0.store(self.rounds, Ordering::Release);
            for (thread, mailbox) in self.mailboxes.iter().enumerate() {
                let rounds = wait(&mailbox.rounds.0, self.rounds);
                if rounds == u64::MAX {
                    return false;
                }
                let message = mailbox.messages[side].0.read().expect("no thread panics with a lock");
                goes_on &= !message.is_last;
                read(thread, &message);
            }
        }
        self.outbox.spikes.clear();
        self.outbox.values.clear();
        goes_on
    }
}

/// A step takes microseconds, which is less than it takes to wake a thread. Yielding lets the others run if
/// they are short of processors.
fn wait(rounds: &AtomicU64, wanted: u64) -> u64 {
    const SPINS: u32 = 300;
    let mut tries = 0;
    loop {
        let found = rounds.load(Ordering::Acquire);
        if found >= wanted {
            return found;
        }
        tries = SPINS.min(tries + 1);
        if tries < SPINS { std::hint::spin_loop() } else { std::thread::yield_now() }
    }
}

impl Drop for Member<'_> {
    /// A bug in one thread must not leave the others waiting.
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.mailboxes[self.thread].rounds.0.store(u64::MAX, Ordering::Release);
        }
    }
}
