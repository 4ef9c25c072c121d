//! Allocation, the write barrier, and what the conservative collector needs.

use cilc_ir::Ty::*;
use cilc_ir::*;
use cilc_llvm::OptLevel;

use crate::harness::*;

const FIELD: Access = Access { region: Region::Field(8), shared: true, reference: true, volatile: false };

fn method_table(test: &mut Test) -> Operand {
    Operand::Symbol(test.data("table", Storage::Constant, 64, &[42]))
}

fn new_array(b: &mut Builder, method_table: Operand, length: Operand) -> Operand {
    b.value(Op::NewArray { method_table, length, element_size: 4, header_size: 17 }, Ptr)
}

#[test]
fn allocation_bumps_through_a_run_and_writes_the_header() {
    let mut test = Test::new();
    let method_table = method_table(&mut test);
    test.function("new_object", &[], &[Ptr], |_, b, _| {
        let object = b.value(Op::NewObject { method_table, size: 20 }, Ptr);
        finish(b, &[object]);
    });
    test.function("new_array", &[I32], &[Ptr], |_, b, args| {
        let handler = landing(b, &[]);
        enter_try(b, handler);
        let array = new_array(b, method_table, args[0]);
        finish(b, &[array]);
        b.switch_to(handler);
        finish(b, &[Operand::NULL]);
    });
    let main = "struct array *new_object(void), *new_array(int); extern char table[];
        int main() {
            for (int i = 0; i < 4; i++) mock_print(new_object()->type == table);
            int lengths[] = {4, 5, 4, 100, 100};
            for (int i = 0; i < 5; i++) { struct array *a = new_array(lengths[i]); mock_print(a->type == table ? a->length : -1); }
            mock_print(slow_allocations);
        }";
    assert_eq!(test.run(OptLevel::O2, main), "1 1 1 1 4 5 4 100 100 5 ");
    assert_eq!(test.run(OptLevel::O0, main), "1 1 1 1 4 5 4 100 100 9 ");
}

#[test]
fn a_new_header_can_be_read_as_a_field() {
    let mut test = Test::new();
    let method_table = method_table(&mut test);
    test.function("run", &[I32], &[I32], |_, b, args| {
        let array = new_array(b, method_table, args[0]);
        let address = b.field(array, 8);
        let length = b.load(I32, address, Access::of(Region::Field(8)));
        finish(b, &[length]);
    });
    test.assert_prints("int run(int); int main() { mock_print(run(6)); }", "6");
}

#[test]
fn every_way_to_store_a_reference_marks_its_card() {
    let mut test = Test::new();
    type Way = fn(Operand, Operand) -> Op;
    let ways: [(&str, Way); 4] = [
        ("plain", |address, value| Op::Store { address, value, access: FIELD }),
        ("ordered", |address, value| Op::Store { address, value, access: Access { volatile: true, ..FIELD } }),
        ("exchange", |address, value| Op::Atomic { op: AtomicOp::Exchange, address, value }),
        ("swap", |address, value| Op::CompareExchange { address, expected: value, value }),
    ];
    for (name, way) in ways {
        test.function(name, &[Ptr, Ptr], &[], |_, b, args| {
            let op = way(args[0], args[1]);
            let results: &[Ty] = if matches!(op, Op::Store { .. }) { &[] } else { &[Ptr] };
            b.emit(op, results);
            finish(b, &[]);
        });
    }
    let main = "typedef void way(void **, void *); way plain, ordered, exchange, swap;
        int main() {
            void **slot = calloc(1, 8);
            way *ways[] = {plain, ordered, exchange, swap};
            for (int i = 0; i < 4; i++) { ways[i](slot, slot); mock_print(*slot == slot && take_card(slot)); }
        }";
    test.assert_prints(main, "1 1 1 1");
}

#[test]
fn a_new_object_needs_a_barrier_only_for_a_later_value() {
    let mut test = Test::new();
    let method_table = method_table(&mut test);
    for (name, value_is_older) in [("older", true), ("later", false)] {
        test.function(name, &[], &[Ptr], |_, b, _| {
            let [first, second] = [(); 2].map(|()| b.value(Op::NewObject { method_table, size: 16 }, Ptr));
            let (holder, value) = if value_is_older { (second, first) } else { (first, second) };
            let address = b.field(holder, 8);
            b.store(address, value, FIELD);
            finish(b, &[holder]);
        });
    }
    assert!(!test.optimized("older").contains("cilc_cards"));
    assert!(test.optimized("later").contains("cilc_cards"));
}

#[test]
fn a_loop_that_copies_references_keeps_its_barrier() {
    let mut test = Test::new();
    test.function("run", &[Ptr, Ptr, I32], &[], |_, b, args| {
        b.function.signature.params[0].role = ParamRole::Exclusive(8);
        crate::loops::count(b, Operand::i32(0), Predicate::Lt, args[2], 1, |b, index| {
            let index = b.resize(index, I64, false);
            let [to, from] = [args[0], args[1]].map(|base| b.index(base, index, 8, true));
            let value = b.load(Ptr, from, FIELD);
            b.store(to, value, FIELD);
        });
        finish(b, &[]);
    });
    let code = test.optimized("run");
    assert!(code.contains("cilc_cards") && !code.contains("memcpy") && !code.contains(" x ptr>"), "{code}");
}

#[test]
fn an_indexed_array_is_kept_alive() {
    let mut test = Test::new();
    test.function("run", &[Ptr, I32], &[I32], |test, b, args| {
        let address = test.element(b, args[0], args[1]);
        let value = b.load(I32, address, Access::of(Region::Element(I32)));
        finish(b, &[value]);
    });
    assert!(test.optimized("run").contains("@llvm.fake.use(ptr %0)"));
}

#[test]
fn functions_that_read_the_length_of_one_static_array_stay_apart() {
    let mut test = Test::new();
    let array = Operand::Symbol(test.data("array", Storage::Writable, UNPACKED_SIZE, &[0, 0, 0, 0, 0, 0, 0, 0, 3]));
    test.function("first", &[], &[I32], |test, b, _| {
        let length = test.length(b, array);
        finish(b, &[length]);
    });
    test.function("second", &[I32], &[], |test, b, args| {
        let (inside, after, wanted) = (b.new_block(None), b.new_block(None), b.is_nonzero(args[0]));
        b.branch(wanted, inside, after, None);
        b.switch_to(inside);
        test.print(b, args[0]);
        let length = test.length(b, array);
        test.print(b, length);
        b.jump(after);
        b.switch_to(after);
        finish(b, &[]);
    });
    test.assert_prints("int first(void); void second(int); int main() { second(first() + 4); }", "7 3");
}

#[test]
fn a_hold_and_a_pin_are_stored_although_nothing_reads_them() {
    let mut test = Test::new();
    for (name, retention) in [("held", Retention::Hold), ("pinned", Retention::Pin)] {
        test.function(name, &[Ptr], &[], |test, b, args| {
            let slot = Operand::Slot(b.retaining_slot(retention));
            b.store(slot, args[0], Access::ANY);
            test.print(b, Operand::i32(1));
            finish(b, &[]);
        });
        assert!(test.optimized(name).contains("store volatile ptr %0"));
    }
}
