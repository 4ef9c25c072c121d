//! Branches and switches give the same in whichever form they are emitted.

use std::mem::transmute;

use cilc_ir::*;

use crate::harness::{SSE, define, forget_functions};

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

#[test]
fn random_switches_reach_their_targets() {
    let (params, results) = (vec![Param::plain(Ty::I32)], [Ty::I32][..].into());
    let signature = Signature { convention: Convention::C, params, results, ..Signature::default() };
    for seed in 0..600 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (kinds, length) = (rng.usize(1..9), rng.choice([3, 12, 64, 70]).unwrap());
        let cases = Vec::from_iter((0..length).map(|_| rng.usize(..=kinds)));
        forget_functions();
        let code = define(SSE, &signature, |ir, params| {
            let blocks = Vec::from_iter((0..=kinds).map(|_| ir.sibling_block()));
            for (number, &block) in (0..).zip(&blocks) {
                ir.function.blocks[block].terminator = Terminator::Return(vec![Operand::i32(number)]);
            }
            let counts = Vec::from_iter((0..=length).filter(|_| seed % 2 == 0).map(|_| rng.u64(..100)));
            let targets = cases.iter().map(|&case| blocks[case]).collect();
            Terminator::Switch { index: params[0], targets, default: blocks[0], counts }
        });
        // SAFETY: the signatures agree.
        let switch = unsafe { transmute::<usize, extern "C" fn(i32) -> i32>(code) };
        for index in (-2..140).chain([i32::MIN, i32::MAX]) {
            assert_eq!(switch(index), cases.get(index as usize).map_or(0, |&case| case as i32), "seed {seed}, {index}");
        }
    }
}
