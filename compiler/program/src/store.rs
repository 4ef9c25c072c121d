//! What lasts from one build to the next.

use cilc_framework::ProgramKind;
use cilc_reach::Shelf;

use crate::Request;

/// A key is given in parts, and is all that the value depends on but the compiler.
pub trait Store: Send + Sync {
    fn get(&self, key: &[&[u8]]) -> Option<Vec<u8>>;
    /// The same for a large value that is needed until the process ends.
    fn get_for_good(&self, key: &[&[u8]]) -> Option<&'static [u8]>;
    fn put(&self, key: &[&[u8]], value: &[u8]);
}

/// The search's place in the store.
pub struct KeptImports<'a> {
    store: &'a dyn Store,
    files: &'a [u8],
    settings: String,
}

impl<'a> KeptImports<'a> {
    pub fn of(request: &'a Request, properties: &[(String, String)], kind: ProgramKind) -> Option<Self> {
        let Request { constant_switches, cpu_features, keep_variables, overwritten, .. } = request;
        let settings = (kind, properties, constant_switches, cpu_features, keep_variables, overwritten);
        let (store, files) = (request.store.as_deref()?, request.files_digest?);
        Some(KeptImports { store, files, settings: format!("imports {settings:?}") })
    }
}

impl Shelf for KeptImports<'_> {
    fn take(&self) -> Option<&'static [u8]> {
        self.store.get_for_good(&[self.settings.as_bytes(), self.files])
    }

    fn put(&self, value: &[u8]) {
        self.store.put(&[self.settings.as_bytes(), self.files], value);
    }
}
