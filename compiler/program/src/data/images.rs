//! Packs the assemblies that an open program carries, on other threads, while the rest of the program is put together.

use std::ops::Range;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use cilc_import::Context;
use cilc_items::{Code, Item};
use cilc_metadata::{Image, Table};
use cilc_reach::{Reached, Result};
use cilc_types::{AssemblyId, TypeSystem};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Packing;

/// An assembly is idle if it has this many methods for each function of it that the search reached.
const METHODS_PER_REACHED: u32 = 12;

pub struct Images {
    /// The core library and the input come first, as on `dotnet`.
    pub assemblies: Vec<AssemblyId>,
    batches: [Batch; 2],
}

/// Some assemblies that are being packed.
pub struct Batch(Receiver<Vec<cilc_metadata::Result<Vec<u8>>>>);

impl Batch {
    /// It is the largest, and never idle. So it can be packed during the search, when the other threads have no work.
    pub fn of_core_library(types: &TypeSystem, packing: &Packing) -> Batch {
        Batch::start(types, [(AssemblyId::CORELIB, false)].into_iter(), packing.clone())
    }

    /// Each assembly comes with whether it is idle.
    fn start(types: &TypeSystem, assemblies: impl Iterator<Item = (AssemblyId, bool)>, packing: Packing) -> Batch {
        let images = Vec::from_iter(assemblies.map(|(it, is_idle)| (types.image(it), static_data(types, it), is_idle)));
        let (sender, packed) = mpsc::channel();
        thread::spawn(move || {
            let pack = |&(image, ref data, is_idle): &(&Image, Vec<Range<u32>>, bool)| {
                let places = data.iter().flat_map(|it| [it.start, it.end]).flat_map(u32::to_le_bytes);
                let manner = Vec::from_iter(places.chain([is_idle.into()]));
                packing.cached(image.bytes(), &manner, |level| image.pack(data, level, is_idle))
            };
            // Nobody waits if the build has failed meanwhile.
            sender.send(images.par_iter().with_max_len(1).map(pack).collect()).ok();
        });
        Batch(packed)
    }
}

impl Images {
    /// Every assembly that has been loaded is carried.
    pub fn start(cx: &Context, reached: &Reached, core_library: Batch, packing: &Packing) -> Images {
        let (types, input, busy) = (cx.types, cx.options.input, busy_assemblies(cx, reached));
        let mut assemblies = Vec::from_iter(types.loaded_assemblies());
        assemblies.sort_by_cached_key(|&assembly| {
            let identity = types.assembly_identity(assembly);
            (assembly != AssemblyId::CORELIB, assembly != input, identity.name, identity.culture)
        });
        let others = Batch::start(types, assemblies[1..].iter().map(|it| (*it, !busy.contains(it))), packing.clone());
        Images { assemblies, batches: [core_library, others] }
    }

    /// Waits for them, in the form that [`cilc_abi::open::EmbeddedAssembly::image`] has.
    pub fn take(&self, types: &TypeSystem) -> Result<Vec<Vec<u8>>> {
        debug_assert_eq!(types.loaded_assemblies().count(), self.assemblies.len(), "one was loaded too late");
        let packed = self.batches.iter().flat_map(|batch| batch.0.recv().expect("they are taken once"));
        let checked = |(image, &assembly): (cilc_metadata::Result<_>, _)| {
            Ok(image.map_err(|error| types.bad_image(assembly, error))?)
        };
        packed.zip(&self.assemblies).map(checked).collect()
    }
}

/// Those whose IL the run-time compiler is likely to read.
fn busy_assemblies(cx: &Context, reached: &Reached) -> FxHashSet<AssemblyId> {
    let mut counts = FxHashMap::<AssemblyId, u32>::default();
    for symbol in reached.symbols() {
        if let Item::Code(Code::Method(method)) = cx.item(symbol) {
            *counts.entry(cx.types.method_assembly(method)).or_default() += 1;
        }
    }
    let methods = |assembly| cx.types.metadata(assembly).row_count(Table::MethodDef);
    counts.into_iter().filter(|&(it, count)| count > methods(it) / METHODS_PER_REACHED).map(|(it, _)| it).collect()
}

fn static_data(types: &TypeSystem, assembly: AssemblyId) -> Vec<Range<u32>> {
    let metadata = types.metadata(assembly);
    let has_data = |definition: &cilc_types::TypeDefId| {
        metadata.fields_of(definition.row).any(|field| metadata.rva_of(field).is_some())
    };
    let holders = types.type_definitions(assembly).filter(has_data).filter_map(|holder| types.open_type(holder).ok());
    let ranges = holders.flat_map(|holder| types.static_fields(holder)).filter_map(|field| {
        let (start, bytes) = (metadata.rva_of(field.row)?, types.field_data(field).ok()??);
        Some(start..start + bytes.len() as u32)
    });
    ranges.collect()
}
