use std::fs;
use std::process::Command;

use cilc_ir::*;
use cilc_llvm::{Format, OptLevel, Options};

pub const LEVELS: [OptLevel; 3] = [OptLevel::O0, OptLevel::O2, OptLevel::Os];

/// Smaller writable data would be packed, and these programs have no runtime to unpack it.
pub const UNPACKED_SIZE: u32 = 128;

/// Any machine that runs the tests has these instructions.
pub fn options(opt_level: OptLevel) -> Options {
    Options { opt_level, cpu: cilc_llvm::Cpu::V2, keep_dwarf: false }
}

pub fn signature(convention: Convention, params: &[Ty], results: &[Ty]) -> Signature {
    let params = params.iter().copied().map(Param::plain).collect();
    Signature { convention, params, results: results.into(), ..Signature::default() }
}

pub struct Test {
    pub program: Program,
    pub thrower: SymbolId,
    print: SymbolId,
}

impl Test {
    pub fn new() -> Test {
        let placeholder = SymbolId::new(0);
        let mut test = Test { program: Program::default(), thrower: placeholder, print: placeholder };
        test.print = test.add("mock_print", Definition::ExternalFunction(signature(Convention::C, &[Ty::I64], &[])));
        let throw = test.add("mock_throw", Definition::ExternalFunction(signature(Convention::C, &[], &[])));
        test.thrower = test.function("System.ThrowHelper::Throw()", &[], &[], |test, b, _| {
            test.call(b, throw, &[]);
            b.function.signature.never_returns = true;
        });
        test
    }

    /// The group is what comes before `::` in the name.
    pub fn add(&mut self, name: &str, definition: Definition) -> SymbolId {
        let group = name.split("::").next().unwrap().to_owned();
        self.program.symbols.push(Symbol {
            group,
            exported: !name.contains("::"),
            ..Symbol::new(name.to_owned(), definition)
        })
    }

    pub fn data(&mut self, name: &str, storage: Storage, size: u32, bytes: &[u8]) -> SymbolId {
        self.add(name, Definition::Data(Data { storage, align: 8, size, bytes: bytes.into(), pointers: Vec::new() }))
    }

    /// A name with `::` makes a managed function; any other, one that C can call.
    pub fn function(
        &mut self,
        name: &str,
        params: &[Ty],
        results: &[Ty],
        body: impl FnOnce(&Test, &mut Builder, &[Operand]),
    ) -> SymbolId {
        let convention = if name.contains("::") { Convention::Managed } else { Convention::C };
        let mut builder = Builder::new(signature(convention, params, results));
        builder.function.trace_name = Some(name.replace("::", "."));
        builder.function.library = name.starts_with("System.");
        let params = builder.params();
        body(self, &mut builder, &params);
        self.add(name, Definition::Function(Box::new(builder.function)))
    }

    pub fn signature_of(&self, id: SymbolId) -> Signature {
        match &self.program.symbols[id].definition {
            Definition::Function(function) => function.signature.clone(),
            Definition::ExternalFunction(signature) => signature.clone(),
            other => panic!("{other:?} is not a function"),
        }
    }

    pub fn call(&self, b: &mut Builder, callee: SymbolId, args: &[Operand]) -> Operands {
        b.call(Operand::Symbol(callee), self.signature_of(callee), args.into())
    }

    pub fn print(&self, b: &mut Builder, value: Operand) {
        let wide = b.resize(value, Ty::I64, b.type_of(value) != Ty::Bool);
        self.call(b, self.print, &[wide]);
    }

    pub fn check(&self, b: &mut Builder, kind: CheckKind, fails: Operand) {
        b.effect(Op::Check { kind, fails, thrower: self.thrower });
    }

    pub fn length(&self, b: &mut Builder, array: Operand) -> Operand {
        let is_null = b.is_zero(array);
        self.check(b, CheckKind::Null, is_null);
        let address = b.field(array, 8);
        b.load(Ty::I32, address, Access::of(Region::Length))
    }

    /// The checked address of an element of an `int[]`.
    pub fn element(&self, b: &mut Builder, array: Operand, index: Operand) -> Operand {
        let length = self.length(b, array);
        let outside = b.compare(Predicate::GeUn, index, length);
        self.check(b, CheckKind::Bounds, outside);
        let (items, index) = (b.field(array, 16), b.resize(index, Ty::I64, false));
        b.index(items, index, 4, true)
    }

    pub fn text(&self, opt_level: OptLevel, format: Format) -> String {
        verify_program(&self.program).unwrap();
        String::from_utf8(cilc_llvm::emit(&self.program, &options(opt_level), format).unwrap()).unwrap()
    }

    /// The optimised LLVM IR of one function.
    pub fn optimized(&self, name: &str) -> String {
        let module = self.text(OptLevel::O2, Format::LlvmIr);
        let mut definitions = module.split("\ndefine ").skip(1).map(|rest| rest.split("\n}\n").next().unwrap());
        definitions.find(|body| body.lines().next().unwrap().contains(&format!("@{name}("))).unwrap().to_owned()
    }

    /// Links the units with the mock runtime and the C source, and returns what the program prints.
    pub fn run(&self, opt_level: OptLevel, source: &str) -> String {
        verify_program(&self.program).unwrap();
        let units = cilc_llvm::plan(&self.program, &options(opt_level));
        link_and_run(units.iter().map(|unit| unit.finish(unit.compile(None).unwrap()).unwrap()), "o", source)
    }

    pub fn assert_prints(&self, source: &str, expected: &str) {
        for level in LEVELS {
            assert_eq!(self.run(level, source).trim_end(), expected, "at {level:?}");
        }
        // The units of `-O0` are the emitter's, where it can compile them.
        let by_llvm = cilc_llvm::emit(&self.program, &options(OptLevel::O0), Format::Object).unwrap();
        assert_eq!(link_and_run([by_llvm], "o", source).trim_end(), expected, "as one file at O0");
    }
}

pub fn link_and_run(files: impl IntoIterator<Item = Vec<u8>>, extension: &str, source: &str) -> String {
    let directory = tempfile::tempdir().unwrap();
    let mut cc = Command::new("cc");
    cc.current_dir(&directory).args(["-pie", "-fPIE", "-Wl,--gc-sections,--fatal-warnings", "-o", "test", "main.c"]);
    fs::write(directory.path().join("main.c"), [include_str!("runtime.c"), source].concat()).unwrap();
    for (index, contents) in files.into_iter().enumerate() {
        let name = format!("unit{index}.{extension}");
        fs::write(directory.path().join(&name), contents).unwrap();
        cc.arg(name);
    }
    succeed(cc.arg("-lm"));
    succeed(&mut Command::new(directory.path().join("test")))
}

fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub fn finish(b: &mut Builder, results: &[Operand]) {
    b.terminate(Terminator::Return(results.into()));
}

pub fn landing(b: &mut Builder, catches: &[SymbolId]) -> BlockId {
    let block = b.new_block(None);
    b.function.blocks[block].catches = Some(catches.into());
    block
}

/// Goes on in a block whose exceptions land at `landing`.
pub fn enter_try(b: &mut Builder, landing: BlockId) {
    let block = b.new_block(Some(landing));
    b.jump(block);
    b.switch_to(block);
}
