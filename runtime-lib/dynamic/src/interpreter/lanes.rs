//! Operations on vectors, and the IR's builtins. They mean what [`cilc_eval::vectors`] says, lane by lane.

use cilc_eval::vectors::{self, Typed};
use cilc_ir::{Op, Ty};
use smallvec::SmallVec;

use super::execute::{Frame, read, write};
use super::routine::Cell;

/// In a cell, a vector is laid out as in memory, and one of `Bool` has a byte for each lane.
pub struct Computation {
    /// Only says what to do: its own operands are not used.
    pub op: Op,
    pub operands: Vec<(Ty, Cell)>,
    pub result: (Ty, Cell),
}

impl Computation {
    /// # Safety
    /// The frame has the cells.
    #[inline(never)]
    pub unsafe fn run(&self, frame: Frame) {
        let lanes_of = |ty: Ty, cell: Cell| {
            let size = if ty.is_vector() { ty.lane().size() } else { 8 };
            (0..ty.lane_count()).map(move |lane| (frame.address(cell.plus(lane * size)), size as u8))
        };
        let fetch = |&(ty, cell): &(Ty, Cell)| {
            // SAFETY: by the contract.
            Typed { ty, lanes: lanes_of(ty, cell).map(|(address, size)| unsafe { read(address, size) }).collect() }
        };
        let operands: SmallVec<[Typed; 3]> = self.operands.iter().map(fetch).collect();
        let (ty, cell) = self.result;
        let result = vectors::compute(&self.op, ty, &operands)
            .unwrap_or_else(|fault| panic!("{:?} has no result: {fault}", self.op));
        for ((address, size), &bits) in lanes_of(ty, cell).zip(&result) {
            // SAFETY: by the contract.
            unsafe { write(address, size, bits) };
        }
    }
}
