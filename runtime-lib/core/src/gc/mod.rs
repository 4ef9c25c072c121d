//! The process's heap: allocation, and the pauses of collections.
//!
//! One lock guards the heap and the list of threads, and a pause holds it throughout. So code under the lock is never
//! stopped; code outside it that a collection must not interrupt runs in [`without_stopping`].

mod api;
mod finalizer;
mod roots;
mod settings;
mod stress;
#[cfg(test)]
pub mod tests;
mod workers;

use cilc_abi::heap::CARD_COUNT;
pub use stress::start_stress_if_asked;

use crate::heap::{Cards, Collection, FrozenObjects, Handles, Header, Heap, Keepers, Marking, SizeClass, Space};
use crate::os::futex::{Deadline, Guard, Mutex};
use crate::os::{self, StartupCell};
use crate::thread::{Mutator, Threads, blocking, with_registers_on_stack, without_stopping};
use crate::{program, sync};

pub struct World {
    pub heap: Heap,
    pub threads: Threads,
    /// The settings that take reading files have been read, which a short program never needs.
    is_configured: bool,
    /// How many threads have been started to mark.
    workers: usize,
    /// Once this much has been allocated since the last collection, that object's finalizer is to run.
    alarm: Option<(usize, usize)>,
    started: u64,
}

#[unsafe(export_name = "cilc_cards")]
static CARDS: Cards = Cards::new();
const _: () = assert!(size_of::<Cards>() == CARD_COUNT);

pub static HANDLES: Handles = Handles::new();
// SAFETY: `initialize` sets these before there is a second thread.
static SPACE: StartupCell<Space> = unsafe { StartupCell::new() };
static MARKING: StartupCell<Marking> = unsafe { StartupCell::new() };
static WORLD: StartupCell<Mutex<World>> = unsafe { StartupCell::new() };

unsafe extern "C" {
    safe fn cilc_throw_out_of_memory() -> !;
}

pub fn initialize() {
    let Some(space) = Space::reserve(settings::address_space(), &CARDS) else {
        os::fatal("Fatal error. There is no address space for the heap. Raise the limit that `ulimit -v` shows.")
    };
    SPACE.set(space);
    MARKING.set(Marking::new());
    let mut heap = Heap::new(space, MARKING.get());
    heap.configure(settings::at_start());
    let (threads, started) = (Threads::default(), os::now());
    WORLD.set(Mutex::new(World { heap, threads, is_configured: false, workers: 0, alarm: None, started }));
}

pub fn lock() -> Guard<'static, World> {
    WORLD.get().lock()
}

#[unsafe(no_mangle)]
extern "C" fn cilc_allocate_object(method_table: usize, size: usize) -> usize {
    cilc_allocate_array(method_table, size, 0)
}

#[unsafe(no_mangle)]
extern "C" fn cilc_allocate_array(method_table: usize, size: usize, length: u32) -> usize {
    let header = Header { method_table, length };
    let at_hand = SizeClass::of(size).and_then(|class| without_stopping(|| allocate_at_hand(class, header)));
    at_hand.or_else(|| allocate_from_heap(header, size)).unwrap_or_else(|| cilc_throw_out_of_memory())
}

/// No collection may be able to start.
#[inline]
fn allocate_at_hand(class: SizeClass, header: Header) -> Option<usize> {
    // SAFETY: this is the calling thread's allocator, and callers keep collections out.
    unsafe { Mutator::current().with_allocator(|allocator| allocator.allocate(SPACE.get(), class, header)) }
}

/// `None` if there is no room even after a full collection.
#[inline(never)]
fn allocate_from_heap(header: Header, size: usize) -> Option<usize> {
    let mut world = lock();
    if let Some(deadline) = world.heap.assistance(size) {
        drop(world);
        assist(deadline);
        world = lock();
    }
    if size > settings::SURELY_WITHIN_LIMIT {
        world.configure();
    }
    let mut collection = world.heap.due_collection(size, world.threads.count());
    loop {
        if let Some(collection) = collection {
            world.collect_here(collection);
        }
        let has_finalizers = (world.sound_alarm(size) || collection.is_some()) && world.heap.pending_finalizers() > 0;
        let object = match SizeClass::of(size) {
            Some(class) => allocate_in_new_block(world, class, header),
            None => allocate_large(world, size, header),
        };
        if has_finalizers {
            finalizer::request();
        }
        if object.is_some() || collection == Some(Collection::Blocking) {
            return object;
        }
        (world, collection) = (lock(), Some(Collection::Blocking));
    }
}

/// Marks for a while. To a pause meanwhile, the thread is one more marker.
#[cold]
fn assist(deadline: Deadline) {
    blocking(|| Mutator::current().with_mark_stack(|stack| MARKING.get().help(stack, deadline)));
    wipe_dead_stack();
}

fn allocate_in_new_block(mut world: Guard<World>, class: SizeClass, header: Header) -> Option<usize> {
    loop {
        // SAFETY: this is the calling thread's allocator, and the lock keeps collections out.
        unsafe {
            Mutator::current().with_allocator(|allocator| {
                world.heap.take_back_block(allocator, class);
                world.heap.lend_block(allocator, class).then_some(())
            })?
        };
        // Zeroing, and the page faults that it may bring, should not hold up other threads.
        let object = without_stopping(|| {
            drop(world);
            allocate_at_hand(class, header)
        });
        if object.is_some() {
            return object;
        }
        world = lock();
    }
}

fn allocate_large(mut world: Guard<World>, size: usize, header: Header) -> Option<usize> {
    // SAFETY: this is the calling thread's allocator, and the lock keeps collections out.
    let large = unsafe { Mutator::current().with_allocator(|allocator| world.heap.reserve_large(allocator, size)) }?;
    drop(world);
    large.clear();
    Some(without_stopping(|| large.initialize(header)))
}

impl World {
    fn configure(&mut self) {
        if !core::mem::replace(&mut self.is_configured, true) {
            self.heap.configure(settings::completed(self.heap.settings()));
        }
    }

    /// Says whether it went off.
    fn sound_alarm(&mut self, size: usize) -> bool {
        let allocated = self.heap.statistics.allocated_since_collection + size;
        let due = self.alarm.take_if(|&mut (at, _)| allocated >= at);
        due.inspect(|&(_, object)| self.heap.finalize_early(object)).is_some()
    }

    fn collect_here(&mut self, collection: Collection) {
        extern "C" fn collect(request: usize, stack_pointer: usize) {
            // SAFETY: it is the address of the pair below.
            let (world, collection) = unsafe { &mut *(request as *mut (&mut World, Collection)) };
            world.collect(*collection, stack_pointer, false);
        }
        let mut request = (self, collection);
        with_registers_on_stack(&raw mut request as usize, collect);
    }

    /// The calling thread's roots are on its stack, above `stack_pointer`.
    #[inline(never)]
    fn collect(&mut self, collection: Collection, stack_pointer: usize, verifies: bool) {
        self.configure();
        if self.heap.statistics.collections == 0 {
            // SAFETY: that is what the compiler puts in the section.
            self.heap.frozen = unsafe { FrozenObjects::in_section(program::collectable_objects()) };
        }
        self.alarm = None;
        self.heap.prepare(collection);
        // A stopped thread may hold a lock that starting a thread takes.
        self.start_workers(collection);
        let start = os::now();
        let stopped = self.threads.stop(stack_pointer);
        stopped.take_back_blocks(&mut self.heap);
        self.heap.keepers = Keepers::current();
        self.heap.collect(collection, &HANDLES, |roots| {
            // SAFETY: the section is part of the executable, and the other ranges are never freed.
            self::roots::added().chain([program::roots()]).for_each(|range| unsafe { roots.add_range(range) });
            stopped.add_roots(roots);
            sync::thinly_locked_objects().for_each(|object| roots.add_word(object));
        });
        if verifies {
            self.heap.verify();
        }
        drop(stopped);
        self.heap.note_pause(start, os::now());
        self.start_workers(Collection::Minor);
    }
}

/// Ends a collection that no allocation asked for.
fn unlock_and_finalize(world: Guard<World>) {
    let has_finalizers = world.heap.pending_finalizers() > 0;
    drop(world);
    if has_finalizers {
        finalizer::request();
    }
}

/// Zeroes the stack below the caller, where stale words would otherwise turn up in later frames and keep objects alive.
#[inline(never)]
#[unsafe(export_name = "cilc_wipe_dead_stack")]
extern "C" fn wipe_dead_stack() {
    core::hint::black_box(&mut [0usize; 1024]);
}
