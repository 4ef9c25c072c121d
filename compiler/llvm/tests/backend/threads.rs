//! What other threads may see: whole accesses, publication, and loops that poll.

use cilc_ir::Ty::*;
use cilc_ir::*;
use cilc_llvm::{Format, OptLevel};

use crate::harness::*;
use crate::loops::count;

fn shared(region: Region) -> Access {
    Access { shared: true, ..Access::of(region) }
}

#[test]
fn a_shared_long_made_of_two_halves_is_stored_once() {
    for (access, stores) in [(shared(Region::Any), 1), (Access::ANY, 2)] {
        let mut test = Test::new();
        test.function("run", &[Ptr, F32, I32], &[], |_, b, args| {
            let low = b.convert(Conversion::Reinterpret, args[1], I32);
            let [low, high] = [low, args[2]].map(|half| b.resize(half, I64, false));
            let high = b.binary(BinaryOp::ShiftLeft, high, Operand::i64(32));
            let whole = b.binary(BinaryOp::Or, high, low);
            b.store(args[0], whole, access);
            finish(b, &[]);
        });
        let code = test.text(OptLevel::O2, Format::Assembly);
        assert_eq!(code.matches("(%rdi)").count(), stores, "{code}");
    }
}

#[test]
fn a_store_before_a_publication_stays_although_it_is_overwritten() {
    for (publishes, stores) in [(true, 2), (false, 1)] {
        let mut test = Test::new();
        let global = Operand::Symbol(test.data("global", Storage::Root, 8, &[]));
        test.function("run", &[Ptr], &[], |_, b, args| {
            let (field, value) = (b.field(args[0], 8), if publishes { args[0] } else { Operand::NULL });
            b.store(field, Operand::i32(1), shared(Region::Field(8)));
            b.store(global, value, Access { reference: true, ..shared(Region::Static) });
            b.store(field, Operand::i32(2), shared(Region::Field(8)));
            finish(b, &[]);
        });
        let code = test.optimized("run");
        assert_eq!(code.matches("store i32").count(), stores, "{code}");
        assert!(!code.contains("cilc.publish"), "{code}");
    }
}

/// `while (*address != 0) body(*address)`
fn until_zero(b: &mut Builder, address: Operand, body: impl FnOnce(&mut Builder, Operand)) {
    let [test, work, done] = [(); 3].map(|()| b.sibling_block());
    b.jump(test);
    b.switch_to(test);
    let value = b.load(I32, address, shared(Region::Field(8)));
    let goes_on = b.is_nonzero(value);
    b.branch(goes_on, work, done, None);
    b.switch_to(work);
    body(b, value);
    b.jump(test);
    b.switch_to(done);
}

#[test]
fn only_a_loop_that_cannot_end_itself_gets_a_fence() {
    let mut test = Test::new();
    test.function("waits", &[Ptr], &[], |_, b, args| {
        until_zero(b, args[0], |_, _| {});
        finish(b, &[]);
    });
    test.function("counts_in_memory", &[Ptr], &[], |_, b, args| {
        until_zero(b, args[0], |b, value| {
            let half = b.binary(BinaryOp::ShiftRightUnsigned, value, Operand::i32(1));
            b.store(args[0], half, shared(Region::Field(8)));
        });
        finish(b, &[]);
    });
    test.function("counts", &[Ptr], &[], |test, b, args| {
        let limit = b.load(I32, args[0], shared(Region::Field(8)));
        count(b, Operand::i32(0), Predicate::Lt, limit, 1, |b, index| test.print(b, index));
        finish(b, &[]);
    });
    let has_fence = |name| test.optimized(name).contains("fence");
    assert_eq!(["waits", "counts_in_memory", "counts"].map(has_fence), [true, false, false]);
}

#[test]
fn what_the_loop_vectoriser_leaves_is_atomic_again() {
    let mut test = Test::new();
    test.function("run", &[Ptr, I32], &[], |test, b, args| {
        count(b, Operand::i32(0), Predicate::Lt, args[1], 1, |b, index| {
            let address = test.element(b, args[0], index);
            b.store(address, index, shared(Region::Element(I32)));
        });
        finish(b, &[]);
    });
    let code = test.optimized("run");
    assert!(code.contains("store <4 x i32>") && !code.contains("store i32 %"), "{code}");
}
