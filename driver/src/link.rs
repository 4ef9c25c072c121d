//! Links object files with the runtime, through the system's C compiler, which knows where the C library is.

mod binding;
mod portable;
mod sections;

use std::ffi::{CStr, OsStr, OsString, c_char};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use cilc_ir::Program;
use clap::Args;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::binding::Withheld;
use crate::cli::LibraryPlace;
use crate::diagnostics::{Code, Error, Result};
use crate::output::{scratch_directory, write_scratch_file};
use crate::report::{Message, Severity};
use crate::{depfile, response};

/// A static library's name and bytes.
pub type Archive = (&'static str, &'static [u8]);

/// The form of the runtime that a program is linked with.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Runtime {
    Closed,
    Open,
    /// Its code runs from the file, so it needs no executable memory until it compiles a method.
    OpenAndPlain,
}

impl Runtime {
    pub fn of(program: &Program, libraries: LibraryPlace) -> Runtime {
        let is_open = program.symbols.values().any(|it| it.exported && it.name == cilc_abi::open::OPEN_PROGRAM);
        match libraries {
            _ if !is_open => Runtime::Closed,
            LibraryPlace::Embedded => Runtime::Open,
            LibraryPlace::Beside => Runtime::OpenAndPlain,
        }
    }

    /// Each calls into those after it.
    pub fn archives(self) -> Vec<Archive> {
        let dynamic = match self {
            Runtime::Closed => None,
            Runtime::Open => Some(cilc_runtime_bundle::PACKED_DYNAMIC_ARCHIVE),
            Runtime::OpenAndPlain => Some(cilc_runtime_bundle::DYNAMIC_ARCHIVE),
        };
        let core = ("libcilc_runtime.a", cilc_runtime_bundle::RUNTIME_ARCHIVE);
        dynamic.map(|bytes| ("libcilc_dynamic.a", bytes)).into_iter().chain([core]).collect()
    }
}

/// For executables and shared libraries alike.
const FLAGS: &[&str] = &[
    "-Wl,-z,relro,-z,now",
    "-Wl,-z,noexecstack",
    "-Wl,--gc-sections",
    // The runtime's unwinder finds a function's frame description in this index.
    "-Wl,--eh-frame-hdr",
    "-Wl,--build-id",
    // Rust's `alloc` mentions the unwinder in code that is then dropped, which would still make libgcc_s needed.
    "-static-libgcc",
    "-Wl,--as-needed",
    "-lm",
    // Both are part of libc from glibc 2.34 on, and are then dropped as unneeded.
    "-ldl",
    "-lpthread",
];

/// The linker of a system with an older glibc may not know how to pack them.
const GLIBC_WITH_PACKED_RELOCATIONS: [u32; 2] = [2, 36];

/// The runtime's threads and signal handler outlive any `dlclose`.
const SHARED_FLAGS: &[&str] = &["-shared", "-Wl,-z,nodelete", "-Wl,-z,defs", "-Wl,-Bsymbolic"];

/// One object, whose sections are its own: a group would be dropped in favour of another library's.
const STATIC_FLAGS: &[&str] = &["-r", "-nostdlib", "-Wl,--gc-sections", "-Wl,--force-group-allocation"];

const INSTALL_HELP: &str = "on Debian or Ubuntu, run `apt install gcc libc6-dev`";

#[derive(Args)]
pub struct LinkArguments {
    /// A static library, shared library or object file to link with; repeatable
    #[arg(long = "link", value_name = "FILE")]
    pub link_files: Vec<PathBuf>,

    /// An argument for `cc` when it links, such as -lz; repeatable
    #[arg(long = "link-arg", value_name = "ARG", allow_hyphen_values = true)]
    pub link_words: Vec<OsString>,

    /// A file of such arguments, quoted as for a shell; repeatable
    #[arg(long = "link-arg-file", value_name = "FILE")]
    pub link_word_files: Vec<PathBuf>,
}

impl LinkArguments {
    pub fn is_empty(&self) -> bool {
        self.link_files.is_empty() && self.link_words.is_empty() && self.link_word_files.is_empty()
    }

    /// What `cc` is given.
    pub fn words(&self) -> Result<Vec<OsString>> {
        let mut words = Vec::new();
        for file in &self.link_files {
            fs::metadata(file).map_err(|cause| Error::unreadable(file, cause))?;
            depfile::note(file);
            words.push(Path::new(".").join(file).into());
        }
        for file in &self.link_word_files {
            words.extend(response::words_in(file)?.into_iter().map(OsString::from));
        }
        words.extend(self.link_words.iter().cloned());
        Ok(words)
    }
}

#[derive(Clone, Copy)]
pub enum Product<'a> {
    Executable,
    Shared { soname: &'a OsStr, exports: &'a [&'a str] },
    Static { exports: &'a [&'a str] },
}

pub struct Linked {
    /// The product, but for most of its symbols.
    pub bare: Vec<u8>,
    withheld: Withheld,
}

impl Linked {
    pub fn whole(self) -> Result<Vec<u8>> {
        self.withheld.restore(self.bare).map_err(damaged)
    }

    /// Completes a copy of the product that has its table of symbols.
    pub fn with_symbols(&self, copy: Vec<u8>) -> Result<Vec<u8>> {
        self.withheld.restore(copy).map_err(damaged)
    }
}

fn damaged(cause: object::Error) -> Error {
    Error::new(Code::LinkFailed, format!("an object file or the linker's output is damaged: {cause}"))
}

pub struct Linker {
    path: PathBuf,
    /// The user's files and arguments.
    extra: Vec<OsString>,
}

impl Linker {
    pub fn find() -> Result<Self> {
        let missing = |_| Error::new(Code::NoLinker, "cannot find the linker: `cc` is not on PATH").help(INSTALL_HELP);
        Ok(Self { path: which::which("cc").map_err(missing)?, extra: Vec::new() })
    }

    pub fn with(self, arguments: &LinkArguments) -> Result<Self> {
        Ok(Self { extra: arguments.words()?, ..self })
    }

    /// Links a C program, which fails if the C library's development files are missing. Gives the linker's path.
    pub fn try_out(self) -> Result<PathBuf> {
        let scratch = scratch_directory()?;
        write_scratch_file(&scratch.path().join("main.c"), "int main(void) { return 0; }\n")?;
        let mut command = Command::new(&self.path);
        run(command.arg("main.c").args(FLAGS).current_dir(scratch.path())).map_err(|error| error.help(INSTALL_HELP))?;
        Ok(self.path)
    }

    /// The linker sees only relative names, so the product is the same wherever it runs; but the
    /// user's arguments may name files too, and then it must run in our own directory.
    pub fn link(&self, objects: &[Vec<u8>], runtime: &[Archive], product: Product) -> Result<Linked> {
        let scratch = scratch_directory()?;
        let prefix = if self.extra.is_empty() { Path::new("") } else { scratch.path() };
        let write = |name: &str, bytes: &[u8]| {
            write_scratch_file(&scratch.path().join(name), bytes).map(|()| prefix.join(name).into_os_string())
        };
        let unit_name = |index: usize| format!("unit{index}.o");
        let write_unit = |index, object: &[u8]| write(&unit_name(index), object).map(drop);
        // The user's arguments may ask for a map, or name any symbol.
        let withheld = if self.extra.is_empty() && !matches!(product, Product::Static { .. }) {
            binding::bind(objects, write_unit)?
        } else {
            objects.par_iter().enumerate().try_for_each(|(index, object)| write_unit(index, object))?;
            Withheld::default()
        };
        let mut words = Vec::from_iter((0..objects.len()).map(|index| prefix.join(unit_name(index)).into_os_string()));
        for (name, bytes) in runtime {
            words.push(write(name, bytes)?);
        }
        words.extend(self.extra.iter().cloned());
        let is_portable = !matches!(product, Product::Static { .. }) && self.uses_system_toolchain();
        if is_portable {
            let can_pack = glibc_version().as_slice() >= GLIBC_WITH_PACKED_RELOCATIONS.as_slice();
            words.push(portable::LIBRARIES.into());
            words.extend(matches!(product, Product::Executable).then(|| portable::ENTRY.into()));
            words.extend(can_pack.then(|| portable::PACK_RELOCATIONS.into()));
        }
        match product {
            Product::Executable => words.extend(["-pie"].iter().chain(FLAGS).map(OsString::from)),
            Product::Shared { soname, exports } => {
                let script = write("exports", format!("{{ global: {}; local: *; }};", exports.join("; ")).as_bytes())?;
                let named = ["--version-script".as_ref(), script.as_os_str(), "-soname".as_ref(), soname];
                words.extend(named.into_iter().flat_map(|word| ["-Xlinker".into(), word.to_owned()]));
                words.extend(SHARED_FLAGS.iter().chain(FLAGS).map(OsString::from));
            }
            Product::Static { exports } => {
                words.extend(exports.iter().map(|name| format!("-Wl,--undefined={name}").into()));
                words.extend(STATIC_FLAGS.iter().map(OsString::from));
            }
        }
        let lines: Vec<_> = words.iter().map(|word| escape(word)).collect();
        let response = ["@".as_ref(), write("arguments", &lines.join(&b'\n'))?.as_os_str()].join(OsStr::new(""));

        let mut command = Command::new(&self.path);
        if self.extra.is_empty() {
            command.current_dir(scratch.path());
        }
        run(command.arg(response).arg("-o").arg(prefix.join("program")))?;
        let name =
            if let Product::Static { exports } = product { archive(scratch.path(), exports)? } else { "program" };
        let mut bytes = fs::read(scratch.path().join(name))
            .map_err(|cause| Error::about(Code::LinkFailed, &self.path, format!("wrote no executable: {cause}")))?;
        if is_portable {
            let inputs = || runtime.iter().rev().map(|archive| archive.1).chain(objects.iter().map(Vec::as_slice));
            let is_ours = |symbol: &[u8]| {
                let name = [symbol, b"\0"].concat();
                self.extra.is_empty() || inputs().any(|input| memchr::memmem::find(input, &name).is_some())
            };
            // A file that is left as it is runs on this system, at least.
            portable::lower_requirements(&mut bytes, is_ours);
        }
        Ok(Linked { bare: bytes, withheld })
    }

    /// Not if the user has chosen another linker or C library, of which we know nothing.
    fn uses_system_toolchain(&self) -> bool {
        let chooses = |word: &OsString| {
            ["-fuse-ld", "--sysroot", "-B"].iter().any(|flag| word.as_bytes().starts_with(flag.as_bytes()))
        };
        !self.extra.iter().any(chooses)
    }
}

/// That of this process, and so the one that `cc` links with.
fn glibc_version() -> Vec<u32> {
    unsafe extern "C" {
        safe fn gnu_get_libc_version() -> *const c_char;
    }
    // SAFETY: the function gives a static C string.
    let version = unsafe { CStr::from_ptr(gnu_get_libc_version()) };
    version.to_string_lossy().split('.').map_while(|number| number.parse().ok()).collect()
}

/// Makes every other symbol of the object `program` local, and puts it in an archive, whose name it gives.
fn archive(directory: &Path, exports: &[&str]) -> Result<&'static str> {
    write_scratch_file(&directory.join("exports"), exports.join("\n") + "\n")?;
    let tool =
        |name, arguments: [&str; 3]| run(Command::new(find_binutil(name)?).args(arguments).current_dir(directory));
    tool("objcopy", ["--keep-global-symbols=exports", "program", "managed.o"])?;
    tool("ar", ["rcsD", "library.a", "managed.o"])?;
    Ok("library.a")
}

pub fn find_binutil(name: &str) -> Result<PathBuf> {
    which::which(name).map_err(|_| {
        Error::new(Code::NoLinker, format!("`{name}` is not on PATH"))
            .help("on Debian or Ubuntu, run `apt install binutils`")
    })
}

fn run(command: &mut Command) -> Result<()> {
    tracing::debug!("running {command:?}");
    let tool = PathBuf::from(command.get_program());
    let result = command.output().map_err(|cause| {
        Error::about(Code::NoLinker, &tool, format!("cannot be run as the linker: {cause}")).help(INSTALL_HELP)
    })?;
    let complaint = String::from_utf8_lossy(&result.stderr);
    if !result.status.success() {
        let message = format!("the linker '{}' failed ({})\n{complaint}", tool.display(), result.status);
        return Err(Error::new(Code::LinkFailed, message.trim_end()));
    }
    if !complaint.is_empty() {
        Message::new(Severity::Warning, Code::LinkerWarning, complaint.trim_end().to_owned()).print();
    }
    Ok(())
}

/// What follows the program's objects on `cc`'s command line.
pub fn flags(runtime: &[PathBuf]) -> Vec<u8> {
    let paths: Vec<_> = runtime.iter().map(|path| escape(path.as_os_str())).collect();
    [paths.join(&b' '), format!(" -pie {}\n", FLAGS.join(" ")).into_bytes()].concat()
}

/// For both a shell and a response file.
fn escape(word: &OsStr) -> Vec<u8> {
    let mut escaped = Vec::new();
    for &byte in word.as_bytes() {
        if byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"/._-+,:=@".contains(&byte) {
            escaped.push(b'\\');
        }
        escaped.push(byte);
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_path_of_the_runtime_is_escaped() {
        let line = String::from_utf8(flags(&["/Zoë's files/rt.a".into()])).unwrap();
        assert!(line.starts_with(r"/Zoë\'s\ files/rt.a -pie "), "{line}");
    }
}
