//! A function's code in its place, and what the unwinder asks of it.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::rc::Rc;

use cilc_abi::exception::{CatchDescriptor, RunTimeCall};
use cilc_emitter::{Blank, CallSite, Code};
use cilc_ir::{BlockId, Function, SymbolId};
use rustc_hash::FxHashMap;

use super::heap::{self, CodeHeap};
use super::trace::{self, FrameId, Traces};
use crate::vm::Vm;

/// Only the frame pointer, which is all that an address in a prologue can be sure of.
const FRAME_POINTER_ONLY: [i32; 6] = [0, -16, 0, 0, 0, 0];

/// Code that has yet to be given a place. It may be given many.
pub struct Unplaced {
    bytes: Box<[u8]>,
    jumps: Box<[(u32, usize)]>,
    /// Sorted.
    blanks: Box<[(Blank, u32)]>,
    frames: Rc<Frames>,
}

pub struct Compiled {
    pub start: usize,
    pub size: usize,
    frames: Rc<Frames>,
}

/// What a frame is like at each call.
struct Frames {
    saved_at: [i32; 6],
    /// By rising offset.
    sites: Box<[Site]>,
    catches: Box<[CatchDescriptor]>,
    traces: Traces,
    /// For an address that is no call's.
    own_frame: FrameId,
}

struct Site {
    return_offset: u32,
    frame: FrameId,
    /// Zero for none.
    landing_offset: u32,
    catches: Range<u32>,
}

impl Unplaced {
    pub fn new(vm: &Vm, mut code: Code, function: &Function, mut traces: trace::Builder) -> Unplaced {
        // SAFETY: a catch symbol is the address of a descriptor.
        let descriptor = |&catch: &SymbolId| unsafe { (vm.address_of(catch) as *const CatchDescriptor).read() };
        let (mut catches, mut listed) = (Vec::new(), FxHashMap::default());
        let mut catches_of = |block: BlockId| {
            let list = || {
                let first = catches.len() as u32;
                catches.extend(function.blocks[block].catches.iter().flatten().map(descriptor));
                first..catches.len() as u32
            };
            listed.entry(block).or_insert_with(list).clone()
        };
        let site = |&CallSite { return_offset, at, landing }: &CallSite| {
            let (catches, landing_offset) = landing.map_or((0..0, 0), |(block, offset)| (catches_of(block), offset));
            Site { return_offset, frame: traces.frame_at(at), landing_offset, catches }
        };
        let (sites, own_frame) = (code.sites.iter().map(site).collect(), traces.own_frame());
        let (catches, traces) = (catches.into(), traces.finish(vm));
        let frames = Rc::new(Frames { saved_at: code.saved_at, sites, catches, traces, own_frame });
        code.blanks.sort_unstable();
        Unplaced { bytes: code.bytes.into(), jumps: code.jumps.into(), blanks: code.blanks.into(), frames }
    }

    pub fn install(&self, heap: &CodeHeap, fill: impl Fn(Blank) -> usize) -> Box<Compiled> {
        // Linking may be cut short, so it comes before the heap is touched.
        let mut bytes = self.bytes.to_vec();
        for uses in self.blanks.chunk_by(|a, b| a.0 == b.0) {
            let address = fill(uses[0].0).to_le_bytes();
            uses.iter().for_each(|&(_, at)| bytes[at as usize..][..address.len()].copy_from_slice(&address));
        }
        let (start, size) = (heap.allocate(bytes.len()), bytes.len());
        for &(end, target) in &self.jumps {
            bytes[end as usize - 4..][..4].copy_from_slice(&heap.displacement(start + end as usize, target));
        }
        heap.write(start, &bytes);
        let compiled = Box::new(Compiled { start, size, frames: self.frames.clone() });
        heap.set_owner(start, size, &raw const *compiled);
        compiled
    }
}

impl Frames {
    /// `start` is that of the code.
    fn call_at(&self, start: usize, return_address: usize) -> RunTimeCall {
        let found = self.sites.binary_search_by_key(&(return_address - start), |site| site.return_offset as usize);
        let site = found.ok().map(|index| &self.sites[index]);
        let catches =
            site.map_or(&[][..], |site| &self.catches[site.catches.start as usize..site.catches.end as usize]);
        let landing = site.map(|site| site.landing_offset).filter(|&offset| offset != 0);
        RunTimeCall {
            trace_address: self.traces.address(site.map_or(self.own_frame, |site| site.frame)),
            landing_pad: landing.map_or(0, |offset| start + offset as usize),
            catches: catches.as_ptr(),
            catch_count: catches.len(),
            saved_at: site.map_or(FRAME_POINTER_ONLY, |_| self.saved_at),
        }
    }
}

/// See [`cilc_abi::exception::FIND_RUN_TIME_CALL`].
///
/// # Safety
/// A frame of the calling thread is at the address, so its code is not being freed.
#[unsafe(no_mangle)]
unsafe extern "C" fn cilc_find_run_time_call(return_address: usize, call: &mut MaybeUninit<RunTimeCall>) -> bool {
    // SAFETY: by the contract. The call may be the last instruction of its function.
    let owner = unsafe { heap::owner_of(return_address.wrapping_sub(1)).as_ref() };
    owner.map(|owner| call.write(owner.frames.call_at(owner.start, return_address))).is_some()
}
