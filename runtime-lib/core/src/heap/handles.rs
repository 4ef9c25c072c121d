//! GC handles: slots at fixed addresses, whose first word the framework reads directly.
//!
//! They come in pages, and a page notes when it is stored to. The other pages lead only to old objects, so a minor
//! collection skips them.

use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

use cilc_abi::heap::KeptSlot;

use super::tracer::Tracer;
use crate::os::futex::Mutex;
use crate::os::memory::{self, PAGE_SIZE};

/// The values of `GCHandleType`, and three more.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HandleKind {
    Weak,
    WeakTrackResurrection,
    Strong,
    /// Nothing moves, so this is the same as strong.
    Pinned,
    /// Keeps its dependent alive for as long as something else keeps its target alive.
    Dependent,
    /// Strong while the reference count that its `dependent` points to is not zero, and otherwise weak, tracking
    /// resurrection. The count must last until the handle is freed.
    Counted,
    /// Weak in a full collection, tracking resurrection. While the target lives, so does what is in a list of
    /// [`KeptSlot`]s. `dependent` points to the list's head, which must last for as long as the target does.
    Keeper,
}

/// A free handle has no target, and its `dependent` links the free list.
#[repr(C)]
pub struct Handle {
    target: AtomicUsize,
    dependent: AtomicUsize,
    kind: AtomicUsize,
}

#[repr(C, align(4096))]
struct Page {
    next: AtomicPtr<Page>,
    stored_to: AtomicBool,
    handles: [Handle; (PAGE_SIZE - 16) / size_of::<Handle>()],
}

pub struct Handles {
    pages: AtomicPtr<Page>,
    /// The collector never takes this lock, so a thread may be stopped while holding it.
    free: Mutex<Option<&'static Handle>>,
}

/// No collection may run during any of these but `target`.
impl Handle {
    pub fn target(&self) -> usize {
        self.target.load(Acquire)
    }

    pub fn set_target(&self, target: usize) {
        self.target.store(target, Release);
        self.note_store();
    }

    /// Null once the target is.
    pub fn dependent(&self) -> usize {
        if self.target() == 0 { 0 } else { self.dependent.load(Acquire) }
    }

    pub fn set_dependent(&self, dependent: usize) {
        self.dependent.store(dependent, Release);
        self.note_store();
    }

    /// Gives the earlier target.
    pub fn compare_exchange(&self, expected: usize, target: usize) -> usize {
        self.note_store();
        self.target.compare_exchange(expected, target, AcqRel, Acquire).unwrap_or_else(|earlier| earlier)
    }

    fn note_store(&self) {
        // SAFETY: every handle is part of a page, which is aligned to its size.
        let page = unsafe { &*((self as *const Handle as usize & !(PAGE_SIZE - 1)) as *const Page) };
        page.stored_to.store(true, Relaxed);
    }

    fn has_count(&self) -> bool {
        // SAFETY: see `HandleKind::Counted`.
        self.is(HandleKind::Counted)
            && unsafe { &*(self.dependent.load(Relaxed) as *const AtomicUsize) }.load(Acquire) != 0
    }

    /// Marks what a target that is marked keeps alive, and says whether any of that is news.
    fn mark_dependents(&self, tracer: &mut dyn Tracer) -> bool {
        let dependent = self.dependent.load(Relaxed);
        if self.is(HandleKind::Dependent) {
            return tracer.mark(dependent);
        }
        let mut is_news = false;
        // SAFETY: see `HandleKind::Keeper`. A link is complete before it joins the list.
        unsafe {
            let mut next = (dependent as *const usize).read_volatile();
            while let Some(slot) = (next as *const KeptSlot).as_ref() {
                is_news |= tracer.mark((slot.address as *const usize).read_volatile());
                next = slot.next;
            }
        }
        is_news
    }

    fn is(&self, kind: HandleKind) -> bool {
        self.kind.load(Relaxed) == kind as usize
    }
}

impl Handles {
    pub const fn new() -> Handles {
        Handles { pages: AtomicPtr::new(core::ptr::null_mut()), free: Mutex::new(None) }
    }

    /// A handle with no target, unless memory has run out.
    pub fn allocate(&self, kind: HandleKind) -> Option<&'static Handle> {
        let mut free = self.free.lock();
        let handle = free.or_else(|| self.add_page())?;
        // SAFETY: a free handle links to another, or to nothing.
        *free = unsafe { (handle.dependent.load(Relaxed) as *const Handle).as_ref() };
        handle.dependent.store(0, Relaxed);
        handle.kind.store(kind as usize, Relaxed);
        Some(handle)
    }

    pub fn free(&self, handle: &'static Handle) {
        handle.target.store(0, Relaxed);
        let mut free = self.free.lock();
        handle.dependent.store(free.map_or(0, |next| next as *const Handle as usize), Release);
        *free = Some(handle);
    }

    /// Gives the first of the page's handles, which are linked together.
    fn add_page(&self) -> Option<&'static Handle> {
        let address = memory::map(PAGE_SIZE)? as *mut Page;
        // SAFETY: the mapping lasts for good, and all zeroes is a valid page.
        let page = unsafe { &*address };
        for (handle, next) in page.handles.iter().zip(&page.handles[1..]) {
            handle.dependent.store(next as *const Handle as usize, Relaxed);
        }
        page.next.store(self.pages.load(Relaxed), Relaxed);
        self.pages.store(address, Release);
        page.handles.first()
    }

    fn pages(&self) -> impl Iterator<Item = &'static Page> {
        // SAFETY: the list holds only pages, which are never freed.
        let follow = |link: &AtomicPtr<Page>| unsafe { link.load(Acquire).as_ref() };
        core::iter::successors(follow(&self.pages), move |page| follow(&page.next))
    }

    /// The handles with a target that a collection may affect.
    fn affected(&self, is_minor: bool) -> impl Iterator<Item = &'static Handle> {
        let pages = self.pages().filter(move |page| !is_minor || page.stored_to.load(Relaxed));
        pages.flat_map(|page| &page.handles).filter(|handle| handle.target() != 0)
    }

    pub(super) fn mark_strong(&self, tracer: &mut dyn Tracer) {
        let is_minor = tracer.is_minor();
        self.affected(is_minor).for_each(|handle| {
            let is_spared = handle.is(HandleKind::Keeper) && is_minor;
            if handle.is(HandleKind::Strong) || handle.is(HandleKind::Pinned) || handle.has_count() || is_spared {
                tracer.mark(handle.target());
            }
        });
    }

    /// Traces until no dependent handle has a marked target and an unmarked dependent. False if the time runs out first.
    #[inline(never)]
    pub(super) fn trace_with_dependents(&self, tracer: &mut dyn Tracer) -> bool {
        let (mut has_time, mut changed) = (tracer.trace(), true);
        while has_time && core::mem::take(&mut changed) {
            self.affected(tracer.is_minor()).for_each(|handle| {
                let has_dependents = handle.is(HandleKind::Dependent) || handle.is(HandleKind::Keeper);
                if has_dependents && tracer.is_marked(handle.target()) && handle.mark_dependents(tracer) {
                    has_time = has_time && tracer.trace();
                    changed = true;
                }
            });
        }
        has_time
    }

    #[inline(never)]
    pub(super) fn clear_dead(&self, tracer: &dyn Tracer, kinds: &[HandleKind]) {
        self.affected(tracer.is_minor()).for_each(|handle| {
            if kinds.iter().any(|&kind| handle.is(kind)) && !tracer.is_marked(handle.target()) {
                handle.target.store(0, Relaxed);
                handle.dependent.store(0, Relaxed);
            }
        });
    }

    /// Notes which pages lead only to old objects now. Stores to a keeper's slots go unnoticed, so its page is never skipped.
    pub(super) fn promote(&self, may_be_young: &dyn Fn(usize) -> bool) {
        let needs_scan = |handle: &Handle| {
            handle.target() != 0
                && (handle.is(HandleKind::Keeper) || may_be_young(handle.target()) || may_be_young(handle.dependent()))
        };
        for page in self.pages().filter(|page| page.stored_to.load(Relaxed)) {
            page.stored_to.store(page.handles.iter().any(needs_scan), Relaxed);
        }
    }
}
