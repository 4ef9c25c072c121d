//! How markers share their work, learn that it is done, and keep out of a minor collection.
//!
//! A marker has work of its own only between [`Worklist::enter`] and [`Worklist::leave`]. So with nobody inside, the
//! list is all the work that there is. It is generic in its lock so that a model checker can run it.

use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use super::tracer::Tally;
use crate::os::futex::{Deadline, Monitor};
use crate::os::memory::AddressStack;

/// How many items a marker takes at most, and how many it must have before it gives any away.
const BATCH: usize = 256;
const LEAST_TO_SHARE: usize = if cfg!(test) { 2 } else { 8 };
/// A marker with more than this gives some away unasked, so that leaving never takes long.
const MOST_TO_KEEP: usize = 16 * 1024;

pub struct Worklist<M> {
    monitor: M,
    /// Hints that a marker reads without the lock.
    is_closing: AtomicBool,
    is_wanted: AtomicBool,
}

/// `S` is what a marker must know in order to start.
pub struct Ledger<S> {
    items: AddressStack,
    /// `None` while the list is closed.
    scope: Option<S>,
    inside: usize,
    /// Workers enter only while fewer markers than this are inside.
    quota: usize,
    /// Once the work is done, one worker is to say so.
    has_summons: bool,
    marked: Tally,
}

pub enum Task<S> {
    Mark(S),
    /// The work is done, and the heap wants to hear of it.
    Report,
}

impl<S> Default for Ledger<S> {
    fn default() -> Self {
        let (items, marked) = Default::default();
        Ledger { items, scope: None, inside: 0, quota: 0, has_summons: false, marked }
    }
}

impl<S: Copy> Ledger<S> {
    fn is_done(&self) -> bool {
        self.inside == 0 && self.items.is_empty()
    }

    fn admit(&mut self, own: &mut AddressStack) -> Option<S> {
        let scope = self.scope.filter(|_| !self.items.is_empty())?;
        self.inside += 1;
        let count = self.items.len().div_ceil(2).min(BATCH);
        core::iter::from_fn(|| self.items.pop()).take(count).for_each(|item| own.push(item));
        Some(scope)
    }
}

impl<S: Copy, M: Monitor<Value = Ledger<S>>> Worklist<M> {
    /// It starts closed.
    pub fn new(monitor: M) -> Self {
        Worklist { monitor, is_closing: AtomicBool::new(false), is_wanted: AtomicBool::new(false) }
    }

    pub fn open(&self, scope: S, quota: usize) {
        let mut ledger = self.monitor.lock();
        (ledger.scope, ledger.quota) = (Some(scope), quota);
        self.is_closing.store(false, Relaxed);
        self.monitor.notify_all();
    }

    /// Waits for all markers to leave, and says whether the work is done.
    pub fn close(&self) -> bool {
        let mut ledger = self.monitor.lock();
        (ledger.scope, ledger.has_summons) = (None, false);
        self.is_closing.store(true, Relaxed);
        while ledger.inside != 0 {
            ledger = self.monitor.wait(ledger, Deadline::NEVER).0;
        }
        ledger.is_done()
    }

    /// Asks for a [`Task::Report`].
    pub fn summon(&self) {
        self.monitor.lock().has_summons = true;
        self.monitor.notify_all();
    }

    /// Drops any work that is left, and gives what has been marked. The list must be closed.
    pub fn reset(&self) -> Tally {
        let mut ledger = self.monitor.lock();
        ledger.items = AddressStack::default();
        core::mem::take(&mut ledger.marked)
    }

    /// For one who is not inside.
    pub fn add(&self, items: &mut AddressStack, marked: Tally) {
        let mut ledger = self.monitor.lock();
        items.move_oldest(items.len(), &mut ledger.items);
        ledger.marked.add(marked);
        self.monitor.notify_all();
    }

    /// Waits for work, and takes some. An error says why there is none: true if all is done, and false if the list is
    /// closed or the time is up.
    pub fn enter(&self, own: &mut AddressStack, deadline: Deadline) -> Result<S, bool> {
        let (mut ledger, mut has_time) = (self.monitor.lock(), true);
        loop {
            if let Some(scope) = ledger.admit(own) {
                return Ok(scope);
            }
            if ledger.is_done() || ledger.scope.is_none() || !has_time {
                return Err(ledger.is_done());
            }
            self.is_wanted.store(true, Relaxed);
            (ledger, has_time) = self.monitor.wait(ledger, deadline);
        }
    }

    /// The same for a worker, which waits for as long as it takes.
    pub fn next_task(&self, own: &mut AddressStack) -> Task<S> {
        let mut ledger = self.monitor.lock();
        loop {
            if ledger.inside < ledger.quota {
                if let Some(scope) = ledger.admit(own) {
                    return Task::Mark(scope);
                }
                self.is_wanted.store(true, Relaxed);
            }
            if ledger.is_done() && core::mem::take(&mut ledger.has_summons) {
                return Task::Report;
            }
            ledger = self.monitor.wait(ledger, Deadline::NEVER).0;
        }
    }

    /// A marker calls this often. False means that it must leave.
    #[inline]
    pub fn check_in(&self, own: &mut AddressStack) -> bool {
        if own.len() > MOST_TO_KEEP || own.len() >= LEAST_TO_SHARE && self.is_wanted.load(Relaxed) {
            self.is_wanted.store(false, Relaxed);
            // The oldest items are nearest the roots, and so lead to the most.
            own.move_oldest(own.len() / 2, &mut self.monitor.lock().items);
            self.monitor.notify_all();
        }
        !self.is_closing.load(Relaxed)
    }

    pub fn leave(&self, own: &mut AddressStack, marked: Tally) {
        let mut ledger = self.monitor.lock();
        let has_news = !own.is_empty() || ledger.inside == 1;
        own.move_oldest(own.len(), &mut ledger.items);
        ledger.marked.add(marked);
        ledger.inside -= 1;
        if has_news {
            self.monitor.notify_all();
        }
    }
}
