//! Spares a rebuild the import of the framework's and the packages' methods.
//!
//! The input and its projects are the *edited* assemblies. The import of a method that involves none of them depends only
//! on the other files and on the settings, which the key of the [`Shelf`] stands for. `writer` puts such imports there,
//! `reader` takes them back, and `spelling` is how they name types and items without ids.
//!
//! An import may also load an assembly, and an open program carries all that are loaded. So the import that loads one is
//! not kept. If an assembly of the last build is still not loaded in the end, every import is made after all.

mod reader;
mod spelling;
mod writer;

use std::cell::RefCell;
use std::hash::BuildHasher;

use cilc_import::{Context, Failure, Imported};
use cilc_ir::{EntityRef, SecondaryMap, SymbolId};
use cilc_items::Code;
use cilc_metadata::{AssemblyRefRow, Row};
use cilc_types::{AssemblyId, MethodId, TypeId, TypeSystem};
use rustc_hash::{FxBuildHasher, FxHashSet};

use self::reader::Reader;
use self::writer::Writer;

/// The shelf is written again once it lacks more than one in this many of the imports that it could have.
const TOLERATED_MISSES: usize = 16;

/// One value that lasts from build to build, for as long as the settings and all but the edited assemblies are the same.
pub trait Shelf {
    /// Functions borrow their assemblies' names from it.
    fn take(&self) -> Option<&'static [u8]>;
    fn put(&self, value: &[u8]);
}

pub struct Imports<'a> {
    shelf: Option<&'a dyn Shelf>,
    edited: &'a [AssemblyId],
    reader: RefCell<Reader>,
    writer: RefCell<Writer>,
    recalled: RefCell<Vec<MethodId>>,
}

impl<'a> Imports<'a> {
    /// Without a shelf it only imports.
    pub fn new(shelf: Option<&'a dyn Shelf>, edited: &'a [AssemblyId]) -> Self {
        let reader = shelf.and_then(Shelf::take).filter(|bytes| !bytes.is_empty()).map(Reader::new).unwrap_or_default();
        Imports { shelf, edited, reader: reader.into(), writer: RefCell::default(), recalled: RefCell::default() }
    }

    pub fn recalled_count(&self) -> usize {
        self.recalled.borrow().len()
    }

    /// The compiler that the tests use makes every import anyway, to show that nothing escapes the key. That comes last,
    /// since it would hide a missing effect.
    pub fn check_recalled(&self, cx: &Context) {
        if !cfg!(debug_assertions) {
            return;
        }
        self.reader.borrow().names().for_each(|(symbol, name)| assert_eq!(name, cx.name(symbol)));
        for &method in self.recalled.borrow().iter() {
            let (kept, made) = (self.recall(cx, method), cx.import(&Code::Method(method)).ok());
            let parts = |it: Imported| (it.function, it.constructs, it.views, it.delegates, it.states);
            assert!(kept.map(parts) == made.map(parts), "{} was kept wrongly", cx.types.method_display(method));
        }
    }

    pub(crate) fn get(&self, cx: &Context, code: &Code) -> Result<Imported, Failure> {
        let &Code::Method(method) = code else { return cx.import(code) };
        if self.shelf.is_none() || self.involves_edited(cx.types, method) {
            return cx.import(code);
        }
        if let Some(imported) = self.recall(cx, method) {
            self.recalled.borrow_mut().push(method);
            return Ok(imported);
        }
        let effects = || (cx.types.assembly_count(), cx.input_reads());
        let (before, imported) = (effects(), cx.import(code)?);
        if imported.failure.is_none() && effects() == before {
            self.writer.borrow_mut().add(cx, method, &imported);
        }
        Ok(imported)
    }

    /// Gives each of the symbols that were reached with its name. Leaves the same assemblies loaded as if nothing had been
    /// recalled, and stocks the shelf if that is worth it.
    pub(crate) fn finish(&self, cx: &Context, reached: impl Iterator<Item = SymbolId>) -> Vec<(SymbolId, String)> {
        let kept = SecondaryMap::from_iter(self.reader.borrow().names().map(|(symbol, name)| (symbol, Some(name))));
        // A method's name has its signature, so it too may load an assembly.
        let mut has_loaded = SecondaryMap::new();
        let name = |symbol| {
            let before = cx.types.assembly_count();
            let name = kept[symbol].map_or_else(|| cx.name(symbol), str::to_owned);
            has_loaded[symbol] = cx.types.assembly_count() > before;
            (symbol, name)
        };
        let named = Vec::from_iter(reached.map(name));
        let Some(shelf) = self.shelf else { return named };

        let loaded = FxHashSet::from_iter(self.lasting(cx.types).map(|assembly| cx.types.assembly_name(assembly)));
        if !self.reader.borrow().loaded().iter().all(|name| loaded.contains(name)) {
            self.recalled.borrow().iter().for_each(|&method| _ = cx.import(&Code::Method(method)));
            named.iter().for_each(|&(symbol, _)| _ = cx.name(symbol));
            // The next build starts afresh, and so finds out which of them loads what.
            shelf.put(&[]);
        } else if self.writer.borrow().count() * TOLERATED_MISSES > self.recalled_count()
            && !self.lasting(cx.types).any(|assembly| self.names_edited(cx.types, assembly))
        {
            shelf.put(&self.spell_all(cx, named.iter().filter(|&&(symbol, _)| !has_loaded[symbol])));
        }
        named
    }

    fn spell_all<'n>(&self, cx: &Context, named: impl Iterator<Item = &'n (SymbolId, String)>) -> Vec<u8> {
        let mut writer = self.writer.take();
        for &method in self.recalled.borrow().iter() {
            self.recall(cx, method).inspect(|imported| writer.add(cx, method, imported));
        }
        let mut names = vec![""; cx.symbol_count()];
        named.for_each(|(symbol, name)| names[symbol.index()] = name);
        let loaded = self.lasting(cx.types).map(|assembly| cx.types.assembly_name(assembly)).collect();
        writer.finish(cx, loaded, names, &|ty| !self.has_edited_part(cx.types, ty))
    }

    /// The assemblies that are loaded, but for the edited ones.
    fn lasting(&self, types: &TypeSystem) -> impl Iterator<Item = AssemblyId> {
        types.loaded_assemblies().filter(|assembly| !self.edited.contains(assembly))
    }

    fn recall(&self, cx: &Context, method: MethodId) -> Option<Imported> {
        self.reader.borrow_mut().import(cx, method)
    }

    fn involves_edited(&self, types: &TypeSystem, method: MethodId) -> bool {
        types.method_args(method).iter().chain([&types.method_owner(method)]).any(|&ty| self.has_edited_part(types, ty))
    }

    fn has_edited_part(&self, types: &TypeSystem, ty: TypeId) -> bool {
        self.edited.contains(&types.type_assembly(ty))
            || types.kind(ty).components().any(|part| self.has_edited_part(types, part))
    }

    /// A library seldom does. If one has, then any import may have come by an edited assembly.
    fn names_edited(&self, types: &TypeSystem, assembly: AssemblyId) -> bool {
        let metadata = types.metadata(assembly);
        let references = metadata.rows::<AssemblyRefRow>().map(|row| metadata.assembly_ref(row).name);
        let mut named = references.chain(types.assemblies_in_type_names(assembly).map(|it| types.assembly_name(it)));
        named.any(|name| self.edited.iter().any(|&edited| types.assembly_name(edited).eq_ignore_ascii_case(name)))
    }
}

/// Finds a method's record, whatever its id is in this build.
fn key_of(types: &TypeSystem, method: MethodId) -> u64 {
    let row = types.method_definition(method).map_or(0, |definition| definition.row.number());
    let parts = types.method_args(method).iter().copied().chain([types.method_owner(method)]);
    parts.fold(row.into(), |hash: u64, ty| FxBuildHasher.hash_one((hash, types.identity_hash(ty))))
}
