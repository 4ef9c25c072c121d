//! The content key of a unit: a hash of everything that lowering reads, with symbols by name instead of by id.

use std::hash::{Hash, Hasher};

use cilc_ir::{Definition, EntityRef, Function, Op, Operand, SymbolId};
use rustc_hash::FxHashMap;

use crate::Unit;

impl Unit<'_> {
    /// Units with equal keys give equal objects, as long as the compiler is the same.
    pub fn key(&self) -> [u8; 32] {
        let mut digest = Digest::default();
        let mut numbering = Numbering::default();
        let target = (inkwell::support::get_llvm_version(), self.options.cpu.llvm_target());
        (self.options, target, self.tier, self.tail_calls, self.members.len()).hash(&mut digest);
        self.program.interface.is_empty().hash(&mut digest);
        for member in &self.members {
            (numbering.local(member.symbol), member.linkage, member.inline, member.for_size).hash(&mut digest);
            self.program.debug.functions[member.symbol].hash(&mut digest);
            match &self.program.symbols[member.symbol].definition {
                Definition::Function(function) => numbering.renumbered(function).hash(&mut digest),
                Definition::Data(data) => {
                    (&data.bytes, data.pointers.len()).hash(&mut digest);
                    for pointer in &data.pointers {
                        (pointer.offset, numbering.local(pointer.target), pointer.addend).hash(&mut digest);
                    }
                }
                _ => {}
            }
        }
        if self.has_source() {
            self.program.debug.types.hash(&mut digest);
        }
        for &id in &numbering.order {
            let symbol = &self.program.symbols[id];
            (&symbol.name, symbol.exported, std::mem::discriminant(&symbol.definition)).hash(&mut digest);
            match &symbol.definition {
                Definition::Function(function) => (&function.signature, function.cold).hash(&mut digest),
                Definition::Data(data) => (data.storage, data.size, data.align).hash(&mut digest),
                Definition::ExternalFunction(signature) => signature.hash(&mut digest),
                Definition::ExternalData { thread_local } => thread_local.hash(&mut digest),
                Definition::Unused => {}
            }
        }
        blake3::hash(&digest.0).into()
    }
}

pub fn digest_of(value: impl Hash) -> [u8; 32] {
    let mut digest = Digest::default();
    value.hash(&mut digest);
    blake3::hash(&digest.0).into()
}

/// Numbers symbols in the order that the unit mentions them.
#[derive(Default)]
struct Numbering {
    locals: FxHashMap<SymbolId, SymbolId>,
    order: Vec<SymbolId>,
}

impl Numbering {
    fn local(&mut self, id: SymbolId) -> SymbolId {
        *self.locals.entry(id).or_insert_with(|| {
            self.order.push(id);
            SymbolId::new(self.order.len() - 1)
        })
    }

    fn renumber(&mut self, operand: &mut Operand) {
        if let Operand::Symbol(id) = operand {
            *id = self.local(*id);
        }
    }

    fn renumbered(&mut self, function: &Function) -> Function {
        let mut function = function.clone();
        for block in function.blocks.values_mut() {
            block.catches.iter_mut().flatten().for_each(|id| *id = self.local(*id));
            for inst in &mut block.insts {
                inst.op.for_each_operand_mut(&mut |operand| self.renumber(operand));
                match &mut inst.op {
                    Op::Check { thrower: id, .. } | Op::Dispatch { selector: id, .. } => *id = self.local(*id),
                    Op::EnsureInitialized { state, initializer } => {
                        (*state, *initializer) = (self.local(*state), self.local(*initializer));
                    }
                    _ => {}
                }
            }
            block.terminator.for_each_operand_mut(&mut |operand| self.renumber(operand));
        }
        function
    }
}

/// Collects the bytes, since BLAKE3 is much faster on one long input than on many short ones.
#[derive(Default)]
struct Digest(Vec<u8>);

impl Hasher for Digest {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        u64::from_le_bytes(std::array::from_fn({
            let hash = blake3::hash(&self.0);
            move |index| hash.as_bytes()[index]
        }))
    }
}
