//! Lays out a program's data: `cilc_data` does each type, static and literal, and this module the tables that list
//! what the whole program has.

mod images;
mod open_record;
mod packing;
mod program_record;

use cilc_abi::types::origin;
use cilc_data::{Address, DataWriter, Extra, Surroundings, Writer};
use cilc_import::Context;
use cilc_ir::{Data, Definition, Storage, Symbol, SymbolId};
use cilc_items::{DataItem, Item, TypeTable, digest, preview};
use cilc_lower::Layout;
use cilc_reach::{Reached, Receiver, Result, listed_interfaces};
use cilc_types::TypeId;

pub use self::images::{Batch, Images};
pub use self::open_record::ADDRESS_LIST;
pub use self::packing::Packing;
pub use self::program_record::native_libraries;
use crate::Request;

/// All that the analysis found.
pub struct WholeProgram<'w> {
    pub cx: &'w Context<'w>,
    pub request: &'w Request<'w>,
    pub reached: &'w Reached,
    pub layout: &'w Layout,
    /// Only an open program has them.
    pub images: Option<&'w Images>,
    /// See [`cilc_abi::open::OpenProgramRecord::callee_pops`].
    pub callee_pops: bool,
}

impl Surroundings for WholeProgram<'_> {
    fn symbol(&self, item: Item) -> Option<SymbolId> {
        self.reached.symbol(self.cx, item)
    }

    fn origin(&self, ty: TypeId) -> u16 {
        let is_unforeseen = self.reached.is_open && !self.reached.is_constructed(ty);
        if is_unforeseen { origin::UNCONSTRUCTED } else { origin::ANALYZED }
    }

    fn is_constructed(&self, ty: TypeId) -> bool {
        self.reached.is_open || self.reached.is_constructed(ty)
    }

    fn dispatch_entries(&self, ty: TypeId) -> &[(u32, SymbolId)] {
        self.entries_of(Receiver::Type(ty))
    }

    fn listed_interfaces(&self, ty: TypeId) -> Vec<TypeId> {
        listed_interfaces(self.cx, self.reached, ty)
    }

    fn records_constructors(&self) -> bool {
        self.reached.demands.activation.is_some()
    }

    fn can_unload(&self) -> bool {
        self.reached.is_open
    }
}

impl WholeProgram<'_> {
    pub fn write(&self, data: &mut DataWriter, own: SymbolId, item: &DataItem) -> Result<Data> {
        let writer = match *item {
            DataItem::ArrayTemplate { vector } => {
                data.array_template(own, self.entries_of(Receiver::ArrayTemplate { vector }))
            }
            DataItem::ImportCell(method)
                if let Some(target) = cilc_reach::direct_target(self.cx, self.request.direct_imports, method) =>
            {
                let mut cell = Writer::new(Storage::Writable, size_of::<usize>());
                cell.pointer(0, Address(self.cx.symbol(target), 0));
                cell
            }
            DataItem::TypeTable(table) => self.type_table(data, table)?,
            DataItem::Program => self.program_record(data, own),
            DataItem::OpenProgram => self.open_record(data, own)?,
            DataItem::Literals => self.literal_table(),
            _ => return Ok(data.write(own, item)?.expect("the tables are written above")),
        };
        Ok(writer.finish())
    }

    pub fn extra_symbols(&self, data: DataWriter) -> Vec<Symbol> {
        let types = self.cx.types;
        let symbol = |(extra, data)| {
            let name = match extra {
                Extra::Text(text) => format!("text({})~{}", preview(&text), digest(text.as_str())),
                Extra::Auxiliary(ty) => format!("{}.auxiliary", types.type_symbol(ty)),
                Extra::Record(ty) => format!("{}.record", types.type_symbol(ty)),
                Extra::Other(name) => name,
            };
            Symbol::new(name, Definition::Data(data))
        };
        data.into_extras().into_iter().map(symbol).collect()
    }

    fn entries_of(&self, receiver: Receiver) -> &[(u32, SymbolId)] {
        self.layout.table_of(self.cx.symbol(receiver.table()))
    }

    /// Pairs of a type's handle and its function, and then a zero.
    fn type_table(&self, data: &DataWriter, kind: TypeTable) -> Result<Writer> {
        let mut table = Writer::new(Storage::Constant, 0);
        for &ty in &self.reached.types {
            if let Some(function) = self.cx.type_table_entry(kind, ty)?.and_then(|code| data.address(code)) {
                let offset = table.append(16);
                table.pointer(offset, data.handle(ty));
                table.pointer(offset + 8, function);
            }
        }
        table.append(8);
        Ok(table)
    }
}

/// Constant bytes, as a symbol of their own.
fn file(data: &mut DataWriter, name: String, bytes: Vec<u8>) -> Address {
    let size = bytes.len() as u32;
    data.extra(Extra::Other(name), Data { storage: Storage::Constant, align: 8, size, bytes, pointers: Vec::new() })
}
