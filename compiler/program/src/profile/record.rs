//! Instruments every function, and writes the record that tells the runtime where the counters are.

use std::mem::{offset_of, size_of};

use cilc_abi::profile::{CountedFunction, NOTE_TARGET, NamedTarget, ProfileRecord, START, Site};
use cilc_data::{Address, Writer};
use cilc_import::Context;
use cilc_ir::{Call, Definition, Function, Inst, Op, Operand, Program, SecondaryMap, Storage, Symbol, SymbolId};
use cilc_items::{Code, Item};
use cilc_profile::{Counting, Targets, counter_bytes, heading, il_of, runtime_signature, sites};
use cilc_reach::{Functions, Reached};
use cilc_types::AssemblyId;

use super::{Subject, fingerprint, subjects};

const RECORD: &str = "program.profile";

/// The symbols that instrumented code mentions. Reachability knows nothing of them, so they are defined last.
pub struct Instrumentation {
    subjects: Vec<Subject>,
    counted: Vec<Counted>,
    fingerprint: u64,
    record: SymbolId,
    start: SymbolId,
    note_target: SymbolId,
}

struct Counted {
    heading: String,
    sites: Vec<Site>,
    counters: SymbolId,
    counters_name: String,
}

impl Instrumentation {
    pub fn insert(
        cx: &Context,
        reached: &Reached,
        functions: &mut Functions,
        projects: &[AssemblyId],
    ) -> Instrumentation {
        let reserve = |name: &str| cx.symbol(Item::External(name.into()));
        let (subjects, [record, start, note_target]) =
            (subjects(cx, reached), [RECORD, START, NOTE_TARGET].map(reserve));
        let mut counted = Vec::new();
        for Subject { symbol, code, name } in &subjects {
            let Some(function) = functions[*symbol].as_deref_mut() else { continue };
            let (il, counters_name) = (il_of(cx, code), format!("{}.counters", name.name));
            let (sites, counters) = (sites(function, il), reserve(&counters_name));
            let [place, note_target] = [counters, note_target].map(Operand::Symbol);
            Counting { counters: place, note_target, targets: Targets::Code }.insert(function, il);
            if matches!(code, Code::RuntimeEntry(_)) {
                let call = Call {
                    callee: Operand::Symbol(start),
                    signature: runtime_signature(1),
                    args: vec![Operand::Symbol(record)],
                };
                let inst = Inst { op: Op::Call(Box::new(call)), results: Default::default(), at: Default::default() };
                function.blocks[Function::ENTRY].insts.insert(0, inst);
            }
            let is_framework =
                cx.item(*symbol).owner(cx.types).is_some_and(|ty| cx.is_platform(cx.types.type_assembly(ty)));
            counted.push(Counted { heading: heading(name, is_framework), sites, counters, counters_name });
        }
        Instrumentation {
            subjects,
            counted,
            fingerprint: fingerprint(cx, reached, projects),
            record,
            start,
            note_target,
        }
    }

    pub fn define_symbols(&self, program: &mut Program) {
        let record = self.record(&address_taken(program));
        let mut define = |id: SymbolId, name: String, group: String, definition| {
            program.symbols[id] = Symbol { group, ..Symbol::new(name, definition) };
        };
        define(self.record, RECORD.to_owned(), String::new(), Definition::Data(record.finish()));
        for (id, name, params) in [(self.start, START, 1), (self.note_target, NOTE_TARGET, 2)] {
            define(id, name.to_owned(), String::new(), Definition::ExternalFunction(runtime_signature(params)));
        }
        for counted in &self.counted {
            let zeroes = Writer::new(Storage::Writable, counter_bytes(&counted.sites));
            define(
                counted.counters,
                counted.counters_name.clone(),
                RECORD.to_owned(),
                Definition::Data(zeroes.finish()),
            );
        }
    }

    fn record(&self, address_taken: &SecondaryMap<SymbolId, bool>) -> Writer {
        let own = self.record;
        let mut record = Writer::new(Storage::Constant, size_of::<ProfileRecord>());
        record.u64(offset_of!(ProfileRecord, fingerprint), self.fingerprint);
        let places = record.table::<CountedFunction>(own, offset_of!(ProfileRecord, functions), self.counted.len());
        for (at, Counted { heading, sites, counters, .. }) in places.zip(&self.counted) {
            record.text(own, at + offset_of!(CountedFunction, heading), heading);
            record.pointer(at + offset_of!(CountedFunction, counters), Address(*counters, 0));
            for (at, site) in record.table::<Site>(own, at + offset_of!(CountedFunction, sites), sites.len()).zip(sites)
            {
                record.u32(at + offset_of!(Site, offset), site.offset);
                record.u32(at + offset_of!(Site, edges), site.edges);
            }
        }
        let targets = Vec::from_iter(self.subjects.iter().filter(|subject| address_taken[subject.symbol]));
        for (at, target) in
            record.table::<NamedTarget>(own, offset_of!(ProfileRecord, targets), targets.len()).zip(targets)
        {
            record.pointer(at + offset_of!(NamedTarget, code), Address(target.symbol, 0));
            record.text(own, at + offset_of!(NamedTarget, name), &target.name.to_string());
        }
        record
    }
}

/// Only these can be the targets of indirect calls. Listing the rest would keep code that is inlined everywhere.
fn address_taken(program: &Program) -> SecondaryMap<SymbolId, bool> {
    let mut taken = SecondaryMap::new();
    let mut note = |operand: &Operand| {
        if let Operand::Symbol(symbol) = *operand {
            taken[symbol] = true;
        }
    };
    // A selector that has one target is in no table.
    program.hierarchy.selectors.values().flatten().for_each(|&(_, target)| note(&Operand::Symbol(target)));
    for symbol in program.symbols.values() {
        match &symbol.definition {
            Definition::Data(data) => data.pointers.iter().for_each(|pointer| note(&Operand::Symbol(pointer.target))),
            Definition::Function(function) => {
                for block in function.blocks.values() {
                    for inst in &block.insts {
                        match &inst.op {
                            Op::Call(call) => call.args.iter().for_each(&mut note),
                            op => op.for_each_operand(&mut note),
                        }
                    }
                    block.terminator.for_each_operand(&mut note);
                }
            }
            _ => {}
        }
    }
    taken
}
