//! How large the heap may grow, by the settings that `dotnet` also honours.

use crate::os::knobs::setting;
use crate::os::limits;

/// No limit is this low, so none need be looked up for an object that is no larger.
pub const SURELY_WITHIN_LIMIT: usize = 1 << 20;
const LEAST_CONTAINER_HEAP: usize = 20 << 20;

/// How much to reserve: enough that large objects find room between the others, while leaving half of a limited
/// address space to stacks, libraries and `malloc`.
pub fn address_space() -> usize {
    (2 * (limits::physical_memory() + limits::swap_space())).min(limits::resource_limit(libc::RLIMIT_AS) / 2)
}

pub fn heap_limit() -> Option<usize> {
    setting([c"DOTNET_GCHeapHardLimit", c"COMPlus_GCHeapHardLimit"], "System.GC.HeapHardLimit").or_else(|| {
        let container = limits::container_memory();
        let variables = [c"DOTNET_GCHeapHardLimitPercent", c"COMPlus_GCHeapHardLimitPercent"];
        match setting(variables, "System.GC.HeapHardLimitPercent") {
            Some(percent @ ..100) => Some(container.unwrap_or_else(limits::physical_memory) / 100 * percent),
            _ => container.map(|memory| (memory / 4 * 3).max(LEAST_CONTAINER_HEAP)),
        }
    })
}
