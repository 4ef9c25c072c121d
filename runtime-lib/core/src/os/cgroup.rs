//! The limits of the process's control groups, of either version, wherever they are mounted.
//!
//! `/proc/self/cgroup` gives the group's path within each hierarchy. `/proc/self/mountinfo` says where the hierarchy is
//! mounted, and which of its groups is at that mount point: a container often sees only its own subtree.

use super::{lines, parse_number};

pub struct ControlGroups<'a> {
    /// The directory that holds `cgroup` and `mountinfo`.
    process: &'a [u8],
}

impl ControlGroups<'_> {
    pub const SYSTEM: ControlGroups<'static> = ControlGroups { process: b"/proc/self" };

    pub fn memory_limit(&self) -> Option<usize> {
        self.least(b"memory", &|group| {
            group.number(b"memory.max", 0).or_else(|| group.number(b"memory.limit_in_bytes", 0))
        })
    }

    /// The bytes that the process's own group uses, without the file cache that the kernel would drop first.
    pub fn memory_usage(&self) -> Option<usize> {
        self.find(b"memory", &|mount_point, path| {
            let group = Group { mount_point, path };
            let (used, cache): (_, &[u8]) = match group.number(b"memory.current", 0) {
                Some(used) => (used, b"inactive_file "),
                None => (group.number(b"memory.usage_in_bytes", 0)?, b"total_inactive_file "),
            };
            let cached = group.find_map(b"memory.stat", |line| parse_number(line.strip_prefix(cache)?, 10));
            Some(used.saturating_sub(cached.unwrap_or(0)))
        })
    }

    pub fn processors(&self) -> Option<usize> {
        let share = |quota: Option<usize>, period: Option<usize>| Some(quota?.div_ceil(period?.max(1)));
        self.least(b"cpu", &|group| {
            share(group.number(b"cpu.max", 0), group.number(b"cpu.max", 1))
                .or_else(|| share(group.number(b"cpu.cfs_quota_us", 0), group.number(b"cpu.cfs_period_us", 0)))
        })
    }

    /// The least limit of the process's group and of those of its ancestors that are visible.
    #[inline(never)]
    fn least(&self, controller: &[u8], limit: &dyn Fn(&Group) -> Option<usize>) -> Option<usize> {
        self.find(controller, &|mount_point, mut path| {
            let mut least = None;
            loop {
                if let Some(limit) = limit(&Group { mount_point, path }) {
                    least = Some(limit.min(least.unwrap_or(usize::MAX)));
                }
                let Some(slash) = path.iter().rposition(|&byte| byte == b'/') else { return least };
                path = &path[..slash];
            }
        })
    }

    /// Gives `read` each mount point that shows the process's group, with the group's path below it, until it answers.
    /// A controller is in a hierarchy of version 1 or in the unified one, whose list of controllers is empty.
    #[inline(never)]
    fn find(&self, controller: &[u8], read: &ReadGroup) -> Option<usize> {
        [controller, b""].into_iter().find_map(|controller| {
            lines::find_map(&[self.process, b"/cgroup"], |line| {
                let mut fields = line.splitn(3, |&byte| byte == b':').skip(1);
                let (controllers, path) = (fields.next()?, fields.next()?);
                lists(controllers, controller).then(|| self.find_in_mounts(controller, path, read))?
            })
        })
    }

    fn find_in_mounts(&self, controller: &[u8], path: &[u8], read: &ReadGroup) -> Option<usize> {
        lines::find_map(&[self.process, b"/mountinfo"], |line| {
            let mut fields = line.split(|&byte| byte == b' ');
            let (root, mount_point) = (fields.nth(3)?, fields.next()?);
            // A dash ends the optional fields.
            fields.find(|field| *field == b"-")?;
            let (file_system, options) = (fields.next()?, fields.nth(1)?);
            let has_controller = match controller {
                b"" => file_system == b"cgroup2",
                _ => file_system == b"cgroup" && lists(options, controller),
            };
            if !has_controller {
                return None;
            }
            let (mut root_buffer, mut mount_point_buffer) = ([0; 1024], [0; 1024]);
            let root = unescape(root, &mut root_buffer)?;
            let below = path.strip_prefix(root.strip_suffix(b"/").unwrap_or(root))?;
            matches!(below, [] | [b'/', ..]).then(|| read(unescape(mount_point, &mut mount_point_buffer)?, below))?
        })
    }
}

type ReadGroup<'a> = dyn Fn(&[u8], &[u8]) -> Option<usize> + 'a;

fn lists(names: &[u8], wanted: &[u8]) -> bool {
    names.split(|&byte| byte == b',').any(|name| name == wanted)
}

/// The kernel writes white space and backslashes in a path as three octal digits after a backslash.
#[inline(never)]
fn unescape<'a>(mut text: &[u8], buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    let mut length = 0;
    loop {
        (*buffer.get_mut(length)?, text) = match text {
            [] => return buffer.get(..length),
            [b'\\', high, middle, low, rest @ ..] => (high << 6 | (middle & 7) << 3 | low & 7, rest),
            [byte, rest @ ..] => (*byte, rest),
        };
        length += 1;
    }
}

struct Group<'a> {
    mount_point: &'a [u8],
    path: &'a [u8],
}

impl Group<'_> {
    /// One of the words in a file. `max` and `-1`, which mean no limit, are not numbers.
    #[inline(never)]
    fn number(&self, file: &[u8], position: usize) -> Option<usize> {
        self.find_map(file, |line| parse_number(line.split(|&byte| byte == b' ').nth(position)?, 10))
    }

    fn find_map(&self, file: &[u8], parse: impl FnMut(&[u8]) -> Option<usize>) -> Option<usize> {
        lines::find_map(&[self.mount_point, self.path, b"/", file], parse)
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStrExt;

    use super::*;

    /// The memory limit, the memory in use and the processors. In `mounts`, `@` stands for the directory of `files`.
    fn limits(membership: &str, mounts: &str, files: &[(&str, &str)]) -> [Option<usize>; 3] {
        let directory = tempfile::tempdir().unwrap();
        let overlay = format!("20 1 0:20 / / rw - overlay overlay rw,lowerdir={}\n", "/layer:".repeat(2000));
        let mounts = overlay + &mounts.replace('@', directory.path().to_str().unwrap());
        for (name, text) in files.iter().chain(&[("cgroup", membership), ("mountinfo", &mounts)]) {
            let path = directory.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let groups = ControlGroups { process: directory.path().as_os_str().as_bytes() };
        [groups.memory_limit(), groups.memory_usage(), groups.processors()]
    }

    #[test]
    fn an_ancestor_limits_a_unified_group() {
        let mounts = "30 20 0:26 / @/my\\040groups rw shared:4 master:1 - cgroup2 none rw,nsdelegate\n";
        let files = [
            ("my groups/a/memory.max", "1000\n"),
            ("my groups/a/b/memory.max", "max\n"),
            ("my groups/a/b/memory.current", "700\n"),
            ("my groups/a/b/memory.stat", "anon 500\ninactive_file 100\n"),
            ("my groups/a/b/cpu.max", "150000 100000\n"),
            ("my groups/cpu.max", "max 100000\n"),
        ];
        assert_eq!(limits("0::/a/b\n", mounts, &files), [Some(1000), Some(600), Some(2)]);
        assert_eq!(limits("0::/\n", mounts, &files), [None; 3]);
        assert_eq!(limits("0::/a/b\n", "", &files), [None; 3]);
    }

    #[test]
    fn a_version_one_container_sees_its_own_subtree() {
        let mounts = "30 20 0:26 / @/unified rw - cgroup2 none rw\n\
                      31 20 0:27 /pods/x @/cpuset rw - cgroup none rw,cpuset\n\
                      32 20 0:28 /pods/x @/cpu,cpuacct rw - cgroup none rw,cpu,cpuacct\n\
                      33 20 0:29 /pod @/other rw - cgroup none rw,memory\n\
                      34 20 0:29 /pods/x @/mem rw - cgroup none rw,memory\n";
        let files = [
            ("other/memory.limit_in_bytes", "1\n"),
            ("mem/memory.limit_in_bytes", "8192\n"),
            ("mem/job/memory.limit_in_bytes", "4096\n"),
            ("mem/job/memory.usage_in_bytes", "3000\n"),
            ("mem/job/memory.stat", "inactive_file 1\ntotal_inactive_file 1000\n"),
            ("cpu,cpuacct/cpu.cfs_quota_us", "300000\n"),
            ("cpu,cpuacct/cpu.cfs_period_us", "100000\n"),
        ];
        let membership = "6:cpuset:/pods/x\n5:cpu,cpuacct:/pods/x\n4:memory:/pods/x/job\n0::/\n";
        assert_eq!(limits(membership, mounts, &files), [Some(4096), Some(2000), Some(3)]);
    }
}
