//! One call of an interpreted function: entering it, and whatever makes it hand control to the trampoline.

use super::convention::{Link, Registers, WIDEST_REGISTER};
use super::execute::{Frame, execute};
use super::routine::{CallSite, Callee, Instruction, Routine, Target};
use super::trampoline;

/// The strictest alignment of a slot or of a stack argument.
pub const FRAME_ALIGNMENT: usize = WIDEST_REGISTER;
const STACK_ALLOC_ALIGNMENT: usize = 16;

/// Lies just below its [`Link`]. The trampoline sets `routine` and `registers`, and [`run`] the rest.
#[repr(C)]
pub struct Activation {
    /// The call in progress. First, since the unwinder reads it.
    site: *const CallSite,
    pub routine: &'static Routine,
    pub registers: *mut Registers,
    frame: Frame,
    /// The lowest address in use above the outgoing arguments.
    floor: usize,
    /// How much of the vector registers the request concerns.
    pub width: u32,
    /// Where to go on once the stack has grown.
    next: Target,
    /// Where a tail call moves the link and its arguments, and their size.
    pub moved_to: usize,
    pub moved_size: usize,
}

/// Why the trampoline calls [`run`].
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum Event {
    /// The record holds the arguments.
    Entered,
    /// The record holds the results.
    Returned,
    /// The record's first integer is an exception.
    Landed,
    Grown,
}

/// What the trampoline is to do, with the record's registers and the operand of the [`Exit`].
#[repr(u32)]
pub enum Request {
    /// The operand is the code.
    Call,
    /// The operand is the code.
    TailCall,
    /// The operand is the number of bytes to pop.
    Return,
    /// Lower the stack pointer to the record's new address.
    Grow,
}

#[repr(C)]
pub struct Exit(Request, usize);

/// # Safety
/// Only the trampoline calls it.
pub unsafe extern "C" fn run(activation: *mut Activation, event: Event) -> Exit {
    // SAFETY: the trampoline has laid out the stack for this routine, and `site` is set before every call.
    unsafe {
        let next = match event {
            Event::Entered => enter(activation),
            Event::Returned => {
                let Activation { site, frame, registers, .. } = *activation;
                (*site).results.receive(frame.0, registers, std::ptr::null());
                (*site).next
            }
            Event::Landed => {
                let Activation { site, frame, registers, .. } = *activation;
                let (landing, cell) = (*site).landing.expect("the unwinder only lands where it may");
                frame.set(cell, (*registers).integers[0] as u64);
                landing
            }
            Event::Grown => (*activation).next,
        };
        let Activation { routine, frame, .. } = *activation;
        let last = execute(routine, frame, next);
        match *last {
            Instruction::Call(site) => Exit(Request::Call, prepare_call(activation, site)),
            Instruction::TailCall(site) => {
                let code = prepare_call(activation, site);
                Exit(if prepare_jump(activation) { Request::TailCall } else { Request::Call }, code)
            }
            Instruction::Return(index) => {
                let results = &routine.returns[index as usize];
                results.send(frame.0, (*activation).registers);
                (*activation).width = results.width;
                Exit(Request::Return, routine.popped)
            }
            Instruction::StackAlloc { to, size } => {
                (*activation).next = Target(last.offset_from(routine.code.as_ptr()) as u32 + 1);
                frame.set(to, (*activation).reserve(frame.get(size) as usize) as u64);
                Exit(Request::Grow, 0)
            }
            _ => unreachable!("interpreted code has reached a point that it cannot"),
        }
    }
}

#[inline(always)]
unsafe fn enter(activation: *mut Activation) -> Target {
    // SAFETY: the trampoline has reserved the routine's `stack_size`, which allows for the alignment.
    unsafe {
        let (routine, registers) = ((*activation).routine, (*activation).registers);
        let floor = (activation as usize - size_of_val(&routine.image[..])) & !(FRAME_ALIGNMENT - 1);
        let frame = Frame(floor as *mut u8);
        routine.image.as_ptr().copy_to_nonoverlapping(frame.0.cast(), routine.image.len());
        routine.parameters.receive(frame.0, registers, link_of(activation).add(1).cast());
        let (site, next) = (std::ptr::null(), Target(0));
        activation.write(Activation {
            site,
            routine,
            registers,
            frame,
            floor,
            width: 0,
            next,
            moved_to: 0,
            moved_size: 0,
        });
        next
    }
}

fn link_of(activation: *mut Activation) -> *const Link {
    activation.wrapping_add(1).cast()
}

/// Gives the code to call.
#[inline(always)]
unsafe fn prepare_call(activation: *mut Activation, site: u32) -> usize {
    // SAFETY: the routine has the site, and its `outgoing_size` covers the arguments.
    unsafe {
        let activation = &mut *activation;
        let site = activation.routine.calls.get_unchecked(site as usize);
        site.arguments.send(activation.frame.0, activation.registers);
        (activation.site, activation.width) = (site, site.arguments.width.max(site.results.width));
        match site.callee {
            Callee::Known(code) => code,
            Callee::In(cell) => activation.frame.get(cell) as usize,
        }
    }
}

/// Finds the prepared call's stack arguments a place that outlasts this frame.
///
/// That fails only under a compiled caller that left too little room. The call then returns to this frame, and so any
/// tail call after it has an interpreted caller: the stack grows by one frame in all.
unsafe fn prepare_jump(activation: *mut Activation) -> bool {
    // SAFETY: the link follows the activation, and a caller that is the trampoline had its own activation in `rbx`.
    unsafe {
        let (link, incoming) = (link_of(activation).read(), link_of(activation).add(1) as usize);
        let activation = &mut *activation;
        let (routine, size) = (activation.routine, (*activation.site).stack_size);
        let arguments = if link.return_address == trampoline::return_address() {
            // The trampoline does not care where a callee leaves the stack pointer.
            ((*(link.rbx as *const Activation)).floor - size) & !(FRAME_ALIGNMENT - 1)
        } else if routine.popped != 0 {
            incoming + routine.popped - size
        } else if size <= routine.incoming_size {
            incoming
        } else {
            return false;
        };
        (*activation.registers).link = link;
        (activation.moved_to, activation.moved_size) = (arguments - size_of::<Link>(), size_of::<Link>() + size);
        true
    }
}

impl Activation {
    /// A size that cannot fit has the trampoline run into the end of the stack.
    fn reserve(&mut self, size: usize) -> usize {
        self.floor = self.floor.saturating_sub(size) & !(STACK_ALLOC_ALIGNMENT - 1);
        let arguments = self.floor.saturating_sub(self.routine.outgoing_size) & !(FRAME_ALIGNMENT - 1);
        (self.registers, self.width) = (arguments.saturating_sub(size_of::<Registers>()) as *mut Registers, 0);
        self.floor
    }
}
