//! Virtual calls and casts that the build's tables do not answer. The type system is asked each question once.

use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use cilc_abi::types::origin;
use cilc_data::root_list::Root;
use cilc_items::{Code, Item, Selector};

use crate::late_tables::{ClassAddress, SelectorAddress};
use crate::region;
use crate::vm::{self, Vm};

static CASTS: Answers = Answers::new();

/// The code that objects of a class have for a selector: see [`cilc_abi::open::DISPATCH`].
#[unsafe(no_mangle)]
pub extern "C" fn cilc_dispatch(class: ClassAddress, selector: SelectorAddress) -> usize {
    class.code_for(selector).unwrap_or_else(|| fill_in(class, selector))
}

#[cold]
#[inline(never)]
fn fill_in(class: ClassAddress, selector: SelectorAddress) -> usize {
    vm::with(|vm| {
        class.code_for(selector).unwrap_or_else(|| {
            let code = resolve(vm, class, selector);
            vm.late_tables.borrow_mut().add(class, selector, code);
            code
        })
    })
}

fn resolve(vm: &Vm, class: ClassAddress, selector: SelectorAddress) -> usize {
    let receiver = vm.type_of(class.get());
    let code = match vm.item_at(selector.get()) {
        Some(Item::Selector(Selector::Method(method))) => vm.cx.implementation(receiver, method),
        Some(Item::Selector(Selector::MulticastInvoker)) => Ok(Code::Multicast(receiver)),
        _ => panic!("{:#x} is not a selector", selector.get()),
    };
    if class.method_table().origin != origin::ANALYZED {
        vm.record(Root::Type(receiver));
    }
    vm.address(code.expect("the compiler found the same helpers"))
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
struct Answers([AtomicPtr<Entry>; 1 << BUCKET_BITS]);

const BUCKET_BITS: u32 = 12;

struct Entry {
    question: (usize, usize),
    answer: bool,
    next: *const Entry,
}

impl Answers {
    const fn new() -> Self {
        Answers([const { AtomicPtr::new(std::ptr::null_mut()) }; _])
    }

    /// Two threads may both ask, and add the same answer.
    #[inline]
    fn get(&self, first: usize, second: usize, ask: impl FnOnce() -> bool) -> bool {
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
    fn add(bucket: &AtomicPtr<Entry>, question: (usize, usize), ask: impl FnOnce() -> bool) -> bool {
        let answer = ask();
        let entry = Box::leak(Box::new(Entry { question, answer, next: std::ptr::null() }));
        bucket.update(Release, Relaxed, |first| {
            entry.next = first;
            &raw mut *entry
        });
        answer
    }
}
