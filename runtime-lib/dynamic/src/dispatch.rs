//! Virtual calls and casts on the types that have no dispatch table.
//! The type system answers each question once; after that no lock is taken, unless a collectible type misses the cache.

use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use cilc_abi::open::{DISPATCH_CACHE_SHIFT, DISPATCH_CACHE_SIZE, DispatchAnswer};
use cilc_abi::types::{MethodTable, origin};
use cilc_data::root_list::Root;
use cilc_items::{Code, Item, Selector};

use crate::region;
use crate::vm::{self, Vm};

/// See [`cilc_abi::open::DISPATCH_CACHE`]. It has the latest of the answers that share an index.
pub static CACHE: [AtomicPtr<DispatchAnswer>; DISPATCH_CACHE_SIZE] =
    [const { AtomicPtr::new(std::ptr::null_mut()) }; _];
static TARGETS: Answers<&DispatchAnswer> = Answers::new();
static CASTS: Answers<bool> = Answers::new();

/// The code that objects with this method table have for a selector: see [`cilc_abi::open::DISPATCH`].
///
/// # Safety
/// `method_table` was read from an object.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cilc_dispatch(method_table: usize, selector: usize) -> usize {
    let place = &CACHE[((method_table >> DISPATCH_CACHE_SHIFT) + selector) % DISPATCH_CACHE_SIZE];
    // SAFETY: answers are complete before they are cached. The collection that finds one dead empties the cache.
    match unsafe { place.load(Acquire).as_ref() } {
        Some(answer) if (answer.method_table, answer.selector) == (method_table, selector) => answer.code,
        _ => {
            // SAFETY: by this function's contract.
            let answer = unsafe { find(method_table, selector) };
            place.store(std::ptr::from_ref(answer).cast_mut(), Release);
            answer.code
        }
    }
}

#[cold]
unsafe fn find(method_table: usize, selector: usize) -> &'static DispatchAnswer {
    // SAFETY: by the contract of the caller.
    let is_foreseen = unsafe { (*(method_table as *const MethodTable)).origin } == origin::ANALYZED;
    let answer = |vm: &Vm| {
        let receiver = vm.type_of(method_table);
        let code = match vm.item_at(selector) {
            Some(Item::Selector(Selector::Method(method))) => vm.cx.implementation(receiver, method),
            Some(Item::Selector(Selector::MulticastInvoker)) => Ok(Code::Multicast(receiver)),
            _ => panic!("{selector:#x} is not a selector"),
        };
        if !is_foreseen {
            vm.record(Root::Type(receiver));
        }
        DispatchAnswer { method_table, selector, code: vm.address(code.expect("the compiler found the same helpers")) }
    };
    if !is_collectible(method_table, selector) {
        return TARGETS.get(method_table, selector, || Box::leak(Box::new(vm::with(answer))));
    }
    vm::with(|vm| {
        let symbols =
            [method_table, selector].map(|address| vm.cx.symbol(vm.item_at(address).expect("it has a keeper")));
        let arena = vm.arena_for(&symbols).expect("one of them has a keeper");
        let known = vm.arenas.borrow_mut().get(arena).answers.get(&(method_table, selector)).copied();
        known.unwrap_or_else(|| {
            let (answer, mut arenas) = (answer(vm), vm.arenas.borrow_mut());
            // SAFETY: a pointer to it keeps the arena alive.
            let answer = unsafe { &*arenas.get(arena).memory.store(answer) };
            arenas.get(arena).answers.insert((method_table, selector), answer);
            answer
        })
    })
}

/// Whether a variable of the second type can hold an object of the first.
#[unsafe(no_mangle)]
extern "C" fn cilc_can_cast(from: usize, to: usize) -> bool {
    let ask = || vm::with(|vm| vm.types.can_cast(vm.type_of(from), vm.type_of(to)));
    if is_collectible(from, to) { ask() } else { CASTS.get(from, to, ask) }
}

fn is_collectible(first: usize, second: usize) -> bool {
    region::cilc_keeper_at(first) | region::cilc_keeper_at(second) != 0
}

/// The handle of an array of this rank (zero for a vector), which must be one that can exist.
#[unsafe(no_mangle)]
extern "C" fn cilc_array_type(element: usize, rank: u32) -> usize {
    vm::with(|vm| {
        let element = vm.type_of(element);
        vm.handle(if rank == 0 { vm.types.vector_of(element) } else { vm.types.array_of(element, rank) })
    })
}

/// The same for a pointer or a byref.
#[unsafe(no_mangle)]
extern "C" fn cilc_pointer_type(target: usize, is_byref: bool) -> usize {
    vm::with(|vm| {
        let target = vm.type_of(target);
        vm.handle(if is_byref { vm.types.byref_to(target) } else { vm.types.pointer_to(target) })
    })
}

/// Answers by a pair of addresses. Entries are only ever added, so readers need no lock.
struct Answers<T>([AtomicPtr<Entry<T>>; 1 << BUCKET_BITS]);

const BUCKET_BITS: u32 = 12;

struct Entry<T> {
    question: (usize, usize),
    answer: T,
    next: *const Entry<T>,
}

impl<T: Copy> Answers<T> {
    const fn new() -> Self {
        Answers([const { AtomicPtr::new(std::ptr::null_mut()) }; _])
    }

    /// Two threads may both ask, and add the same answer.
    #[inline]
    fn get(&self, first: usize, second: usize, ask: impl FnOnce() -> T) -> T {
        let hash = (first ^ second.rotate_left(24)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let bucket = &self.0[hash >> (usize::BITS - BUCKET_BITS)];
        let mut next = bucket.load(Acquire).cast_const();
        // SAFETY: entries are complete before they are linked, and never freed.
        while let Some(entry) = unsafe { next.as_ref() } {
            if entry.question == (first, second) {
                return entry.answer;
            }
            next = entry.next;
        }
        Self::add(bucket, (first, second), ask)
    }

    #[cold]
    #[inline(never)]
    fn add(bucket: &AtomicPtr<Entry<T>>, question: (usize, usize), ask: impl FnOnce() -> T) -> T {
        let answer = ask();
        let entry = Box::leak(Box::new(Entry { question, answer, next: std::ptr::null() }));
        bucket.update(Release, Relaxed, |first| {
            entry.next = first;
            &raw mut *entry
        });
        answer
    }
}
