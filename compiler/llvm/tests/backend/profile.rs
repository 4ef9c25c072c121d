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
