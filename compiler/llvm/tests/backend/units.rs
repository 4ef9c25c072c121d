//! Planning, keys, data, and the single-file formats.

use std::mem::offset_of;

use cilc_abi::trace::{ChunkHeader, Frame, Method, Row, Table};
use cilc_ir::Ty::*;
use cilc_ir::*;
use cilc_llvm::{Format, OptLevel, Parts, Reuse};

use crate::harness::*;

/// `run` calls a library method, which is inlined, and which calls one that is not. That one goes to the emitter.
fn layered(padding: usize, factor: i32) -> Test {
    let mut test = Test::new();
    (0..padding).for_each(|index| _ = test.add(&format!("Unused::{index}"), Definition::Unused));
    let outlined = test.function("System.Text::Show(int) \"é\", @<>c", &[I32], &[], |test, b, args| {
        (b.function.inlining, b.function.usage) = (Inlining::Never, Usage::Light);
        test.print(b, args[0]);
        finish(b, &[]);
    });
    let inlined = test.function("System.Math::Twice(int)", &[I32], &[], |test, b, args| {
        let doubled = b.binary(BinaryOp::Add, args[0], args[0]);
        test.call(b, outlined, &[doubled]);
        finish(b, &[]);
    });
    test.function("run", &[I32], &[], |test, b, args| {
        let scaled = b.binary(BinaryOp::Mul, args[0], Operand::i32(factor));
        test.call(b, inlined, &[scaled]);
        finish(b, &[]);
    });
    let options = cilc_opt::Options {
        for_size: false,
        last_pass: cilc_opt::Pass::LAST,
        helpers: &[],
        explains: false,
        journal: None,
    };
    test.program = cilc_opt::optimize(test.program, &options).program;
    test
}

const MAIN: &str = "void run(int); int main() { run(7); }";

fn keys(test: &Test) -> Vec<[u8; 32]> {
    cilc_llvm::plan(&test.program, &options(OptLevel::O2)).iter().filter_map(|unit| unit.key()).collect()
}

fn objects(test: &Test) -> Vec<Vec<u8>> {
    cilc_llvm::plan(&test.program, &options(OptLevel::O2))
        .iter()
        .map(|unit| unit.finish(unit.compile(None).unwrap()).unwrap())
        .collect()
}

#[test]
fn keys_and_objects_do_not_depend_on_ids() {
    assert_eq!(keys(&layered(0, 3)), keys(&layered(5, 3)));
    assert!(objects(&layered(0, 3)) == objects(&layered(5, 3)));
}

#[test]
fn an_edit_changes_only_the_key_of_its_unit() {
    let with_data = |factor| {
        let mut test = layered(0, factor);
        test.data("A::text", Storage::Constant, 8, b"hello");
        keys(&test)
    };
    let (before, after) = (with_data(3), with_data(4));
    assert!(before.len() > 1);
    assert_eq!(after.iter().filter(|key| !before.contains(key)).count(), 1);
}

#[test]
fn a_compiled_unit_serves_another_that_differs_only_in_names() {
    let (before, mut after) = (layered(0, 3), layered(0, 3));
    for symbol in after.program.symbols.values_mut().filter(|symbol| !symbol.exported) {
        let trace_name = match &mut symbol.definition {
            Definition::Function(function) => &mut function.trace_name,
            Definition::Inlined { trace_name, .. } => trace_name,
            _ => continue,
        };
        trace_name.iter_mut().chain([&mut symbol.name]).for_each(|name| name.push('2'));
    }
    assert!(objects(&before) != objects(&after));

    let [old, new] = [&before, &after].map(|test| cilc_llvm::plan(&test.program, &options(OptLevel::O2)));
    let serves = |old: &cilc_llvm::Unit, new: &cilc_llvm::Unit| new.is_cacheable() && old.key() == new.key();
    for (old, new) in old.iter().zip(&new).filter(|(_, new)| new.is_cacheable()) {
        assert_eq!(serves(old, new), !new.name().starts_with("emitted"), "only the emitter sees names");
    }
    let compiled = old.iter().zip(&new).map(|(old, new)| (new, if serves(old, new) { old } else { new }.compile(None)));
    let reused = Vec::from_iter(compiled.map(|(new, compiled)| new.finish(compiled.unwrap()).unwrap()));
    assert!(reused == objects(&after));
}

/// Four long functions that nothing but `run` calls. It has another tier, and so another unit.
fn long_functions(tier: Tier, factors: [i32; 4]) -> Test {
    let mut test = Test::new();
    let callees = Vec::from_iter(factors.into_iter().enumerate().map(|(number, factor)| {
        test.function(&format!("Steps::Take{number}"), &[I32], &[], |test, b, args| {
            b.function.tier = tier;
            let mix = |value, step| {
                let scaled = b.binary(BinaryOp::Mul, value, Operand::i32(factor));
                b.binary(BinaryOp::Xor, scaled, Operand::i32(step))
            };
            let mixed = (0..110).fold(args[0], mix);
            test.print(b, mixed);
            finish(b, &[]);
        })
    }));
    test.function("run", &[I32], &[], |test, b, args| {
        b.function.tier = Tier::Script;
        callees.iter().for_each(|&callee| _ = test.call(b, callee, args));
        finish(b, &[]);
    });
    test
}

#[test]
fn a_changed_unit_compiles_only_the_parts_that_differ() {
    for tier in [Tier::Hot, Tier::Cold] {
        let (before, after) = (long_functions(tier, [3, 5, 7, 9]), long_functions(tier, [3, 5, 11, 9]));
        let compile = |test: &Test, parts: &Parts| {
            let units = cilc_llvm::plan(&test.program, &options(OptLevel::O2));
            let (unit, mut reuse) = (units.iter().find(|it| it.name().contains("Steps")).unwrap(), Reuse::of(parts));
            let compiled = unit.compile(Some(&mut reuse)).unwrap();
            assert!(compiled == unit.compile(None).unwrap());
            (reuse.count, reuse.into_list())
        };
        let ((_, list), mut parts) = (compile(&before, &Parts::default()), Parts::default());
        parts.add(&list);
        assert_eq!(compile(&after, &parts).0, 3, "{tier}");

        let mix = |factor: i32| (0..110).fold(7i32, |value, step| value.wrapping_mul(factor) ^ step).to_string() + " ";
        assert_eq!(link_and_run(objects(&after), "o", MAIN), [3, 5, 11, 9].map(mix).concat());
    }
}

#[test]
fn a_function_that_is_inlined_everywhere_is_not_emitted() {
    use object::{Object, ObjectSymbol};
    for bytes in objects(&layered(0, 3)) {
        let file = object::File::parse(&*bytes).unwrap();
        assert!(file.symbols().all(|symbol| !symbol.name().unwrap().contains("Twice")));
    }
}

#[test]
fn each_single_file_format_holds_the_whole_program() {
    let test = layered(0, 3);
    test.assert_prints(MAIN, "42");
    for level in LEVELS {
        for (format, extension) in [(Format::Object, "o"), (Format::Assembly, "s")] {
            let file = cilc_llvm::emit(&test.program, &options(level), format).unwrap();
            assert_eq!(link_and_run([file], extension, MAIN), "42 ");
        }
    }
}

#[test]
fn the_trace_table_names_inlined_frames() {
    // Replaces `printf` in `mock_print`, and prints what the table has for its caller's caller and for the one above.
    let main = r#"
        #include <execinfo.h>
        extern unsigned char __start_cilc_trace[], __stop_cilc_trace[];
        static void put(size_t number, char end) {
            char digits[24], *first = digits + sizeof digits;
            for (*--first = 0, *--first = end; *--first = '0' + number % 10, number /= 10;);
            fputs(first, stdout);
        }
        static void show(unsigned char *call) {
            unsigned char *found = 0, *start = 0;
            for (unsigned char *chunk = __start_cilc_trace; chunk < __stop_cilc_trace; chunk += *(uint32_t *)chunk) {
                unsigned char *code = chunk + 4 + ((int32_t *)chunk)[1];
                if (start < code && code <= call) found = chunk, start = code;
            }
            put(call - start, ' ');
            for (uint32_t at = 0; at < *(uint32_t *)found; at++) put(found[at], ' ');
            putchar('\n');
        }
        int printf(const char *format, ...) {
            void *returns[4];
            backtrace(returns, 4);
            show((unsigned char *)returns[2] - 1), show((unsigned char *)returns[3] - 1);
            return 0;
        }"#;
    let expected = "System.Text.Show(int) \"é\", @<>c;System.Math.Twice(int);run;";
    assert_eq!(
        layered(0, 3).run(OptLevel::O2, &[main, MAIN].concat()).lines().map(frames).collect::<String>(),
        expected
    );
}

/// The line has a call's distance into the code of its chunk, and the bytes of that.
fn frames(line: &str) -> String {
    let numbers = Vec::from_iter(line.split_whitespace().map(|number| number.parse::<u32>().unwrap()));
    let packed = Vec::from_iter(numbers[1..].iter().map(|&byte| byte as u8));
    let word = |bytes: &[u8], at: usize| u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap());
    let counts = [12, 16, 20].map(|at| word(&packed, at));
    let header = ChunkHeader { size: 0, start: 0, columns_size: word(&packed, 8), counts };
    let mut chunk = miniz_oxide::inflate::decompress_to_vec(&packed[size_of::<ChunkHeader>()..]).unwrap();
    chunk.resize(header.unpacked_size(), 0);
    header.write_tables(&mut chunk);

    let follow = |at| Some(word(&chunk, at) as i32).filter(|&link| link != 0).map(|link| (at as i32 + link) as usize);
    let mut rows = (header.offset_of(Table::Rows)..).step_by(size_of::<Row>());
    let innermost = follow(rows.find(|&row| word(&chunk, row) > numbers[0]).unwrap() + offset_of!(Row, frame));
    let mut names = Vec::new();
    for frame in std::iter::successors(innermost, |frame| follow(frame + offset_of!(Frame, outer))) {
        for text in (0..3).filter_map(|part| follow(follow(frame)? + offset_of!(Method, name) + 4 * part)) {
            names.extend(chunk[text..].iter().take_while(|&&byte| byte != 0));
        }
        names.push(b';');
    }
    String::from_utf8(names).unwrap()
}

#[test]
fn data_keeps_its_bytes_pointers_and_sections() {
    let mut test = Test::new();
    let text = test.data("A::text", Storage::Constant, 8, b"hello");
    let counter = test.data("A::counter", Storage::ThreadLocal, 8, &[]);
    let pointers = vec![Pointer { offset: 8, target: text, addend: 1 }];
    test.add(
        "object",
        Definition::Data(Data { storage: Storage::Collectable, align: 8, size: 24, bytes: vec![5], pointers }),
    );
    test.function("bump", &[], &[I64], |_, b, _| {
        let old =
            b.value(Op::Atomic { op: AtomicOp::Add, address: Operand::Symbol(counter), value: Operand::i64(2) }, I64);
        finish(b, &[old]);
    });
    let main = r#"extern struct { long first; char *text; long last; } object, __start_cilc_objects; long bump(void);
        int main() {
            bump();
            printf("%ld %s %ld %d %ld", object.first, object.text, object.last, (char *)&object - (char *)&__start_cilc_objects == 0, bump());
        }"#;
    test.assert_prints(main, "5 ello 0 1 2");
}
