//! The collector's settings, by the names that `dotnet` also honours.

use core::ffi::CStr;

use crate::heap::{Latency, Settings};
use crate::os::knobs::{Variables, setting, switch};
use crate::os::limits;

/// No container's limit is this low, so none need be looked up for an object that is no larger.
pub const SURELY_WITHIN_LIMIT: usize = 1 << 20;
const LEAST_CONTAINER_HEAP: usize = 20 << 20;
const LEAST_NURSERY: usize = 256 << 10;

macro_rules! variables {
    ($name:literal) => {
        const { [text(concat!("DOTNET_", $name, "\0")), text(concat!("COMPlus_", $name, "\0"))] }
    };
}

const fn text(terminated: &'static str) -> &'static CStr {
    let Ok(text) = CStr::from_bytes_with_nul(terminated.as_bytes()) else { panic!("a name has no zero in it") };
    text
}

/// In the order of the framework's `GCHeapHardLimitInfo`.
const LIMIT_NAMES: [(Variables, &str); 8] = [
    (variables!("GCHeapHardLimit"), "System.GC.HeapHardLimit"),
    (variables!("GCHeapHardLimitPercent"), "System.GC.HeapHardLimitPercent"),
    (variables!("GCHeapHardLimitSOH"), "System.GC.HeapHardLimitSOH"),
    (variables!("GCHeapHardLimitLOH"), "System.GC.HeapHardLimitLOH"),
    (variables!("GCHeapHardLimitPOH"), "System.GC.HeapHardLimitPOH"),
    (variables!("GCHeapHardLimitSOHPercent"), "System.GC.HeapHardLimitSOHPercent"),
    (variables!("GCHeapHardLimitLOHPercent"), "System.GC.HeapHardLimitLOHPercent"),
    (variables!("GCHeapHardLimitPOHPercent"), "System.GC.HeapHardLimitPOHPercent"),
];

/// Zero for one that is not set.
pub type Limits = [usize; LIMIT_NAMES.len()];

/// How much to reserve: enough that large objects find room between the others, while leaving half of a limited
/// address space to stacks, libraries and `malloc`.
pub fn address_space() -> usize {
    (2 * (limits::physical_memory() + limits::swap_space())).min(limits::resource_limit(libc::RLIMIT_AS) / 2)
}

/// All but what the machine and the container decide.
pub fn at_start() -> Settings {
    Settings {
        limit: chosen_limit(&configured_limits()).unwrap_or(usize::MAX),
        nursery: setting(variables!("GCgen0size"), "System.GC.Gen0Size").filter(|&size| size >= LEAST_NURSERY),
        thrift: setting(variables!("GCConserveMemory"), "System.GC.ConserveMemory").unwrap_or(0).min(9),
        retains_memory: switch(variables!("GCRetainVM"), "System.GC.RetainVM").unwrap_or(false),
        latency: if cilc_is_concurrent() { Latency::Interactive } else { Latency::Batch },
        markers: 1,
    }
}

pub fn completed(settings: Settings) -> Settings {
    let heaps = setting(variables!("GCHeapCount"), "System.GC.HeapCount").filter(|_| cilc_is_server());
    let markers = (limits::cilc_processor_count() as usize).min(heaps.unwrap_or(usize::MAX));
    Settings {
        markers,
        limit: if settings.limit == usize::MAX { container_limit() } else { settings.limit },
        ..settings
    }
}

/// There is one collector, which uses all processors either way.
#[unsafe(no_mangle)]
extern "C" fn cilc_is_server() -> bool {
    switch(variables!("gcServer"), "System.GC.Server").unwrap_or(false) && limits::cilc_processor_count() > 1
}

#[unsafe(no_mangle)]
extern "C" fn cilc_is_concurrent() -> bool {
    switch(variables!("gcConcurrent"), "System.GC.Concurrent").unwrap_or(true)
}

pub fn configured_limits() -> Limits {
    LIMIT_NAMES.map(|(variables, property)| setting(variables, property).unwrap_or(0))
}

/// All objects share one heap, so the limits of `dotnet`'s three add up.
pub fn chosen_limit(&[bytes, percent, ref per_heap @ ..]: &Limits) -> Option<usize> {
    let [of_heaps, percent_of_heaps] = [&per_heap[..3], &per_heap[3..]]
        .map(|parts| parts.iter().fold(0, |sum: usize, &part| sum.saturating_add(part)));
    let share = |percent: usize| {
        let memory = || limits::container_memory().unwrap_or_else(limits::physical_memory);
        (1..100).contains(&percent).then(|| memory() / 100 * percent)
    };
    let amount = |bytes: usize| (bytes != 0).then_some(bytes);
    amount(of_heaps).or_else(|| share(percent_of_heaps)).or(amount(bytes)).or_else(|| share(percent))
}

pub fn container_limit() -> usize {
    limits::container_memory().map_or(usize::MAX, |memory| (memory / 4 * 3).max(LEAST_CONTAINER_HEAP))
}
