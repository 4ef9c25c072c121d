//! Loads a shared library from bytes, where the system's loader cannot: that needs a path, and so `/proc` or a
//! directory that can be written.
//!
//! It knows as much of ELF as the framework's native libraries use, and refuses any other relocation. They come from the
//! executable itself, so their tables are trusted. Debuggers and `dladdr` do not see what is loaded here.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::ptr::{null, null_mut};
use core::slice;

use libc::{Elf64_Ehdr, Elf64_Phdr, Elf64_Sym};

use super::memory;

const PAGE: usize = 4096;

mod tag {
    pub const NEEDED: usize = 1;
    pub const PLT_RELOCATIONS_SIZE: usize = 2;
    pub const STRINGS: usize = 5;
    pub const SYMBOLS: usize = 6;
    pub const RELOCATIONS: usize = 7;
    pub const RELOCATIONS_SIZE: usize = 8;
    pub const PLT_RELOCATIONS: usize = 23;
    pub const INITIALIZERS: usize = 25;
    pub const INITIALIZERS_SIZE: usize = 27;
    pub const PACKED_RELOCATIONS: usize = 36;
    pub const GNU_HASH: usize = 0x6fff_fef5;
    pub const SYMBOL_VERSIONS: usize = 0x6fff_fff0;
    pub const NEEDED_VERSIONS: usize = 0x6fff_fffe;
}

mod relocation {
    pub const ABSOLUTE: u32 = 1;
    pub const GLOBAL_DATA: u32 = 6;
    pub const JUMP_SLOT: u32 = 7;
    pub const RELATIVE: u32 = 8;
    pub const TLS_MODULE: u32 = 16;
    pub const TLS_OFFSET: u32 = 17;
}

#[repr(C)]
struct Relocation {
    offset: usize,
    kind: u32,
    symbol: u32,
    addend: usize,
}

/// The versions that are needed of one library. The links are distances in bytes, and zero ends a list.
#[repr(C)]
struct NeededFile {
    _header: [u32; 2],
    first: u32,
    next: u32,
}

#[repr(C)]
struct NeededVersion {
    _hash: u32,
    _flags: u16,
    index: u16,
    name: u32,
    next: u32,
}

/// A mapped library, which is never unloaded.
pub struct Image {
    base: usize,
    /// Pairs of a tag and a value.
    dynamic: *const [usize; 2],
    thread_locals: Option<ThreadLocals>,
}

/// The C library allocates thread-local blocks only for its own modules, so ours hang from a key.
struct ThreadLocals {
    key: libc::pthread_key_t,
    initial: &'static [u8],
    size: usize,
}

impl Image {
    /// Maps the library, binds its imports and runs its initialisers.
    ///
    /// # Safety
    /// `file` is a sound shared library for x86-64.
    #[cold]
    pub unsafe fn load(file: &[u8]) -> Option<&'static Image> {
        // SAFETY: by the contract, the headers and tables lie where they say.
        unsafe {
            let header = file.as_ptr().cast::<Elf64_Ehdr>().read_unaligned();
            let headers = file.as_ptr().add(header.e_phoff as usize).cast::<Elf64_Phdr>();
            let segments = || (0..header.e_phnum.into()).map(|index| headers.add(index).read_unaligned());
            let end = segments().map(|segment| (segment.p_vaddr + segment.p_memsz) as usize).max()?;
            let base = memory::map(end.next_multiple_of(PAGE))?;
            let image = alloc::boxed::Box::leak(Image { base, dynamic: null(), thread_locals: None }.into());
            for segment in segments() {
                let (start, size) = ((base + segment.p_vaddr as usize) as *mut u8, segment.p_filesz as usize);
                match segment.p_type {
                    libc::PT_LOAD => start.copy_from(file.as_ptr().add(segment.p_offset as usize), size),
                    libc::PT_DYNAMIC => image.dynamic = start.cast(),
                    libc::PT_TLS => {
                        let (mut key, initial) = (0, slice::from_raw_parts(start, size));
                        let is_made = libc::pthread_key_create(&mut key, Some(libc::free)) == 0;
                        let locals = ThreadLocals { key, initial, size: segment.p_memsz as usize };
                        image.thread_locals = Some(is_made.then_some(locals)?);
                    }
                    _ => {}
                }
            }
            image.relocate()?;
            segments().try_for_each(|segment| image.protect(&segment))?;
            image.initialize();
            Some(image)
        }
    }

    /// The address of an export, or null.
    #[cold]
    pub fn find(&self, name: &CStr) -> *mut c_void {
        let hash = name.to_bytes().iter().fold(5381u32, |hash, &byte| hash.wrapping_mul(33).wrapping_add(byte.into()));
        // SAFETY: `load` saw the table. It has four counts, a filter, the buckets, and then a chain of hashes.
        unsafe {
            let table = self.table::<u32>(tag::GNU_HASH);
            let (bucket_count, first_symbol) = (*table, *table.add(1));
            let buckets = table.add(4 + 2 * *table.add(2) as usize);
            let mut index = *buckets.add(hash.checked_rem(bucket_count).unwrap_or(0) as usize);
            while index != 0 {
                let symbol = self.symbol(index);
                if symbol.st_shndx != 0 && CStr::from_ptr(self.text(symbol.st_name as usize)) == name {
                    return (self.base + symbol.st_value as usize) as _;
                }
                let is_last = *buckets.add((bucket_count + index - first_symbol) as usize) & 1 != 0;
                index = if is_last { 0 } else { index + 1 };
            }
        }
        null_mut()
    }

    unsafe fn relocate(&self) -> Option<()> {
        if self.value(tag::PACKED_RELOCATIONS) != 0 || self.value(tag::GNU_HASH) == 0 {
            return None;
        }
        // SAFETY: the whole image is still writable.
        unsafe {
            for (table, size) in
                [(tag::RELOCATIONS, tag::RELOCATIONS_SIZE), (tag::PLT_RELOCATIONS, tag::PLT_RELOCATIONS_SIZE)]
            {
                for entry in slice::from_raw_parts::<Relocation>(self.table(table), self.value(size) / 24) {
                    let symbol = self.symbol(entry.symbol);
                    let is_own = entry.symbol == 0 || symbol.st_shndx != 0;
                    let value = match entry.kind {
                        relocation::RELATIVE => self.base.wrapping_add(entry.addend),
                        relocation::ABSOLUTE => self.bind(entry.symbol)?.wrapping_add(entry.addend),
                        relocation::GLOBAL_DATA | relocation::JUMP_SLOT => self.bind(entry.symbol)?,
                        relocation::TLS_MODULE if is_own => core::ptr::from_ref(self.thread_locals.as_ref()?) as usize,
                        relocation::TLS_OFFSET if is_own => symbol.st_value as usize + entry.addend,
                        _ => return None,
                    };
                    ((self.base + entry.offset) as *mut usize).write_unaligned(value);
                }
            }
        }
        Some(())
    }

    unsafe fn bind(&self, index: u32) -> Option<usize> {
        const WEAK: u8 = 2;
        // SAFETY: the names are texts of the image, and the handles are the loader's.
        unsafe {
            let symbol = self.symbol(index);
            let name = self.text(symbol.st_name as usize);
            if symbol.st_shndx != 0 {
                return Some(self.base + symbol.st_value as usize);
            } else if CStr::from_ptr(name) == c"__tls_get_addr" {
                return Some(thread_local_address as *const () as usize);
            }
            let (version, global) = (self.version_of(index), libc::dlsym(libc::RTLD_DEFAULT, name));
            for [_, file] in self.entries().filter(|&[tag, _]| tag == tag::NEEDED) {
                let library = libc::dlopen(self.text(file), libc::RTLD_LAZY);
                if library.is_null() {
                    continue;
                }
                let newest = libc::dlsym(library, name);
                let exact = if version.is_null() { newest } else { libc::dlvsym(library, name, version) };
                if !exact.is_null() {
                    // The executable or a preloaded library, such as an allocator, may stand in for it.
                    return Some(if global.is_null() || global == newest { exact } else { global } as usize);
                }
            }
            (!global.is_null() || symbol.st_info >> 4 == WEAK).then_some(global as usize)
        }
    }

    /// The name of the version that an import asks for, or null.
    unsafe fn version_of(&self, symbol: u32) -> *const c_char {
        if self.value(tag::NEEDED_VERSIONS) == 0 {
            return null();
        }
        // SAFETY: an image with one of these tables has the other.
        unsafe {
            let wanted = *self.table::<u16>(tag::SYMBOL_VERSIONS).add(symbol as usize);
            let mut file = self.table::<NeededFile>(tag::NEEDED_VERSIONS);
            let mut version = file.byte_add((*file).first as usize).cast::<NeededVersion>();
            while (*version).index != wanted {
                if (*version).next != 0 {
                    version = version.byte_add((*version).next as usize);
                } else if (*file).next != 0 {
                    file = file.byte_add((*file).next as usize);
                    version = file.byte_add((*file).first as usize).cast();
                } else {
                    return null();
                }
            }
            self.text((*version).name as usize)
        }
    }

    /// The segment that is read-only after relocation comes after the one that it is part of.
    unsafe fn protect(&self, segment: &Elf64_Phdr) -> Option<()> {
        let (start, end) = (segment.p_vaddr as usize, (segment.p_vaddr + segment.p_memsz) as usize);
        let (end, access) = match segment.p_type {
            libc::PT_GNU_RELRO => (end / PAGE * PAGE, libc::PROT_READ),
            libc::PT_LOAD if segment.p_flags & libc::PF_X != 0 => (end, libc::PROT_READ | libc::PROT_EXEC),
            libc::PT_LOAD if segment.p_flags & libc::PF_W == 0 => (end, libc::PROT_READ),
            _ => return Some(()),
        };
        let start = start / PAGE * PAGE;
        // SAFETY: the pages are the image's.
        (unsafe { libc::mprotect((self.base + start) as _, end - start, access) } == 0).then_some(())
    }

    unsafe fn initialize(&self) {
        type Initializer = unsafe extern "C" fn(c_int, *const *const c_char, *const *const c_char);
        let count = self.value(tag::INITIALIZERS_SIZE) / size_of::<Initializer>();
        // SAFETY: the image is ready to run.
        unsafe {
            for initializer in slice::from_raw_parts::<Initializer>(self.table(tag::INITIALIZERS), count) {
                initializer(0, [null()].as_ptr(), [null()].as_ptr());
            }
        }
    }

    fn entries(&self) -> impl Iterator<Item = [usize; 2]> {
        // SAFETY: a tag of zero ends the table.
        (0..).map(|index| unsafe { *self.dynamic.add(index) }).take_while(|&[tag, _]| tag != 0)
    }

    /// Zero if the image has no such entry.
    #[inline(never)]
    fn value(&self, wanted: usize) -> usize {
        self.entries().find(|&[tag, _]| tag == wanted).map_or(0, |[_, value]| value)
    }

    fn table<T>(&self, tag: usize) -> *const T {
        (self.base + self.value(tag)) as _
    }

    fn text(&self, offset: usize) -> *const c_char {
        self.table::<c_char>(tag::STRINGS).wrapping_add(offset)
    }

    unsafe fn symbol(&self, index: u32) -> &Elf64_Sym {
        // SAFETY: the index comes from the image's own tables.
        unsafe { &*self.table::<Elf64_Sym>(tag::SYMBOLS).add(index as usize) }
    }
}

/// What compiled code passes to `__tls_get_addr`.
#[repr(C)]
struct ThreadLocal {
    module: &'static ThreadLocals,
    offset: usize,
}

extern "C" fn thread_local_address(variable: &ThreadLocal) -> *mut u8 {
    let ThreadLocals { key, initial, size } = *variable.module;
    // SAFETY: the key exists, and the block has room for the initial values and the variable.
    unsafe {
        let mut block = libc::pthread_getspecific(key).cast::<u8>();
        if block.is_null() {
            block = libc::calloc(1, size).cast();
            if block.is_null() {
                super::fatal("Out of memory.");
            }
            block.copy_from(initial.as_ptr(), initial.len());
            libc::pthread_setspecific(key, block.cast());
        }
        block.add(variable.offset)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = r#"
        #include <math.h>
        #include <stdlib.h>
        extern int absent(void) __attribute__((weak));
        __thread int calls = 40;
        static int started;
        __attribute__((constructor)) static void start(void) { started = 1; }
        int (*volatile parse)(const char *) = atoi;
        static const char *volatile digits = "300";
        int count(void) { return ++calls; }
        int probe(void) { return started + parse(digits) + (absent ? 1000 : 0) + (int)cbrt(8 * started); }"#;

    fn load(source: &str) -> Option<&'static Image> {
        let directory = tempfile::tempdir().unwrap();
        std::fs::write(directory.path().join("library.c"), source).unwrap();
        let mut cc = std::process::Command::new("cc");
        cc.args(["-shared", "-fPIC", "-mtls-dialect=gnu", "-Wl,--hash-style=gnu", "library.c", "-lm"]);
        assert!(cc.current_dir(directory.path()).status().unwrap().success());
        // SAFETY: the linker has just made it.
        unsafe { Image::load(&std::fs::read(directory.path().join("a.out")).unwrap()) }
    }

    #[test]
    fn a_library_has_its_imports_initialisers_and_thread_locals() {
        let image = load(SOURCE).unwrap();
        // SAFETY: both functions have this signature.
        let function = |name| unsafe { core::mem::transmute::<*mut c_void, extern "C" fn() -> i32>(image.find(name)) };
        let (count, probe) = (function(c"count"), function(c"probe"));
        assert_eq!((probe(), count(), count()), (303, 41, 42));
        assert_eq!(std::thread::spawn(move || count()).join().unwrap(), 41);
        assert!(image.find(c"atoi").is_null() && image.find(c"counts").is_null());
    }

    #[test]
    fn a_library_with_an_import_that_nothing_defines_is_refused() {
        assert!(load("int absent(void); int call(void) { return absent(); }").is_none());
    }
}
