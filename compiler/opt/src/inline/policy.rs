//! How much inlining each call and each caller is allowed. Sizes are in roughly machine instructions.

use cilc_ir::{Function, Heat, Inlining, Tier, Usage};

use super::Body;

// What a callee may add, beyond the call that it replaces.
/// Where the code seldom runs, only its size matters.
const SELDOM: u32 = 1;
const TINY: u32 = 4;
const FOR_SIZE: u32 = 10;
/// For a call that is off the usual path.
pub const UNUSUAL: u32 = 12;
const WARM: u32 = 40;
const WARM_IN_LOOP: u32 = 70;
const HOT: u32 = 200;
/// For what a profile found hot.
const PROFILED: u32 = 400;
/// For the application's function that has one call, in a loop. Its code only moves.
const ONLY_CALL: u32 = 1000;
/// The same for cold code, where moving it saves a frame and its description. A larger one would crowd the registers.
const ONLY_COLD_CALL: u32 = 100;
const AGGRESSIVE: u32 = 1000;
const AGGRESSIVE_IN_HOT: u32 = 2500;

/// A caller may grow to this, or to twice its size.
const MAX_CALLER: u32 = 3000;
/// The same for one that is warm or plain. Most of those never run, and the rest gained nothing from more.
const MAX_MODEST_CALLER: u32 = 600;
/// The same for callees that ask to be inlined.
const MAX_CALLER_IF_FORCED: u32 = 12_000;

// In bytes.
const MAX_FRAME: u32 = 4096;
/// Each level of a recursion holds the variables of all that was inlined into it.
const MAX_RECURSIVE_FRAME: u32 = 256;

/// In a bigger function, a call of itself is a small part of the cost.
const MAX_UNROLLED_SIZE: u32 = 80;
/// Each of its calls adds a copy of the body.
const MAX_UNROLLED_CALLS: usize = 3;
/// A frame with room for two calls' buffers would overflow the stack sooner.
const MAX_UNROLLED_FRAME: u32 = 64;

/// Where a call is.
#[derive(Clone, Copy)]
pub struct Setting {
    pub tier: Tier,
    /// That of the caller.
    pub usage: Usage,
    pub heat: Heat,
    /// How many inlined calls it is inside.
    pub depth: usize,
    pub for_size: bool,
    /// Nothing else in the program mentions the callee.
    pub is_only_call: bool,
    /// Code that is compiled at run time may call the callee too.
    pub is_open: bool,
}

#[derive(Clone, Copy)]
pub enum Limit {
    /// Only what is about as small as the call is worth it.
    Seldom,
    Size(u32),
    /// The callee is marked `AggressiveInlining`.
    Forced(u32),
}

impl Limit {
    pub fn size(self) -> u32 {
        match self {
            Limit::Seldom => SELDOM,
            Limit::Size(size) | Limit::Forced(size) => size,
        }
    }
}

pub fn limit(setting: Setting, callee: &Function) -> Limit {
    let Setting { tier, usage, heat, depth, for_size, is_only_call, is_open } = setting;
    let is_hot = tier == Tier::Hot || tier == Tier::Script && heat == Heat::InLoop;
    let warm = if heat == Heat::InLoop { WARM_IN_LOOP } else { WARM };
    // The framework's profile finds nearly all of its busy code, so what is only warm takes about 2% of a run. In other
    // libraries it takes up to a quarter.
    let is_lukewarm = tier == Tier::Warm && usage != Usage::Unknown;
    match callee.inlining {
        _ if tier.max(callee.tier) == Tier::Cold && is_only_call && depth == 0 && !is_open => {
            Limit::Size(ONLY_COLD_CALL)
        }
        _ if heat <= Heat::Rare || tier == Tier::Cold || callee.cold => Limit::Seldom,
        _ if for_size => Limit::Size(FOR_SIZE),
        Inlining::Aggressive if is_lukewarm => Limit::Forced(WARM_IN_LOOP),
        _ if is_lukewarm => Limit::Size(if heat == Heat::InLoop { WARM } else { UNUSUAL }),
        Inlining::Aggressive => Limit::Forced(if is_hot { AGGRESSIVE_IN_HOT } else { AGGRESSIVE }),
        _ if !is_hot => Limit::Size(warm),
        _ if is_only_call && heat == Heat::InLoop && depth == 0 && !callee.library => Limit::Size(ONLY_CALL),
        _ if callee.hot => Limit::Size(PROFILED),
        // Library code that was inlined has left these calls itself, and mostly for its slow paths.
        _ if callee.library => Limit::Size(warm.max(HOT.unbounded_shr(depth as u32))),
        _ => Limit::Size(HOT),
    }
}

/// Lowers a limit for a call that is made this often for each call of its caller.
pub fn at_frequency(limit: Limit, frequency: f64) -> Limit {
    match limit {
        _ if frequency < 1.0 / 32.0 => Limit::Size(UNUSUAL),
        Limit::Size(size) if frequency < 1.0 / 6.0 => Limit::Size(size.min(WARM)),
        _ => limit,
    }
}

/// A guess from before anything is inlined, which errs towards yes: constants may yet shrink the callee.
pub fn may_inline(setting: Setting, callee: &Function, size: u32) -> bool {
    const USUAL_CALL: u32 = 8;
    let limit = limit(setting, callee).size().max(TINY) + USUAL_CALL;
    callee.inlining != Inlining::Never && !callee.signature.never_returns && size <= 2 * limit
}

pub fn has_room_for_code(limit: Limit, cost: u32, size: u32, first_size: u32, is_modest: bool) -> bool {
    let most = match limit {
        Limit::Forced(_) => MAX_CALLER_IF_FORCED,
        _ if is_modest => MAX_MODEST_CALLER,
        _ => MAX_CALLER,
    };
    cost <= TINY || size + cost <= most.max(2 * first_size)
}

pub fn has_room_in_frame(added: u32, frame: u32, is_recursive: bool) -> bool {
    added == 0 || frame.saturating_add(added) <= if is_recursive { MAX_RECURSIVE_FRAME } else { MAX_FRAME }
}

pub fn is_worth_unrolling(body: &Body, own_calls: usize) -> bool {
    body.obstacle().is_none()
        && !body.has_tail_call
        && body.size <= MAX_UNROLLED_SIZE
        && own_calls <= MAX_UNROLLED_CALLS
        && body.frame <= MAX_UNROLLED_FRAME
}
