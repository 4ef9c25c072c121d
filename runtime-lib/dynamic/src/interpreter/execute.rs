//! The loop that runs instructions. It touches memory as compiled code would, and checks as little.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, fence};

use cilc_abi::heap::{CARD_DIRTY, CARD_MASK, CARD_SHIFT};
use cilc_eval::numbers;
use cilc_ir::{AtomicOp, Ty};

use super::keeping_errno;
use super::routine::{Branch, Cell, DispatchSite, Instruction, Memory, Relation, Routine, Target, Three};

/// The start of an activation's cells.
#[derive(Clone, Copy)]
pub struct Frame(pub *mut u8);

/// Runs up to an instruction that needs the trampoline, and gives that.
///
/// # Safety
/// The frame is one of this routine's, and `start` is where it had got to.
#[inline(always)]
pub unsafe fn execute(routine: &Routine, frame: Frame, start: Target) -> *const Instruction {
    use Instruction::*;
    let code = routine.code.as_ptr();
    let at = |target: Target| code.wrapping_add(target.0 as usize);
    let mut next = at(start);
    // SAFETY: translation keeps targets within the code and cells within the frame. Addresses are the program's affair.
    unsafe {
        macro_rules! branch_if {
            ($relation:ident, $unused:expr, $branch:expr) => {{
                let Branch { a, b, target } = $branch;
                if Relation::$relation.holds($unused, frame.get(a), frame.get(b)) {
                    next = at(target);
                } else {
                    // A conditional move here would make the next instruction wait for this one's operands.
                    std::hint::cold_path();
                }
            }};
        }
        loop {
            let current = next;
            next = next.add(1);
            match *current {
                Move { unused, to, from } => frame.set(to, wrap(unused, frame.get(from))),
                MoveIf { to, condition, from } => {
                    frame.set(to, frame.get(if frame.get(condition) != 0 { from } else { to }))
                }
                SignExtend { from_unused, unused, to, from } => {
                    frame.set(to, wrap(unused, signed(from_unused, frame.get(from)) as u64))
                }
                AddressOf { to, cell } => frame.set(to, frame.address(cell) as u64),
                LoadSlot { size, to, from } => frame.set(to, read(frame.address(from), size)),
                StoreSlot { size, to, from } => write(frame.address(to), size, frame.get(from)),

                Add(unused, cells) => frame.apply(cells, |a, b| wrap(unused, a.wrapping_add(b))),
                Subtract(unused, cells) => frame.apply(cells, |a, b| wrap(unused, a.wrapping_sub(b))),
                Multiply(unused, cells) => frame.apply(cells, |a, b| wrap(unused, a.wrapping_mul(b))),
                Divide(unused, cells) => {
                    frame.apply(cells, |a, b| wrap(unused, signed(unused, a).wrapping_div(signed(unused, b)) as u64))
                }
                Remainder(unused, cells) => {
                    frame.apply(cells, |a, b| wrap(unused, signed(unused, a).wrapping_rem(signed(unused, b)) as u64))
                }
                DivideUnsigned(cells) => frame.apply(cells, |a, b| a / b),
                RemainderUnsigned(cells) => frame.apply(cells, |a, b| a % b),
                And(cells) => frame.apply(cells, |a, b| a & b),
                Or(cells) => frame.apply(cells, |a, b| a | b),
                Xor(cells) => frame.apply(cells, |a, b| a ^ b),
                ShiftLeft(unused, cells) => frame.apply(cells, |a, b| wrap(unused, a.wrapping_shl(b as u32))),
                ShiftRight(unused, cells) => {
                    frame.apply(cells, |a, b| wrap(unused, signed(unused, a).wrapping_shr(b as u32) as u64))
                }
                ShiftRightUnsigned(cells) => frame.apply(cells, |a, b| a.wrapping_shr(b as u32)),
                Compare(relation, unused, cells) => frame.apply(cells, |a, b| relation.holds(unused, a, b).into()),
                Overflows(op, ty, cells) => {
                    frame.apply(cells, |a, b| defined(numbers::overflowing(op, ty, a, b)).1.into())
                }
                Single(op, cells) => frame.apply(cells, |a, b| defined(numbers::float_binary(op, Ty::F32, a, b))),
                Double(op, cells) => frame.apply(cells, |a, b| defined(numbers::float_binary(op, Ty::F64, a, b))),
                CompareFloats(predicate, ty, cells) => {
                    frame.apply(cells, |a, b| defined(numbers::compare(predicate, ty, a, b)).into())
                }
                Convert { conversion, from_ty, ty, to, from } => {
                    frame.set(to, defined(numbers::convert(conversion, from_ty, ty, frame.get(from))))
                }
                Compute(index) => routine.computations[index as usize].run(frame),

                Offset { to, base, offset } => frame.set(to, frame.pointer(base, offset) as u64),
                Index(scale, cells) => {
                    frame.apply(cells, |base, index| base.wrapping_add(index.wrapping_mul(scale.into())))
                }
                Load8(cells) => frame.load(cells, 1),
                Load16(cells) => frame.load(cells, 2),
                Load32(cells) => frame.load(cells, 4),
                Load64(cells) => frame.load(cells, 8),
                Store8(cells) => frame.store(cells, 1),
                Store16(cells) => frame.store(cells, 2),
                Store32(cells) => frame.store(cells, 4),
                Store64(cells) => frame.store(cells, 8),
                MarkCard { base, offset } => {
                    let card = routine.runtime.cards + (frame.pointer(base, offset) as usize >> CARD_SHIFT & CARD_MASK);
                    AtomicU8::from_ptr(card as *mut u8).store(CARD_DIRTY, Relaxed);
                }
                Copy { to, from, size } => {
                    _ = libc::memmove(
                        frame.pointer(to, 0).cast(),
                        frame.pointer(from, 0).cast(),
                        frame.get(size) as usize,
                    )
                }
                Fill { to, byte, size } => {
                    _ = libc::memset(frame.pointer(to, 0).cast(), frame.get(byte) as i32, frame.get(size) as usize)
                }
                Atomic(op, size, cells) => frame.apply(cells, |address, value| atomic(op, size, address, value)),
                CompareExchange(size, cells) => {
                    frame.apply(cells, |address, value| compare_exchange(size, address, frame.get(cells.to), value))
                }
                Fence => fence(SeqCst),

                Jump(target) => next = at(target),
                IfEqual(branch) => branch_if!(Equal, 0, branch),
                IfNotEqual(branch) => branch_if!(NotEqual, 0, branch),
                IfLess(unused, branch) => branch_if!(Less, unused, branch),
                IfLessOrEqual(unused, branch) => branch_if!(LessOrEqual, unused, branch),
                IfBelow(branch) => branch_if!(Below, 0, branch),
                IfBelowOrEqual(branch) => branch_if!(BelowOrEqual, 0, branch),
                Switch { index, cases } => next = next.add(frame.get(index).min(cases.into()) as usize),
                Dispatch { to, object, site } => {
                    let method_table = frame.pointer(object, 0).cast::<usize>().read();
                    frame.set(to, dispatch(routine, &routine.dispatches[site as usize], method_table) as u64);
                }
                Call(_) | TailCall(_) | Return(_) | StackAlloc { .. } | Unreachable => return current,
            }
        }
    }
}

impl Frame {
    pub fn address(self, cell: Cell) -> *mut u8 {
        self.0.wrapping_add(cell.0 as usize)
    }

    /// # Safety
    /// The frame has this cell, as for all that follow.
    #[inline(always)]
    pub unsafe fn get(self, cell: Cell) -> u64 {
        // SAFETY: by the contract.
        unsafe { self.address(cell).cast::<u64>().read() }
    }

    #[inline(always)]
    pub unsafe fn set(self, cell: Cell, word: u64) {
        // SAFETY: by the contract.
        unsafe { self.address(cell).cast::<u64>().write(word) }
    }

    #[inline(always)]
    unsafe fn apply(self, Three { to, a, b }: Three, operation: impl FnOnce(u64, u64) -> u64) {
        // SAFETY: by the contract.
        unsafe { self.set(to, operation(self.get(a), self.get(b))) }
    }

    #[inline(always)]
    unsafe fn pointer(self, base: Cell, offset: i32) -> *mut u8 {
        // SAFETY: by the contract.
        unsafe { self.get(base).wrapping_add_signed(offset.into()) as *mut u8 }
    }

    #[inline(always)]
    unsafe fn load(self, Memory { value, base, offset }: Memory, size: u8) {
        // SAFETY: by the contract.
        unsafe { self.set(value, read(self.pointer(base, offset), size)) }
    }

    #[inline(always)]
    unsafe fn store(self, Memory { value, base, offset }: Memory, size: u8) {
        // SAFETY: by the contract.
        unsafe { write(self.pointer(base, offset), size, self.get(value)) }
    }
}

/// One `mov`, which on x86 is whole and acquires: all that a reference or a volatile access needs.
///
/// # Safety
/// The address has that many bytes: 1, 2, 4 or 8.
#[inline(always)]
pub unsafe fn read(address: *const u8, size: u8) -> u64 {
    // SAFETY: by the contract.
    unsafe {
        match size {
            8 => address.cast::<u64>().read_unaligned(),
            4 => address.cast::<u32>().read_unaligned().into(),
            2 => address.cast::<u16>().read_unaligned().into(),
            _ => address.read().into(),
        }
    }
}

/// One `mov`, which on x86 is whole and releases.
///
/// # Safety
/// As for [`read`].
#[inline(always)]
pub unsafe fn write(address: *mut u8, size: u8, word: u64) {
    // SAFETY: by the contract.
    unsafe {
        match size {
            8 => address.cast::<u64>().write_unaligned(word),
            4 => address.cast::<u32>().write_unaligned(word as u32),
            2 => address.cast::<u16>().write_unaligned(word as u16),
            _ => address.write(word as u8),
        }
    }
}

fn wrap(unused: u8, word: u64) -> u64 {
    word & u64::MAX.wrapping_shr(unused.into())
}

fn signed(unused: u8, word: u64) -> i64 {
    (word.wrapping_shl(unused.into()) as i64).wrapping_shr(unused.into())
}

#[inline(always)]
fn defined<T>(result: Result<T, cilc_eval::Fault>) -> T {
    result.expect("the IR is well typed")
}

impl Relation {
    #[inline(always)]
    fn holds(self, unused: u8, a: u64, b: u64) -> bool {
        let raised = |word: u64| word.wrapping_shl(unused.into()) as i64;
        match self {
            Relation::Equal => a == b,
            Relation::NotEqual => a != b,
            Relation::Less => raised(a) < raised(b),
            Relation::LessOrEqual => raised(a) <= raised(b),
            Relation::Below => a < b,
            Relation::BelowOrEqual => a <= b,
        }
    }
}

/// Evaluates an expression on the atomic integer of `$size` bytes at an address, and widens its result.
macro_rules! on_atomic {
    ($size:expr, $address:expr, |$atomic:ident| $body:expr) => {
        on_atomic!($size, $address, $atomic, $body, 1 => AtomicU8, 2 => AtomicU16, 4 => AtomicU32, _ => AtomicU64)
    };
    ($size:expr, $address:expr, $atomic:ident, $body:expr, $($bytes:pat => $ty:ty),+) => {
        match $size {
            $($bytes => {
                // SAFETY: the program passes the address of such an integer.
                let $atomic = unsafe { &*($address as *const $ty) };
                u64::from($body)
            })+
        }
    };
}

#[inline(never)]
unsafe fn atomic(op: AtomicOp, size: u8, address: u64, value: u64) -> u64 {
    on_atomic!(size, address, |atomic| match op {
        AtomicOp::Exchange => atomic.swap(value as _, SeqCst),
        AtomicOp::Add => atomic.fetch_add(value as _, SeqCst),
        AtomicOp::And => atomic.fetch_and(value as _, SeqCst),
        AtomicOp::Or => atomic.fetch_or(value as _, SeqCst),
    })
}

#[inline(never)]
unsafe fn compare_exchange(size: u8, address: u64, expected: u64, value: u64) -> u64 {
    on_atomic!(size, address, |atomic| {
        atomic.compare_exchange(expected as _, value as _, SeqCst, SeqCst).unwrap_or_else(|old| old)
    })
}

/// # Safety
/// `method_table` was read from an object.
#[inline(always)]
unsafe fn dispatch(routine: &Routine, site: &DispatchSite, method_table: usize) -> usize {
    match site.first.get() {
        Some(&(seen, code)) if seen == method_table => code,
        // SAFETY: the contract is the same.
        _ => unsafe { dispatch_slowly(routine, site, method_table) },
    }
}

/// # Safety
/// See [`dispatch`].
#[inline(never)]
unsafe fn dispatch_slowly(routine: &Routine, site: &DispatchSite, method_table: usize) -> usize {
    // SAFETY: the contract is the same.
    let code = keeping_errno(|| unsafe { (routine.runtime.dispatch)(method_table, site.selector) });
    site.first.get_or_init(|| (method_table, code));
    code
}
