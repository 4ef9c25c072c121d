//! The escape summary of a function: what it does with each of its pointers.
//!
//! Whether a parameter escapes often depends on the argument, since the callee may make a virtual call on it or invoke
//! it as a delegate. So a summary keeps those uses as they are, and the caller decides.

use cilc_ir::inspection::Escape;
use cilc_ir::{Call, Function, Inst, Op, Operand, Position, SymbolId, Terminator, Ty, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::sources::{Address, Source, Sources};

#[derive(Default)]
pub struct Summary {
    /// By the value or slot that the pointer is an offset from.
    uses: FxHashMap<Operand, Vec<Use>>,
    /// The values that are new objects, with the class of each if that is a constant.
    allocations: FxHashMap<ValueId, Option<SymbolId>>,
    pub calls: Vec<CallSite>,
}

pub struct Use {
    /// `None` if it is not a constant.
    pub offset: Option<i64>,
    pub at: Position,
    pub kind: UseKind,
}

/// A size is `None` if it is not a constant.
pub enum UseKind {
    /// It may be this value too.
    Merged(ValueId),
    /// What it points to is loaded. `result` is `None` unless that is a pointer.
    Read {
        size: u32,
        result: Option<ValueId>,
    },
    /// What it points to is changed, perhaps to the address of a symbol.
    Written {
        size: Option<u64>,
        symbol: Option<SymbolId>,
    },
    /// What it points to is copied there.
    Copied {
        size: Option<u64>,
        to: Address,
    },
    /// The pointer itself is stored there.
    Stored(Address),
    Passed(Argument),
    /// What it points to is loaded and passed, to code that is loaded from `code_offset` of the same object.
    Invoked {
        argument: Argument,
        code_offset: i64,
    },
    Returned(usize),
    /// A high operation reads its type word.
    Examined,
    Escapes(Escape),
}

#[derive(Clone, Copy)]
pub struct Argument {
    /// A position in [`Summary::calls`].
    pub call: usize,
    pub index: usize,
}

pub struct CallSite {
    pub callee: Callee,
    /// `None` for a tail call, whose results are the function's own.
    pub results: Option<SmallVec<[ValueId; 2]>>,
}

#[derive(Clone, Copy)]
pub enum Callee {
    Direct(SymbolId),
    /// With the index of `this` among the arguments.
    Virtual {
        selector: SymbolId,
        receiver: Option<usize>,
    },
    Unknown,
}

struct Summarizer<'a> {
    function: &'a Function,
    sources: Sources,
    walkers: FxHashSet<ValueId>,
    summary: Summary,
    at: Position,
}

impl Summary {
    pub fn of(function: &Function) -> Summary {
        let sources = Sources::of(function);
        let mut this = Summarizer {
            function,
            walkers: walkers(function, &sources),
            sources,
            summary: Summary::default(),
            at: Position::default(),
        };
        for block in function.blocks.values() {
            block.insts.iter().for_each(|inst| this.read_inst(inst));
            this.at = block.terminator_at;
            this.read_terminator(&block.terminator);
        }
        this.summary
    }

    pub fn uses(&self, root: Operand) -> &[Use] {
        self.uses.get(&root).map_or(&[], Vec::as_slice)
    }

    /// Whether every pointer to this memory comes from `root`.
    pub fn is_local(&self, root: Operand) -> bool {
        matches!(root, Operand::Slot(_)) || root.as_value().is_some_and(|value| self.allocations.contains_key(&value))
    }

    pub fn class_of(&self, root: Operand) -> Option<SymbolId> {
        *self.allocations.get(&root.as_value()?)?
    }
}

/// The loop variables that go from one object to another. In a frame, the first object would outlive its turn, and
/// keep alive every link that is added behind it.
fn walkers(function: &Function, sources: &Sources) -> FxHashSet<ValueId> {
    let (mut passed, mut walkers) = (FxHashSet::default(), FxHashSet::default());
    for id in function.reverse_postorder() {
        passed.insert(id);
        if let Terminator::Jump(target, args) = &function.blocks[id].terminator
            && passed.contains(target)
        {
            let moves_on = |&(&param, &arg): &(&ValueId, &Operand)| sources.address(arg).root != Operand::Value(param);
            walkers.extend(function.blocks[*target].params.iter().zip(args).filter(moves_on).map(|(&param, _)| param));
        }
    }
    walkers
}

impl Summarizer<'_> {
    fn add(&mut self, pointer: Operand, kind: UseKind) {
        let Address { root, offset } = self.sources.address(pointer);
        if self.function.type_of(pointer) == Ty::Ptr && matches!(root, Operand::Value(_) | Operand::Slot(_)) {
            self.summary.uses.entry(root).or_default().push(Use { offset, at: self.at, kind });
        }
    }

    fn read_inst(&mut self, inst: &Inst) {
        let (function, result) = (self.function, inst.results.first().copied());
        self.at = inst.at;
        match (&inst.op, result) {
            (Op::Offset { .. } | Op::Compare(..) | Op::KeepAlive(_), _) => {}
            (&Op::NewObject { method_table, .. } | &Op::NewArray { method_table, .. }, Some(result)) => {
                self.summary.allocations.insert(result, method_table.as_symbol());
            }
            (&Op::Load(address, _), Some(result)) => {
                let ty = function.values[result];
                self.add(address, UseKind::Read { size: ty.size(), result: (ty == Ty::Ptr).then_some(result) });
            }
            (&Op::Store { address: Operand::Slot(slot), .. }, _) if function.slots[slot].retention.is_some() => {}
            (&Op::Store { address, value, .. }, _) => {
                self.add(
                    address,
                    UseKind::Written { size: Some(function.type_of(value).size().into()), symbol: value.as_symbol() },
                );
                self.add(value, UseKind::Stored(self.sources.address(address)));
            }
            (&Op::Copy { to, from, size, .. }, _) => {
                self.add(to, UseKind::Written { size: size.as_unsigned(), symbol: None });
                self.add(from, UseKind::Copied { size: size.as_unsigned(), to: self.sources.address(to) });
            }
            (&Op::Fill { to, size, .. }, _) => {
                self.add(to, UseKind::Written { size: size.as_unsigned(), symbol: None })
            }
            (&Op::Select { if_true, if_false, .. }, Some(result)) => {
                [if_true, if_false].into_iter().for_each(|operand| self.add(operand, UseKind::Merged(result)))
            }
            (&Op::Dispatch { object, .. }, _) => self.add(object, UseKind::Examined),
            (&Op::IsInstance { object, .. }, Some(result)) => {
                self.add(object, UseKind::Examined);
                self.add(object, UseKind::Merged(result));
            }
            (Op::Call(call), _) => self.read_call(call, Some(inst.results.clone())),
            (Op::Atomic { .. } | Op::CompareExchange { .. }, _) => {
                inst.op.for_each_operand(&mut |&operand| self.add(operand, UseKind::Escapes(Escape::Stored)))
            }
            (other, _) => {
                other.for_each_operand(&mut |&operand| self.add(operand, UseKind::Escapes(Escape::AddressTaken)))
            }
        }
    }

    fn read_terminator(&mut self, terminator: &Terminator) {
        match terminator {
            Terminator::Jump(target, args) => {
                let params = &self.function.blocks[*target].params;
                for (&arg, &param) in args.iter().zip(params) {
                    let walks = self.walkers.contains(&param);
                    self.add(arg, if walks { UseKind::Escapes(Escape::Merged) } else { UseKind::Merged(param) });
                }
            }
            Terminator::Return(results) => {
                results.iter().enumerate().for_each(|(index, &result)| self.add(result, UseKind::Returned(index)))
            }
            Terminator::TailCall(call) => self.read_call(call, None),
            other => other.for_each_operand(&mut |&operand| self.add(operand, UseKind::Escapes(Escape::Stored))),
        }
    }

    fn read_call(&mut self, call: &Call, results: Option<SmallVec<[ValueId; 2]>>) {
        let loaded_from = |sources: &Sources, operand| match sources.get(operand) {
            Source::Load(address, _) => Some((address, sources.address(address))),
            _ => None,
        };
        let code = loaded_from(&self.sources, call.callee).and_then(|(_, place)| Some((place.root, place.offset?)));
        for (index, &arg) in call.args.iter().enumerate().filter(|&(_, &arg)| self.function.type_of(arg) == Ty::Ptr) {
            let argument = Argument { call: self.summary.calls.len(), index };
            match loaded_from(&self.sources, arg).zip(code) {
                Some(((address, place), (delegate, code_offset))) if place.root == delegate => {
                    self.add(address, UseKind::Invoked { argument, code_offset })
                }
                _ => self.add(arg, UseKind::Passed(argument)),
            }
        }
        let callee = match (call.callee, self.sources.get(call.callee)) {
            (Operand::Symbol(callee), _) => Callee::Direct(callee),
            (_, Source::Dispatch { object, selector, .. }) => {
                Callee::Virtual { selector, receiver: call.args.iter().position(|&arg| arg == object) }
            }
            _ => Callee::Unknown,
        };
        self.summary.calls.push(CallSite { callee, results });
    }
}
