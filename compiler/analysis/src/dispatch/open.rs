//! In an open program an object may be of a type that the analysis never saw constructed, which has no dispatch table.
//! So each virtual call first tests where the method table came from, and for such a type asks the runtime.

use std::mem::offset_of;

use cilc_abi::types::{MethodTable, origin};
use cilc_ir::{
    Access, BlockId, Call, Convention, EntityRef, Function, Inst, Likely, Op, Operand, Param, Predicate, Region,
    Signature, SymbolId, Terminator, Ty,
};

use super::fork::Fork;

/// An instruction that finds the code of a virtual call.
#[derive(Clone, Copy)]
pub struct Site {
    pub object: Operand,
    pub selector: SymbolId,
}

/// Leaves each instruction that `site_of` picks to the types that were foreseen. `ask_runtime` is
/// [`cilc_abi::open::DISPATCH`], which serves the others.
pub fn guard(function: &mut Function, ask_runtime: SymbolId, site_of: impl Fn(&Op) -> Option<Site>) {
    let pick = |(position, inst): (usize, &Inst)| Some((position, site_of(&inst.op)?));
    for index in 0..function.blocks.len() {
        let mut rest = BlockId::new(index);
        while let Some((position, site)) = function.blocks[rest].insts.iter().enumerate().find_map(pick) {
            rest = split(function, rest, position, site, ask_runtime);
        }
    }
}

/// Gives the block that goes on after the instruction.
fn split(function: &mut Function, id: BlockId, position: usize, site: Site, ask_runtime: SymbolId) -> BlockId {
    let (fork, dispatch) = Fork::at(function, id, position);
    let Site { object, selector } = site;
    let [table, field, found_origin, is_foreseen] =
        [Ty::Ptr, Ty::Ptr, Ty::I16, Ty::Bool].map(|ty| function.values.push(ty));
    let signature = Signature {
        convention: Convention::C,
        params: vec![Param::plain(Ty::Ptr); 2],
        results: [Ty::Ptr].into_iter().collect(),
        never_throws: true,
        pure: true,
        ..Signature::default()
    };
    let args = vec![Operand::Value(table), Operand::Symbol(selector)];
    let ask = Op::Call(Box::new(Call { callee: Operand::Symbol(ask_runtime), signature, args }));
    let [if_true, if_false] = [dispatch, ask].map(|find| fork.way(function, Vec::new(), find));

    let index = Operand::i64(offset_of!(MethodTable, origin) as i64);
    let analyzed = Operand::Const(Ty::I16, origin::ANALYZED.into());
    let test = vec![
        fork.inst(Op::Load(object, Access::of(Region::TypeWord)), &[table]),
        fork.inst(Op::Offset { base: Operand::Value(table), index, scale: 1, in_bounds: true }, &[field]),
        fork.inst(Op::Load(Operand::Value(field), Access::of(Region::Constant)), &[found_origin]),
        fork.inst(Op::Compare(Predicate::Eq, Operand::Value(found_origin), analyzed), &[is_foreseen]),
    ];
    let condition = Operand::Value(is_foreseen);
    fork.choose(function, test, Terminator::Branch { condition, if_true, if_false, hint: Some(Likely::True) });
    fork.rest
}
