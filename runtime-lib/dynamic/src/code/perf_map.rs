//! Names the code for `perf`, under the variable by which `dotnet` does.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;

pub struct PerfMap(File);

impl PerfMap {
    pub fn from_environment() -> Option<PerfMap> {
        // The value 2 asks only for a jitdump file.
        std::env::var_os("DOTNET_PerfMapEnabled").filter(|value| value == "1" || value == "3")?;
        let path = format!("/tmp/perf-{}.map", std::process::id());
        let file = File::options().write(true).create(true).truncate(true).custom_flags(libc::O_NOFOLLOW).open(&path);
        file.inspect_err(|error| eprintln!("DOTNET_PerfMapEnabled: cannot write '{path}': {error}")).ok().map(PerfMap)
    }

    /// A full disk is no reason to stop the program.
    pub fn add(&self, start: usize, size: usize, name: &str) {
        (&self.0).write_all(format!("{start:x} {size:x} {}\n", name.replace('\n', " ")).as_bytes()).ok();
    }
}
