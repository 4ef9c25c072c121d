//! Spells out imports, and the items that they name.

use std::ops::Range;

use cilc_import::{Context, Imported, View};
use cilc_ir::{EntityRef, SecondaryMap, SymbolId};
use cilc_items::{Catch, Code, DataItem, Item, Subject};
use cilc_metadata::Row;
use cilc_types::{AssemblyId, FieldId, GenericOwner, MethodId, TypeId, TypeKind, TypeSystem};
use rustc_hash::FxHashMap;

use super::key_of;
use super::spelling::{
    self, AssemblyNumber, CALL_KINDS, Contents, Definition, FIELD_ROLES, Field, LONE_ROLES, METHOD_ROLES, Method,
    Record, Spelled, TYPE_ROLES, Type, TypeNumber, Types,
};

const WRITABLE: &str = "postcard can write all of the IR";

#[derive(Default)]
pub struct Writer {
    contents: Contents<'static>,
    assembly_numbers: FxHashMap<AssemblyId, AssemblyNumber>,
    type_numbers: SecondaryMap<TypeId, Option<TypeNumber>>,
    /// The records, end to end.
    bytes: Vec<u8>,
    places: Vec<(u64, Range<usize>)>,
}

impl Writer {
    pub fn count(&self) -> usize {
        self.places.len()
    }

    pub fn add(&mut self, cx: &Context, method: MethodId, imported: &Imported) {
        let Some(record) = self.record(cx.types, cx.symbol(Code::Method(method)), imported) else { return };
        let start = self.bytes.len();
        postcard::to_io(&record, &mut self.bytes).expect(WRITABLE);
        self.places.push((key_of(cx.types, method), start..self.bytes.len()));
    }

    /// Spells only the items of the types that are `lasting`.
    pub fn finish(
        mut self,
        cx: &Context,
        loaded: Vec<&'static str>,
        names: Vec<&str>,
        is_lasting: &dyn Fn(TypeId) -> bool,
    ) -> Vec<u8> {
        let items = (0..cx.symbol_count()).map(|index| cx.item(SymbolId::new(index)));
        let items = items.map(|item| item.types(cx.types).all(is_lasting).then(|| self.item(cx, &item))?).collect();
        let records = self.places.into_iter().map(|(key, place)| (key, &self.bytes[place])).collect();
        postcard::to_stdvec(&Contents { loaded, items, names, records, ..self.contents }).expect(WRITABLE)
    }

    fn record<'i>(
        &mut self,
        types: &TypeSystem,
        symbol: SymbolId,
        imported: &'i Imported,
    ) -> Option<Record<&'i cilc_ir::Function>> {
        let Imported { function, constructs, views, delegates, states, failure: _ } = imported;
        Some(Record {
            symbol,
            function,
            constructs: constructs.iter().map(|&ty| self.ty(types, ty)).collect::<Option<_>>()?,
            views: views.iter().map(|&view| self.view(types, view)).collect::<Option<_>>()?,
            delegates: delegates.iter().map(|&(ty, code)| Some((self.ty(types, ty)?, code))).collect::<Option<_>>()?,
            states: states.iter().map(|&(at, field)| Some((at, self.field(types, field)?))).collect::<Option<_>>()?,
        })
    }

    fn view(&mut self, types: &TypeSystem, view: View) -> Option<spelling::View> {
        Some(match view {
            View::SameLayout(ty) => spelling::View::SameLayout(self.ty(types, ty)?),
            View::As(ty) => spelling::View::As(self.ty(types, ty)?),
            View::AsAnything => spelling::View::AsAnything,
            View::ByOffset(field) => spelling::View::ByOffset(self.field(types, field)?),
        })
    }

    fn item(&mut self, cx: &Context, item: &Item) -> Option<Spelled<'static>> {
        let types = cx.types;
        Some(match *item {
            Item::Code(Code::Filter(method, clause)) => Spelled::Filter(self.method(types, method)?, clause),
            Item::Code(Code::NativeCall(ref signature)) => Spelled::NativeCall(Box::new((**signature).clone())),
            Item::Data(DataItem::Catch(Catch::Filter(filter))) => Spelled::CatchByFilter(filter),
            Item::Data(DataItem::Frozen(holder, index)) => Spelled::Frozen(self.ty(types, holder)?, index),
            Item::Data(DataItem::Lambda(cache)) => Spelled::Lambda(self.field(types, cache)?, cx.lambda(cache)?.into()),
            Item::Data(DataItem::Literal(ref text)) => Spelled::Literal(Box::from(&**text)),
            Item::Data(DataItem::Assembly(assembly)) => Spelled::Assembly(self.assembly(types, assembly)),
            Item::External(ref name) => Spelled::External(Box::from(&**name)),
            Item::ExternalThreadLocal(name) => Spelled::ExternalThreadLocal(name),
            Item::Data(DataItem::Static(field) | DataItem::FieldHandle(field))
            | Item::Code(Code::ThreadStatic(field)) => {
                Spelled::OfField(role(item, field, FIELD_ROLES)?, self.field(types, field)?)
            }
            _ => match item.clone().subject() {
                Some(Subject::Type(&mut ty)) => Spelled::OfType(role(item, ty, TYPE_ROLES)?, self.ty(types, ty)?),
                Some(Subject::Method(&mut method)) => {
                    Spelled::OfMethod(role(item, method, METHOD_ROLES)?, self.method(types, method)?)
                }
                None => Spelled::Lone(role(item, (), LONE_ROLES)?),
            },
        })
    }

    /// The methods of arrays have no definitions.
    fn method(&mut self, types: &TypeSystem, method: MethodId) -> Option<Method> {
        let definition = types.method_definition(method)?;
        Some(Method {
            definition: self.definition(types, definition.assembly, definition.row),
            owner: self.ty(types, types.method_owner(method))?,
            args: self.list(types, types.method_args(method))?,
        })
    }

    fn field(&mut self, types: &TypeSystem, field: FieldId) -> Option<Field> {
        Some(Field {
            definition: self.definition(types, field.assembly, field.row),
            owner: self.ty(types, field.owner)?,
        })
    }

    fn ty(&mut self, types: &TypeSystem, ty: TypeId) -> Option<TypeNumber> {
        if let Some(number) = self.type_numbers[ty] {
            return Some(number);
        }
        let spelled = match types.kind(ty) {
            TypeKind::Primitive(_) => Type::Primitive(ty.index() as u8),
            TypeKind::Named(it, args) => {
                Type::Named(self.definition(types, it.assembly, it.row), self.list(types, args)?)
            }
            TypeKind::Vector(element) => Type::Vector(self.ty(types, element)?),
            TypeKind::Array(element, rank) => Type::Array(self.ty(types, element)?, rank),
            TypeKind::Pointer(target) => Type::Pointer(self.ty(types, target)?),
            TypeKind::ByRef(target) => Type::ByRef(self.ty(types, target)?),
            TypeKind::FunctionPointer(signature) => Type::FunctionPointer {
                call_kind: CALL_KINDS.iter().position(|&kind| kind == signature.call_kind)? as u8,
                has_this: signature.has_this,
                params: self.list(types, signature.params)?,
                result: self.ty(types, signature.return_type)?,
            },
            TypeKind::Parameter(GenericOwner::Type(owner), position) => {
                Type::ClassParameter(self.definition(types, owner.assembly, owner.row), position)
            }
            TypeKind::Parameter(GenericOwner::Method(owner), position) => {
                Type::MethodParameter(self.definition(types, owner.assembly, owner.row), position)
            }
            TypeKind::Canonical(_) => return None,
        };
        self.type_numbers[ty] = Some(TypeNumber(self.contents.types.len() as u32));
        self.contents.types.push(spelled);
        self.type_numbers[ty]
    }

    fn list(&mut self, types: &TypeSystem, list: &[TypeId]) -> Option<Types> {
        list.iter().map(|&ty| self.ty(types, ty)).collect()
    }

    fn definition(&mut self, types: &TypeSystem, assembly: AssemblyId, row: impl Row) -> Definition {
        Definition { assembly: self.assembly(types, assembly), row: row.number() }
    }

    fn assembly(&mut self, types: &TypeSystem, assembly: AssemblyId) -> AssemblyNumber {
        *self.assembly_numbers.entry(assembly).or_insert_with(|| {
            self.contents.assemblies.push(types.assembly_name(assembly));
            AssemblyNumber(self.contents.assemblies.len() as u32 - 1)
        })
    }
}

fn role<T: Copy>(item: &Item, subject: T, roles: &[fn(T) -> Item]) -> Option<u8> {
    roles.iter().position(|role| role(subject) == *item).map(|position| position as u8)
}
