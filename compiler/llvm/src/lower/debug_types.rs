//! The types of variables, as DWARF.

use cilc_ir::debug::{DebugField, DebugInfo, DebugTypeId, Encoding, TypeShape};
use cilc_ir::{EntityRef, SecondaryMap};
use gimli::constants as dwarf;
use inkwell::AddressSpace;
use inkwell::context::Context;
use inkwell::debug_info::{AsDIScope, DIFile, DIFlags, DIFlagsConstants, DIType, DebugInfoBuilder};

use crate::raw_debug::Placeholder;
use crate::{Error, Result};

type Builder<'ctx> = DebugInfoBuilder<'ctx>;

pub struct DebugTypes<'a, 'ctx> {
    context: &'ctx Context,
    file: DIFile<'ctx>,
    info: &'a DebugInfo,
    built: SecondaryMap<DebugTypeId, Option<DIType<'ctx>>>,
    /// By target.
    pointers: SecondaryMap<DebugTypeId, Option<DIType<'ctx>>>,
    /// Records that a pointer leads to. They wait, since they may lead back.
    pending: Vec<(DebugTypeId, Placeholder<'ctx>)>,
}

impl<'a, 'ctx> DebugTypes<'a, 'ctx> {
    pub fn new(context: &'ctx Context, file: DIFile<'ctx>, info: &'a DebugInfo) -> Self {
        DebugTypes {
            context,
            file,
            info,
            built: SecondaryMap::new(),
            pointers: SecondaryMap::new(),
            pending: Vec::new(),
        }
    }

    pub fn get(&mut self, builder: &Builder<'ctx>, id: DebugTypeId) -> Result<DIType<'ctx>> {
        let ty = self.build(builder, id)?;
        while let Some((record, placeholder)) = self.pending.pop() {
            placeholder.resolve(self.build(builder, record)?);
        }
        Ok(ty)
    }

    fn build(&mut self, builder: &Builder<'ctx>, id: DebugTypeId) -> Result<DIType<'ctx>> {
        if let Some(built) = self.built[id] {
            return Ok(built);
        }
        let (types, file, scope) = (&self.info.types, self.file, self.file.as_debug_info_scope());
        let (name, bits) = (types[id].name.as_str(), u64::from(types[id].size) * 8);
        let built = match types[id].shape {
            TypeShape::Scalar(encoding) => {
                let scalar = builder.create_basic_type(name, bits, dwarf_encoding(encoding).0.into(), DIFlags::ZERO);
                scalar.map_err(|_| Error::InvalidIr("a scalar type has no name".into()))?.as_type()
            }
            TypeShape::Enum { underlying, ref members } => {
                let is_unsigned = types[underlying].shape != TypeShape::Scalar(Encoding::Signed);
                let member = |(name, value): &(String, i64)| builder.create_enumerator(name, *value, is_unsigned);
                let (members, underlying) =
                    (Vec::from_iter(members.iter().map(member)), self.build(builder, underlying)?);
                builder.create_enumeration_type(scope, name, file, 0, bits, 0, &members, underlying).as_type()
            }
            TypeShape::Pointer(target) => self.pointer_to(builder, target, bits)?,
            TypeShape::Elements(element) => {
                const UNKNOWN_COUNT: std::ops::Range<i64> = std::ops::Range { start: 0, end: -1 };
                builder.create_array_type(self.build(builder, element)?, 0, 0, &[UNKNOWN_COUNT]).as_type()
            }
            TypeShape::Record(ref fields) => {
                let members = fields.iter().map(|field| self.member(builder, field)).collect::<Result<Vec<_>>>()?;
                // The identifier keeps records distinct, as resolving a placeholder requires.
                let (flags, unique) = (DIFlags::ZERO, id.index().to_string());
                builder
                    .create_struct_type(scope, name, file, 0, bits, 0, flags, None, &members, 0, None, &unique)
                    .as_type()
            }
        };
        self.built[id] = Some(built);
        Ok(built)
    }

    /// A record gets one placeholder and one pointer, so that no two nodes become equal when it is resolved.
    fn pointer_to(&mut self, builder: &Builder<'ctx>, id: DebugTypeId, bits: u64) -> Result<DIType<'ctx>> {
        if let Some(known) = self.pointers[id] {
            return Ok(known);
        }
        let target = if let TypeShape::Record(_) = self.info.types[id].shape {
            let placeholder = Placeholder::new(builder, self.context);
            let target = placeholder.as_type();
            self.pending.push((id, placeholder));
            target
        } else {
            self.build(builder, id)?
        };
        let pointer = builder.create_pointer_type("", target, bits, 0, AddressSpace::default()).as_type();
        self.pointers[id] = Some(pointer);
        Ok(pointer)
    }

    fn member(&mut self, builder: &Builder<'ctx>, field: &DebugField) -> Result<DIType<'ctx>> {
        let (ty, scope) = (self.build(builder, field.ty)?, self.file.as_debug_info_scope());
        let [bits, offset] = [self.info.types[field.ty].size, field.offset].map(|bytes| u64::from(bytes) * 8);
        Ok(builder.create_member_type(scope, &field.name, self.file, 0, bits, 0, offset, DIFlags::ZERO, ty).as_type())
    }
}

fn dwarf_encoding(encoding: Encoding) -> dwarf::DwAte {
    match encoding {
        Encoding::Boolean => dwarf::DW_ATE_boolean,
        Encoding::Character => dwarf::DW_ATE_UTF,
        Encoding::Signed => dwarf::DW_ATE_signed,
        Encoding::Unsigned => dwarf::DW_ATE_unsigned,
        Encoding::Float => dwarf::DW_ATE_float,
    }
}
