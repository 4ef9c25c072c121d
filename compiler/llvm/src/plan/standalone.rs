//! A unit apart from its program, so that another process can compile it.
//!
//! It gets a program of its own, whose ids are the unit's [numbers](crate::numbering). Of the symbols that the unit only
//! mentions, that program has what the unit's key covers, and the names. An edit elsewhere thus leaves it the same.

use cilc_ir::{Data, Definition, EntityRef, Function, Pointer, Program, Symbol, SymbolId, Tier};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::{Backend, Member, Unit, frames_of};
use crate::Options;
use crate::lower::declared_size;
use crate::numbering::Numbering;

/// The IR borrows names from the bytes that it is read from, so those must never be freed.
#[derive(Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub struct StandaloneUnit {
    program: Program,
    options: Options,
    /// What the options came to where the unit was planned.
    target: (String, String),
    backend: Backend,
    tier: Tier,
    members: Vec<Member>,
    name: String,
    cost: u64,
}

impl Unit<'_> {
    /// The result gives the same object as this unit.
    pub fn standalone(&self) -> StandaloneUnit {
        let (whole, numbering) = (self.program, Numbering::new(self));
        let renumber = |id| SymbolId::new(numbering.of(id));
        let members: FxHashSet<_> = self.members.iter().map(|member| member.symbol).collect();
        let frames: FxHashSet<_> = self.frames.iter().copied().collect();

        let mut program = Program { callee_pops: whole.callee_pops, ..Program::default() };
        for &id in numbering.symbols() {
            let Symbol { name, exported, definition, .. } = &whole.symbols[id];
            let mut definition =
                if members.contains(&id) { in_full(definition, &numbering) } else { declaration(definition) };
            if let (Definition::Function(copy), Some(original)) = (&mut definition, whole.function(id))
                && frames.contains(&id)
            {
                (copy.trace_name, copy.trace_origin) = (original.trace_name.clone(), original.trace_origin.clone());
            }
            program.symbols.push(Symbol { exported: *exported, ..Symbol::new(name.clone(), definition) });
        }
        // Only the names of these are read.
        for &id in &whole.interface {
            let export = Symbol::new(whole.symbols[id].name.clone(), Definition::Unused);
            program.interface.push(program.symbols.push(export));
        }
        if self.has_source() {
            for &id in &self.frames {
                program.debug.functions[renumber(id)] = whole.debug.functions[id].clone();
            }
            program.debug.types = whole.debug.types.clone();
        }
        StandaloneUnit {
            program,
            options: self.options,
            target: self.options.cpu.llvm_target(),
            backend: self.backend,
            tier: self.tier,
            members: self.members.iter().map(|&member| Member { symbol: renumber(member.symbol), ..member }).collect(),
            name: self.name.clone(),
            cost: self.cost,
        }
    }
}

impl StandaloneUnit {
    /// `None` if the unit is for the native processor, and this machine has another.
    pub fn unit(&self) -> Option<Unit<'_>> {
        (self.target == self.options.cpu.llvm_target()).then(|| Unit {
            program: &self.program,
            options: self.options,
            backend: self.backend,
            tier: self.tier,
            members: self.members.clone(),
            frames: frames_of(&self.program, &self.members),
            name: self.name.clone(),
            cost: self.cost,
        })
    }
}

fn in_full(definition: &Definition, numbering: &Numbering) -> Definition {
    match definition {
        Definition::Function(function) => {
            let mut copy = Function { trace_name: None, trace_origin: Default::default(), ..Function::clone(function) };
            copy.rename_symbols(|id| SymbolId::new(numbering.of(id)));
            Definition::Function(Box::new(copy))
        }
        Definition::Data(data) => {
            let renumber =
                |&pointer: &Pointer| Pointer { target: SymbolId::new(numbering.of(pointer.target)), ..pointer };
            Definition::Data(Data { pointers: data.pointers.iter().map(renumber).collect(), ..data.clone() })
        }
        other => other.clone(),
    }
}

fn declaration(definition: &Definition) -> Definition {
    match definition {
        Definition::Function(function) => Definition::Function(Box::new(Function {
            cold: function.cold,
            ..Function::new(function.signature.clone())
        })),
        Definition::Data(data) => {
            Definition::Data(Data { size: declared_size(data), bytes: Vec::new(), pointers: Vec::new(), ..*data })
        }
        other => other.clone(),
    }
}
