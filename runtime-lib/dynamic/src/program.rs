//! What the compiler put in the executable. Every read of its records is here.

use std::ffi::{CStr, c_char};

use cilc_abi::open::{EmbeddedAssembly, GeneratedMethod, OpenProgramRecord, ReferenceAssembly};
use cilc_abi::program::{ProgramRecord, Property, Table};
use cilc_metadata::Image;
use cilc_target::Features;
use cilc_types::LoadedAssembly;

unsafe extern "C" {
    safe static cilc_program: ProgramRecord;
    safe static cilc_open_program: OpenProgramRecord;
}

pub fn record() -> &'static ProgramRecord {
    &cilc_program
}

pub fn open_record() -> &'static OpenProgramRecord {
    &cilc_open_program
}

pub fn directory() -> &'static [u8] {
    // SAFETY: the record says so.
    unsafe { entries(&open_record().directory) }
}

/// By name in the directory.
pub fn addresses() -> &'static [usize] {
    // SAFETY: the record says so.
    unsafe { entries(&open_record().addresses) }
}

pub fn generated() -> &'static [GeneratedMethod] {
    // SAFETY: the record says so.
    unsafe { entries(&open_record().generated) }
}

/// The address of each string literal of compiled code.
pub fn literals() -> &'static [usize] {
    // SAFETY: the record says so.
    unsafe { entries(&record().literals) }
}

pub fn properties() -> Vec<(String, String)> {
    // SAFETY: the table holds pairs of texts.
    unsafe {
        let pair = |property: &Property| (text(property.key).to_owned(), text(property.value).to_owned());
        entries(&record().properties).iter().map(pair).collect()
    }
}

pub fn features() -> Features {
    // SAFETY: the field is text.
    Features::from_names(unsafe { text(record().cpu_features) }.split(','))
}

#[derive(Clone, Copy)]
pub struct Embedded(&'static EmbeddedAssembly);

pub fn assemblies() -> impl Iterator<Item = Embedded> {
    // SAFETY: the record says so.
    unsafe { entries(&open_record().assemblies) }.iter().map(Embedded)
}

/// As with files beside a program, a name matches in any case. Only a satellite is told by its culture.
pub fn find_assembly(name: &str, culture: &str) -> Option<Embedded> {
    let (name, culture) = (name.to_lowercase(), culture.to_lowercase());
    assemblies()
        .find(|found| found.name().to_lowercase() == name && found.satellite_culture().to_lowercase() == culture)
}

impl Embedded {
    /// A zero byte follows it.
    pub fn name(self) -> &'static str {
        // SAFETY: the field is text.
        unsafe { text(self.0.name) }
    }

    pub fn satellite_culture(self) -> &'static str {
        // SAFETY: the field is text.
        if self.name().ends_with(".resources") { unsafe { text(self.0.culture) } } else { "" }
    }

    pub fn is_framework(self) -> bool {
        self.0.is_framework != 0
    }

    /// See [`EmbeddedAssembly::is_spare`].
    pub fn is_spare(self) -> bool {
        self.0.is_spare != 0
    }

    pub fn packed(self) -> &'static [u8] {
        // SAFETY: the table holds bytes.
        unsafe { entries(&self.0.image) }
    }

    /// The image stays in memory for good.
    pub fn open(self) -> LoadedAssembly {
        let image = Image::unpack(self.packed(), crate::residency::keep)
            .expect("the compiler packed an image that it had read");
        // The type system waits for the core library's names, and then for its members. Without a thread it unpacks both.
        if std::ptr::eq(self.0, assemblies().next().expect("the core library is first").0) {
            std::thread::Builder::new().spawn(image.metadata().read_ahead()).ok();
        }
        LoadedAssembly { image, is_framework: self.is_framework() }
    }
}

/// Whether this is the name of an assembly of the framework that the program does not carry.
pub fn is_left_out(name: &str) -> bool {
    // SAFETY: the table holds bytes.
    let names: &[u8] = unsafe { entries(&open_record().left_out) };
    !name.is_empty() && names.split(|&byte| byte == b',').any(|other| other.eq_ignore_ascii_case(name.as_bytes()))
}

/// The version of the application's reference assembly with this name, if it has one.
pub fn reference_assembly_version(name: &str) -> Option<&'static [u16; 4]> {
    // SAFETY: the table holds such entries, and each has a name.
    let all: &[ReferenceAssembly] = unsafe { entries(&open_record().reference_assemblies) };
    all.iter().find(|it| unsafe { text(it.name) }.eq_ignore_ascii_case(name)).map(|it| &it.version)
}

/// # Safety
/// The table is constant, and its entries are of type `T`.
unsafe fn entries<T>(table: &Table) -> &'static [T] {
    // SAFETY: by the contract.
    if table.count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(table.entries as *const T, table.count) } }
}

/// # Safety
/// `address` is that of constant UTF-8 which ends with a zero byte.
unsafe fn text(address: usize) -> &'static str {
    // SAFETY: by the contract.
    unsafe { str::from_utf8_unchecked(CStr::from_ptr(address as *const c_char).to_bytes()) }
}
