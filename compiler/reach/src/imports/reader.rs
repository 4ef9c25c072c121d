//! Turns what was spelled out back into imports. It loads a type only when a function that is asked for names it.

use std::rc::Rc;

use cilc_import::{Context, Imported, View};
use cilc_ir::{Data, EntityRef, SymbolId};
use cilc_items::{Catch, Code, DataItem, Item};
use cilc_metadata::Row;
use cilc_types::{AssemblyId, FieldId, MethodDefId, MethodId, Primitive, Signature, TypeDefId, TypeId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::key_of;
use super::spelling::{
    self, AssemblyNumber, CALL_KINDS, Contents, Definition, FIELD_ROLES, Field, LONE_ROLES, METHOD_ROLES, Method,
    Record, Spelled, TYPE_ROLES, Type, TypeNumber,
};

const WHOLE: &str = "this compiler wrote it, and its checksum is right";

#[derive(Default)]
pub struct Reader {
    contents: Contents<'static>,
    records: FxHashMap<u64, &'static [u8]>,
    found: Found,
}

/// What each number has turned out to be in this build.
#[derive(Default)]
struct Found {
    assemblies: Vec<Option<AssemblyId>>,
    types: Vec<Option<TypeId>>,
    symbols: Vec<Option<SymbolId>>,
}

struct Resolver<'r> {
    cx: &'r Context<'r>,
    contents: &'r Contents<'static>,
    found: &'r mut Found,
}

impl Reader {
    pub fn new(bytes: &'static [u8]) -> Reader {
        let mut contents: Contents = postcard::from_bytes(bytes).expect(WHOLE);
        let Contents { assemblies, types, items, records, .. } = &mut contents;
        let found = Found {
            assemblies: vec![None; assemblies.len()],
            types: vec![None; types.len()],
            symbols: vec![None; items.len()],
        };
        Reader { records: std::mem::take(records).into_iter().collect(), contents, found }
    }

    pub fn loaded(&self) -> &[&'static str] {
        &self.contents.loaded
    }

    /// The symbols that it has come by, each with its name.
    pub fn names(&self) -> impl Iterator<Item = (SymbolId, &'static str)> {
        let found = self.found.symbols.iter().zip(&self.contents.names);
        found.filter_map(|(&symbol, &name)| symbol.zip((!name.is_empty()).then_some(name)))
    }

    pub fn import(&mut self, cx: &Context, method: MethodId) -> Option<Imported> {
        let record: Record = postcard::from_bytes(self.records.get(&key_of(cx.types, method))?).expect(WHOLE);
        let mut resolver = Resolver { cx, contents: &self.contents, found: &mut self.found };
        (resolver.symbol(record.symbol)? == cx.symbol(Code::Method(method))).then(|| resolver.imported(record))?
    }
}

impl Resolver<'_> {
    fn imported(&mut self, record: Record) -> Option<Imported> {
        let Record { symbol: _, mut function, constructs, views, delegates, states } = record;
        let mut is_whole = true;
        function.rename_symbols(|old| {
            self.symbol(old).unwrap_or_else(|| {
                is_whole = false;
                old
            })
        });
        let delegate = |(ty, code)| Some((self.ty(ty)?, self.symbol(code)?));
        Some(Imported {
            delegates: delegates.into_iter().map(delegate).collect::<Option<_>>()?,
            function: is_whole.then_some(function)?,
            constructs: constructs.into_iter().map(|ty| self.ty(ty)).collect::<Option<_>>()?,
            views: views.iter().map(|view| self.view(view)).collect::<Option<_>>()?,
            states: states.iter().map(|(at, field)| Some((*at, self.field(field)?))).collect::<Option<_>>()?,
            failure: None,
        })
    }

    fn view(&mut self, view: &spelling::View) -> Option<View> {
        Some(match *view {
            spelling::View::SameLayout(ty) => View::SameLayout(self.ty(ty)?),
            spelling::View::As(ty) => View::As(self.ty(ty)?),
            spelling::View::AsAnything => View::AsAnything,
            spelling::View::ByOffset(ref field) => View::ByOffset(self.field(field)?),
        })
    }

    #[inline]
    fn symbol(&mut self, old: SymbolId) -> Option<SymbolId> {
        self.found.symbols[old.index()].or_else(|| self.new_symbol(old))
    }

    fn new_symbol(&mut self, old: SymbolId) -> Option<SymbolId> {
        let spelled = self.contents.items[old.index()].as_ref()?;
        let symbol = self.cx.symbol(self.item(spelled)?);
        // A lambda's data may point to the lambda.
        self.found.symbols[old.index()] = Some(symbol);
        if let Spelled::Lambda(cache, data) = spelled {
            self.found.symbols[old.index()] = self.define_lambda(cache, data).map(|()| symbol);
        }
        self.found.symbols[old.index()]
    }

    fn define_lambda(&mut self, cache: &Field, data: &Data) -> Option<()> {
        let mut data = data.clone();
        for pointer in &mut data.pointers {
            pointer.target = self.symbol(pointer.target)?;
        }
        self.cx.define_lambda(self.field(cache)?, data).then_some(())
    }

    fn item(&mut self, spelled: &Spelled<'static>) -> Option<Item> {
        Some(match *spelled {
            Spelled::OfType(role, ty) => TYPE_ROLES[usize::from(role)](self.ty(ty)?),
            Spelled::OfMethod(role, ref method) => METHOD_ROLES[usize::from(role)](self.method(method)?),
            Spelled::OfField(role, ref field) => FIELD_ROLES[usize::from(role)](self.field(field)?),
            Spelled::Lone(role) => LONE_ROLES[usize::from(role)](()),
            Spelled::Filter(ref method, clause) => Code::Filter(self.method(method)?, clause).into(),
            Spelled::CatchByFilter(filter) => DataItem::Catch(Catch::Filter(self.symbol(filter)?)).into(),
            Spelled::Frozen(holder, index) => DataItem::Frozen(self.ty(holder)?, index).into(),
            Spelled::Lambda(ref cache, _) => DataItem::Lambda(self.field(cache)?).into(),
            Spelled::Literal(ref text) => DataItem::Literal(Rc::from(&**text)).into(),
            Spelled::Assembly(assembly) => DataItem::Assembly(self.assembly(assembly)?).into(),
            Spelled::NativeCall(ref signature) => Code::NativeCall(Rc::new((**signature).clone())).into(),
            Spelled::External(ref name) => Item::External(Rc::from(&**name)),
            Spelled::ExternalThreadLocal(name) => Item::ExternalThreadLocal(name),
        })
    }

    fn method(&mut self, method: &Method) -> Option<MethodId> {
        let (owner, args) = (self.ty(method.owner)?, self.list(&method.args)?);
        Some(self.cx.types.method_with_args(owner, self.method_definition(method.definition)?, &args))
    }

    fn field(&mut self, &Field { definition: Definition { assembly, row }, owner }: &Field) -> Option<FieldId> {
        Some(FieldId { owner: self.ty(owner)?, assembly: self.assembly(assembly)?, row: Row::from_number(row) })
    }

    fn ty(&mut self, TypeNumber(number): TypeNumber) -> Option<TypeId> {
        let (types, number) = (self.cx.types, number as usize);
        if let Some(found) = self.found.types[number] {
            return Some(found);
        }
        let ty = match self.contents.types[number] {
            Type::Primitive(position) => TypeId::primitive(Primitive::ALL[usize::from(position)]),
            Type::Named(named, ref args) => types.named_type(self.type_definition(named)?, &self.list(args)?).ok()?,
            Type::Vector(element) => types.vector_of(self.ty(element)?),
            Type::Array(element, rank) => types.array_of(self.ty(element)?, rank),
            Type::Pointer(target) => types.pointer_to(self.ty(target)?),
            Type::ByRef(target) => types.byref_to(self.ty(target)?),
            Type::FunctionPointer { call_kind, has_this, ref params, result } => types.function_pointer(Signature {
                call_kind: CALL_KINDS[usize::from(call_kind)],
                has_this,
                params: types.type_list(&self.list(params)?),
                return_type: self.ty(result)?,
                suppresses_gc_transition: false,
            }),
            Type::ClassParameter(owner, position) => {
                types.type_args(types.open_type(self.type_definition(owner)?).ok()?)[position as usize]
            }
            Type::MethodParameter(owner, position) => {
                types.method_args(types.open_method(self.method_definition(owner)?).ok()?)[position as usize]
            }
        };
        self.found.types[number] = Some(ty);
        Some(ty)
    }

    fn list(&mut self, list: &[TypeNumber]) -> Option<SmallVec<[TypeId; 4]>> {
        list.iter().map(|&ty| self.ty(ty)).collect()
    }

    fn type_definition(&mut self, Definition { assembly, row }: Definition) -> Option<TypeDefId> {
        Some(TypeDefId { assembly: self.assembly(assembly)?, row: Row::from_number(row) })
    }

    fn method_definition(&mut self, Definition { assembly, row }: Definition) -> Option<MethodDefId> {
        Some(MethodDefId { assembly: self.assembly(assembly)?, row: Row::from_number(row) })
    }

    fn assembly(&mut self, AssemblyNumber(number): AssemblyNumber) -> Option<AssemblyId> {
        let found = &mut self.found.assemblies[number as usize];
        *found = found.or_else(|| self.cx.types.load_assembly(self.contents.assemblies[number as usize]).ok());
        *found
    }
}
