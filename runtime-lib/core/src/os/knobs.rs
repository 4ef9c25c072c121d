//! CoreCLR's numeric settings, which come from the environment or from `runtimeconfig.json`.

use core::ffi::CStr;

use super::{environment_variable, parse_number};
use crate::program;

/// A setting's variable, in its current spelling and then in the older one.
pub type Variables = [&'static CStr; 2];

pub fn variable(names: Variables, radix: u32) -> Option<usize> {
    parse_number(names.into_iter().find_map(environment_variable)?, radix)
}

/// The environment's numbers are hexadecimal and the configuration's decimal. Zero means not set.
#[inline(never)]
pub fn setting(names: Variables, property: &str) -> Option<usize> {
    variable(names, 16).or_else(|| parse_number(program::property(property)?, 10)).filter(|&value| value != 0)
}

/// The environment has a number for it, and the configuration a Boolean.
#[inline(never)]
pub fn switch(names: Variables, property: &str) -> Option<bool> {
    let configured = || program::property(property).map(|text| text.eq_ignore_ascii_case(b"true") || text == b"1");
    variable(names, 16).map(|value| value != 0).or_else(configured)
}

/// The stack of a thread that asks for no size. Sizes that `dotnet` would refuse to start with are ignored.
pub fn default_stack_size() -> Option<usize> {
    let names = [c"DOTNET_Thread_DefaultStackSize", c"COMPlus_Thread_DefaultStackSize"];
    setting(names, "System.Threading.DefaultStackSize").filter(|size| (64 << 10..2 << 30).contains(size))
}
