//! The pieces of code that read method tables, from which each lowering builds its own.

use std::mem::{offset_of, size_of};

use cilc_abi::types::MethodTable;
use cilc_ir::{Access, Builder, Likely, Operand, Param, Predicate, Region, Signature, SymbolId, Ty};

use crate::layout::Lookup;

/// The object must not be null.
pub fn method_table(builder: &mut Builder, object: Operand) -> Operand {
    builder.load(Ty::Ptr, object, Access::of(Region::TypeWord))
}

pub fn read(builder: &mut Builder, table: Operand, offset: usize, ty: Ty) -> Operand {
    let address = builder.field(table, offset as u32);
    builder.load(ty, address, Access::of(Region::Constant))
}

fn entry(builder: &mut Builder, table: Operand, position: u32) -> Operand {
    read(builder, table, size_of::<MethodTable>() + position as usize * size_of::<usize>(), Ty::Ptr)
}

/// The code for a selector, given that the object's class has a dispatch table.
pub fn look_up(builder: &mut Builder, object: Operand, lookup: Lookup) -> Operand {
    match lookup {
        Lookup::Nothing => Operand::NULL,
        Lookup::Direct(target) => Operand::Symbol(target),
        Lookup::Position(position) => {
            let table = method_table(builder, object);
            entry(builder, table, position)
        }
    }
}

/// Gives the object if its dispatch table has `tested` at this position, and otherwise what `otherwise` builds.
pub fn test_entry(
    builder: &mut Builder,
    object: Operand,
    (tested, position): (SymbolId, u32),
    otherwise: impl FnOnce(&mut Builder, Operand) -> Operand,
) -> Operand {
    let table = method_table(builder, object);
    let length = read(builder, table, offset_of!(MethodTable, dispatch_length), Ty::I32);
    let has_entry = builder.compare(Predicate::GtUn, length, Operand::i32(position as i32));
    let found = choose(builder, has_entry, None, |builder| entry(builder, table, position), |_| Operand::NULL);
    let passes = builder.compare(Predicate::Eq, found, Operand::Symbol(tested));
    choose(builder, passes, None, |_| object, |builder| otherwise(builder, table))
}

/// Calls one of the runtime's [`Searchers`](crate::Searchers).
pub fn search(builder: &mut Builder, searcher: SymbolId, object: Operand, tested: SymbolId) -> Operand {
    let signature =
        Signature { params: vec![Param::plain(Ty::Ptr); 2], results: [Ty::Ptr][..].into(), ..Signature::default() };
    builder.call(Operand::Symbol(searcher), signature, vec![Operand::Symbol(tested), object])[0]
}

/// Gives null for a null, and otherwise what `test` builds.
pub fn unless_null(builder: &mut Builder, object: Operand, test: impl FnOnce(&mut Builder) -> Operand) -> Operand {
    let is_set = builder.is_nonzero(object);
    choose(builder, is_set, None, test, |_| Operand::NULL)
}

/// The pointer that one of two pieces of code gives.
pub fn choose(
    builder: &mut Builder,
    condition: Operand,
    hint: Option<Likely>,
    if_true: impl FnOnce(&mut Builder) -> Operand,
    if_false: impl FnOnce(&mut Builder) -> Operand,
) -> Operand {
    let ([first, second], (rest, results)) =
        ([(); 2].map(|()| builder.sibling_block()), builder.merge_block(&[Ty::Ptr]));
    builder.branch(condition, first, second, hint);
    builder.switch_to(first);
    let result = if_true(builder);
    builder.jump_with(rest, &[result]);
    builder.switch_to(second);
    let result = if_false(builder);
    builder.jump_with(rest, &[result]);
    builder.switch_to(rest);
    results[0]
}
