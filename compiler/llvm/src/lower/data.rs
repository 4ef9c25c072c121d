//! Data: each symbol is a packed struct of byte runs, zero runs and pointers.

use std::ops::Range;

use cilc_abi::program::{COLLECTABLE_SECTION, ROOTS_SECTION};
use cilc_abi::types::MethodTable;
use cilc_ir::{Data, Pointer, Storage, Ty};
use inkwell::ThreadLocalMode;
use inkwell::values::{BasicValueEnum, GlobalValue};

use super::Lowering;
use crate::plan::Member;
use crate::{Result, raw};

enum Piece {
    Bytes(Range<usize>),
    Zeros(usize),
    Pointer(Pointer),
}

fn pieces(data: &Data) -> Vec<Piece> {
    let mut pieces = Vec::with_capacity(2 * data.pointers.len() + 2);
    let mut at = 0;
    for pointer in data.pointers.iter().map(Some).chain([None]) {
        // Even an empty symbol needs an address of its own.
        let end = pointer.map_or(data.size.max(1), |pointer| pointer.offset) as usize;
        let zeros_start = data.bytes.len().max(at).min(end);
        pieces.extend((at < zeros_start).then_some(Piece::Bytes(at..zeros_start)));
        pieces.extend((zeros_start < end).then(|| Piece::Zeros(end - zeros_start)));
        pieces.extend(pointer.copied().map(Piece::Pointer));
        at = end + Ty::Ptr.size() as usize;
    }
    pieces
}

/// The size that a unit gives to another's data, which LLVM takes as a lower bound. A method table grows when an edit
/// adds a virtual call, and that should not invalidate all the units that mention the type.
pub fn declared_size(data: &Data) -> u32 {
    if data.storage == Storage::Constant { data.size.min(size_of::<MethodTable>() as u32) } else { data.size }
}

impl<'ctx> Lowering<'_, 'ctx> {
    pub(super) fn declare_data(&self, name: &str, data: &Data, defined_here: bool) -> GlobalValue<'ctx> {
        let context = self.workspace.context;
        let bytes = |count: usize| context.i8_type().array_type(count as u32).into();
        let ty = if defined_here {
            let fields = pieces(data).into_iter().map(|piece| match piece {
                Piece::Bytes(range) => bytes(range.len()),
                Piece::Zeros(count) => bytes(count),
                Piece::Pointer(_) => self.workspace.ty(Ty::Ptr),
            });
            context.struct_type(&fields.collect::<Vec<_>>(), true).into()
        } else {
            bytes(declared_size(data) as usize)
        };
        let global = self.workspace.module.add_global(ty, None, name);
        // The collector scans whole words.
        global.set_alignment(data.align.max(if matches!(data.storage, Storage::Root | Storage::ThreadLocal) {
            8
        } else {
            1
        }));
        match data.storage {
            Storage::Constant => global.set_constant(true),
            Storage::Root if defined_here => global.set_section(Some(ROOTS_SECTION)),
            Storage::Collectable if defined_here => global.set_section(Some(COLLECTABLE_SECTION)),
            Storage::Root | Storage::Collectable | Storage::Literal | Storage::Writable => {}
            Storage::ThreadLocal => global.set_thread_local_mode(Some(ThreadLocalMode::LocalExecTLSModel)),
        }
        global
    }

    pub(super) fn define_data(&mut self, member: &Member, data: &Data) -> Result {
        let workspace = self.workspace;
        let context = workspace.context;
        let mut fields = Vec::<BasicValueEnum>::new();
        for piece in pieces(data) {
            fields.push(match piece {
                Piece::Bytes(range) => context.const_string(&data.bytes[range], false).into(),
                Piece::Zeros(count) => context.i8_type().array_type(count as u32).const_zero().into(),
                Piece::Pointer(Pointer { target, addend: 0, .. }) => self.address_of(target)?.into(),
                Piece::Pointer(Pointer { target, addend, .. }) => {
                    let (base, addend) = (self.address_of(target)?, workspace.i64(addend.into()));
                    raw::offset(&workspace.builder, workspace.ty(Ty::I8), base, addend, false).into()
                }
            });
        }
        self.global(member.symbol)?.value().set_initializer(&context.const_struct(&fields, true));
        Ok(())
    }
}
