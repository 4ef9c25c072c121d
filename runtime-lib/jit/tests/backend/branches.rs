//! Branches that choose between values give the same whether or not they become conditional moves.

use std::mem::transmute;

use cilc_ir::*;

use crate::harness::{SSE, define};

#[test]
fn a_choice_is_right_and_a_division_is_not_speculated() {
    let (params, results) = (vec![Param::plain(Ty::I32); 2], [Ty::I32][..].into());
    let signature = Signature { convention: Convention::C, params, results, ..Signature::default() };
    for (op, expected) in [(BinaryOp::Sub, [-12, 9]), (BinaryOp::Div, [-12, 4])] {
        let code = define(SSE, &signature, |ir, params| {
            let ([zero, other], (join, chosen)) = ([(); 2].map(|()| ir.sibling_block()), ir.merge_block(&[Ty::I32]));
            let is_zero = ir.is_zero(params[1]);
            ir.branch(is_zero, zero, other, None);
            ir.switch_to(zero);
            let negated = ir.unary(UnaryOp::Negate, params[0]);
            ir.jump_with(join, &[negated]);
            ir.switch_to(other);
            let combined = ir.binary(op, params[0], params[1]);
            ir.jump_with(join, &[combined]);
            ir.switch_to(join);
            Terminator::Return(chosen.to_vec())
        });
        // SAFETY: the signatures agree.
        let choose = unsafe { transmute::<usize, extern "C" fn(i32, i32) -> i32>(code) };
        assert_eq!([choose(12, 0), choose(12, 3)], expected);
    }
}
