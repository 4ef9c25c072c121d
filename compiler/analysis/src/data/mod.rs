//! Lays out a program's data, in the formats of `cilc_abi`.

mod descriptors;
mod program_record;
mod records;
mod writer;

use std::mem::{offset_of, size_of};

use cilc_abi::exception::CatchDescriptor;
use cilc_abi::object::{LENGTH_OFFSET, STRING_DATA_OFFSET};
use cilc_abi::types::{AssemblyRecord, TYPE_DESC_TAG};
use cilc_import::{Catch, Context, DataItem, Item, TypeTable};
use cilc_ir::{Data, Definition, EntityRef, Storage, Symbol, SymbolId};
use cilc_types::{AssemblyId, FieldId, TypeId, TypeKind, TypeSystem};
use rustc_hash::FxHashMap;

pub use self::descriptors::{Shape, type_flags};
pub use self::program_record::{native_libraries, table};
pub use self::records::element_type;
pub use self::writer::{Address, Writer};
use crate::assemble::{digest, preview};
use crate::dispatch::Tables;
use crate::preinit::frozen_field;
use crate::reach::{Reached, Receiver};
use crate::{Request, Result};

/// The size of the runtime's `StaticState`, whose first `i32` is not zero until the constructor has run.
const INITIALIZATION_STATE_SIZE: usize = 16;

pub struct DataWriter<'w> {
    cx: &'w Context<'w>,
    types: &'w TypeSystem,
    request: &'w Request<'w>,
    reached: &'w Reached,
    tables: &'w Tables,
    /// Data that only other data refers to. Its ids follow those of the items.
    extras: Vec<Symbol>,
    first_extra: SymbolId,
    texts: FxHashMap<String, Address>,
}

impl<'w> DataWriter<'w> {
    pub fn new(
        cx: &'w Context<'w>,
        request: &'w Request<'w>,
        reached: &'w Reached,
        tables: &'w Tables,
        first_extra: SymbolId,
    ) -> Self {
        DataWriter {
            cx,
            types: cx.types,
            request,
            reached,
            tables,
            extras: Vec::new(),
            first_extra,
            texts: FxHashMap::default(),
        }
    }

    pub fn into_extra_symbols(self) -> Vec<Symbol> {
        self.extras
    }

    pub fn write(&mut self, own: SymbolId, item: &DataItem) -> Result<Data> {
        let writer = match *item {
            DataItem::Type(ty) if has_method_table(self.types, ty) => self.method_table(own, ty, Receiver::Type(ty))?,
            DataItem::Type(ty) => self.type_desc(ty)?,
            DataItem::ArrayTemplate { vector } => self.array_template(own, vector),
            DataItem::TypeObject(ty) => self.type_object(ty)?,
            DataItem::Literal(ref text) => self.literal(text),
            DataItem::Static(field) => return self.static_field(field),
            DataItem::Frozen(holder, index) => {
                return Ok(self.cx.frozen_objects(holder).objects[index as usize].data.clone());
            }
            DataItem::InitializationState(_) => {
                let mut state = Writer::new(Storage::Root, INITIALIZATION_STATE_SIZE);
                state.u32(0, 1);
                state
            }
            DataItem::Catch(catch) => self.catch_descriptor(catch),
            DataItem::ImportCell(method) => {
                let target = crate::linkage::direct_target(self.cx, self.request.direct_imports, method);
                let mut cell = Writer::new(Storage::Writable, size_of::<usize>());
                cell.optional_pointer(0, target.map(|target| Address(self.cx.symbol(target), 0)));
                cell
            }
            DataItem::TypeTable(table) => self.type_table(table)?,
            DataItem::Assembly(assembly) => self.assembly_record(own, assembly),
            DataItem::Program => self.program_record(own),
            DataItem::Literals => self.literal_table(),
        };
        Ok(writer.finish())
    }

    fn address(&self, item: impl Into<Item>) -> Option<Address> {
        self.reached.symbol(self.cx, item).map(|symbol| Address(symbol, 0))
    }

    /// The handle of a type that reachability has given a descriptor.
    fn handle(&self, ty: TypeId) -> Address {
        let Address(symbol, _) =
            self.address(DataItem::Type(ty)).expect("reachability follows what descriptors refer to");
        Address(symbol, if has_method_table(self.types, ty) { 0 } else { TYPE_DESC_TAG })
    }

    /// The id that the next extra symbol will have.
    fn next_extra(&self) -> SymbolId {
        SymbolId::new(self.first_extra.index() + self.extras.len())
    }

    fn extra(&mut self, name: String, data: Data) -> Address {
        let address = Address(self.next_extra(), 0);
        self.extras.push(Symbol { name, group: String::new(), exported: false, definition: Definition::Data(data) });
        address
    }

    /// Text that ends with a zero byte, shared by all who need it.
    fn text(&mut self, text: &str) -> Address {
        if let Some(&address) = self.texts.get(text) {
            return address;
        }
        let mut writer = Writer::new(Storage::Constant, 0);
        writer.append_text(text);
        let address =
            self.extra(format!("text({})~{}", preview(text), digest(text)), Data { align: 1, ..writer.finish() });
        self.texts.insert(text.to_owned(), address);
        address
    }

    fn literal(&self, text: &[u16]) -> Writer {
        let mut string = Writer::new(Storage::Constant, STRING_DATA_OFFSET as usize + (text.len() + 1) * 2);
        string.pointer(0, self.handle(TypeId::STRING));
        string.u32(LENGTH_OFFSET as usize, text.len() as u32);
        string
            .bytes(STRING_DATA_OFFSET as usize, &text.iter().flat_map(|unit| unit.to_le_bytes()).collect::<Vec<u8>>());
        string
    }

    fn type_object(&self, ty: TypeId) -> Result<Writer> {
        let class = self.types.known().runtime_type;
        // Writable for the handle of its cache. It never holds a reference.
        let mut object = Writer::new(Storage::Writable, self.types.object_layout(class)?.size as usize);
        object.pointer(0, self.handle(class));
        object.pointer(self.types.field_offset(self.types.find_field(class, "m_handle")?)? as usize, self.handle(ty));
        Ok(object)
    }

    fn static_field(&self, field: FieldId) -> Result<Data> {
        let types = self.types;
        if let Some(data) = frozen_field(self.cx, field) {
            return Ok(data);
        }
        if let Some(bytes) = types.block_data(field).map(<[u8]>::to_vec) {
            let size = bytes.len() as u32;
            return Ok(Data { storage: Storage::Writable, align: 16, size, bytes, pointers: Vec::new() });
        }
        let layout = types.layout(types.field_type(field)?)?;
        let bytes = types.field_data(field)?.unwrap_or_default().to_vec();
        let storage = if types.is_thread_static(field) {
            Storage::ThreadLocal
        } else if !layout.references.is_empty() {
            Storage::Root
        } else if !bytes.is_empty() && types.is_init_only(field) {
            Storage::Constant
        } else {
            Storage::Writable
        };
        // Data of the image is declared as bytes, and read as wider elements.
        let align = if bytes.is_empty() { layout.align } else { layout.align.max(8) };
        Ok(Data { storage, align, size: layout.size, bytes, pointers: Vec::new() })
    }

    /// Pairs of a type's handle and its function, and then a zero.
    fn type_table(&self, kind: TypeTable) -> Result<Writer> {
        let mut table = Writer::new(Storage::Constant, 0);
        for &ty in &self.reached.types {
            if let Some(function) = kind.entry(self.cx, ty)?.and_then(|code| self.address(code)) {
                let offset = table.append(16);
                table.pointer(offset, self.handle(ty));
                table.pointer(offset + 8, function);
            }
        }
        table.append(8);
        Ok(table)
    }

    fn catch_descriptor(&self, catch: Catch) -> Writer {
        let mut descriptor = Writer::new(Storage::Constant, size_of::<CatchDescriptor>());
        match catch {
            Catch::Class(class) => descriptor.pointer(offset_of!(CatchDescriptor, class), self.handle(class)),
            Catch::Filter(filter) => descriptor.pointer(offset_of!(CatchDescriptor, filter), Address(filter, 0)),
            Catch::Everything => {}
        }
        descriptor
    }

    fn assembly_record(&self, own: SymbolId, assembly: AssemblyId) -> Writer {
        let mut record = Writer::new(Storage::Root, size_of::<AssemblyRecord>());
        record.text(own, offset_of!(AssemblyRecord, simple_name), self.types.assembly_name(assembly));
        record.text(own, offset_of!(AssemblyRecord, full_name), &self.types.assembly_full_name(assembly));
        record
    }
}

pub fn has_method_table(types: &TypeSystem, ty: TypeId) -> bool {
    matches!(types.kind(ty), TypeKind::Primitive(_) | TypeKind::Named(..) | TypeKind::Vector(_) | TypeKind::Array(..))
}
