//! Instruction prefixes, and what each may come before (ECMA-335 III.2).

use cilc_metadata::Instruction;
use cilc_types::TypeId;

use super::Walker;
use crate::error::{Result, invalid};

/// The prefixes that apply to the instruction being imported.
#[derive(Clone, Copy, Default)]
pub struct Prefixes {
    pub constrained: Option<TypeId>,
    pub readonly: bool,
    pub tail: bool,
    pub volatile: bool,
}

impl Walker<'_> {
    /// Notes the instruction at `position` if it is a prefix. Its block ends before `end`.
    pub(super) fn take_prefix(&mut self, position: usize, end: usize) -> Result<bool> {
        let code = &self.source.code;
        let prefix = &code[position].1;
        match *prefix {
            Instruction::Constrained(token) => self.prefixes.constrained = Some(self.resolve_type(token)?),
            Instruction::Readonly => self.prefixes.readonly = true,
            Instruction::Tail => self.prefixes.tail = true,
            Instruction::Volatile => self.prefixes.volatile = true,
            // No access assumes alignment, and a check may always be kept.
            Instruction::Unaligned(_) | Instruction::NoCheck(_) => {}
            _ => return Ok(false),
        }
        // There are six prefixes, and none comes twice.
        let Some(target) = (position..end).take(7).find(|&next| !is_prefix(&code[next].1)) else {
            return invalid!("a prefix must be followed by its instruction, with no branch target between them");
        };
        if !suits(prefix, &code[target].1) {
            return invalid!("the prefix does not suit the instruction at IL_{:04x}", code[target].0);
        }
        if self.prefixes.tail && !matches!(code.get(target + 1), Some((_, Instruction::Return))) {
            return invalid!("a tail call must be followed by ret");
        }
        Ok(true)
    }
}

fn is_prefix(instruction: &Instruction) -> bool {
    use Instruction::*;
    matches!(instruction, Constrained(_) | Readonly | Tail | Volatile | Unaligned(_) | NoCheck(_))
}

fn suits(prefix: &Instruction, instruction: &Instruction) -> bool {
    use Instruction::*;
    let uses_address = matches!(
        instruction,
        LoadIndirect(_) | StoreIndirect(_) | LoadField(_) | StoreField(_) | CopyBlock | InitBlock
    );
    match prefix {
        Constrained(_) => matches!(instruction, Call(_) | CallVirtual(_) | LoadFunction(_)),
        Readonly => matches!(instruction, LoadElementAddress(_) | Call(_) | CallVirtual(_)),
        Tail => matches!(instruction, Call(_) | CallVirtual(_) | CallIndirect(_)),
        Volatile => uses_address || matches!(instruction, LoadStatic(_) | StoreStatic(_)),
        Unaligned(alignment) => uses_address && matches!(alignment, 1 | 2 | 4),
        _ => true,
    }
}
