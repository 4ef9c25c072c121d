//! Runs hand-built functions on a machine that has a few blocks of memory and a table of functions.

use cilc_eval::{Block, Fault, Machine, Words, run};
use cilc_ir::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Base {
    Code(SymbolId),
    Memory(usize),
}

type Word = cilc_eval::Word<Base>;

#[derive(Debug, PartialEq)]
enum Stop {
    Fault(Fault),
    OutOfSteps,
    Called(SymbolId),
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Stop {
        Stop::Fault(fault)
    }
}

struct Toy<'t> {
    functions: &'t [Function],
    memory: Vec<Block<Base>>,
    steps_left: usize,
}

impl Toy<'_> {
    fn block(&mut self, address: Word) -> Result<&mut Block<Base>, Fault> {
        if let Some(Base::Memory(index)) = address.base { Ok(&mut self.memory[index]) } else { Err(Fault::OutOfBounds) }
    }
}

impl Machine for Toy<'_> {
    type Base = Base;
    type Error = Stop;

    fn spend(&mut self, instructions: usize) -> Result<(), Stop> {
        self.steps_left = self.steps_left.checked_sub(instructions).ok_or(Stop::OutOfSteps)?;
        Ok(())
    }

    fn symbol(&mut self, symbol: SymbolId) -> Word {
        Word::address(Base::Code(symbol))
    }

    fn alignment(&self, _: Base) -> u64 {
        8
    }

    fn load(&mut self, address: Word, size: u32) -> Result<Word, Stop> {
        Ok(self.block(address)?.load(address.bits, size)?)
    }

    fn store(&mut self, address: Word, size: u32, value: Word) -> Result<(), Stop> {
        Ok(self.block(address)?.store(address.bits, size, value)?)
    }

    fn copy(&mut self, to: Word, from: Word, size: u64) -> Result<(), Stop> {
        let part = self.block(from)?.read(from.bits, size)?;
        Ok(self.block(to)?.write(to.bits, &part)?)
    }

    fn fill(&mut self, to: Word, byte: u8, size: u64) -> Result<(), Stop> {
        Ok(self.block(to)?.fill(to.bits, size, byte)?)
    }

    fn reserve(&mut self, size: u64) -> Result<Word, Stop> {
        self.memory.push(Block::new(size as usize, &[]));
        Ok(Word::address(Base::Memory(self.memory.len() - 1)))
    }

    fn allocate(&mut self, _: Word, size: u64, _: Option<u32>) -> Result<Word, Stop> {
        self.reserve(size)
    }

    fn call(&mut self, code: Word, args: &[Word]) -> Result<Words<Base>, Stop> {
        let Some(Base::Code(symbol)) = code.base else { return Err(Fault::Undefined.into()) };
        let function = self.functions.get(symbol.index()).ok_or(Stop::Called(symbol))?;
        run(self, function, args)
    }

    fn dispatch(&mut self, _: Word, selector: SymbolId) -> Result<Word, Stop> {
        Err(Stop::Called(selector))
    }

    fn is_instance(&mut self, _: Word, tested: SymbolId) -> Result<bool, Stop> {
        Err(Stop::Called(tested))
    }

    fn ensure_initialized(&mut self, _: SymbolId, initializer: SymbolId) -> Result<(), Stop> {
        Err(Stop::Called(initializer))
    }
}

/// Runs the function that `body` builds, which is also symbol 0.
fn evaluate(args: &[Operand], body: impl FnOnce(&mut Builder, &[Operand]) -> Operand) -> Result<Operand, Stop> {
    let parts =
        |&arg| if let Operand::Const(ty, bits) = arg { (Param::plain(ty), Word::number(bits)) } else { panic!() };
    let (params, words): (Vec<Param>, Vec<Word>) = args.iter().map(parts).unzip();
    let mut builder = Builder::new(Signature { params, ..Signature::default() });
    let params = builder.params();
    let result = body(&mut builder, &params);
    let ty = builder.type_of(result);
    builder.terminate(Terminator::Return(vec![result]));
    let functions = [builder.function];
    let results =
        run(&mut Toy { functions: &functions, memory: Vec::new(), steps_left: 10_000 }, &functions[0], &words)?;
    Ok(Operand::Const(ty, results[0].as_number()?))
}

fn double(value: f64) -> Operand {
    Operand::float(Ty::F64, value)
}

fn memory(ir: &mut Builder, size: u32) -> Operand {
    Operand::Slot(ir.memory_slot(size, 8))
}

#[test]
fn recursion_and_branches() {
    let factorial = |ir: &mut Builder, args: &[Operand]| {
        let (small, large) = (ir.sibling_block(), ir.sibling_block());
        let is_zero = ir.is_zero(args[0]);
        ir.branch(is_zero, small, large, None);
        ir.switch_to(small);
        ir.terminate(Terminator::Return(vec![Operand::i32(1)]));
        ir.switch_to(large);
        let signature = Signature { results: [Ty::I32].into_iter().collect(), ..ir.function.signature.clone() };
        let less = ir.binary(BinaryOp::Sub, args[0], Operand::i32(1));
        let rest = ir.call(Operand::Symbol(SymbolId::new(0)), signature, vec![less])[0];
        ir.binary(BinaryOp::Mul, args[0], rest)
    };
    assert_eq!(evaluate(&[Operand::i32(20)], factorial), Ok(Operand::i32((1..=20).fold(1, i32::wrapping_mul))));
}

#[test]
fn an_endless_loop_runs_out_of_steps() {
    let result = evaluate(&[], |ir, _| {
        let (again, never) = (ir.sibling_block(), ir.sibling_block());
        ir.jump(again);
        ir.switch_to(again);
        ir.jump(again);
        ir.switch_to(never);
        Operand::NULL
    });
    assert_eq!(result, Err(Stop::OutOfSteps));
}

#[test]
fn a_check_calls_its_thrower_only_when_it_fails() {
    let thrower = SymbolId::new(7);
    let check = |ir: &mut Builder, args: &[Operand]| {
        ir.effect(Op::Check { kind: CheckKind::Null, fails: args[0], thrower });
        args[0]
    };
    assert_eq!(evaluate(&[Operand::bool(false)], check), Ok(Operand::bool(false)));
    assert_eq!(evaluate(&[Operand::bool(true)], check), Err(Stop::Called(thrower)));
}

#[test]
fn conversions_saturate_and_round_once() {
    let convert = |conversion, a, to| evaluate(&[a], |ir, args| ir.convert(conversion, args[0], to)).unwrap();
    for value in [f64::NAN, -1e30, -2.9, -0.0, 2.9, 3e9, 1e19, f64::INFINITY] {
        assert_eq!(convert(Conversion::FloatToSigned, double(value), Ty::I32), Operand::i32(value as i32));
        assert_eq!(convert(Conversion::FloatToSigned, double(value), Ty::I64), Operand::i64(value as i64));
        assert_eq!(convert(Conversion::FloatToUnsigned, double(value), Ty::I32), Operand::i32(value as u32 as i32));
    }
    // By way of a double this would be a tie, and round down.
    let value: i64 = (1 << 60) + (1 << 36) + 1;
    let expected = Operand::float(Ty::F32, ((1_i64 << 60) + (1 << 37)) as f64);
    assert_eq!(convert(Conversion::SignedToFloat, Operand::i64(value), Ty::F32), expected);
}

#[test]
fn only_the_unordered_comparisons_hold_for_nan() {
    use Predicate::*;
    for (predicate, holds) in [(Eq, false), (Ne, true), (Lt, false), (Ge, false), (LtUn, true), (GeUn, true)] {
        let result = evaluate(&[double(f64::NAN)], |ir, args| ir.compare(predicate, args[0], double(1.0)));
        assert_eq!(result, Ok(Operand::bool(holds)), "{predicate:?}");
    }
}

#[test]
fn builtins_respect_the_width() {
    let builtin = |builtin, args: &[Operand]| evaluate(args, |ir, args| ir.builtin(builtin, args));
    for value in [0, 1, 0x1234_5678, i32::MIN, -1] {
        let a = Operand::i32(value);
        assert_eq!(builtin(Builtin::LeadingZeros, &[a]), Ok(Operand::i32(value.leading_zeros() as i32)));
        assert_eq!(builtin(Builtin::TrailingZeros, &[a]), Ok(Operand::i32(value.trailing_zeros() as i32)));
        assert_eq!(builtin(Builtin::ByteSwap, &[a]), Ok(Operand::i32(value.swap_bytes())));
        for count in [0, 5, 37] {
            let args = [a, Operand::i32(count)];
            assert_eq!(builtin(Builtin::RotateLeft, &args), Ok(Operand::i32(value.rotate_left(count as u32))));
            assert_eq!(builtin(Builtin::RotateRight, &args), Ok(Operand::i32(value.rotate_right(count as u32))));
        }
    }
    assert_eq!(builtin(Builtin::RoundToEven, &[double(2.5)]), Ok(double(2.0)));
    let (minus_one, one) = (Operand::i32(-1), Operand::i32(1));
    assert_eq!(builtin(Builtin::Min, &[minus_one, one]), Ok(minus_one));
    assert_eq!(builtin(Builtin::MinUnsigned, &[minus_one, one]), Ok(one));
    assert_eq!(builtin(Builtin::AddSaturatingUnsigned, &[minus_one, one]), Ok(minus_one));
}

#[test]
fn an_address_survives_memory_and_integers() {
    let result = evaluate(&[Operand::i32(42)], |ir, args| {
        let [target, holder, copy] = [16, 8, 8].map(|size| memory(ir, size));
        let bits = ir.resize(target, Ty::I64, false);
        let moved = ir.binary(BinaryOp::Add, bits, Operand::i64(4));
        ir.store(holder, moved, Access::ANY);
        ir.copy(copy, holder, 8);
        let address = ir.load(Ty::Ptr, copy, Access::ANY);
        ir.store(address, args[0], Access::ANY);
        ir.value(Op::Atomic { op: AtomicOp::Add, address, value: Operand::i32(1) }, Ty::I32);
        let field = ir.field(target, 4);
        ir.load(Ty::I32, field, Access::ANY)
    });
    assert_eq!(result, Ok(Operand::i32(43)));
}

#[test]
fn nothing_may_depend_on_where_memory_lies() {
    type Question = fn(&mut Builder, Operand, Operand, Operand) -> Operand;
    let ask = |question: Question| {
        evaluate(&[], |ir, _| {
            let (a, b) = (memory(ir, 16), memory(ir, 16));
            let inside = ir.field(a, 5);
            let [a, inside, b] = [a, inside, b].map(|address| ir.resize(address, Ty::I64, false));
            question(ir, a, inside, b)
        })
    };
    assert_eq!(ask(|ir, a, inside, _| ir.binary(BinaryOp::Sub, inside, a)), Ok(Operand::i64(5)));
    assert_eq!(ask(|ir, _, inside, _| ir.binary(BinaryOp::And, inside, Operand::i64(7))), Ok(Operand::i64(5)));
    assert_eq!(ask(|ir, a, inside, _| ir.compare(Predicate::LtUn, a, inside)), Ok(Operand::bool(true)));
    assert_eq!(ask(|ir, a, _, b| ir.compare(Predicate::Eq, a, b)), Ok(Operand::bool(false)));
    assert_eq!(ask(|ir, a, _, _| ir.is_nonzero(a)), Ok(Operand::bool(true)));
    let dependent: [Question; 5] = [
        |ir, a, _, b| ir.binary(BinaryOp::Sub, a, b),
        |ir, a, _, b| ir.compare(Predicate::LtUn, a, b),
        |ir, a, _, _| ir.binary(BinaryOp::And, a, Operand::i64(15)),
        |ir, a, _, _| ir.binary(BinaryOp::Mul, a, Operand::i64(3)),
        |ir, a, _, _| ir.resize(a, Ty::I32, false),
    ];
    for question in dependent {
        assert_eq!(ask(question), Err(Fault::AddressDependent.into()));
    }
}

#[test]
fn vectors_are_computed_by_lane_and_stored_little_endian() {
    let result = evaluate(&[Operand::int(Ty::I16, 300)], |builder, params| {
        let steps = builder.build_vector((0..8).map(|lane| Operand::int(Ty::I16, lane * -100)).collect());
        let start = builder.splat(params[0], 8);
        let words = builder.binary(BinaryOp::Add, start, steps);
        let pack = Op::Machine(MachineOp::Compute(X86::Packuswb), vec![words, start]);
        let bytes = builder.value(pack, Ty::vector(Ty::I8, 16));
        let slot = Operand::Slot(builder.memory_slot(16, 16));
        builder.store(slot, bytes, Access::ANY);
        let loaded = builder.load(Ty::vector(Ty::I32, 4), slot, Access::ANY);
        builder.extract_lane(loaded, Operand::i32(0))
    });
    assert_eq!(result, Ok(Operand::i32(i32::from_le_bytes([255, 200, 100, 0]))));
}
