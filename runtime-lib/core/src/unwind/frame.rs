//! The registers of a frame that is waiting for a call to return.

use core::ops::Range;

use super::rule::{Base, Rule, Tables};
use super::run_time;

/// Laid out as the entry points push it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Frame {
    /// In the order of [`super::rule::PRESERVED`].
    pub preserved: [usize; 6],
    /// As it was before the call instruction.
    pub stack_pointer: usize,
    pub return_address: usize,
}

impl Frame {
    /// The frame that a signal interrupted, as if its instruction were the end of a call.
    pub fn interrupted(context: &libc::ucontext_t) -> Frame {
        use libc::{REG_R12, REG_R13, REG_R14, REG_R15, REG_RBP, REG_RBX, REG_RIP, REG_RSP};
        let register = |index: i32| context.uc_mcontext.gregs[index as usize] as usize;
        Frame {
            preserved: [REG_RBX, REG_RBP, REG_R12, REG_R13, REG_R14, REG_R15].map(register),
            stack_pointer: register(REG_RSP),
            return_address: register(REG_RIP).wrapping_add(1),
        }
    }

    /// The frame that made a call, given the place of the return address and the registers that calls preserve.
    ///
    /// # Safety
    /// The place can be read.
    pub unsafe fn calling(place: usize, preserved: [usize; 6]) -> Frame {
        // SAFETY: by the contract.
        Frame { preserved, stack_pointer: place + 8, return_address: unsafe { (place as *const usize).read() } }
    }

    /// The caller's stack pointer.
    #[inline]
    pub(super) fn frame_address(&self, rule: &Rule) -> usize {
        let base = match rule.base {
            Base::StackPointer => self.stack_pointer,
            Base::FramePointer => self.preserved[1],
        };
        base.wrapping_add_signed(rule.offset as isize)
    }

    /// Becomes the caller's frame.
    ///
    /// # Safety
    /// The frame is live, and the rule is that of its return address.
    #[inline]
    pub(super) unsafe fn step(&mut self, rule: &Rule) {
        let address = self.frame_address(rule);
        // SAFETY: the rule names slots of the frame.
        let saved = |offset: i32| unsafe { (address.wrapping_add_signed(offset as isize) as *const usize).read() };
        for (register, offset) in self.preserved.iter_mut().zip(rule.saved_at) {
            if offset != 0 {
                *register = saved(offset);
            }
        }
        (self.stack_pointer, self.return_address) = (address, saved(-8));
    }

    /// Abandons everything below this frame, and goes on at its landing pad.
    ///
    /// # Safety
    /// The frame is live, and the pad and rule are those of its return address.
    pub(super) unsafe fn land(&self, pad: usize, rule: &Rule, exception: usize) -> ! {
        // SAFETY: by the contract. Nothing is read once the stack pointer has moved, since a signal may then come.
        unsafe {
            core::arch::asm!(
                "mov rbx, [rdi]",
                "mov rbp, [rdi + 8]",
                "mov r12, [rdi + 16]",
                "mov r13, [rdi + 24]",
                "mov r14, [rdi + 32]",
                "mov r15, [rdi + 40]",
                "mov rsp, rsi",
                "jmp rcx",
                in("rax") exception,
                in("rdi") &raw const self.preserved,
                in("rsi") self.stack_pointer + rule.pushed_arguments as usize,
                in("rcx") pad,
                options(noreturn),
            )
        }
    }

    /// Visits the return addresses from here up, as far as they make sense. For a signal handler: it does not allocate.
    pub fn walk_uncached(mut self, stack: Range<usize>, visit: &mut dyn FnMut(usize)) {
        let Some(tables) = Tables::of_program() else { return };
        let describe = |address| {
            let at_run_time = run_time::call_site(address).map(|site| (site.rule, site.trace_address));
            at_run_time.or_else(|| Some((tables.describe(address)?.0, address)))
        };
        while let Some((rule, trace_address)) = describe(self.return_address) {
            visit(trace_address);
            if !(self.stack_pointer + 1..=stack.end).contains(&self.frame_address(&rule)) {
                break;
            }
            // SAFETY: the frame lies within the stack.
            unsafe { self.step(&rule) };
        }
    }
}
