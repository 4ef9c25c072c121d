//! Arithmetic, calls, exceptions and initialisation.

use cilc_ir::Ty::*;
use cilc_ir::*;
use cilc_llvm::{Format, OptLevel};

use crate::harness::*;

#[test]
fn arithmetic_has_no_undefined_cases() {
    let mut test = Test::new();
    test.function("run", &[I32, F64, F64], &[], |test, b, args| {
        let [max, huge, nan] = args.try_into().unwrap();
        let sum = b.binary(BinaryOp::Add, max, Operand::i32(1));
        let grew = b.compare(Predicate::Gt, sum, max);
        let (product, overflowed) = b.overflowing(OverflowOp::Mul, max, Operand::i32(2));
        let saturated = b.convert(Conversion::FloatToSigned, huge, I32);
        let from_nan = b.convert(Conversion::FloatToUnsigned, nan, I64);
        let ordered = b.compare(Predicate::Lt, nan, huge);
        let unordered = b.compare(Predicate::LtUn, nan, huge);
        let ones = b.builtin(Builtin::PopCount, &[max]);
        let remainder = b.binary(BinaryOp::Rem, huge, Operand::float(F64, 7.0));
        let remainder = b.convert(Conversion::FloatToSigned, remainder, I32);
        for value in [sum, grew, product, overflowed, saturated, from_nan, ordered, unordered, ones, remainder] {
            test.print(b, value);
        }
        finish(b, &[]);
    });
    let main = "void run(int, double, double); int main() { run(INT32_MAX, 1e10, __builtin_nan(\"\")); }";
    test.assert_prints(main, "-2147483648 0 -2 1 2147483647 0 0 1 31 4");
}

#[test]
fn five_results_come_back_in_registers() {
    let mut test = Test::new();
    let callee = test.function("A::Five(int)", &[I64], &[I64, F64, I32, F32, I8], |_, b, args| {
        b.function.inlining = Inlining::Never;
        finish(
            b,
            &[args[0], Operand::float(F64, 2.0), Operand::i32(3), Operand::float(F32, 4.0), Operand::int(I8, -5)],
        );
    });
    test.function("run", &[I64], &[], |test, b, args| {
        for result in test.call(b, callee, args) {
            let is_float = b.type_of(result).is_float();
            let int = if is_float { b.convert(Conversion::FloatToSigned, result, I32) } else { result };
            test.print(b, int);
        }
        finish(b, &[]);
    });
    test.assert_prints("void run(long); int main() { run(1); }", "1 2 3 4 -5");
}

/// `Ping` counts down through `Pong`, which takes `width` arguments, and throws at the end.
fn tail_calling_pair(width: usize) -> Test {
    let mut test = Test::new();
    let pong_id = SymbolId::new(test.program.symbols.len() + 1);
    let tail_call = |b: &mut Builder, callee, width, value| {
        b.function.inlining = Inlining::Never;
        b.at = Position::own(20);
        let signature = signature(Convention::Managed, &vec![I64; width], &[I64]);
        let call = Call { callee: Operand::Symbol(callee), signature, args: vec![value; width] };
        b.terminate(Terminator::TailCall(Box::new(call)));
    };
    let ping = test.function("A::Ping(long)", &[I64], &[I64], |_, b, args| tail_call(b, pong_id, width, args[0]));
    test.function("B::Pong(long)", &vec![I64; width], &[I64], |test, b, args| {
        let next = b.binary(BinaryOp::Sub, args[width - 1], Operand::i64(1));
        let done = b.is_zero(next);
        test.check(b, CheckKind::Overflow, done);
        tail_call(b, ping, 1, next);
    });
    test.function("run", &[I64], &[I64], |test, b, args| {
        let (handler, kept) = (landing(b, &[]), b.scalar_slot(I64));
        let volatile = Access { volatile: true, ..Access::ANY };
        b.store(Operand::Slot(kept), args[0], volatile);
        enter_try(b, handler);
        let results = test.call(b, ping, args);
        finish(b, &results);
        b.switch_to(handler);
        let kept = b.load(I64, Operand::Slot(kept), volatile);
        finish(b, &[kept]);
    });
    let callee_pops = test.program.functions().any(|(_, function)| function.has_tail_call_on_stack());
    test.program.callee_pops = callee_pops;
    test
}

#[test]
fn tail_calls_take_no_stack_and_can_be_unwound() {
    for width in [1, 6, 7, 12] {
        tail_calling_pair(width).assert_prints("long run(long); int main() { mock_print(run(5000000)); }", "5000000");
    }
}

#[test]
fn tailcc_is_used_only_when_a_tail_call_needs_it() {
    assert!(!tail_calling_pair(6).text(OptLevel::O2, Format::LlvmIr).contains("tailcc"));
    assert!(tail_calling_pair(7).text(OptLevel::O2, Format::LlvmIr).contains("tailcc"));
}

#[test]
fn an_exception_enters_every_landing_block() {
    let mut test = Test::new();
    let descriptor = test.data("A::catch", Storage::Constant, 16, &[]);
    let inner = test.function("A::Inner(int)", &[I32], &[], |test, b, args| {
        let finally = landing(b, &[]);
        enter_try(b, finally);
        let fails = b.is_nonzero(args[0]);
        test.check(b, CheckKind::Overflow, fails);
        test.print(b, Operand::i32(1));
        finish(b, &[]);
        b.switch_to(finally);
        let exception = b.value(Op::CaughtException, Ptr);
        test.print(b, Operand::i32(2));
        b.terminate(Terminator::Resume(exception));
    });
    let middle = test.function("A::Middle(int)", &[I32], &[], |test, b, args| {
        b.function.inlining = Inlining::Never;
        test.call(b, inner, args);
        finish(b, &[]);
    });
    test.function("run", &[I32], &[Ptr], |test, b, args| {
        let handler = landing(b, &[descriptor]);
        enter_try(b, handler);
        test.call(b, middle, args);
        finish(b, &[Operand::NULL]);
        b.switch_to(handler);
        let exception = b.value(Op::CaughtException, Ptr);
        finish(b, &[exception]);
    });
    let main = "void *run(int); int main() { mock_print(run(0) == NULL); mock_print(run(1) == &exception); }";
    test.assert_prints(main, "1 1 2 1");
    let assembly = test.text(OptLevel::O2, Format::Assembly);
    assert!(!assembly.contains("_Unwind_Resume") && !assembly.contains("TAILCALL"), "{assembly}");
}

#[test]
fn an_uninitialised_local_deletes_no_code() {
    let mut test = Test::new();
    test.function("run", &[], &[], |test, b, _| {
        let local = b.memory_slot(8, 8);
        b.function.slots[local].variable = Some(Variable::Local(0));
        let garbage = b.load(I32, Operand::Slot(local), Access::ANY);
        let (condition, yes, no) = (b.is_zero(garbage), b.sibling_block(), b.sibling_block());
        b.branch(condition, yes, no, None);
        test_print_and_finish(test, b, [yes, no]);
    });
    test.assert_prints("void run(void); int main() { run(); }", "7");
}

fn test_print_and_finish(test: &Test, b: &mut Builder, blocks: [BlockId; 2]) {
    for block in blocks {
        b.switch_to(block);
        test.print(b, Operand::i32(7));
        finish(b, &[]);
    }
}

#[test]
fn a_type_is_checked_once_on_each_path() {
    let mut test = Test::new();
    let state = test.data("A::state", Storage::Writable, UNPACKED_SIZE, &[1]);
    let initializer = test.function("A::.cctor()", &[], &[], |test, b, _| {
        test.print(b, Operand::i32(9));
        b.store(Operand::Symbol(state), Operand::i32(0), Access { volatile: true, ..Access::ANY });
        finish(b, &[]);
    });
    test.function("run", &[I32], &[], |test, b, args| {
        let (condition, first, rest) = (b.is_nonzero(args[0]), b.sibling_block(), b.sibling_block());
        b.branch(condition, first, rest, None);
        b.switch_to(first);
        b.effect(Op::EnsureInitialized { state, initializer });
        test.print(b, Operand::i32(1));
        b.jump(rest);
        b.switch_to(rest);
        for number in 2..5 {
            b.effect(Op::EnsureInitialized { state, initializer });
            test.print(b, Operand::i32(number));
        }
        finish(b, &[]);
    });
    test.assert_prints("void run(int); int main() { run(0); run(1); }", "9 2 3 4 1 2 3 4");
    assert_eq!(test.optimized("run").matches("load atomic").count(), 2);
}

#[test]
fn stack_memory_in_a_loop_is_fresh_each_time() {
    let mut test = Test::new();
    test.function("run", &[], &[I32], |_, b, _| {
        let (previous, again, done) = (Operand::Slot(b.scalar_slot(Ptr)), b.sibling_block(), b.sibling_block());
        b.store(previous, Operand::NULL, Access::ANY);
        b.jump(again);
        b.switch_to(again);
        let (memory, before) = (b.value(Op::StackAlloc(Operand::i64(32)), Ptr), b.load(Ptr, previous, Access::ANY));
        b.effect(Op::KeepAlive(memory));
        b.store(previous, memory, Access::ANY);
        let is_first = b.is_zero(before);
        b.branch(is_first, again, done, None);
        b.switch_to(done);
        let differs = b.compare(Predicate::Ne, memory, before);
        let differs = b.resize(differs, I32, false);
        finish(b, &[differs]);
    });
    test.assert_prints("int run(void); int main() { mock_print(run()); }", "1");
}
