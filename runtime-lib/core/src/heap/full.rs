//! The marking of a full collection, which any number of threads can do, with the program stopped or running.
//!
//! While the program runs, a marker follows a word only if the old marks say that an object starts there. So it never
//! meets an object that is half made or that a minor collection may free, and a stale or torn word does no harm.

use core::ops::Range;

use super::bitmap::{GRANULE, Marks};
use super::block::BlockId;
use super::object::{for_each_reference, has_references, size_of_object, type_word};
use super::tracer::{Prefetcher, Tally, Territory, Tracer};
use super::worklist::{Ledger, Task, Worklist};
use crate::os::futex::{Condition, Deadline};
use crate::os::memory::AddressStack;

// An item of work is an address with one of these added.
/// This object is to be marked and scanned, unless it is marked by then. Marking takes a locked instruction, which would
/// hold up all other loads while its word came from memory. So that waits until the word has been read once.
const CANDIDATE: usize = 0;
/// This object is to be scanned.
const MARKED: usize = 4;
/// A large object is to be scanned from here on.
const REST: usize = 1;
/// This block's remembered cards are to be scanned.
const CARDS: usize = 2;

/// A large object is scanned this many bytes at a time, so that others can share it and nobody waits for long.
const PART_SIZE: usize = 16 * 1024;
/// About how many bytes a marker scans between looks at the worklist and the clock.
const BYTES_PER_TURN: usize = 16 * 1024;

#[derive(Clone, Copy)]
pub struct Scope {
    pub territory: Territory,
    /// The program is stopped for the whole collection, and so young objects are traced like the others.
    pub is_blocking: bool,
}

/// What the threads that mark have in common.
pub struct Marking(pub(super) Worklist<Condition<Ledger<Scope>>>);

impl Marking {
    pub fn new() -> Marking {
        Marking(Worklist::new(Condition::new(Ledger::default())))
    }

    /// Marks until the deadline, and says whether all is done. The stack is empty before and after.
    pub fn help(&self, stack: &mut AddressStack, deadline: Deadline) -> bool {
        loop {
            match self.0.enter(stack, deadline) {
                Ok(scope) => self.mark(scope, stack, deadline),
                Err(is_done) => return is_done,
            }
            if deadline.has_passed() {
                return false;
            }
        }
    }

    /// What a worker does. It returns when the heap has asked to hear that the marking is done.
    pub fn work(&self, stack: &mut AddressStack) {
        while let Task::Mark(scope) = self.0.next_task(stack) {
            self.mark(scope, stack, Deadline::NEVER);
        }
    }

    fn mark(&self, scope: Scope, stack: &mut AddressStack, deadline: Deadline) {
        let mut marker = Marker::new(scope, core::mem::take(stack), false);
        while marker.take_turn() && self.0.check_in(&mut marker.pending) && !deadline.has_passed() {}
        *stack = marker.pending;
        self.0.leave(stack, marker.marked);
    }
}

pub struct Marker {
    scope: Scope,
    old: Marks,
    reached: Marks,
    /// No other thread is marking.
    is_alone: bool,
    pub pending: AddressStack,
    pub marked: Tally,
}

impl Marker {
    pub fn new(scope: Scope, pending: AddressStack, is_alone: bool) -> Marker {
        let space = scope.territory.space;
        Marker { scope, old: space.old(), reached: space.reached(), is_alone, pending, marked: Tally::default() }
    }

    pub fn add_remembered(&mut self, id: BlockId) {
        self.pending.push(self.scope.territory.space.address_of(id) + CARDS);
    }

    /// Stores to the frozen objects leave no trace, so all that have been reached are scanned again.
    pub fn rescan_frozen(&mut self) {
        self.scope.territory.frozen.reached().for_each(|object| self.scan_part(object, 0..usize::MAX));
    }

    /// Does a little of its work, and says whether there is more.
    #[inline(never)]
    fn take_turn(&mut self) -> bool {
        // A local copy stays in registers.
        let mut marker = Marker { pending: core::mem::take(&mut self.pending), ..*self };
        let (mut prefetcher, mut effort) = (Prefetcher::default(), 0);
        while effort < BYTES_PER_TURN
            && let Some(item) = prefetcher.next(&mut marker.pending)
        {
            let (object, kind) = (item / GRANULE * GRANULE, item % GRANULE);
            effort += GRANULE;
            if kind == CANDIDATE && !marker.set_mark(object - marker.scope.territory.space.base) {
                continue;
            }
            // SAFETY: items of these kinds are objects.
            let size = if matches!(kind, CANDIDATE | MARKED) { unsafe { size_of_object(object) } } else { usize::MAX };
            if size <= PART_SIZE {
                marker.marked.count(size);
                marker.scan(object, 0..usize::MAX);
                effort += size;
            } else {
                *self = marker;
                self.do_long_item(item);
                marker = Marker { pending: core::mem::take(&mut self.pending), ..*self };
                effort += BYTES_PER_TURN / 2;
            }
        }
        prefetcher.put_back(&mut marker.pending);
        *self = marker;
        !self.pending.is_empty()
    }

    #[inline(never)]
    fn do_long_item(&mut self, item: usize) {
        let (space, address) = (self.scope.territory.space, item / GRANULE * GRANULE);
        let Some(offset) = space.offset_of(address) else { return self.scan_part(address, 0..usize::MAX) };
        if item % GRANULE == CARDS {
            let id = BlockId::at(offset);
            let cards = space.block(id).take_remembered();
            return space.for_each_under(id, cards, self.reached, |object, within| self.scan_part(object, within));
        }
        let object = space.base + space.large_object_at(offset).expect("no small object is this long");
        // SAFETY: the object is marked.
        let (size, has_references) = unsafe { (size_of_object(object), has_references(object)) };
        if address == object {
            self.marked.count(size);
        }
        if has_references && address + PART_SIZE < object + size {
            self.pending.push(address + PART_SIZE + REST);
        }
        self.scan_part(object, address..address + PART_SIZE);
    }

    #[inline(always)]
    fn set_mark(&self, offset: usize) -> bool {
        if self.is_alone { self.reached.set_exclusive(offset) } else { self.reached.set(offset) }
    }

    #[inline(always)]
    fn reach(&mut self, object: usize) {
        let Territory { space, frozen, keepers } = &self.scope.territory;
        if let Some(offset) = space.offset_of(object) {
            if !self.reached.get(offset) && (self.scope.is_blocking || self.old.get(offset)) {
                self.pending.push(object / GRANULE * GRANULE + CANDIDATE);
            }
        } else if (keepers.contains(object) || frozen.contains(object))
            && let Some(marked) = mark_now(&self.scope, object)
        {
            self.pending.push(marked + MARKED);
        }
    }

    #[inline(never)]
    fn scan_part(&mut self, object: usize, within: Range<usize>) {
        self.scan(object, within);
    }

    #[inline(always)]
    fn scan(&mut self, object: usize, within: Range<usize>) {
        // SAFETY: only objects get marked, and none is freed before the marking is over.
        unsafe {
            if self.scope.territory.keepers.contains(type_word(object)) {
                self.reach(type_word(object));
            }
            for_each_reference(
                object,
                within,
                #[inline(always)]
                |reference| self.reach(reference),
            );
        }
    }
}

/// Marks an object, or the keeper of an address. Gives the object if that is news.
#[inline(never)]
fn mark_now(scope: &Scope, address: usize) -> Option<usize> {
    let Territory { space, frozen, keepers } = &scope.territory;
    let object = keepers.resolve(address);
    match space.offset_of(object) {
        Some(offset) => ((scope.is_blocking || space.is_old(object)) && space.reached().set(offset)).then_some(object),
        None => frozen.reach(object),
    }
}

/// The marker of the thread that has stopped the world.
pub struct Leader {
    pub marker: Marker,
    /// `None` if it does all the work itself.
    pub marking: Option<&'static Marking>,
    pub deadline: Deadline,
}

impl Tracer for Leader {
    fn is_minor(&self) -> bool {
        false
    }

    #[inline(never)]
    fn mark(&mut self, object: usize) -> bool {
        mark_now(&self.marker.scope, object).inspect(|marked| self.marker.pending.push(marked + MARKED)).is_some()
    }

    fn is_marked(&self, object: usize) -> bool {
        let Territory { space, frozen, keepers } = &self.marker.scope.territory;
        let object = keepers.resolve(object);
        space.offset_of(object).map_or_else(|| frozen.is_reached(object), |offset| self.marker.reached.get(offset))
    }

    fn trace(&mut self) -> bool {
        let marker = &mut self.marker;
        // Most of the traces that handles ask for are too short to be worth sharing.
        while marker.take_turn() {
            if let Some(marking) = self.marking {
                marking.0.add(&mut marker.pending, Tally::default());
                return marking.help(&mut marker.pending, self.deadline);
            }
        }
        true
    }
}
