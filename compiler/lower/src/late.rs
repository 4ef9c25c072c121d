//! Virtual calls through the tables that an open program fills in as it runs: see [`LateEntry`].

use std::mem::offset_of;

use cilc_abi::open::LateEntry;
use cilc_abi::types::{AuxiliaryData, MethodTable};
use cilc_ir::{Access, Builder, Convention, Likely, Operand, Param, Predicate, Signature, SymbolId, Ty};

use crate::tables;

/// That of [`cilc_abi::open::DISPATCH`], which takes a method table and a selector.
pub fn dispatch_signature() -> Signature {
    let (params, results) = (vec![Param::plain(Ty::Ptr); 2], [Ty::Ptr][..].into());
    Signature { convention: Convention::C, params, results, never_throws: true, pure: true, never_returns: false }
}

/// The code that a class has for a selector. Unless the call runs often, reading the table is left to `ask`.
pub fn look_up(builder: &mut Builder, class: Operand, selector: SymbolId, ask: SymbolId, runs_often: bool) -> Operand {
    let selector = Operand::Symbol(selector);
    let ask =
        |builder: &mut Builder| builder.call(Operand::Symbol(ask), dispatch_signature(), vec![class, selector])[0];
    if !runs_often {
        return ask(builder);
    }
    let (miss, (rest, results)) = (builder.sibling_block(), builder.merge_block(&[Ty::Ptr]));
    let require = |builder: &mut Builder, predicate, a, b| {
        let (holds, next) = (builder.compare(predicate, a, b), builder.sibling_block());
        builder.branch(holds, next, miss, Some(Likely::True));
        builder.switch_to(next);
    };
    let auxiliary = tables::read(builder, class, offset_of!(MethodTable, auxiliary), Ty::Ptr);
    let table = read(builder, auxiliary, offset_of!(AuxiliaryData, late_table), Ty::Ptr);
    require(builder, Predicate::Ne, table, Operand::NULL);
    let (size, offset) = (read(builder, table, 0, Ty::I64), read(builder, selector, 0, Ty::I64));
    require(builder, Predicate::GtUn, size, offset);
    let entry = builder.index(table, offset, 1, true);
    let holder = read(builder, entry, offset_of!(LateEntry, selector), Ty::Ptr);
    require(builder, Predicate::Eq, holder, selector);
    let code = read(builder, entry, offset_of!(LateEntry, code), Ty::Ptr);
    require(builder, Predicate::Ne, code, Operand::NULL);
    builder.jump_with(rest, &[code]);
    builder.switch_to(miss);
    let asked = ask(builder);
    builder.jump_with(rest, &[asked]);
    builder.switch_to(rest);
    results[0]
}

fn read(builder: &mut Builder, base: Operand, offset: usize, ty: Ty) -> Operand {
    let address = builder.field(base, offset as u32);
    builder.load(ty, address, Access { shared: true, ..Access::ANY })
}
