//! How much memory and how many processors the process may use, in a container or not.

use super::cgroup::ControlGroups;
use super::{knobs, lines, parse_number};

pub fn physical_memory() -> usize {
    let system = system_information();
    system.totalram as usize * system.mem_unit as usize
}

pub fn swap_space() -> usize {
    let system = system_information();
    system.totalswap as usize * system.mem_unit as usize
}

fn system_information() -> libc::sysinfo {
    // SAFETY: all zeroes is a valid `sysinfo`, which the call fills in.
    unsafe {
        let mut system = core::mem::zeroed();
        libc::sysinfo(&mut system);
        system
    }
}

/// The soft limit on a resource; `usize::MAX` if there is none.
pub fn resource_limit(resource: libc::__rlimit_resource_t) -> usize {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: `limit` is writable.
    unsafe { libc::getrlimit(resource, &mut limit) };
    limit.rlim_cur as usize
}

/// The container's memory limit, if it is below the machine's memory.
pub fn container_memory() -> Option<usize> {
    ControlGroups::SYSTEM.memory_limit().filter(|&limit| limit < physical_memory())
}

/// The bytes of the container's memory, or else of the machine's, and how many of them are in use.
#[unsafe(no_mangle)]
extern "C" fn cilc_memory_load(total: &mut usize, used: &mut usize) {
    let container = container_memory();
    *total = container.unwrap_or_else(physical_memory);
    let in_container = container.and_then(|_| ControlGroups::SYSTEM.memory_usage());
    *used = in_container.unwrap_or_else(|| physical_memory().saturating_sub(available_memory())).min(*total);
}

/// What the machine could give to a process without swapping.
fn available_memory() -> usize {
    let kibibytes = lines::find_map(&[b"/proc/meminfo"], |line| {
        parse_number(line.strip_prefix(b"MemAvailable:")?.strip_suffix(b"kB")?, 10)
    });
    kibibytes.map(|count| count << 10).unwrap_or_else(|| {
        let system = system_information();
        system.freeram as usize * system.mem_unit as usize
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cilc_processor_count() -> u32 {
    let configured = knobs::variable([c"DOTNET_PROCESSOR_COUNT", c"COMPlus_PROCESSOR_COUNT"], 10);
    if let Some(count @ 1..=0xFFFF) = configured {
        return count as u32;
    }
    let mut mask = [0u64; 128];
    // SAFETY: the kernel writes at most the size given.
    unsafe { libc::sched_getaffinity(0, size_of_val(&mask), mask.as_mut_ptr().cast()) };
    let allowed: u32 = mask.iter().map(|word| word.count_ones()).sum();
    (allowed as usize).min(ControlGroups::SYSTEM.processors().unwrap_or(usize::MAX)).max(1) as u32
}
