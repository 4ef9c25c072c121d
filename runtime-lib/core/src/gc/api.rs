//! What the managed `GC` class, handles and bulk copies call.

use super::settings::{self, Limits};
use super::{CARDS, HANDLES, SPACE, lock, unlock_and_finalize, wipe_dead_stack};
use crate::heap::{Collection, Handle, HandleKind, Latency, Record, Settings, Statistics};
use crate::os::limits;
use crate::thread::{Mutator, with_registers_on_stack, without_stopping};

/// The depths of [`cilc_collect`].
pub const MINOR: usize = 0;
pub const FULL_AND_RELEASE: usize = 2;
/// Concurrent, unless that would take longer than blocking.
pub const FULL_IN_TIME: usize = 3;

/// Collects, with no frame of the runtime's among the roots: their unused slots may hold stale references.
#[unsafe(naked)]
#[unsafe(no_mangle)]
pub extern "C" fn cilc_collect(depth: usize) {
    extern "C" fn collect(depth: usize, stack_pointer: usize) {
        let mut world = lock();
        let collection = match depth {
            MINOR => Collection::Minor,
            FULL_IN_TIME => world.heap.gentlest_full_collection(),
            _ => Collection::Blocking,
        };
        world.collect(collection, stack_pointer, false);
        if collection == Collection::Blocking {
            // The program may allocate nothing more, and then nothing else would do this.
            while world.heap.tidy() {}
            if depth == FULL_AND_RELEASE {
                world.heap.release_free_memory();
            }
            world.heap.note_sweep();
        }
        unlock_and_finalize(world);
        wipe_dead_stack();
    }
    core::arch::naked_asm!("lea rsi, [rip + {}]", "jmp {}", sym collect, sym with_registers_on_stack)
}

/// Sizes are in bytes, and times in nanoseconds.
#[repr(C)]
struct Report {
    statistics: Statistics,
    /// Of the latest minor, blocking and concurrent collections.
    records: [Record; 3],
    /// The clock of those records, when the heap was made.
    started: u64,
    /// What the young objects and the old ones may each grow by.
    budgets: [usize; 2],
}

#[unsafe(no_mangle)]
extern "C" fn cilc_heap_report(report: &mut Report) {
    let world = lock();
    let mut statistics = world.heap.statistics;
    // SAFETY: this is the calling thread's allocator, and the lock keeps collections out.
    let own = unsafe { Mutator::current().with_allocator(|allocator| allocator.unreported()) };
    statistics.allocated_since_collection = statistics.allocated_since_collection.saturating_add_signed(own);
    *report = Report { statistics, records: world.heap.records, started: world.started, budgets: world.heap.budgets() };
}

/// Lets `size` bytes be allocated before the next collection. Zero ends that, and cancels the alarm.
#[unsafe(no_mangle)]
extern "C" fn cilc_postpone_collection(size: usize) {
    let mut world = lock();
    world.heap.postpone_collection(size);
    world.alarm = None;
}

/// Has an object's finalizer run once `size` bytes have been allocated, unless a collection comes first.
#[unsafe(no_mangle)]
extern "C" fn cilc_set_allocation_alarm(size: usize, object: usize) {
    lock().alarm = Some((size, object));
}

#[unsafe(no_mangle)]
extern "C" fn cilc_latency() -> Latency {
    lock().heap.settings().latency
}

#[unsafe(no_mangle)]
extern "C" fn cilc_set_latency(latency: Latency) {
    let heap = &mut lock().heap;
    heap.configure(Settings { latency, ..heap.settings() });
}

/// Takes these limits, with the configured ones for any that is all ones. False if the heap already holds more.
#[unsafe(no_mangle)]
extern "C" fn cilc_refresh_limit(changes: &Limits) -> bool {
    let mut limits = settings::configured_limits();
    limits.iter_mut().zip(changes).filter(|(_, new)| **new != usize::MAX).for_each(|(limit, &new)| *limit = new);
    let limit = settings::chosen_limit(&limits).unwrap_or_else(settings::container_limit);
    let mut world = lock();
    world.configure();
    world.heap.release_free_memory();
    let (fits, settings) = (world.heap.committed() <= limit, world.heap.settings());
    if fits {
        world.heap.configure(Settings { limit, ..settings });
    }
    fits
}

/// Makes every thread's earlier stores visible: each either takes a signal or has passed an atomic transition.
#[unsafe(no_mangle)]
extern "C" fn cilc_fence_all_threads() {
    drop(lock().threads.stop(0));
}

/// The heap's limit, or else the machine's memory.
#[unsafe(no_mangle)]
extern "C" fn cilc_available_memory() -> usize {
    let mut world = lock();
    world.configure();
    world.heap.settings().limit.min(limits::physical_memory())
}

#[unsafe(no_mangle)]
extern "C" fn cilc_heap_settings(settings: &mut [usize; 4]) {
    let mut world = lock();
    world.configure();
    let Settings { limit, nursery, thrift, retains_memory, .. } = world.heap.settings();
    *settings = [if limit == usize::MAX { 0 } else { limit }, nursery.unwrap_or(0), thrift, retains_memory.into()];
}

#[unsafe(no_mangle)]
extern "C" fn cilc_allocated_by_thread() -> usize {
    // SAFETY: this is the calling thread's allocator, and stops are deferred.
    without_stopping(|| unsafe { Mutator::current().with_allocator(|allocator| allocator.allocated()) })
}

#[unsafe(no_mangle)]
extern "C" fn cilc_is_old(object: usize) -> bool {
    without_stopping(|| SPACE.get().is_old(object))
}

/// Null if memory has run out.
#[unsafe(no_mangle)]
pub extern "C" fn cilc_handle_new(kind: HandleKind, target: usize, dependent: usize) -> Option<&'static Handle> {
    let handle = HANDLES.allocate(kind)?;
    without_stopping(|| {
        handle.set_target(target);
        handle.set_dependent(dependent);
    });
    Some(handle)
}

#[unsafe(no_mangle)]
extern "C" fn cilc_handle_free(handle: &'static Handle) {
    HANDLES.free(handle);
}

#[unsafe(no_mangle)]
extern "C" fn cilc_handle_set(handle: &Handle, target: usize) {
    without_stopping(|| handle.set_target(target));
}

#[unsafe(no_mangle)]
extern "C" fn cilc_handle_compare_exchange(handle: &Handle, target: usize, expected: usize) -> usize {
    without_stopping(|| handle.compare_exchange(expected, target))
}

#[unsafe(no_mangle)]
extern "C" fn cilc_handle_dependent(handle: &Handle) -> usize {
    without_stopping(|| handle.dependent())
}

#[unsafe(no_mangle)]
extern "C" fn cilc_handle_set_dependent(handle: &Handle, dependent: usize) {
    without_stopping(|| handle.set_dependent(dependent));
}

/// `memmove` for whole words that may be references: no thread sees half of one, and the barrier is applied.
///
/// # Safety
/// Both ranges are valid, and aligned to words.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cilc_move_references(to: usize, from: usize, size: usize) {
    if size == 0 {
        return;
    }
    let (pairs, odd_word) = (size / 16, size & 8 != 0);
    // SAFETY: every offset lies within both ranges, and the direction suits their overlap.
    without_stopping(|| unsafe {
        let move_last_word =
            || ((to + size - 8) as *mut usize).write_volatile(((from + size - 8) as *const usize).read());
        if to.wrapping_sub(from) >= size {
            (0..pairs).for_each(|pair| move_pair(to, from, 16 * pair));
            odd_word.then(move_last_word);
        } else {
            odd_word.then(move_last_word);
            (0..pairs).rev().for_each(|pair| move_pair(to, from, 16 * pair));
        }
        if SPACE.get().contains(to) {
            CARDS.dirty(to..to + size);
        }
    });
}

/// In assembly, so that the loop round it does not become a call to `memmove`, which may copy bytes.
#[inline(always)]
unsafe fn move_pair(to: usize, from: usize, offset: usize) {
    // SAFETY: the caller passes 16 valid bytes at each address.
    unsafe {
        core::arch::asm!(
            "movups {pair}, [{from} + {offset}]",
            "movups [{to} + {offset}], {pair}",
            pair = out(xmm_reg) _,
            from = in(reg) from,
            to = in(reg) to,
            offset = in(reg) offset,
            options(nostack, preserves_flags),
        );
    }
}
