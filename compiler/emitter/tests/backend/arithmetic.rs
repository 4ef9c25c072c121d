//! Random operations, on every type, must give what the IR's evaluator does.

use cilc_eval::vectors::{Lanes, Typed, compute};
use cilc_ir::*;
use fastrand::Rng;

use crate::harness::{Abi, SSE, define, forget_functions};

const CASES: u64 = 20_000;
const INTEGERS: [Ty; 4] = [Ty::I8, Ty::I16, Ty::I32, Ty::I64];
const FLOATS: [Ty; 2] = [Ty::F32, Ty::F64];
/// The bytes of each operand in the buffer, and of the result.
const STRIDE: usize = 64;

struct Case {
    /// Its operands are the values 0, 1 and 2.
    op: Op,
    args: Vec<Typed>,
    result: Ty,
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn number(rng: &mut Rng, ty: Ty) -> u64 {
    let edges = [0.0, -0.0, 0.5, -1.5, 2.5, 255.9, -129.0, 4e9, 2f64.powi(63), -3e30, 1e19, f64::INFINITY, f64::NAN];
    let float = if rng.bool() { pick(rng, &edges) } else { (rng.f64() - 0.5) * 1000.0 };
    let (top, any) = (1 << (ty.bits() - 1), rng.u64(..));
    match ty {
        Ty::F32 => (float as f32).to_bits().into(),
        Ty::F64 => float.to_bits(),
        _ => pick(rng, &[0, 1, 8, u64::MAX, top, top - 1, any, any, any % 7]) & u64::MAX >> (64 - ty.bits()),
    }
}

fn case(rng: &mut Rng) -> Case {
    use {BinaryOp::*, Builtin::*, Predicate::*};
    let is_float = rng.bool();
    let lane = pick(rng, if is_float { &FLOATS } else { &INTEGERS });
    let count = Some(pick(rng, &[0, 0, 8, 16, 32, 64]) / lane.size()).filter(|&count| count > 1);
    let shaped = |lane| count.map_or(lane, |count| Ty::vector(lane, count));
    let [a, b, c] = [0, 1, 2].map(|index| Operand::Value(ValueId::new(index)));
    let (ty, mut result) = (shaped(lane), shaped(lane));
    let (op, arity) = match (rng.u8(..6), is_float) {
        (0, true) => (Op::Binary(pick(rng, &[Add, Sub, Mul, Div, Rem]), a, b), 2),
        (0, false) => {
            let ops = [
                Add,
                Sub,
                Mul,
                Div,
                Rem,
                DivUnsigned,
                RemUnsigned,
                And,
                Or,
                Xor,
                ShiftLeft,
                ShiftRight,
                ShiftRightUnsigned,
            ];
            (Op::Binary(pick(rng, &ops), a, b), 2)
        }
        (1, true) => match pick(rng, &[Sqrt, Floor, Ceiling, RoundTowardZero, RoundToEven, Abs, FusedMultiplyAdd]) {
            FusedMultiplyAdd => (Op::Builtin(FusedMultiplyAdd, vec![a, b, c]), 3),
            builtin => (Op::Builtin(builtin, vec![a]), 1),
        },
        (1, false) => (Op::Builtin(pick(rng, &[Abs, PopCount, LeadingZeros, TrailingZeros]), vec![a]), 1),
        (2, true) => (Op::Builtin(pick(rng, &[Min, Max, CopySign]), vec![a, b]), 2),
        (2, false) => {
            let saturating = [AddSaturating, AddSaturatingUnsigned, SubSaturating, SubSaturatingUnsigned];
            let all = [&[Min, Max, MinUnsigned, MaxUnsigned, RotateLeft, RotateRight][..], &saturating].concat();
            (Op::Builtin(pick(rng, &all), vec![a, b]), 2)
        }
        (3, _) => {
            result = shaped(Ty::Bool);
            (Op::Compare(pick(rng, &[Eq, Ne, Lt, Le, Gt, Ge, LtUn, LeUn, GtUn, GeUn]), a, b), 2)
        }
        (4, _) => (Op::Unary(if is_float || rng.bool() { UnaryOp::Negate } else { UnaryOp::Not }, a), 1),
        _ => {
            let fits = |to: &Ty| *to != lane && to.size() * count.unwrap_or(1) <= STRIDE as u32;
            let Some(to) = Some(pick(rng, &[&INTEGERS[..], &FLOATS].concat())).filter(fits) else { return case(rng) };
            result = shaped(to);
            let conversions = match (is_float, to.is_float()) {
                (true, true) => [Conversion::FloatToFloat; 2],
                (true, false) => [Conversion::FloatToSigned, Conversion::FloatToUnsigned],
                (false, true) => [Conversion::SignedToFloat, Conversion::UnsignedToFloat],
                _ if to.size() < lane.size() => [Conversion::Truncate; 2],
                _ => [Conversion::SignExtend, Conversion::ZeroExtend],
            };
            (Op::Convert(pick(rng, &conversions), a), 1)
        }
    };
    let operand = |_| {
        let (same, is_uniform) = (number(rng, lane), rng.bool());
        Typed { ty, lanes: (0..ty.lane_count()).map(|_| if is_uniform { same } else { number(rng, lane) }).collect() }
    };
    Case { op, args: (0..arity).map(operand).collect(), result }
}

/// Some operands are constants. A `Bool` comes back as the lowest bit of a lane.
fn run(rng: &mut Rng, abi: Abi, Case { op, args, result }: &Case) -> Lanes {
    let stored = if result.lane() == Ty::Bool { args[0].ty.as_integers() } else { *result };
    let signature = Signature { params: vec![Param::plain(Ty::Ptr)], ..Signature::default() };
    forget_functions();
    let code = define(abi, &signature, |ir, params| {
        let operand = |(index, Typed { ty, lanes }): (usize, &Typed)| {
            if rng.bool() && lanes.iter().all(|&lane| lane == lanes[0]) {
                return Operand::Const(*ty, lanes[0]);
            }
            let address = ir.field(params[0], ((index + 1) * STRIDE) as u32);
            ir.load(*ty, address, Access::ANY)
        };
        let (operands, mut op): (Vec<_>, _) = (args.iter().enumerate().map(operand).collect(), op.clone());
        op.for_each_operand_mut(&mut |operand| *operand = operands[operand.as_value().unwrap().index()]);
        let value = ir.value(op, *result);
        let value =
            if stored == *result { value } else { ir.value(Op::Convert(Conversion::SignExtend, value), stored) };
        ir.store(params[0], value, Access::ANY);
        Terminator::Return(Vec::new())
    });
    let mut buffer = [[0u8; STRIDE]; 4];
    for (bytes, arg) in buffer[1..].iter_mut().zip(args) {
        let lanes = bytes.chunks_mut(arg.ty.lane().size() as usize).zip(&arg.lanes);
        lanes.for_each(|(bytes, lane)| bytes.copy_from_slice(&lane.to_le_bytes()[..bytes.len()]));
    }
    // SAFETY: the function takes the buffer.
    unsafe { std::mem::transmute::<usize, extern "C" fn(&mut [[u8; STRIDE]; 4])>(code)(&mut buffer) };
    let lanes = buffer[0].chunks(stored.lane().size() as usize).take(stored.lane_count() as usize);
    let mask = u64::MAX >> (64 - result.lane().bits());
    lanes.map(|bytes| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)) & mask).collect()
}

/// Makes all NaNs one.
fn canonical(lanes: Lanes, ty: Ty) -> Lanes {
    let is_nan =
        |bits| ty == Ty::F32 && f32::from_bits(bits as u32).is_nan() || ty == Ty::F64 && f64::from_bits(bits).is_nan();
    lanes.into_iter().map(|bits| if is_nan(bits) { u64::MAX } else { bits }).collect()
}

#[test]
fn operations_agree_with_the_evaluator() {
    let has_level_3 =
        is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2") && is_x86_feature_detected!("fma");
    let mut compared = 0;
    for seed in 0..CASES {
        let mut rng = Rng::with_seed(seed);
        let case = case(&mut rng);
        // The evaluator refuses what the IR leaves undefined, but for a quotient that does not fit.
        let Ok(expected) = compute(&case.op, case.result, &case.args) else { continue };
        let least = 1 << (case.result.lane().bits() - 1);
        if matches!(case.op, Op::Binary(BinaryOp::Div | BinaryOp::Rem, ..)) && case.args[0].lanes.contains(&least) {
            continue;
        }
        let abi = Abi { level: if has_level_3 && rng.bool() { 3 } else { 2 }, ..SSE };
        let [found, expected] = [run(&mut rng, abi, &case), expected].map(|lanes| canonical(lanes, case.result.lane()));
        let operands: Vec<_> = case.args.iter().map(|arg| (arg.ty, &arg.lanes)).collect();
        assert_eq!(found, expected, "seed {seed}, level {}: {:?} of {operands:x?}", abi.level, case.op);
        compared += 1;
    }
    assert!(compared > CASES / 2, "only {compared} cases have a defined result");
}

#[test]
fn division_by_a_constant_is_exact_at_the_edges() {
    use BinaryOp::*;
    let signature =
        Signature { params: vec![Param::plain(Ty::I64)], results: [Ty::I64][..].into(), ..Signature::default() };
    for seed in 0..3000 {
        let mut rng = Rng::with_seed(seed);
        let (ty, op) = (pick(&mut rng, &[Ty::I32, Ty::I64]), pick(&mut rng, &[Div, Rem, DivUnsigned, RemUnsigned]));
        let (most, power) = (i64::MAX >> (64 - ty.bits()), 1i64 << rng.u32(2..ty.bits() - 1));
        let any = rng.i64(2..power);
        let divisor = pick(&mut rng, &[3, 7, 10, most, power - 1, power + 1, any, any]);
        forget_functions();
        let code = define(SSE, &signature, |ir, params| {
            let dividend = ir.resize(params[0], ty, false);
            let result = ir.binary(op, dividend, Operand::int(ty, divisor));
            Terminator::Return(vec![ir.resize(result, Ty::I64, false)])
        });
        // SAFETY: the signatures agree.
        let divide = unsafe { std::mem::transmute::<usize, extern "C" fn(i64) -> u64>(code) };
        let last_unsigned = ((2 * most as u64 + 1) / divisor as u64 * divisor as u64) as i64;
        let edges = [0, divisor, most, most / divisor * divisor, last_unsigned, rng.i64(..)];
        let round = |edge: i64| [-1, 0, 1].map(|step| edge.wrapping_add(step));
        for dividend in edges.into_iter().flat_map(round).flat_map(|it| [it, it.wrapping_neg()]) {
            let expected = fold::binary(op, Operand::int(ty, dividend), Operand::int(ty, divisor)).unwrap();
            assert_eq!(Some(divide(dividend)), expected.as_unsigned(), "{dividend} {op} {divisor} of {ty}");
        }
    }
}
