//! The three ways of placing fields: sequential, explicit and automatic. Pure arithmetic.
//!
//! Offsets count from the first field of the base-most class. They are 64 bits wide so that an
//! oversized type can be measured before it is rejected.

use std::collections::VecDeque;

use crate::layout_rules::Violation;
use crate::{Layout, POINTER_SIZE};

const WORD: u64 = POINTER_SIZE as u64;

#[derive(Clone, Copy)]
pub(crate) struct Member {
    pub layout: Layout,
    pub storage: Storage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Storage {
    /// A primitive, enum, pointer or reference: 1, 2, 4 or 8 bytes.
    Scalar,
    Struct,
}

/// What the base class and `[StructLayout]` contribute. Zero stands for an unset `Pack` or `Size`.
#[derive(Clone, Copy)]
pub(crate) struct Declared {
    pub start: u64,
    pub base_align: u32,
    pub packing: u32,
    pub size: u64,
}

impl Declared {
    fn packed(self, align: u32) -> u32 {
        if self.packing == 0 { align } else { align.min(self.packing) }
    }
}

pub(crate) struct Placement {
    /// One per member.
    pub offsets: Vec<u64>,
    pub size: u64,
    pub align: u32,
}

impl Placement {
    pub fn sequential(members: &[Member], declared: Declared) -> Self {
        let mut end = declared.start;
        let place = |member: &Member| {
            let offset = end.next_multiple_of(declared.packed(member.layout.align).into());
            end = offset + u64::from(member.layout.size);
            offset
        };
        Self::around(members, members.iter().map(place).collect(), declared)
    }

    /// Fails if the collector could not tell references from other data.
    pub fn explicit(members: &[Member], offsets: &[u32], declared: Declared) -> Result<Self, Violation> {
        let offsets = offsets.iter().map(|&offset| declared.start + u64::from(offset)).collect();
        let mut placement = Self::around(members, offsets, declared);
        let placed: Vec<_> =
            members.iter().map(|member| &member.layout).zip(placement.offsets.iter().copied()).collect();
        for (index, &field) in placed.iter().enumerate() {
            if placed[..=index].iter().any(|&earlier| endangers(field, earlier) || endangers(earlier, field)) {
                return Err(Violation::MisplacedReference(field.1));
            }
        }
        if members.iter().any(|member| !member.layout.references.is_empty()) {
            placement.size = placement.size.next_multiple_of(WORD);
            placement.align = POINTER_SIZE;
        }
        Ok(placement)
    }

    /// Finds the size and alignment for given offsets. A declared size is not rounded up.
    fn around(members: &[Member], offsets: Vec<u64>, declared: Declared) -> Self {
        let ends = members.iter().zip(&offsets).map(|(member, offset)| offset + u64::from(member.layout.size));
        let end = ends.fold(declared.start, u64::max);
        let align =
            declared.packed(members.iter().map(|member| member.layout.align).fold(declared.base_align, u32::max));
        let size = match declared.size {
            0 => end.next_multiple_of(align.into()),
            size => end.max(declared.start + size),
        };
        Self { offsets, size, align }
    }

    /// References first, then the other scalars by falling size, then structs in declaration order.
    pub fn automatic(members: &[Member], start: u64, is_struct: bool) -> Self {
        let mut scalars: [VecDeque<usize>; 4] = Default::default();
        for (index, member) in members.iter().enumerate().filter(|(_, member)| member.storage == Storage::Scalar) {
            scalars[member.layout.size.ilog2() as usize].push_back(index);
        }
        scalars[3].make_contiguous().sort_by_key(|&index| members[index].layout.references.is_empty());

        let mut order = fill_gap(&mut scalars, start);
        order.extend(scalars.iter().rev().flatten());
        order.extend((0..members.len()).filter(|&index| members[index].storage == Storage::Struct));

        let mut placement = Self { offsets: vec![0; members.len()], size: start, align: 1 };
        for index in order {
            let Member { layout, storage } = members[index];
            let align = if layout.references.is_empty() { layout.align } else { POINTER_SIZE };
            placement.offsets[index] = placement.size.next_multiple_of(align.into());
            placement.size = placement.offsets[index] + u64::from(layout.size);
            placement.align = placement.align.max(if storage == Storage::Scalar { POINTER_SIZE } else { align });
        }
        if is_struct {
            if placement.size <= WORD {
                placement.align = placement.size.next_power_of_two() as u32;
            } else if members.iter().any(|member| !member.layout.references.is_empty()) {
                placement.align = POINTER_SIZE;
            }
            placement.size = placement.size.next_multiple_of(placement.align.into());
        }
        placement
    }

    /// The selected pointers of the base class and of every member, in `copies` repetitions.
    pub fn pointer_offsets(
        &self,
        members: &[Member],
        select: fn(&Layout) -> &'static [u32],
        inherited: &[u32],
        copies: u32,
    ) -> Vec<u32> {
        let mut pointers = inherited.to_vec();
        for (member, &start) in members.iter().zip(&self.offsets) {
            for &at in select(&member.layout) {
                pointers.extend((0..copies).map(|copy| copy * self.size as u32 + start as u32 + at));
            }
        }
        pointers.sort_unstable();
        pointers.dedup();
        pointers
    }
}

/// Whether a reference or byref of a field is misaligned, or shares its bytes with something else in another field.
fn endangers((other, start): (&Layout, u64), (field, field_start): (&Layout, u64)) -> bool {
    [(field.references, other.references), (field.byrefs, other.byrefs)].into_iter().any(|(own, alike)| {
        own.iter().map(|&at| field_start + u64::from(at)).any(|pointer| {
            let overlaps = start < pointer + WORD && pointer < start + u64::from(other.size);
            let is_alike = || pointer >= start && alike.binary_search(&((pointer - start) as u32)).is_ok();
            pointer % WORD != 0 || (overlaps && !is_alike())
        })
    })
}

/// Takes the small scalars that go between the end of the base class and the first larger one.
/// `scalars` holds the members not yet placed, by the logarithm of their size.
fn fill_gap(scalars: &mut [VecDeque<usize>; 4], start: u64) -> Vec<usize> {
    let mut fillers = Vec::new();
    let mut position = start;
    let mut class = 0;
    while class < 3 {
        if !position.is_multiple_of(2 << class) {
            let has_larger = scalars[class + 1..].iter().any(|queue| !queue.is_empty());
            let fitting = (0..=class).rev().find(|&smaller| !scalars[smaller].is_empty());
            let Some(fitting) = fitting.filter(|_| has_larger) else { break };
            class = fitting;
            fillers.extend(scalars[class].pop_front());
            position = position.next_multiple_of(1 << class) + (1 << class);
        }
        class += 1;
    }
    fillers
}
