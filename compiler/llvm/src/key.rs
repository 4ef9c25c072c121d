//! The content key of a unit: a hash of everything that lowering reads, with symbols by number instead of by id.

use std::cell::RefCell;
use std::hash::Hash;

use cilc_ir::{Definition, Fingerprint, Spelled};

use crate::Unit;
use crate::emitted::Symbols;
use crate::lower::declared_size;
use crate::numbering::Numbering;
use crate::plan::Backend;

impl Unit<'_> {
    /// Tables are not, since packing them takes little longer than finding them would.
    pub fn is_cacheable(&self) -> bool {
        self.backend != Backend::Packer
    }

    /// Cacheable units with equal keys give equal code, as long as the compiler is the same.
    pub fn key(&self) -> Option<[u8; 32]> {
        match self.backend {
            Backend::Llvm => Some(blake3::hash(&self.read_by_llvm()).into()),
            Backend::Emitter => Some(self.key_for_emitter()),
            Backend::Packer => None,
        }
    }

    /// The emitter writes the names and the trace table itself, so they count.
    fn key_for_emitter(&self) -> [u8; 32] {
        let (program, symbols, numbering) =
            (self.program, Symbols::of(self.program), RefCell::new(Numbering::default()));
        let mut digest = Spelled::new(|id| numbering.borrow_mut().add(id) as u32);
        (self.options, self.options.cpu.features(), program.callee_pops, symbols.is_library()).hash(&mut digest);
        for member in &self.members {
            (member.symbol, member.linkage, program.function(member.symbol)).hash(&mut digest);
        }
        for &id in numbering.borrow().symbols() {
            (program.symbols.get(id).map(|it| &it.name), symbols.is_ours(id), symbols.link(id), program.frame_of(id))
                .hash(&mut digest);
        }
        blake3::hash(&digest.bytes).into()
    }

    /// For one of [`Self::parts`].
    pub(crate) fn key_of_part(&self) -> Fingerprint {
        Fingerprint::of(&self.read_by_llvm())
    }

    fn read_by_llvm(&self) -> Vec<u8> {
        let numbering = Numbering::new(self);
        let mut digest = Spelled::new(|id| numbering.of(id) as u32);
        let spelling = self.spelling(&numbering);
        let target = (inkwell::support::get_llvm_version(), self.options.cpu.llvm_target());
        (self.options, target, self.tier, self.program.callee_pops, self.members.len()).hash(&mut digest);
        self.program.interface.is_empty().hash(&mut digest);
        for member in &self.members {
            (member.linkage, member.for_size).hash(&mut digest);
            match &self.program.symbols[member.symbol].definition {
                Definition::Function(function) => function.anonymous().hash(&mut digest),
                Definition::Data(data) => (data.size, &data.bytes, &data.pointers).hash(&mut digest),
                _ => {}
            }
        }
        let is_described = self.is_described();
        for &id in &self.frames {
            let frame = self.program.frame_of(id);
            let statements = frame.map(|(_, origin)| (origin.detail.is_some(), origin.exact_statements()));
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
        digest.bytes
    }
}
