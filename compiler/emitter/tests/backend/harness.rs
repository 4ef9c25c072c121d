//! Puts compiled functions where they can run. A test's functions get the symbols 0, 1 and so on.

use std::cell::Cell;

use cilc_emitter::{Goal, Linked, Request, Runtime, Target};
use cilc_ir::{Builder, EntityRef, Operand, Signature, SymbolId, Terminator};
use cilc_target::Features;

const ROOM: usize = 1 << 16;
const MAX_FUNCTIONS: usize = 16;

#[derive(Clone, Copy)]
pub struct Abi {
    pub callee_pops: bool,
    /// As in x86-64-v2.
    pub level: u8,
}

pub const SSE: Abi = Abi { callee_pops: false, level: 2 };
pub const POPPING: Abi = Abi { callee_pops: true, ..SSE };

thread_local! {
    static ARENA: usize = {
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: the mapping is new.
        unsafe { libc::mmap(std::ptr::null_mut(), ROOM * MAX_FUNCTIONS, access, flags, -1, 0) as usize }
    };
    /// The goals take turns.
    static DEFINED: Cell<usize> = const { Cell::new(0) };
    static COUNT: Cell<usize> = const { Cell::new(0) };
}

pub fn forget_functions() {
    COUNT.set(0);
}

/// Gives the function's address.
pub fn define(abi: Abi, signature: &Signature, body: impl FnOnce(&mut Builder, &[Operand]) -> Terminator) -> usize {
    let mut builder = Builder::new(signature.clone());
    let params = builder.params();
    let last = body(&mut builder, &params);
    builder.terminate(last);
    assert_eq!(cilc_ir::verify(&builder.function), Ok(()));

    let newer = if abi.level > 2 { "avx avx2 bmi bmi2 fma lzcnt" } else { "" };
    let features = Features::from_names("sse sse2 sse3 ssse3 sse4.1 sse4.2 popcnt".split(' ').chain(newer.split(' ')));
    let [allocate_object, allocate_array, cards, resume] = [Operand::NULL; 4];
    let [memmove, memset] =
        [libc::memmove as *const (), libc::memset as _].map(|it| cilc_emitter::pointer(it as usize));
    let runtime = Runtime { allocate_object, allocate_array, allocation_context: None, cards, resume, memmove, memset };
    let target = Target { features, callee_pops: abi.callee_pops, runtime };
    let address = |index: usize| ARENA.with(|arena| arena + index * ROOM);
    let link = |symbol: SymbolId| Linked::Address(address(symbol.index()));
    let request = Request {
        target: &target,
        link: &link,
        goal: [Goal::Speed, Goal::Size, Goal::Quick][DEFINED.replace(DEFINED.get() + 1) % 3],
        representative: &|_, at| at,
        expired: None,
        is_for_object: DEFINED.get().is_multiple_of(2) && cilc_emitter::is_relocatable(&builder.function, &target),
        explains: false,
    };
    let mut code = cilc_emitter::compile(&mut builder.function, request);
    for (end, target) in code.jumps {
        let distance = code.bytes.len() as u32 - end;
        code.bytes[end as usize - 4..][..4].copy_from_slice(&distance.to_le_bytes());
        // This jumps through the word that follows.
        code.bytes.extend([0xFF, 0x25, 0, 0, 0, 0].into_iter().chain(target.to_le_bytes()));
    }
    let index = COUNT.replace(COUNT.get() + 1);
    assert!(index < MAX_FUNCTIONS && code.bytes.len() <= ROOM);
    // SAFETY: the arena has room.
    unsafe { (address(index) as *mut u8).copy_from(code.bytes.as_ptr(), code.bytes.len()) };
    address(index)
}
