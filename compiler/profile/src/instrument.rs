//! Makes a function count what it does, in the records of `cilc_abi::profile`.
//!
//! An edge is counted before its branch, by indexing the counters with the condition, so no block is added.

use cilc_abi::profile::Histogram;
use cilc_ir::{
    Access, BinaryOp, Call, Convention, Conversion, Function, Inst, Op, Operand, Param, Position, Predicate,
    PrimaryMap, Region, SecondaryMap, Signature, Terminator, Ty, ValueId,
};

use crate::sites::{branch_site, indirect_callee};

const COUNTER_SIZE: usize = size_of::<u64>();

pub struct Counting {
    /// See [`cilc_abi::profile::CountedFunction::counters`].
    pub counters: Operand,
    /// [`cilc_abi::profile::NOTE_TARGET`].
    pub note_target: Operand,
    pub targets: Targets,
}

/// What the histogram of a virtual call holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Targets {
    Code,
    Classes,
}

impl Counting {
    pub fn insert(&self, function: &mut Function, il: &[u8]) {
        let mut receivers = SecondaryMap::new();
        for inst in function.insts().filter(|_| self.targets == Targets::Classes) {
            if let Op::Dispatch { object, .. } = inst.op {
                receivers[inst.results[0]] = Some(object);
            }
        }
        let branches = function.blocks.values().filter_map(|block| branch_site(block, il));
        let (mut next_counter, mut next_histogram) =
            (COUNTER_SIZE, COUNTER_SIZE + branches.map(|it| it.size()).sum::<usize>());
        for (id, block) in function.blocks.iter_mut() {
            let (values, counters) = (&mut function.values, self.counters);
            let mut code = Rewritten { values, insts: Vec::new(), counters, at: Position::default() };
            if id == Function::ENTRY {
                code.increment(0, Operand::i64(0));
            }
            for inst in std::mem::take(&mut block.insts) {
                code.at = inst.at;
                if let Some(callee) = indirect_callee(&inst) {
                    let class = receivers[callee]
                        .map(|object| code.value(Op::Load(object, Access::of(Region::TypeWord)), Ty::Ptr));
                    let histogram = code.address(next_histogram);
                    code.call(self.note_target, vec![histogram, class.unwrap_or(Operand::Value(callee))]);
                    next_histogram += size_of::<Histogram>();
                }
                code.insts.push(inst);
            }
            code.at = block.terminator_at;
            if let Some(site) = branch_site(block, il)
                && let Some(edge) = code.edge_taken(&block.terminator)
            {
                code.increment(next_counter, edge);
                next_counter += site.size();
            }
            block.insts = code.insts;
        }
    }
}

/// That of a function of the runtime's profiler.
pub fn runtime_signature(params: usize) -> Signature {
    let params = vec![Param::plain(Ty::Ptr); params];
    Signature { convention: Convention::C, params, never_throws: true, ..Signature::default() }
}

/// The instructions of one block, as they are written again.
struct Rewritten<'a> {
    values: &'a mut PrimaryMap<ValueId, Ty>,
    insts: Vec<Inst>,
    counters: Operand,
    at: Position,
}

impl Rewritten<'_> {
    /// The position, among the counted edges, of the one that the terminator is about to take.
    fn edge_taken(&mut self, terminator: &Terminator) -> Option<Operand> {
        let select = match *terminator {
            Terminator::Branch { condition, .. } => {
                Op::Select { condition, if_true: Operand::i64(0), if_false: Operand::i64(1) }
            }
            Terminator::Switch { index, ref targets, .. } => {
                let index = self.value(Op::Convert(Conversion::ZeroExtend, index), Ty::I64);
                let default = Operand::i64(targets.len() as i64);
                let condition = self.value(Op::Compare(Predicate::LtUn, index, default), Ty::Bool);
                Op::Select { condition, if_true: index, if_false: default }
            }
            _ => return None,
        };
        Some(self.value(select, Ty::I64))
    }

    /// Adds one to the counter that is `index` beyond the one at this offset.
    fn increment(&mut self, first: usize, index: Operand) {
        let (base, access) = (self.address(first), Access::of(Region::Static));
        let address = self.value(Op::Offset { base, index, scale: COUNTER_SIZE as u32, in_bounds: true }, Ty::Ptr);
        let count = self.value(Op::Load(address, access), Ty::I64);
        let value = self.value(Op::Binary(BinaryOp::Add, count, Operand::i64(1)), Ty::I64);
        self.effect(Op::Store { address, value, access });
    }

    fn address(&mut self, offset: usize) -> Operand {
        let (base, index) = (self.counters, Operand::i64(offset as i64));
        self.value(Op::Offset { base, index, scale: 1, in_bounds: true }, Ty::Ptr)
    }

    fn call(&mut self, callee: Operand, args: Vec<Operand>) {
        let signature = runtime_signature(args.len());
        self.effect(Op::Call(Box::new(Call { callee, signature, args })));
    }

    fn value(&mut self, op: Op, ty: Ty) -> Operand {
        let result = self.values.push(ty);
        self.insts.push(Inst { op, results: [result].into_iter().collect(), at: self.at });
        Operand::Value(result)
    }

    fn effect(&mut self, op: Op) {
        self.insts.push(Inst { op, results: Default::default(), at: self.at });
    }
}
