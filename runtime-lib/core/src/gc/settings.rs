//! How large the heap may grow, by the settings that `dotnet` also honours.

use core::ffi::CStr;

use crate::os::{self, limits};
use crate::program;

/// No limit is this low, so none need be looked up for an object that is no larger.
pub const SURELY_WITHIN_LIMIT: usize = 1 << 20;
const LEAST_CONTAINER_HEAP: usize = 20 << 20;

/// How much to reserve: enough that large objects find room between the others, while leaving half of a limited
/// address space to stacks, libraries and `malloc`.
pub fn address_space() -> usize {
    (2 * (limits::physical_memory() + limits::swap_space())).min(limits::resource_limit(libc::RLIMIT_AS) / 2)
}

pub fn heap_limit() -> Option<usize> {
    setting(c"DOTNET_GCHeapHardLimit", "System.GC.HeapHardLimit").or_else(|| {
        let container = limits::container_memory();
        match setting(c"DOTNET_GCHeapHardLimitPercent", "System.GC.HeapHardLimitPercent") {
            Some(percent @ ..100) => Some(container.unwrap_or_else(limits::physical_memory) / 100 * percent),
            _ => container.map(|memory| (memory / 4 * 3).max(LEAST_CONTAINER_HEAP)),
        }
    })
}

/// The environment's numbers are hexadecimal and the configuration's decimal. Zero means not set.
fn setting(variable: &CStr, property: &str) -> Option<usize> {
    let from_environment = os::environment_variable(variable).and_then(|text| os::parse_number(text, 16));
    from_environment.or_else(|| os::parse_number(program::property(property)?, 10)).filter(|&value| value != 0)
}
