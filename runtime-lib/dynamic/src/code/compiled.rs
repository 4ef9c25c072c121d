//! A function's code in its place, and what the unwinder asks of it.

use std::mem::MaybeUninit;
use std::ops::Range;

use cilc_abi::exception::{CatchDescriptor, RunTimeCall};
use cilc_ir::{BlockId, Function, SymbolId};
use cilc_jit::{CallSite, Code};
use rustc_hash::FxHashMap;

use super::heap::{self, CodeHeap};
use super::trace::{self, FrameId, Traces};
use crate::vm::Vm;

/// Only the frame pointer, which is all that an address in a prologue can be sure of.
const FRAME_POINTER_ONLY: [i32; 6] = [0, -16, 0, 0, 0, 0];

pub struct Compiled {
    pub start: usize,
    pub size: usize,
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

impl Compiled {
    pub fn install(
        vm: &Vm,
        heap: &CodeHeap,
        mut code: Code,
        function: &Function,
        mut traces: trace::Builder,
    ) -> Box<Compiled> {
        let (start, size) = (heap.allocate(code.bytes.len()), code.bytes.len());
        for &(end, target) in &code.jumps {
            code.bytes[end as usize - 4..][..4].copy_from_slice(&heap.displacement(start + end as usize, target));
        }
        heap.write(start, &code.bytes);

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
        let compiled = Box::new(Compiled { start, size, saved_at: code.saved_at, sites, catches, traces, own_frame });
        heap.set_owner(start, size, &raw const *compiled);
        compiled
    }

    fn call_at(&self, return_address: usize) -> RunTimeCall {
        let found = self.sites.binary_search_by_key(&(return_address - self.start), |site| site.return_offset as usize);
        let site = found.ok().map(|index| &self.sites[index]);
        let catches =
            site.map_or(&[][..], |site| &self.catches[site.catches.start as usize..site.catches.end as usize]);
        let landing = site.map(|site| site.landing_offset).filter(|&offset| offset != 0);
        RunTimeCall {
            trace_address: self.traces.address(site.map_or(self.own_frame, |site| site.frame)),
            landing_pad: landing.map_or(0, |offset| self.start + offset as usize),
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
    owner.map(|owner| call.write(owner.call_at(return_address))).is_some()
}
