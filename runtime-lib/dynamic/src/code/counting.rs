//! The counts of a function, which guide its optimised code or go into the program's profile.

use std::ffi::CString;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use cilc_abi::profile::{CountedFunction, Histogram, NamedTarget, Site, Tally};
use cilc_abi::program::Table;
use cilc_ir::{Function, Operand, SymbolId, Ty};
use cilc_items::{Code, DataItem, Item};
use cilc_profile::{
    Counting, FunctionName, Keys, Targets, annotate_calls, counter_bytes, heading, il_of, observed, sites,
};

use crate::region;
use crate::vm::Vm;

/// With fewer entries, the counts say too little.
const MIN_ENTRIES: u64 = 20;

unsafe extern "C" {
    pub safe fn cilc_profile_is_started() -> bool;
    fn cilc_profile_note_target(histogram: &Histogram, code: usize);
    fn cilc_profile_add_function(function: CountedFunction);
    fn cilc_profile_add_target(target: NamedTarget);
    fn cilc_profile_add_line(text: usize);
}

pub struct Counts {
    sites: Vec<Site>,
    counters: Box<[AtomicU64]>,
}

impl Counts {
    /// Makes a function count. The result must outlive its code.
    pub fn insert(vm: &Vm, code: &Code, function: &mut Function, targets: Targets) -> Counts {
        let il = il_of(&vm.cx, code);
        let sites = sites(function, il);
        let counters: Box<[_]> = (0..counter_bytes(&sites) / size_of::<u64>()).map(|_| AtomicU64::new(0)).collect();
        let [place, note_target] = [counters.as_ptr() as u64, cilc_profile_note_target as *const () as u64]
            .map(|at| Operand::Const(Ty::Ptr, at));
        Counting { counters: place, note_target, targets }.insert(function, il);
        Counts { sites, counters }
    }

    pub fn are_telling(&self) -> bool {
        self.counters[0].load(Relaxed) >= MIN_ENTRIES
    }

    /// For counts of classes.
    pub fn apply(&self, vm: &Vm, symbol: SymbolId, code: &Code, function: &mut Function) {
        // SAFETY: they were made together.
        let tallies = || unsafe { Site::tallies(&self.sites, self.counters.as_ptr() as usize) };
        let mut sums = cilc_profile::Counts::default();
        for (offset, tally) in tallies() {
            if let Tally::Branch(edges) = tally {
                sums.add_branch(offset, &Vec::from_iter(edges.iter().map(|edge| edge.load(Relaxed))));
            }
        }
        cilc_profile::weigh_branches(function, il_of(&vm.cx, code), &sums.branches);
        let keeper = vm.keeper_of(symbol).unwrap_or(0);
        annotate_calls(function, |offset, selector| {
            let histogram = tallies().find_map(|tally| match tally {
                (at, Tally::Call(histogram)) if at == offset && histogram.calls.load(Relaxed) > 0 => Some(histogram),
                _ => None,
            })?;
            // Code must not outlast what it tests for.
            let lasts = |&address: &usize| [0, keeper].contains(&region::cilc_keeper_at(address));
            let resolve = |address| match (vm.item_at(Some(address).filter(lasts)?)?, selector) {
                (item @ Item::Data(DataItem::Type(_)), Some(_)) | (item @ Item::Code(_), None) => {
                    Some(vm.cx.symbol(item))
                }
                _ => None,
            };
            let bins = histogram.bins.iter().map(|bin| (bin.code.load(Relaxed), bin.count.load(Relaxed)));
            Some(observed(histogram.calls.load(Relaxed), bins, resolve))
        });
        function.hot = true;
    }

    /// For counts of code. `name` is that of the function's symbol in a build.
    pub fn add_to_profile(self, vm: &Vm, code: &Code, name: &str) {
        let owner = Item::Code(code.clone()).owner(vm.types);
        let is_framework = owner.is_some_and(|owner| vm.cx.is_platform(vm.types.type_assembly(owner)));
        let heading = lasting(heading(&FunctionName::new(Keys::default().of(&vm.cx, code), name), is_framework));
        let sites = Table { count: self.sites.len(), entries: self.sites.leak().as_ptr() as usize };
        // SAFETY: all has been leaked.
        unsafe {
            cilc_profile_add_function(CountedFunction {
                heading,
                sites,
                counters: Box::leak(self.counters).as_ptr() as usize,
            })
        };
    }
}

/// Lets the program's profile say that a call went to this address.
pub fn name_target(vm: &Vm, symbol: SymbolId, code: &Code, address: usize) {
    let name = lasting(FunctionName::new(Keys::default().of(&vm.cx, code), &vm.cx.name(symbol)).to_string());
    // SAFETY: the text has been leaked.
    unsafe { cilc_profile_add_target(NamedTarget { code: address, name }) };
}

pub fn add_to_profile(line: String) {
    // SAFETY: the text is leaked.
    unsafe { cilc_profile_add_line(lasting(line)) };
}

fn lasting(text: String) -> usize {
    CString::new(text).expect("the lines of a profile have no zero byte").into_raw() as usize
}
