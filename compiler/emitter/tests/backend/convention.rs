//! Calls between Rust's C functions and compiled ones, which show that both follow one convention.

use std::arch::x86_64::{__m128i, __m256i};
use std::mem::transmute;

use cilc_ir::*;

use crate::harness::{Abi, POPPING, SSE, define, forget_functions};

fn signature(convention: Convention, params: &[Ty], results: &[Ty]) -> Signature {
    let params = params.iter().copied().map(Param::plain).collect();
    Signature { convention, params, results: results.into(), ..Signature::default() }
}

/// A function that passes its arguments on to `target`, and returns the results.
fn forwarder(abi: Abi, signature: &Signature, target: usize) -> usize {
    define(abi, signature, |ir, params| {
        Terminator::Return(ir.call(Operand::Const(Ty::Ptr, target as u64), signature.clone(), params.to_vec()).to_vec())
    })
}

#[test]
fn scalars_overflow_from_both_kinds_of_register_to_the_stack() {
    #[repr(C)]
    struct Pair(f64, i64);
    macro_rules! mixed {
        ($($integer:ident $float:ident),+) => {{
            extern "C" fn weigh($($integer: i32, $float: f32),+) -> Pair {
                let floats = [$($float),+].iter().fold(0.0, |sum, &float| sum * 10.0 + f64::from(float));
                Pair(floats, [$($integer),+].iter().fold(0, |sum, &integer| sum * 10 + i64::from(integer)))
            }
            let signature = signature(Convention::C, &[Ty::I32, Ty::F32].repeat(10), &[Ty::F64, Ty::I64]);
            let code = forwarder(SSE, &signature, weigh as *const () as usize);
            // SAFETY: the signatures agree.
            unsafe { transmute::<usize, extern "C" fn($($integer: i32, $float: f32),+) -> Pair>(code) }
        }};
    }
    let weigh = mixed!(a b, c d, e f, g h, i j, k l, m n, o p, q r, s t);
    let Pair(floats, integers) = weigh(1, 9., 2, 8., 3, 7., 4, 6., 5, 5., 6, 4., 7, 3., 8, 2., 9, 1., -1, 0.5);
    assert_eq!((floats, integers), (9876543210.5, 1234567889));
}

#[test]
fn a_struct_by_value_is_copied_to_the_stack() {
    #[repr(C)]
    struct Large([u32; 5]);
    extern "C" fn sum(first: Large, factor: u32, second: Large) -> u32 {
        first.0.iter().sum::<u32>() * factor + second.0[4]
    }
    let mut signature = signature(Convention::C, &[Ty::Ptr, Ty::I32, Ty::Ptr], &[Ty::I32]);
    (signature.params[0].role, signature.params[2].role) = (ParamRole::ByValue(20), ParamRole::ByValue(20));
    let code = forwarder(SSE, &signature, sum as *const () as usize);
    // SAFETY: the signatures agree.
    let sum = unsafe { transmute::<usize, extern "C" fn(Large, u32, Large) -> u32>(code) };
    assert_eq!(sum(Large([1, 2, 3, 4, 5]), 100, Large([0, 0, 0, 0, 7])), 1507);
}

#[test]
fn the_unused_bits_of_an_argument_are_ignored() {
    let code = define(SSE, &signature(Convention::Managed, &[Ty::I8], &[Ty::I64]), |ir, params| {
        Terminator::Return(vec![ir.resize(params[0], Ty::I64, false)])
    });
    // SAFETY: it takes one integer register.
    assert_eq!(unsafe { transmute::<usize, extern "C" fn(u64) -> u64>(code) }(0xDEAD_BEEF), 0xEF);
}

#[test]
#[allow(improper_ctypes_definitions)]
fn a_vector_takes_one_register_or_several() {
    const INTS: Ty = Ty::Vector(Lane::I32, 8);
    let upper_half =
        define(SSE, &signature(Convention::Managed, &[INTS], &[Ty::Vector(Lane::I32, 4)]), |ir, params| {
            Terminator::Return(vec![ir.slice(params[0], 4, 4)])
        });
    // SAFETY: the vector arrives as two halves.
    let upper: [i32; 4] = unsafe {
        let [low, high] = transmute::<[i32; 8], [__m128i; 2]>([1, 2, 3, 4, 5, 6, 7, 8]);
        transmute(transmute::<usize, extern "C" fn(__m128i, __m128i) -> __m128i>(upper_half)(low, high))
    };
    assert_eq!(upper, [5, 6, 7, 8]);

    #[target_feature(enable = "avx2")]
    fn permute(code: usize, lanes: [i32; 8], order: [i32; 8]) -> [i32; 8] {
        // SAFETY: each vector is in one register.
        unsafe {
            let [lanes, order] = transmute::<[[i32; 8]; 2], [__m256i; 2]>([lanes, order]);
            transmute(transmute::<usize, extern "C" fn(__m256i, __m256i) -> __m256i>(code)(lanes, order))
        }
    }
    if is_x86_feature_detected!("avx2") {
        let avx = Abi { level: 3, ..SSE };
        let code = define(avx, &signature(Convention::Managed, &[INTS, INTS], &[INTS]), |ir, params| {
            Terminator::Return(Vec::from_iter(ir.machine(
                MachineOp::Compute(X86::Permd256),
                params.to_vec(),
                Some(INTS),
            )))
        });
        // SAFETY: the processor has the feature.
        let permuted = unsafe { permute(code, [10, 11, 12, 13, 14, 15, 16, 17], [7, 0, 6, 1, 5, 2, 4, 3]) };
        assert_eq!(permuted, [17, 10, 16, 11, 15, 12, 14, 13]);
    }
}

#[test]
fn a_managed_function_pops_its_arguments_if_the_program_says_so() {
    for (count, expected) in [(1, 8), (7, 8), (8, 24), (9, 24), (10, 40)] {
        let code = define(POPPING, &signature(Convention::Managed, &vec![Ty::I64; count], &[]), |_, _| {
            Terminator::Return(Vec::new())
        });
        let popped: usize;
        // SAFETY: the function has its stack arguments, whatever they hold, and the stack pointer is put back.
        unsafe {
            std::arch::asm!(
                "sub rsp, 64; mov r12, rsp; call {}; mov rax, rsp; sub rax, r12; lea rsp, [r12 + 64]",
                in(reg) code, out("r12") _, lateout("rax") popped, clobber_abi("C"),
            );
        }
        assert_eq!(popped, expected, "with {count} arguments");
    }
}

/// Two functions, of two and of twelve parameters, call each other until the first is zero, and add to the last.
#[test]
fn tail_calls_that_resize_the_arguments_run_in_constant_stack() {
    const ROUNDS: u64 = 200_000;
    for abi in [SSE, POPPING] {
        forget_functions();
        let [few, many] = [2, 12].map(|count| signature(Convention::Managed, &vec![Ty::I64; count], &[Ty::I64]));
        let jump = |symbol, signature: &Signature, args| {
            let callee = Operand::Symbol(SymbolId::new(symbol));
            Terminator::TailCall(Box::new(Call { callee, signature: signature.clone(), args }))
        };
        let start = define(abi, &few, |ir, params| {
            let (is_done, done, again) = (ir.is_zero(params[0]), ir.sibling_block(), ir.sibling_block());
            ir.branch(is_done, done, again, None);
            ir.switch_to(done);
            ir.terminate(Terminator::Return(vec![params[1]]));
            ir.switch_to(again);
            jump(1, &many, [params[0]].into_iter().chain((1..=10).map(Operand::i64)).chain([params[1]]).collect())
        });
        define(abi, &many, |ir, params| {
            let left = ir.binary(BinaryOp::Sub, params[0], params[1]);
            jump(0, &few, vec![left, ir.binary(BinaryOp::Add, params[11], params[10])])
        });
        let sum: u64;
        // SAFETY: it takes two registers, and the stack pointer is put back whatever it pops.
        unsafe {
            std::arch::asm!(
                "mov r12, rsp; sub rsp, 16; call {}; mov rsp, r12",
                in(reg) start, in("rdi") ROUNDS, in("rsi") 0, out("r12") _, lateout("rax") sum, clobber_abi("C"),
            );
        }
        assert_eq!(sum, 10 * ROUNDS);
    }
}

#[test]
fn reserved_stack_outlasts_later_calls() {
    extern "C" fn use_stack() {
        std::hint::black_box([0u8; 50_000]);
    }
    let code = define(SSE, &signature(Convention::Managed, &[Ty::I64], &[Ty::I64]), |ir, params| {
        let [first, second] = [0x11, 0x22].map(|byte| {
            let to = ir.value(Op::StackAlloc(params[0]), Ty::Ptr);
            ir.effect(Op::Fill { to, byte: Operand::int(Ty::I8, byte), size: params[0] });
            to
        });
        ir.call(Operand::Const(Ty::Ptr, use_stack as *const () as u64), Signature::default(), Vec::new());
        let [first, second] = [first, second].map(|address| ir.load(Ty::I64, address, Access::ANY));
        Terminator::Return(vec![ir.binary(BinaryOp::Add, first, second)])
    });
    // SAFETY: the signatures agree.
    let run = unsafe { transmute::<usize, extern "C" fn(u64) -> u64>(code) };
    assert_eq!([8, 20_001].map(|size| run(size)), [0x3333_3333_3333_3333; 2]);
}
