//! One emitted function as a [part](crate::parts). Its key has no names, and its symbols go by their numbers in that key.

use std::cell::RefCell;
use std::hash::Hash;

use cilc_ir::{EntityRef, Fingerprint, Function, Spelled, SymbolId, TraceOrigin};

use super::{Emitted, Emitter};
use crate::numbering::Numbering;
use crate::{Result, Reuse};

impl Emitter<'_> {
    pub(super) fn compile_or_reuse(&self, symbol: SymbolId, function: &Function, reuse: &mut Reuse) -> Result<Emitted> {
        let (key, numbering) = self.key(symbol, function);
        let part = reuse.part(key, || {
            let mut emitted = self.compile(symbol, function, false);
            emitted.rename_symbols(|id| SymbolId::new(numbering.of(id)));
            Ok(postcard::to_stdvec(&emitted)?)
        })?;
        let mut emitted: Emitted = postcard::from_bytes(&part)?;
        emitted.rename_symbols(|number| numbering.symbols()[number.index()]);
        Ok(emitted)
    }

    fn key(&self, symbol: SymbolId, function: &Function) -> (Fingerprint, Numbering) {
        let numbering = RefCell::new(Numbering::default());
        let mut digest = Spelled::new(|id| numbering.borrow_mut().add(id) as u32);
        (self.options, self.options.cpu.features(), self.program.callee_pops, self.symbols.is_library())
            .hash(&mut digest);
        self.symbols.of_the_runtime().chain([symbol]).for_each(|id| id.hash(&mut digest));
        (function.anonymous(), &function.annotations).hash(&mut digest);
        let inlined = function.inlined_calls.values().map(|call| self.program.frame_of(call.callee).map(|it| it.1));
        for origin in inlined.chain([Some(&function.trace_origin)]) {
            origin.and_then(TraceOrigin::exact_statements).hash(&mut digest);
        }
        numbering.borrow().symbols().iter().for_each(|&id| self.symbols.link(id).hash(&mut digest));
        (digest.fingerprint(), numbering.take())
    }
}

impl Emitted {
    fn rename_symbols(&mut self, rename: impl Fn(SymbolId) -> SymbolId) {
        let Emitted { symbol, code, inlined_calls, catches } = self;
        let relocations = code.relocations.iter_mut().map(|relocation| &mut relocation.symbol);
        let callees = inlined_calls.values_mut().map(|call| &mut call.callee);
        relocations
            .chain(callees)
            .chain(catches.values_mut().flatten())
            .chain([symbol])
            .for_each(|id| *id = rename(*id));
    }
}
