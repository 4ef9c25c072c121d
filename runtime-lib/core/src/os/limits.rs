//! How much memory and how many processors the process may use, in a container or not.

use super::parse_number;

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
    ControlGroups::SYSTEM.memory().filter(|&limit| limit < physical_memory())
}

#[unsafe(no_mangle)]
extern "C" fn cilc_processor_count() -> u32 {
    let configured = super::environment_variable(c"DOTNET_PROCESSOR_COUNT").and_then(|text| parse_number(text, 10));
    if let Some(count @ 1..=0xFFFF) = configured {
        return count as u32;
    }
    let mut mask = [0u64; 128];
    // SAFETY: the kernel writes at most the size given.
    unsafe { libc::sched_getaffinity(0, size_of_val(&mask), mask.as_mut_ptr().cast()) };
    let allowed: u32 = mask.iter().map(|word| word.count_ones()).sum();
    (allowed as usize).min(ControlGroups::SYSTEM.processors().unwrap_or(usize::MAX)).max(1) as u32
}

/// Where to find the control groups, of either version.
struct ControlGroups<'a> {
    membership: &'a [u8],
    mount: &'a [u8],
}

impl ControlGroups<'_> {
    const SYSTEM: ControlGroups<'static> = ControlGroups { membership: b"/proc/self/cgroup", mount: b"/sys/fs/cgroup" };

    fn memory(&self) -> Option<usize> {
        let unified = self.least(b"", &|group| group.number(b"memory.max", 0));
        unified.or_else(|| self.least(b"memory", &|group| group.number(b"memory.limit_in_bytes", 0)))
    }

    fn processors(&self) -> Option<usize> {
        let share = |quota: Option<usize>, period: Option<usize>| Some(quota?.div_ceil(period?.max(1)));
        self.least(b"", &|group| share(group.number(b"cpu.max", 0), group.number(b"cpu.max", 1))).or_else(|| {
            self.least(b"cpu", &|group| {
                share(group.number(b"cpu.cfs_quota_us", 0), group.number(b"cpu.cfs_period_us", 0))
            })
        })
    }

    /// The least limit of the process's group and its ancestors. The unified hierarchy has an empty controller name.
    #[inline(never)]
    fn least(&self, controller: &[u8], limit: &dyn Fn(&Group) -> Option<usize>) -> Option<usize> {
        let mut buffer = [0; 2048];
        let mut path = read_file(&[self.membership], &mut buffer)?.split(|&byte| byte == b'\n').find_map(|line| {
            let mut fields = line.splitn(3, |&byte| byte == b':').skip(1);
            let (controllers, path) = (fields.next()?, fields.next()?);
            controllers.split(|&byte| byte == b',').any(|name| name == controller).then_some(path)
        })?;
        let mut least = None;
        loop {
            if let Some(limit) = limit(&Group { mount: self.mount, controller, path }) {
                least = Some(limit.min(least.unwrap_or(usize::MAX)));
            }
            let Some(slash) = path.iter().rposition(|&byte| byte == b'/') else { return least };
            path = &path[..slash];
        }
    }
}

struct Group<'a> {
    mount: &'a [u8],
    controller: &'a [u8],
    path: &'a [u8],
}

impl Group<'_> {
    /// One of the words in a file. `max` and `-1`, which mean no limit, are not numbers.
    #[inline(never)]
    fn number(&self, file: &[u8], position: usize) -> Option<usize> {
        let mut buffer = [0; 64];
        let text = read_file(&[self.mount, b"/", self.controller, self.path, b"/", file], &mut buffer)?;
        parse_number(text.split(|&byte| byte == b' ').nth(position)?, 10)
    }
}

#[inline(never)]
fn read_file<'a>(path_parts: &[&[u8]], buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    let mut path = [0u8; 1024];
    let mut length = 0;
    for part in path_parts {
        path[..1023].get_mut(length..length + part.len())?.copy_from_slice(part);
        length += part.len();
    }
    // SAFETY: the path ends with a zero byte, and the kernel writes no more than the buffer holds.
    let count = unsafe {
        let file = libc::open(path.as_ptr().cast(), libc::O_RDONLY | libc::O_CLOEXEC);
        if file < 0 {
            return None;
        }
        let count = libc::read(file, buffer.as_mut_ptr().cast(), buffer.len());
        libc::close(file);
        count
    };
    buffer.get(..usize::try_from(count).ok()?)
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStrExt;

    use super::*;

    fn limits(membership: &str, files: &[(&str, &str)]) -> (Option<usize>, Option<usize>) {
        let mount = tempfile::tempdir().unwrap();
        for (name, text) in files.iter().chain(&[("self", membership)]) {
            let path = mount.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let membership = mount.path().join("self");
        let groups =
            ControlGroups { membership: membership.as_os_str().as_bytes(), mount: mount.path().as_os_str().as_bytes() };
        (groups.memory(), groups.processors())
    }

    #[test]
    fn an_ancestor_limits_a_unified_group() {
        let files = [("a/b/memory.max", "max\n"), ("a/memory.max", "1000\n"), ("a/b/cpu.max", "150000 100000\n")];
        assert_eq!(limits("0::/a/b\n", &files), (Some(1000), Some(2)));
        assert_eq!(limits("0::/\n", &[("memory.max", "max\n"), ("cpu.max", "max 100000\n")]), (None, None));
    }

    #[test]
    fn a_version_one_container_sees_its_group_at_the_root() {
        let files = [
            ("memory/memory.limit_in_bytes", "4096\n"),
            ("cpu/cpu.cfs_quota_us", "300000\n"),
            ("cpu/cpu.cfs_period_us", "100000\n"),
        ];
        assert_eq!(limits("5:cpu,cpuacct:/docker/x\n4:memory:/docker/x\n0::/\n", &files), (Some(4096), Some(3)));
    }
}
