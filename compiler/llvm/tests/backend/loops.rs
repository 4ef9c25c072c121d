//! Loop versioning: the fast copy must be taken when it can, and must never change what happens.

use cilc_ir::Ty::*;
use cilc_ir::*;
use cilc_llvm::OptLevel;

use crate::harness::*;

const ELEMENT: Access = Access { shared: true, ..Access::of(Region::Element(I32)) };

/// `for (i = from; i PREDICATE to; i += step) body(i)`
pub fn count(
    b: &mut Builder,
    from: Operand,
    predicate: Predicate,
    to: Operand,
    step: i64,
    body: impl FnOnce(&mut Builder, Operand),
) {
    let ty = b.type_of(from);
    let counter = Operand::Slot(b.scalar_slot(ty));
    let [test, work, done] = [(); 3].map(|()| b.sibling_block());
    b.store(counter, from, Access::ANY);
    b.jump(test);
    b.switch_to(test);
    let index = b.load(ty, counter, Access::ANY);
    let goes_on = b.compare(predicate, index, to);
    b.branch(goes_on, work, done, None);
    b.switch_to(work);
    body(b, index);
    let next = b.binary(BinaryOp::Add, index, Operand::int(ty, step));
    b.store(counter, next, Access::ANY);
    b.jump(test);
    b.switch_to(done);
}

fn add_element(
    test: &Test,
    b: &mut Builder,
    (to, to_index): (Operand, Operand),
    (from, from_index): (Operand, Operand),
) {
    let source = test.element(b, from, from_index);
    let value = b.load(I32, source, ELEMENT);
    let target = test.element(b, to, to_index);
    let old = b.load(I32, target, ELEMENT);
    let sum = b.binary(BinaryOp::Add, old, value);
    b.store(target, sum, ELEMENT);
}

#[test]
fn a_checked_loop_with_offsets_vectorises() {
    let mut test = Test::new();
    test.function("run", &[Ptr, Ptr, I32, I32], &[], |test, b, args| {
        count(b, Operand::i32(0), Predicate::Lt, args[2], 1, |b, index| {
            let shifted = b.binary(BinaryOp::Add, index, args[3]);
            add_element(test, b, (args[0], shifted), (args[1], index));
        });
        finish(b, &[]);
    });
    assert!(test.optimized("run").contains("store <4 x i32>"));
}

#[test]
fn a_loop_over_static_arrays_of_a_lazily_initialised_type_vectorises() {
    let mut test = Test::new();
    let state = test.data("A::state", Storage::Writable, 4, &[1]);
    let statics = ["A::source", "A::target"].map(|name| Operand::Symbol(test.data(name, Storage::Root, 8, &[])));
    let initializer = test.function("A::.cctor()", &[], &[], |test, b, _| {
        test.print(b, Operand::i32(0));
        finish(b, &[]);
    });
    test.function("run", &[I32, I32], &[], |test, b, args| {
        let array = |b: &mut Builder, field| {
            b.effect(Op::EnsureInitialized { state, initializer });
            b.load(Ptr, field, Access { shared: true, reference: true, ..Access::of(Region::Static) })
        };
        count(b, args[0], Predicate::Lt, args[1], 1, |b, index| {
            let source = array(b, statics[0]);
            let address = test.element(b, source, index);
            let value = b.load(I32, address, ELEMENT);
            for odd in 0..2 {
                let (target, doubled) = (array(b, statics[1]), b.binary(BinaryOp::Mul, index, Operand::i32(2)));
                let at = b.binary(BinaryOp::Add, doubled, Operand::i32(odd));
                let address = test.element(b, target, at);
                b.store(address, value, ELEMENT);
            }
        });
        finish(b, &[]);
    });
    let code = test.optimized("run");
    assert!(code.contains("store <4 x i32>"), "{code}");
}

/// Runs each loop on every combination of awkward arguments, and prints a digest of what it wrote and whether it threw.
const EXERCISE: &str = "
    typedef void loop(struct array *, struct array *, int, int, int);
    extern loop *const loops[];
    void exercise(loop *run) {
        int values[] = {INT32_MIN, INT32_MIN + 1, -1073741824, -41, -1, 0, 1, 2, 13, 39, 40, 41, INT32_MAX - 1, INT32_MAX};
        static uint64_t digest;
        static struct array *a, *b;
        if (!a) a = malloc(1024), b = malloc(1024);
        for (volatile int n = 0; n < 14 * 14 * 14 * 3; n++) {
            a->length = b->length = 40;
            for (int i = 0; i < 200; i++) a->items[i] = i, b->items[i] = 3 * i + 1;
            struct array *sources[] = {a, b, NULL};
            if (_setjmp(uncaught)) digest++;
            else run(a, sources[n % 3], values[n / 3 % 14], values[n / 42 % 14], values[n / 588]);
            for (int i = 0; i < 200; i++) digest = digest * 31 + a->items[i];
        }
        printf(\"%lx\\n\", digest);
    }
    void cheap_throw(void) { _longjmp(uncaught, 1); }
    int main() { for (int i = 0; loops[i]; i++) exercise(loops[i]); }";

/// An index made from the counter and an argument. Its slope is odd, so that the loop soon leaves the array.
fn index(b: &mut Builder, form: usize, counter: Operand, argument: Operand) -> Operand {
    use BinaryOp::*;
    let ty = b.type_of(counter);
    let (argument, constant) = (b.resize(argument, ty, true), |value| Operand::int(ty, value));
    let (op, left, right) = match form {
        0 => (Add, counter, constant(0)),
        1 => (Add, counter, argument),
        2 => (Sub, argument, counter),
        3 => (Add, b.binary(Mul, counter, constant(3)), argument),
        4 => (Mul, b.binary(Sub, counter, constant(1)), argument),
        5 => (Or, b.binary(ShiftLeft, counter, constant(1)), constant(1)),
        _ => (Add, argument, constant(0)),
    };
    let index = b.binary(op, left, right);
    b.resize(index, I32, true)
}

#[test]
fn versioned_loops_do_what_unoptimised_ones_do() {
    use Predicate::*;
    let mut test = Test::new();
    let throw = test.add("cheap_throw", Definition::ExternalFunction(signature(Convention::C, &[], &[])));
    test.thrower = test.function("A::Throw()", &[], &[], |test, b, _| _ = test.call(b, throw, &[]));
    let headers = [(Lt, 1), (Le, 1), (Gt, -1), (Ge, -2), (Ne, 1), (Ne, -1), (LtUn, 3), (LeUn, 1), (Lt, 7), (Lt, -1)];
    let mut pointers = Vec::new();
    for (number, (predicate, step)) in (0..70).zip(headers.into_iter().cycle()) {
        let target = test.function(&format!("loop{number}"), &[Ptr, Ptr, I32, I32, I32], &[], |test, b, args| {
            let ty = if number % 3 == 2 { I64 } else { I32 };
            let [from, to] = [args[2], args[3]].map(|bound| b.resize(bound, ty, true));
            count(b, from, predicate, to, step, |b, counter| {
                let written = index(b, number % 4, counter, args[4]);
                let read = index(b, number / 10, counter, args[4]);
                add_element(test, b, (args[0], written), (args[1], read));
            });
            finish(b, &[]);
        });
        pointers.push(Pointer { offset: 8 * number as u32, target, addend: 0 });
    }
    test.add(
        "loops",
        Definition::Data(Data { storage: Storage::Constant, align: 8, size: 8 * 71, bytes: vec![], pointers }),
    );
    assert_eq!(test.run(OptLevel::O2, EXERCISE), test.run(OptLevel::O0, EXERCISE));
}

#[test]
fn a_masked_index_is_checked_against_its_maximum() {
    let mut test = Test::new();
    test.function("run", &[Ptr, Ptr, I32], &[], |test, b, args| {
        count(b, Operand::i32(0), Predicate::Lt, args[2], 1, |b, index| {
            let masked = b.binary(BinaryOp::And, index, Operand::i32(7));
            add_element(test, b, (args[0], index), (args[1], masked));
        });
        finish(b, &[]);
    });
    let main = "void run(void *, void *, int);
        int main() {
            for (volatile int length = 7; length <= 8; length++)
                if (setjmp(uncaught)) mock_print(-length);
                else run(cilc_allocate_array(0, 99, 9), cilc_allocate_array(0, 99, length), 9), mock_print(length);
        }";
    test.assert_prints(main, "-7 8");
}

#[test]
fn a_field_that_the_loop_changes_is_read_again() {
    let mut test = Test::new();
    test.function("run", &[Ptr, Ptr, Ptr, I32], &[], |test, b, args| {
        let field = Access { shared: true, reference: true, ..Access::of(Region::Field(8)) };
        count(b, Operand::i32(0), Predicate::Lt, args[3], 1, |b, index| {
            let holder = b.field(args[0], 8);
            let array = b.load(Ptr, holder, field);
            let address = test.element(b, array, index);
            b.store(address, Operand::i32(7), ELEMENT);
            b.store(args[1], args[2], Access { region: Region::Any, ..field });
        });
        finish(b, &[]);
    });
    let main = "void run(void *, void *, void *, int);
        int main() {
            struct array *big = cilc_allocate_array(0, 99, 9), *small = cilc_allocate_array(0, 99, 2), *holder[] = {0, big};
            if (!setjmp(uncaught)) run(holder, &holder[1], small, 9);
            for (int i = 0; i < 3; i++) mock_print(big->items[i]), mock_print(small->items[i]);
        }";
    test.assert_prints(main, "7 0 0 7 0 0");
}

#[test]
fn a_loop_of_saturating_conversions_vectorises() {
    let mut test = Test::new();
    test.function("run", &[Ptr, I32], &[], |test, b, args| {
        count(b, Operand::i32(0), Predicate::Lt, args[1], 1, |b, index| {
            let address = test.element(b, args[0], index);
            let float = b.load(F32, address, ELEMENT);
            let int = b.convert(Conversion::FloatToSigned, float, I32);
            b.store(address, int, ELEMENT);
        });
        finish(b, &[]);
    });
    assert!(test.optimized("run").contains("fptosi <4 x float>"));
}

#[test]
fn an_invariant_call_leaves_a_loop_only_if_it_is_pure() {
    for pure in [true, false] {
        let mut test = Test::new();
        let signature = Signature { pure, never_throws: true, ..signature(Convention::C, &[I32], &[I32]) };
        let callee = test.add("compute", Definition::ExternalFunction(signature));
        test.function("run", &[Ptr, I32], &[], |test, b, args| {
            count(b, Operand::i32(0), Predicate::Lt, args[1], 1, |b, index| {
                let address = test.element(b, args[0], index);
                let value = test.call(b, callee, &[args[1]])[0];
                b.store(address, value, ELEMENT);
            });
            finish(b, &[]);
        });
        assert_eq!(test.optimized("run").contains("store <4 x i32>"), pure);
    }
}

#[test]
fn a_length_is_read_once_across_calls() {
    let mut test = Test::new();
    test.function("run", &[Ptr, I32], &[], |test, b, args| {
        let length = test.length(b, args[0]);
        test.print(b, length);
        count(b, Operand::i32(0), Predicate::Lt, args[1], 1, |b, _| {
            let length = test.length(b, args[0]);
            test.print(b, length);
        });
        finish(b, &[]);
    });
    assert_eq!(test.optimized("run").matches("load i32").count(), 1);
}
