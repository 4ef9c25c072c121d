//! Planning, keys, data, and the single-file formats.

use cilc_ir::Ty::*;
use cilc_ir::*;
use cilc_llvm::{Format, OptLevel};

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
    let options = cilc_opt::Options { for_size: false, last_pass: cilc_opt::Pass::LAST, helpers: &[], explains: false };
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
        .map(|unit| unit.finish(unit.compile().unwrap()).unwrap())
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
    assert_eq!(keys(&before), keys(&after));
    assert!(objects(&before) != objects(&after));

    let [old, new] = [&before, &after].map(|test| cilc_llvm::plan(&test.program, &options(OptLevel::O2)));
    let compiled = old.iter().zip(&new).map(|(old, new)| (new, if new.is_cacheable() { old } else { new }.compile()));
    let reused = Vec::from_iter(compiled.map(|(new, compiled)| new.finish(compiled.unwrap()).unwrap()));
    assert!(reused == objects(&after));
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
            int32_t rows = 0;
            for (unsigned char *chunk = __start_cilc_trace; chunk < __stop_cilc_trace; chunk += *(uint32_t *)chunk)
                for (int32_t *entry = (int32_t *)chunk + 2, left = entry[-1]; left--; entry += 2) {
                    unsigned char *function = (unsigned char *)entry + entry[0];
                    if (start < function && function <= call) found = chunk, start = function, rows = entry[1];
                }
            put(call - start, ' '), put(rows, ' ');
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

/// The line has a call's distance into its function, the offset of that function's rows, and the bytes of its chunk.
fn frames(line: &str) -> String {
    let numbers = Vec::from_iter(line.split_whitespace().map(|number| number.parse::<usize>().unwrap()));
    let packed = Vec::from_iter(numbers[2..].iter().map(|&byte| byte as u8));
    let (head, stream) = packed.split_at(8 + 8 * usize::from(packed[4]));
    let chunk = [head, &miniz_oxide::inflate::decompress_to_vec(&stream[4..]).unwrap()].concat();
    let record = |offset: usize| {
        let mut reader = gimli::EndianSlice::new(&chunk[offset..], gimli::LittleEndian);
        std::iter::from_fn(move || gimli::leb128::read::unsigned(&mut reader).ok().map(|number| number as usize))
    };
    let (mut rows, mut end, mut frame, mut names) = (record(numbers[1]).skip(1), 0, 0, Vec::new());
    while end <= numbers[0] {
        (end, frame) = (end + rows.next().unwrap(), rows.next().unwrap());
    }
    while frame != 0 {
        for text in record(record(frame).next().unwrap()).skip(2).take_while(|&text| text != 0) {
            names.extend(chunk[text..].iter().take_while(|&&byte| byte != 0));
        }
        names.push(b';');
        frame = record(frame).nth(1).unwrap();
    }
    String::from_utf8(names).unwrap()
}

#[test]
fn data_keeps_its_bytes_pointers_and_sections() {
    let mut test = Test::new();
    let text = test.data("A::text", Storage::Constant, 8, b"hello");
    let counter = test.data("A::counter", Storage::ThreadLocal, 8, &[]);
    let pointers = vec![Pointer { offset: 8, target: text, addend: 1 }];
    test.add("root", Definition::Data(Data { storage: Storage::Root, align: 8, size: 24, bytes: vec![5], pointers }));
    test.function("bump", &[], &[I64], |_, b, _| {
        let old =
            b.value(Op::Atomic { op: AtomicOp::Add, address: Operand::Symbol(counter), value: Operand::i64(2) }, I64);
        finish(b, &[old]);
    });
    let main = r#"extern struct { long first; char *text; long last; } root, __start_cilc_roots; long bump(void);
        int main() {
            bump();
            printf("%ld %s %ld %d %ld", root.first, root.text, root.last, (char *)&root - (char *)&__start_cilc_roots == 0, bump());
        }"#;
    test.assert_prints(main, "5 ello 0 1 2");
}
