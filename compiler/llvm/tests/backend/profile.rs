//! What the counts of a profile may change, and what they may not.

use cilc_ir::Ty::*;
use cilc_ir::*;
use cilc_llvm::{Cpu, Format, OptLevel, Options};

use crate::harness::*;
use crate::loops::count;

#[test]
fn a_loop_that_is_known_to_be_short_gets_no_masks() {
    let mut test = Test::new();
    test.function("run", &[Ptr, I32], &[], |_, b, args| {
        count(b, Operand::i32(0), Predicate::Lt, args[1], 1, |b, index| {
            let wide = b.resize(index, I64, false);
            let address = b.index(args[0], wide, 4, true);
            b.store(address, index, Access::of(Region::Element(I32)));
        });
        finish(b, &[]);
        for block in b.function.blocks.values_mut() {
            if let Terminator::Branch { hint, .. } = &mut block.terminator {
                *hint = Some(Likely::Counted([11_000, 1000]));
            }
        }
    });
    let options = Options { cpu: Cpu::V3, ..options(OptLevel::O2) };
    let code = String::from_utf8(cilc_llvm::emit(&test.program, &options, Format::LlvmIr).unwrap()).unwrap();
    assert!(code.contains("store <8 x i32>") && !code.contains("llvm.masked"), "{code}");
}

#[test]
fn a_hot_function_is_inlined_at_a_greater_size_unless_it_forbids_that() {
    let is_inlined = |hot, inlining| {
        let mut test = Test::new();
        let callee = test.function("A::Mix(long)", &[I64], &[I64], |_, b, args| {
            // The additions count towards the size that is planned with, and then fold.
            let mut value = (0..250).fold(args[0], |value, _| b.binary(BinaryOp::Add, value, Operand::i64(1)));
            for _ in 0..50 {
                let square = b.binary(BinaryOp::Mul, value, value);
                value = b.binary(BinaryOp::Xor, square, args[0]);
            }
            finish(b, &[value]);
            (b.function.hot, b.function.inlining) = (hot, inlining);
        });
        test.function("run", &[I64], &[I64], |test, b, args| {
            let once = test.call(b, callee, args);
            let twice = test.call(b, callee, &once);
            finish(b, &twice);
        });
        !test.optimized("run").contains("Mix")
    };
    assert!(is_inlined(true, Inlining::Default));
    assert!(!is_inlined(false, Inlining::Default));
    assert!(!is_inlined(true, Inlining::Never));
}
