//! How deep the evaluation stack is after each instruction (ECMA-335 III.1.7.4 and III.1.7.5).

use cilc_metadata::{BranchCondition, ClauseKind, ExceptionClause, Instruction};

/// What a call takes from the stack, and whether it leaves a result.
pub type CallEffect = (u16, bool);

pub struct Depths {
    /// `None` for an instruction that nothing reaches.
    pub after: Vec<Option<u16>>,
    pub max: u16,
    /// The position of the first instruction that reaches `max`, by pushing or by being given an exception.
    pub peak: Option<usize>,
}

/// `None` if the stack runs dry, two paths disagree, or a callee is unknown.
pub fn measure(
    code: &[(u32, Instruction)],
    clauses: &[ExceptionClause],
    call_effect: impl Fn(&Instruction) -> Option<CallEffect>,
) -> Option<Depths> {
    let position = |offset: u32| code.binary_search_by_key(&offset, |&(start, _)| start).ok();
    let mut pending = vec![(0, 0)];
    for clause in clauses {
        let exception = u16::from(matches!(clause.kind, ClauseKind::Catch(_) | ClauseKind::Filter(_)));
        pending.push((position(clause.handler.start)?, exception));
        if let ClauseKind::Filter(start) = clause.kind {
            pending.push((position(start)?, 1));
        }
    }

    let (mut before, mut after) = (vec![None; code.len()], vec![None; code.len()]);
    while let Some((index, depth)) = pending.pop() {
        let instruction = &code.get(index)?.1;
        match before[index].replace(depth) {
            Some(known) if known == depth => continue,
            Some(_) => return None,
            None => {}
        }
        let depth = step(instruction, depth, &call_effect)?;
        after[index] = Some(depth);
        for &target in instruction.targets() {
            pending.push((position(target)?, depth));
        }
        if instruction.falls_through() {
            pending.push((index + 1, depth));
        }
    }
    let max = before.iter().chain(&after).flatten().copied().max()?;
    let first_in = |depths: &[Option<u16>]| depths.iter().position(|&depth| max > 0 && depth == Some(max));
    Some(Depths { max, peak: first_in(&after).or_else(|| first_in(&before)), after })
}

fn step(
    instruction: &Instruction,
    depth: u16,
    call_effect: impl Fn(&Instruction) -> Option<CallEffect>,
) -> Option<u16> {
    use Instruction::*;
    let (pops, pushes) = match instruction {
        Return | Throw | Rethrow | Leave(_) | EndFinally | EndFilter | Jump(_) => return Some(0),
        Call(_) | CallVirtual(_) | CallIndirect(_) | NewObject(_) => call_effect(instruction)?,
        Dup => return depth.checked_sub(1)?.checked_add(2),

        Nop | Break | Constrained(_) | Readonly | Tail | Unaligned(_) | Volatile | NoCheck(_) => (0, false),
        Branch { condition: BranchCondition::Always, .. } => (0, false),
        Branch { condition: BranchCondition::Compare(_), .. } => (2, false),
        Branch { .. } | Switch(_) | Pop | StoreArg(_) | StoreLocal(_) | StoreStatic(_) | InitObject(_) => (1, false),
        StoreIndirect(_) | CopyObject(_) | StoreField(_) => (2, false),
        CopyBlock | InitBlock | StoreElement(_) => (3, false),

        LoadArg(_) | LoadArgAddress(_) | LoadLocal(_) | LoadLocalAddress(_) | ArgList | SizeOf(_) => (0, true),
        ConstNull | ConstI4(_) | ConstI8(_) | ConstR4(_) | ConstR8(_) | LoadString(_) | LoadToken(_) => (0, true),
        LoadFunction(_) | LoadStatic(_) | LoadStaticAddress(_) => (0, true),
        Negate | Not | Convert { .. } | CheckFinite | LoadVirtualFunction(_) | LoadIndirect(_) => (1, true),
        LocalAlloc | LoadField(_) | LoadFieldAddress(_) | NewArray(_) | LoadLength => (1, true),
        Box(_) | Unbox(_) | UnboxAny(_) | CastClass(_) | IsInstance(_) => (1, true),
        MakeRefAny(_) | RefAnyValue(_) | RefAnyType => (1, true),
        Arithmetic(_) | Compare(_) | LoadElement(_) | LoadElementAddress(_) => (2, true),
    };
    depth.checked_sub(pops)?.checked_add(pushes.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn depths(bytes: &[u8], clauses: &[ExceptionClause]) -> Option<Depths> {
        measure(&cilc_metadata::decode(bytes).unwrap(), clauses, |_| None)
    }

    #[test]
    fn the_two_arms_of_a_conditional_start_from_one_depth() {
        // ldc.i4.1; ldarg.0; brtrue.s +3; ldc.i4.2; br.s +1; ldc.i4.3; add; ret
        let found = depths(&[0x17, 0x02, 0x2d, 3, 0x18, 0x2b, 1, 0x19, 0x58, 0x2a], &[]).unwrap();
        assert_eq!(found.after, [1, 2, 1, 2, 2, 2, 1, 0].map(Some));
        assert_eq!((found.max, found.peak), (2, Some(1)));
    }

    #[test]
    fn a_handler_starts_with_its_exception() {
        // leave.s +3; pop; leave.s +0; ret
        let kind = ClauseKind::Catch(cilc_metadata::Token(0x0100_0001));
        let clause = ExceptionClause { kind, protected: 0..2, handler: 2..5 };
        let found = depths(&[0xde, 3, 0x26, 0xde, 0, 0x2a], &[clause]).unwrap();
        assert_eq!((found.max, found.peak), (1, Some(1)));
    }

    #[test]
    fn invalid_code_has_no_depths() {
        // An empty stack popped; a loop that pushes; and code that runs off its end.
        for code in [&[0x26, 0x2a][..], &[0x17, 0x2b, 0xfd], &[0x00], &[]] {
            assert!(depths(code, &[]).is_none(), "{code:x?}");
        }
    }
}
