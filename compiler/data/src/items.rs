//! The data that code can name.

use std::mem::{offset_of, size_of};

use cilc_abi::exception::CatchDescriptor;
use cilc_abi::object::{LENGTH_OFFSET, STRING_DATA_OFFSET};
use cilc_abi::types::AssemblyRecord;
use cilc_ir::{Data, Storage, SymbolId};
use cilc_items::{Catch, DataItem};
use cilc_types::{AssemblyId, FieldId, Result, TypeId, TypeSystem};

use crate::{Address, DataWriter, Writer, has_method_table};

/// The size of the runtime's `StaticState`, whose first `i32` is not zero until the constructor has run.
const INITIALIZATION_STATE_SIZE: usize = 16;
const INITIALIZATION_FAILURE_OFFSET: u32 = 8;

impl DataWriter<'_> {
    /// `None` for the tables that list what a whole program has.
    pub fn write(&mut self, own: SymbolId, item: &DataItem) -> Result<Option<Data>> {
        let writer = match *item {
            DataItem::Type(ty) if has_method_table(self.types, ty) => self.method_table(own, ty)?,
            DataItem::Type(ty) => self.type_desc(ty)?,
            DataItem::TypeObject(ty) => self.type_object(ty)?,
            DataItem::Literal(ref text) => self.literal(text),
            DataItem::Static(field) => return self.static_field(field).map(Some),
            DataItem::Frozen(holder, index) => {
                return Ok(Some(self.cx.frozen_objects(holder).objects[index as usize].data.clone()));
            }
            DataItem::Lambda(field) => return Ok(self.cx.lambda(field)),
            DataItem::InitializationState(ty) => {
                let mut state = Writer::new(Storage::Root, INITIALIZATION_STATE_SIZE);
                // Only the run-time compiler asks about a type that was initialised at compile time.
                state.u32(0, self.cx.needs_initializer(ty).into());
                state
            }
            DataItem::Catch(catch) => self.catch_descriptor(catch),
            DataItem::ImportCell(_) => Writer::new(Storage::Writable, size_of::<usize>()),
            DataItem::MethodHandle(_) | DataItem::FieldHandle(_) => Writer::identity(),
            DataItem::Assembly(assembly) => self.assembly_record(own, assembly),
            DataItem::TypeTable(_)
            | DataItem::ArrayTemplate { .. }
            | DataItem::Program
            | DataItem::OpenProgram
            | DataItem::Literals => return Ok(None),
        };
        Ok(Some(writer.finish()))
    }

    fn literal(&self, text: &[u16]) -> Writer {
        let mut string = Writer::new(Storage::Literal, STRING_DATA_OFFSET as usize + (text.len() + 1) * 2);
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
        // Code that is compiled at run time reads the field, and must find the same delegate.
        if let Some(lambda) =
            self.cx.existing_symbol(DataItem::Lambda(field)).and_then(|_| self.address(DataItem::Lambda(field)))
        {
            let mut cache = Writer::new(Storage::Root, size_of::<usize>());
            cache.pointer(0, lambda);
            return Ok(cache.finish());
        }
        if let Some(data) = self.cx.frozen_field(field) {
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
        record.u8(offset_of!(AssemblyRecord, is_framework), self.types.is_framework(assembly).into());
        // The framework's libraries are found in the default places, and looking would unpack its attributes.
        let search_path = (!self.types.is_framework(assembly)).then(|| self.types.search_path(assembly));
        record.u32(offset_of!(AssemblyRecord, search_path), search_path.flatten().unwrap_or(-1).cast_unsigned());
        record
    }
}

/// Where the references are in data whose storage is [`Storage::Root`].
pub fn reference_offsets(types: &TypeSystem, item: &DataItem) -> Result<&'static [u32]> {
    const EXPOSED: [u32; 2] =
        [offset_of!(AssemblyRecord, exposed_assembly) as u32, offset_of!(AssemblyRecord, exposed_module) as u32];
    Ok(match *item {
        DataItem::Static(field) => types.layout(types.field_type(field)?)?.references,
        DataItem::InitializationState(_) => &[INITIALIZATION_FAILURE_OFFSET],
        DataItem::Assembly(_) => &EXPOSED,
        _ => &[],
    })
}
