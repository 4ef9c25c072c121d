//! The process's heap: allocation, and collections with the world stopped.
//!
//! One lock guards the heap and the list of threads, and a collection holds it throughout. So code under the lock is
//! never stopped; code outside it that a collection must not interrupt runs in [`without_stopping`].

mod api;
mod finalizer;
mod roots;
mod settings;
mod stress;
#[cfg(test)]
pub mod tests;

use cilc_abi::heap::CARD_COUNT;
pub use stress::start_stress_if_asked;

use crate::heap::{Cards, Collection, FrozenObjects, Handles, Header, Heap, SizeClass, Space};
use crate::os::futex::{Guard, Mutex};
use crate::os::{self, StartupCell};
use crate::thread::{Mutator, Threads, with_registers_on_stack, without_stopping};
use crate::{program, sync};

pub struct World {
    pub heap: Heap,
    pub threads: Threads,
    /// Nanoseconds spent in collections.
    paused: u64,
    /// The most that the heap may hold. Found at the first need, since that takes reading files.
    limit: Option<usize>,
}

#[unsafe(export_name = "cilc_cards")]
static CARDS: Cards = Cards::new();
const _: () = assert!(size_of::<Cards>() == CARD_COUNT);

pub static HANDLES: Handles = Handles::new();
// SAFETY: `initialize` sets both before there is a second thread.
static SPACE: StartupCell<Space> = unsafe { StartupCell::new() };
static WORLD: StartupCell<Mutex<World>> = unsafe { StartupCell::new() };

unsafe extern "C" {
    safe fn cilc_throw_out_of_memory() -> !;
}

pub fn initialize() {
    let Some(space) = Space::reserve(settings::address_space(), &CARDS) else {
        os::fatal("Fatal error. There is no address space for the heap. Raise the limit that `ulimit -v` shows.")
    };
    SPACE.set(space);
    WORLD.set(Mutex::new(World { heap: Heap::new(space), threads: Threads::default(), paused: 0, limit: None }));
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
    let class = SizeClass::of(size);
    if class.is_none() && size > settings::SURELY_WITHIN_LIMIT {
        world.limit();
    }
    let mut collection = world.heap.due_collection(size, world.threads.count());
    loop {
        if let Some(collection) = collection {
            world.collect_here(collection);
        }
        let has_finalizers = collection.is_some() && world.heap.pending_finalizers() > 0;
        let object = match class {
            Some(class) => allocate_in_new_block(world, class, header),
            None => allocate_large(world, size, header),
        };
        if has_finalizers {
            finalizer::request();
        }
        if object.is_some() || collection == Some(Collection::Full) {
            return object;
        }
        (world, collection) = (lock(), Some(Collection::Full));
    }
}

fn allocate_in_new_block(mut world: Guard<World>, class: SizeClass, header: Header) -> Option<usize> {
    // SAFETY: this is the calling thread's allocator, and the lock keeps collections out.
    let has_block = unsafe {
        Mutator::current().with_allocator(|allocator| {
            world.heap.take_back_block(allocator, class);
            world.heap.lend_block(allocator, class)
        })
    };
    // Zeroing, and the page faults that it may bring, should not hold up other threads.
    without_stopping(|| {
        drop(world);
        has_block.then(|| allocate_at_hand(class, header))?
    })
}

fn allocate_large(mut world: Guard<World>, size: usize, header: Header) -> Option<usize> {
    // SAFETY: this is the calling thread's allocator, and the lock keeps collections out.
    let large = unsafe { Mutator::current().with_allocator(|allocator| world.heap.reserve_large(allocator, size)) }?;
    without_stopping(|| {
        drop(world);
        Some(large.initialize(header))
    })
}

impl World {
    fn limit(&mut self) -> usize {
        *self.limit.get_or_insert_with(|| {
            let limit = settings::heap_limit().unwrap_or(usize::MAX);
            self.heap.set_limit(limit);
            limit
        })
    }

    fn collect_here(&mut self, collection: Collection) {
        extern "C" fn collect(request: usize, stack_pointer: usize) {
            // SAFETY: it is the address of the pair below.
            let (world, collection) = unsafe { &mut *(request as *mut (&mut World, Collection)) };
            world.collect(*collection, stack_pointer);
        }
        let mut request = (self, collection);
        with_registers_on_stack(&raw mut request as usize, collect);
    }

    /// The calling thread's roots are on its stack, above `stack_pointer`.
    #[inline(never)]
    fn collect(&mut self, collection: Collection, stack_pointer: usize) {
        self.limit();
        if self.heap.statistics.collections == 0 {
            // SAFETY: that is what the compiler puts in the section.
            self.heap.frozen = unsafe { FrozenObjects::in_section(program::collectable_objects()) };
        }
        let start = os::now();
        let stopped = self.threads.stop(stack_pointer);
        stopped.take_back_blocks(&mut self.heap);
        self.heap.keepers = crate::heap::Keepers::current();
        self.heap.collect(collection, &HANDLES, |roots| {
            // SAFETY: the section is part of the executable, and the other ranges are never freed.
            self::roots::added().chain([program::roots()]).for_each(|range| unsafe { roots.add_range(range) });
            stopped.add_roots(roots);
            sync::thinly_locked_objects().for_each(|object| roots.add_word(object));
        });
        drop(stopped);
        self.paused += os::now() - start;
    }
}

/// Zeroes the stack below the caller, where stale words would otherwise turn up in later frames and keep objects alive.
#[inline(never)]
#[unsafe(export_name = "cilc_wipe_dead_stack")]
extern "C" fn wipe_dead_stack() {
    core::hint::black_box(&mut [0usize; 1024]);
}
