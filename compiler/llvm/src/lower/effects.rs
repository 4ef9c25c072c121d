//! LLVM's `memory` attribute, which its C interface takes and gives as a number.

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::values::FunctionValue;

use super::annotations::Annotations;

#[derive(Clone, Copy)]
pub enum Permission {
    Read = 1,
    Write = 2,
    ReadWrite = 3,
}

/// A permission in two bits for each kind of memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Effects(u64);

// The positions of the kinds. Those after these two are what a module can see: `errno`, and all other memory.
const ARGUMENTS: u32 = 0;
const HIDDEN: u32 = 2;
const KINDS: [u32; 4] = [ARGUMENTS, HIDDEN, 4, 6];

impl Effects {
    pub const NONE: Effects = Effects(0);

    pub fn everywhere(permission: Permission) -> Effects {
        KINDS.into_iter().fold(Effects::NONE, |effects, kind| effects.with(kind, permission))
    }

    /// What has been declared or inferred of a function.
    pub fn of(function: FunctionValue) -> Effects {
        let known = function.get_enum_attribute(AttributeLoc::Function, Attribute::get_named_enum_kind_id("memory"));
        known.map_or(Effects::everywhere(Permission::ReadWrite), |attribute| Effects(attribute.get_enum_value()))
    }

    /// On memory that the module cannot reach, such as the allocator's.
    pub fn on_hidden_memory(self, permission: Permission) -> Effects {
        self.with(HIDDEN, permission)
    }

    /// Whether a call may write what the caller can read through other pointers than its arguments.
    pub fn writes_anywhere(self) -> bool {
        self.0 & Effects::NONE.with(KINDS[3], Permission::Write).0 != 0
    }

    pub fn attribute(self, annotations: &Annotations) -> Attribute {
        annotations.attribute("memory", self.0)
    }

    fn with(self, kind: u32, permission: Permission) -> Effects {
        Effects(self.0 | (permission as u64) << kind)
    }
}
