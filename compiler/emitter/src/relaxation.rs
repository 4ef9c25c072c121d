//! Gives each branch its short form if that reaches, once all the code has been written with long ones.

use smallvec::SmallVec;

const SHORT_BRANCH: u32 = 2;

/// An instruction that may have a shorter form.
pub struct Candidate {
    pub offset: u32,
    pub length: u32,
    pub form: Form,
}

pub enum Form {
    /// With the opcode of the short form, and the offset of the target.
    Branch(u8, u32),
    Bytes(SmallVec<[u8; 4]>),
}

/// Where the code has moved to: the end of each instruction that shrank, and the bytes saved up to there.
#[derive(Default)]
pub struct Shifts(Vec<(u32, u32)>);

impl Shifts {
    pub fn apply(&self, offset: u32) -> u32 {
        offset - self.0[..self.0.partition_point(|&(end, _)| end <= offset)].last().map_or(0, |&(_, saved)| saved)
    }

    fn of(candidates: &[Candidate]) -> Shifts {
        let shift = |saved: &mut u32, Candidate { offset, length, form }: &Candidate| {
            *saved += length - if let Form::Bytes(bytes) = form { bytes.len() as u32 } else { SHORT_BRANCH };
            Some((offset + length, *saved))
        };
        Shifts(candidates.iter().scan(0, shift).collect())
    }

    fn short_distance(&self, branch: &Candidate, target: u32) -> Option<i8> {
        i8::try_from(i64::from(self.apply(target)) - i64::from(self.apply(branch.offset + branch.length))).ok()
    }
}

/// Leaves the candidates that it has shortened, by rising offset.
pub fn shorten(code: &mut Vec<u8>, candidates: &mut Vec<Candidate>) -> Shifts {
    candidates.sort_unstable_by_key(|candidate| candidate.offset);
    // All start out short. One that has to grow may push the target of another out of reach.
    let shifts = loop {
        let (shifts, count) = (Shifts::of(candidates), candidates.len());
        candidates.retain(|it| !matches!(it.form, Form::Branch(_, to) if shifts.short_distance(it, to).is_none()));
        if candidates.len() == count {
            break shifts;
        }
    };
    let (mut shorter, mut copied) = (Vec::with_capacity(code.len()), 0);
    for candidate in candidates {
        shorter.extend_from_slice(&code[copied..candidate.offset as usize]);
        match candidate.form {
            Form::Bytes(ref bytes) => shorter.extend_from_slice(bytes),
            Form::Branch(opcode, target) => {
                shorter.extend([opcode, shifts.short_distance(candidate, target).expect("it was kept") as u8])
            }
        }
        copied = (candidate.offset + candidate.length) as usize;
    }
    shorter.extend_from_slice(&code[copied..]);
    *code = shorter;
    shifts
}

#[cfg(test)]
mod tests {
    use super::*;

    fn jump(offset: u32, target: u32) -> Candidate {
        Candidate { offset, length: 5, form: Form::Branch(0xEB, target) }
    }

    #[test]
    fn a_branch_reaches_because_the_one_that_it_crosses_shrinks() {
        let mut code = vec![0x90; 140];
        let shifts = shorten(&mut code, &mut vec![jump(0, 135), jump(5, 0)]);
        assert_eq!((&code[..5], code.len()), (&[0xEB, 127, 0xEB, -4i8 as u8, 0x90][..], 134));
        assert_eq!([0, 5, 135].map(|offset| shifts.apply(offset)), [0, 2, 129]);
    }

    #[test]
    fn one_that_stays_long_keeps_another_so() {
        let mut candidates = vec![jump(0, 135), jump(5, 300)];
        shorten(&mut vec![0x90; 300], &mut candidates);
        assert!(candidates.is_empty());
    }
}
