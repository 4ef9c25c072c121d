//! The content key of a unit: a hash of everything that lowering reads, with symbols by number instead of by id.

use std::hash::{Hash, Hasher};

use cilc_ir::{Definition, EntityRef, Function, Op, Operand, SymbolId, TraceOrigin};

use crate::Unit;
use crate::lower::declared_size;
use crate::numbering::Numbering;
use crate::plan::Backend;

impl Unit<'_> {
    /// Only LLVM's units are, since making any other takes little longer than finding it would.
    pub fn is_cacheable(&self) -> bool {
        self.backend == Backend::Llvm
    }

    /// Cacheable units with equal keys give equal code, as long as the compiler is the same.
    pub fn key(&self) -> Option<[u8; 32]> {
        self.is_cacheable().then(|| self.digest())
    }

    fn digest(&self) -> [u8; 32] {
        let mut digest = Digest::default();
        let numbering = Numbering::new(self);
        let spelling = self.spelling(&numbering);
        let target = (inkwell::support::get_llvm_version(), self.options.cpu.llvm_target());
        (self.options, target, self.tier, self.program.callee_pops, self.members.len()).hash(&mut digest);
        self.program.interface.is_empty().hash(&mut digest);
        for member in &self.members {
            (member.linkage, member.for_size).hash(&mut digest);
            match &self.program.symbols[member.symbol].definition {
                Definition::Function(function) => anonymous(function, &numbering).hash(&mut digest),
                Definition::Data(data) => {
                    (data.size, &data.bytes, data.pointers.len()).hash(&mut digest);
                    for pointer in &data.pointers {
                        (pointer.offset, numbering.of(pointer.target), pointer.addend).hash(&mut digest);
                    }
                }
                _ => {}
            }
        }
        let is_described = self.is_described();
        for &id in &self.frames {
            let frame = self.program.frame_of(id);
            let statements = frame
                .and_then(|(_, origin)| origin.detail.as_ref())
                .map(|detail| detail.is_exact.then_some(&detail.statements));
            (
                spelling.of(self.program, id),
                &self.program.debug.functions[id],
                is_described.then_some(frame),
                statements,
            )
                .hash(&mut digest);
        }
        if self.has_source() {
            self.program.debug.types.hash(&mut digest);
        }
        for &id in numbering.needed_symbols() {
            let symbol = &self.program.symbols[id];
            (spelling.of(self.program, id), symbol.exported, std::mem::discriminant(&symbol.definition))
                .hash(&mut digest);
            match &symbol.definition {
                Definition::Function(function) => (&function.signature, function.cold).hash(&mut digest),
                Definition::Data(data) => (data.storage, declared_size(data), data.align).hash(&mut digest),
                Definition::ExternalFunction(signature) | Definition::Deferred(signature) => {
                    signature.hash(&mut digest)
                }
                Definition::ExternalData { thread_local } => thread_local.hash(&mut digest),
                Definition::Inlined { .. } | Definition::Unused => {}
            }
        }
        blake3::hash(&digest.0).into()
    }
}

/// A copy with numbers for symbols, and without what only the trace table reads.
pub(crate) fn anonymous(function: &Function, numbering: &Numbering) -> Function {
    let renumber = |id: &mut SymbolId| *id = SymbolId::new(numbering.of(*id));
    let mut renumber_operand = |operand: &mut Operand| {
        if let Operand::Symbol(id) = operand {
            renumber(id);
        }
    };
    let mut function = Function { trace_name: None, trace_origin: TraceOrigin::default(), ..function.clone() };
    function.inlined_calls.values_mut().for_each(|call| renumber(&mut call.callee));
    for block in function.blocks.values_mut() {
        block.catches.iter_mut().flatten().for_each(renumber);
        for inst in &mut block.insts {
            inst.op.for_each_operand_mut(&mut renumber_operand);
            match &mut inst.op {
                Op::Check { thrower: id, .. } => renumber(id),
                Op::EnsureInitialized { state, initializer } => [state, initializer].into_iter().for_each(renumber),
                _ => {}
            }
        }
        block.terminator.for_each_operand_mut(&mut renumber_operand);
    }
    function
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
