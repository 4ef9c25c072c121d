//! Makes a program count what it does, in the records of `cilc_abi::profile`.
//!
//! An edge is counted before its branch, by indexing the counters with the condition, so no block is added.

use std::mem::{offset_of, size_of};

use cilc_abi::profile::{CountedFunction, Histogram, NOTE_TARGET, NamedTarget, ProfileRecord, START};
use cilc_abi::program::Table;
use cilc_data::{Address, Writer};
use cilc_import::Context;
use cilc_ir::{
    Access, BinaryOp, Call, Convention, Conversion, Definition, Function, Inst, Op, Operand, Param, Position,
    Predicate, PrimaryMap, Program, Region, SecondaryMap, Signature, Storage, Symbol, SymbolId, Terminator, Ty,
    ValueId,
};
use cilc_items::{Code, Item};
use cilc_reach::{Functions, Reached};

use super::shape::{counted_edges, indirect_callee};
use super::{Subject, fingerprint, subjects};

const COUNTER_SIZE: usize = size_of::<u64>();
const RECORD: &str = "program.profile";

/// The symbols that instrumented code mentions. Reachability knows nothing of them, so they are defined last.
pub struct Instrumentation {
    /// Each function, with the data that holds its counters and then its histograms.
    counted: Vec<(Subject, SymbolId)>,
    fingerprint: u64,
    record: SymbolId,
    start: SymbolId,
    note_target: SymbolId,
}

impl Instrumentation {
    pub fn insert(cx: &Context, reached: &Reached, functions: &mut Functions) -> Instrumentation {
        let reserve = |name: &str| cx.symbol(Item::External(name.into()));
        let subjects = subjects(reached, functions);
        let mut this = Instrumentation {
            counted: Vec::new(),
            fingerprint: fingerprint(&subjects),
            record: reserve(RECORD),
            start: reserve(START),
            note_target: reserve(NOTE_TARGET),
        };
        for subject in subjects {
            let counters = reserve(&counters_name(&subject));
            let function = functions[subject.symbol].as_deref_mut().expect("a subject is a function");
            let starts = matches!(cx.item(subject.symbol), Item::Code(Code::RuntimeEntry(_)));
            this.count_in(function, &subject, counters, starts);
            this.counted.push((subject, counters));
        }
        this
    }

    fn count_in(&self, function: &mut Function, subject: &Subject, counters: SymbolId, starts: bool) {
        let (mut next_counter, mut next_histogram) = (1, 0);
        for (id, block) in function.blocks.iter_mut() {
            let mut code =
                Counting { values: &mut function.values, insts: Vec::new(), counters, at: Position::default() };
            if id == Function::ENTRY {
                if starts {
                    code.call(self.start, vec![Operand::Symbol(self.record)]);
                }
                code.increment(0, Operand::i64(0));
            }
            for inst in std::mem::take(&mut block.insts) {
                code.at = inst.at;
                if let Some(callee) = indirect_callee(&inst) {
                    let histogram = code.address(histogram_offset(subject, next_histogram));
                    code.call(self.note_target, vec![histogram, Operand::Value(callee)]);
                    next_histogram += 1;
                }
                code.insts.push(inst);
            }
            code.at = block.terminator_at;
            if let Some(edge) = code.edge_taken(&block.terminator) {
                code.increment(next_counter, edge);
                next_counter += counted_edges(&block.terminator);
            }
            block.insts = code.insts;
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
        for (subject, counters) in &self.counted {
            let zeroes = Writer::new(Storage::Writable, histogram_offset(subject, subject.shape.callees.len()));
            define(*counters, counters_name(subject), RECORD.to_owned(), Definition::Data(zeroes.finish()));
        }
    }

    fn record(&self, address_taken: &SecondaryMap<SymbolId, bool>) -> Writer {
        let own = self.record;
        let mut record = Writer::new(Storage::Constant, size_of::<ProfileRecord>());
        record.u64(offset_of!(ProfileRecord, fingerprint), self.fingerprint);
        let places = record.table::<CountedFunction>(own, offset_of!(ProfileRecord, functions), self.counted.len());
        let mut targets = Vec::new();
        for (at, (subject, counters)) in places.zip(&self.counted) {
            let name = Address(own, record.append_text(&subject.name) as u32);
            record.pointer(at + offset_of!(CountedFunction, name), name);
            record.u64(at + offset_of!(CountedFunction, shape), subject.shape.hash);
            for (field, start, count) in [
                (offset_of!(CountedFunction, counters), 0, subject.shape.counters),
                (offset_of!(CountedFunction, histograms), histogram_offset(subject, 0), subject.shape.callees.len()),
            ] {
                record.pointer(at + field + offset_of!(Table, entries), Address(*counters, start as u32));
                record.u64(at + field + offset_of!(Table, count), count as u64);
            }
            targets.extend(address_taken[subject.symbol].then_some((subject.symbol, name)));
        }
        let places = record.table::<NamedTarget>(own, offset_of!(ProfileRecord, targets), targets.len());
        for (at, (code, name)) in places.zip(targets) {
            record.pointer(at + offset_of!(NamedTarget, code), Address(code, 0));
            record.pointer(at + offset_of!(NamedTarget, name), name);
        }
        record
    }
}

fn counters_name(subject: &Subject) -> String {
    format!("{}.counters", subject.name)
}

fn histogram_offset(subject: &Subject, index: usize) -> usize {
    subject.shape.counters * COUNTER_SIZE + index * size_of::<Histogram>()
}

fn runtime_signature(params: usize) -> Signature {
    let params = vec![Param::plain(Ty::Ptr); params];
    Signature { convention: Convention::C, params, never_throws: true, ..Signature::default() }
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

/// The instructions of one block, as they are written again.
struct Counting<'a> {
    values: &'a mut PrimaryMap<ValueId, Ty>,
    insts: Vec<Inst>,
    counters: SymbolId,
    at: Position,
}

impl Counting<'_> {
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

    /// Adds one to the counter at `first + index`.
    fn increment(&mut self, first: usize, index: Operand) {
        let (base, access) = (self.address(first * COUNTER_SIZE), Access::of(Region::Static));
        let address = self.value(Op::Offset { base, index, scale: COUNTER_SIZE as u32, in_bounds: true }, Ty::Ptr);
        let count = self.value(Op::Load(address, access), Ty::I64);
        let value = self.value(Op::Binary(BinaryOp::Add, count, Operand::i64(1)), Ty::I64);
        self.effect(Op::Store { address, value, access });
    }

    fn address(&mut self, offset: usize) -> Operand {
        let (base, index) = (Operand::Symbol(self.counters), Operand::i64(offset as i64));
        self.value(Op::Offset { base, index, scale: 1, in_bounds: true }, Ty::Ptr)
    }

    fn call(&mut self, callee: SymbolId, args: Vec<Operand>) {
        let signature = runtime_signature(args.len());
        self.effect(Op::Call(Box::new(Call { callee: Operand::Symbol(callee), signature, args })));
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
