//! Marks the young objects that survive, which makes them old. One thread does it, with all others stopped.

use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;

use super::bitmap::Marks;
use super::block::{BLOCK_SIZE, BlockId};
use super::cards::CardSet;
use super::object::{for_each_reference, size_of_object, type_word};
use super::space::age;
use super::tracer::{Prefetcher, Tally, Territory, Tracer};
use crate::os::memory::AddressStack;

pub struct Promoter {
    territory: Territory,
    old: Marks,
    /// Objects that are marked but not yet scanned.
    pub pending: AddressStack,
    pub promoted: Tally,
    /// With this, each object is listed as it is scanned, and the cards that lead to young blocks stay dirty.
    pub survivors: Option<AddressStack>,
}

impl Promoter {
    pub fn new(territory: Territory, pending: AddressStack, survivors: Option<AddressStack>) -> Promoter {
        Promoter { territory, old: territory.space.old(), pending, promoted: Tally::default(), survivors }
    }

    /// Marks what the frozen objects that are still alive refer to.
    pub fn scan_frozen(&mut self) {
        self.territory.frozen.alive().for_each(|object| _ = self.scan_part(object, 0..usize::MAX));
    }

    /// Marks what the old objects under a block's dirty cards refer to.
    #[inline(never)]
    pub fn scan_cards(&mut self, id: BlockId, cards: CardSet) {
        let space = self.territory.space;
        space.for_each_under(id, cards, self.old, |object, within| {
            if self.scan_part(object, within.clone()) && self.survivors.is_some() {
                space.cards.dirty(within);
            }
        });
    }

    #[inline(always)]
    fn promote(&mut self, mut object: usize) -> bool {
        let Territory { space, keepers, .. } = &self.territory;
        if !space.contains(object) && keepers.contains(object) {
            object = keepers.resolve(object);
        }
        let Some(offset) = space.offset_of(object) else { return false };
        // Most references under a card are to old objects, whose marks would each be a miss in the cache.
        let own = &space.ages[offset / BLOCK_SIZE];
        let is_new = own.load(Relaxed) != age::OLD && self.old.set_exclusive(offset);
        if is_new {
            own.store(age::SURVIVING, Relaxed);
            self.pending.push(object);
        }
        is_new
    }

    /// Says whether the part refers into a young block.
    #[inline(never)]
    fn scan_part(&mut self, object: usize, within: Range<usize>) -> bool {
        let (space, mut sees_young) = (self.territory.space, false);
        self.scan(object, within, |reference| sees_young |= space.is_in_young_block(reference));
        sees_young
    }

    #[inline(always)]
    fn scan(&mut self, object: usize, within: Range<usize>, mut note: impl FnMut(usize)) {
        // SAFETY: only objects get marked.
        unsafe {
            if self.territory.keepers.contains(type_word(object)) {
                self.promote(type_word(object));
            }
            for_each_reference(
                object,
                within,
                #[inline(always)]
                |reference| {
                    note(reference);
                    self.promote(reference);
                },
            );
        }
    }
}

impl Tracer for Promoter {
    fn is_minor(&self) -> bool {
        true
    }

    #[inline(never)]
    fn mark(&mut self, object: usize) -> bool {
        self.promote(object)
    }

    fn is_marked(&self, object: usize) -> bool {
        self.territory.space.is_old(self.territory.keepers.resolve(object))
    }

    #[inline(never)]
    fn trace(&mut self) -> bool {
        // A local copy stays in registers.
        let mut promoter =
            Promoter { pending: core::mem::take(&mut self.pending), survivors: self.survivors.take(), ..*self };
        let mut prefetcher = Prefetcher::default();
        while let Some(object) = prefetcher.next(&mut promoter.pending) {
            // SAFETY: only objects get marked.
            promoter.promoted.count(unsafe { size_of_object(object) });
            if let Some(survivors) = &mut promoter.survivors {
                survivors.push(object);
            }
            promoter.scan(object, 0..usize::MAX, |_| {});
        }
        *self = promoter;
        true
    }
}
