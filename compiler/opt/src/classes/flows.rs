//! Where one function's references flow. That depends on nothing but its code.
//!
//! The analysis tells apart neither the calls of a function nor the objects that have a field. All virtual calls of one
//! selector share each argument and result. Whatever it cannot follow, such as an array's element or what a delegate is
//! passed, has any class that its declared type allows.

use cilc_ir::{Annotation, Call, Function, Inst, Op, Operand, Region, SymbolId, Terminator, Ty, ValueId};
use rustc_hash::FxHashSet;

use crate::sources::{Source, Sources};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Flows {
    pub(super) value_count: u32,
    pub(super) flows: Vec<Flow>,
    /// The parameters, and the references that it loads or gets from calls.
    pub(super) brought_in: Vec<ValueId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) enum Flow {
    Copy(Holder, Holder),
    /// The holder gets the address of this symbol, which may be an object.
    Address(SymbolId, Holder),
    /// The value is a new object of this class.
    New(SymbolId, ValueId),
    Anything(Holder),
    /// The value has this declared type.
    Bound(SymbolId, ValueId),
    /// The address of this function, selector or static goes somewhere that is not followed.
    Expose(SymbolId),
    /// The same for some field that this class declares.
    ExposeField(SymbolId),
    /// The position of `this` among the arguments of a selector.
    Receiver(SymbolId, u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) enum Holder {
    Value(ValueId),
    OwnResult(u32),
    /// By function and position.
    Param(SymbolId, u32),
    Result(SymbolId, u32),
    Shared(Shared),
}

/// What functions have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) enum Shared {
    /// By the class that declares it, and its offset.
    Field(SymbolId, u32),
    Static(SymbolId),
    /// By selector and position.
    Argument(SymbolId, u32),
    Result(SymbolId, u32),
}

struct Reader<'f> {
    function: &'f Function,
    sources: Sources,
    flows: Vec<Flow>,
    exposed: FxHashSet<SymbolId>,
}

impl Flows {
    pub fn of(function: &Function) -> Flows {
        let mut reader =
            Reader { function, sources: Sources::of(function), flows: Vec::new(), exposed: FxHashSet::default() };
        reader.read();
        let params = function.values.keys().take(function.signature.params.len());
        let sources = function.insts().filter(|inst| matches!(inst.op, Op::Load(..) | Op::Call(_)));
        let results = sources.flat_map(|inst| &inst.results).copied().filter(|&it| function.values[it] == Ty::Ptr);
        let brought_in = params.chain(results).collect();
        Flows { value_count: function.values.len() as u32, flows: reader.flows, brought_in }
    }

    pub fn for_each_symbol_mut(&mut self, visit: &mut impl FnMut(&mut SymbolId)) {
        for flow in &mut self.flows {
            let symbols = match flow {
                Flow::Copy(from, to) => [from.symbol_mut(), to.symbol_mut()],
                Flow::Address(id, to) => [Some(id), to.symbol_mut()],
                Flow::Anything(to) => [None, to.symbol_mut()],
                Flow::New(id, _) | Flow::Bound(id, _) | Flow::Receiver(id, _) => [Some(id), None],
                Flow::Expose(id) | Flow::ExposeField(id) => [Some(id), None],
            };
            symbols.into_iter().flatten().for_each(&mut *visit);
        }
    }
}

impl Holder {
    fn symbol_mut(&mut self) -> Option<&mut SymbolId> {
        match self {
            Holder::Value(_) | Holder::OwnResult(_) => None,
            Holder::Param(id, _) | Holder::Result(id, _) => Some(id),
            Holder::Shared(Shared::Field(id, _) | Shared::Static(id)) => Some(id),
            Holder::Shared(Shared::Argument(id, _) | Shared::Result(id, _)) => Some(id),
        }
    }
}

impl Reader<'_> {
    fn read(&mut self) {
        let function = self.function;
        for (&value, annotation) in &function.annotations {
            if let &Annotation::Declared(ty) = annotation {
                self.flows.push(Flow::Bound(ty, value));
            }
        }
        for block in function.blocks.values() {
            block.insts.iter().for_each(|inst| self.read_inst(inst));
            match &block.terminator {
                Terminator::Jump(target, args) => {
                    let params = &function.blocks[*target].params;
                    args.iter().zip(params).for_each(|(&arg, &param)| self.assign(arg, Some(Holder::Value(param))));
                }
                Terminator::Return(results) => {
                    results.iter().zip(0..).for_each(|(&it, index)| self.assign(it, Some(Holder::OwnResult(index))))
                }
                Terminator::TailCall(call) => self.read_call(call, (0..).map(Holder::OwnResult)),
                other => other.for_each_operand(&mut |&operand| self.expose(operand)),
            }
        }
    }

    fn read_inst(&mut self, inst: &Inst) {
        let result = inst.results.iter().copied().find(|&result| self.function.values[result] == Ty::Ptr);
        let to = result.map(Holder::Value);
        match (&inst.op, result) {
            (Op::Call(call), _) => self.read_call(call, inst.results.iter().copied().map(Holder::Value)),
            (&Op::Load(address, access), Some(result)) => {
                let from = self.place(address, access.region);
                self.copy(from, Holder::Value(result))
            }
            // Reading a reference as a number changes nothing.
            (Op::Load(..), None) => {}
            (&Op::Store { address, value, access }, _) if self.function.type_of(value) == Ty::Ptr => {
                let place = self.place(address, access.region);
                self.assign(value, place)
            }
            (&Op::NewObject { method_table: Operand::Symbol(class), .. }, Some(result))
            | (&Op::NewArray { method_table: Operand::Symbol(class), .. }, Some(result)) => {
                self.flows.push(Flow::New(class, result))
            }
            (&Op::Select { if_true, if_false, .. }, Some(_)) => {
                [if_true, if_false].into_iter().for_each(|operand| self.assign(operand, to))
            }
            (&Op::IsInstance { object, tested, .. }, Some(result)) => {
                self.flows.push(Flow::Bound(tested, result));
                self.assign(object, to)
            }
            (op, _) => {
                op.for_each_operand(&mut |&operand| self.expose(operand));
                self.flows.extend(to.map(Flow::Anything));
            }
        }
    }

    fn read_call(&mut self, call: &Call, results: impl Iterator<Item = Holder>) {
        let callee = call.callee.as_symbol();
        let (selector, receiver) = match self.sources.get(call.callee) {
            Source::Dispatch { object, selector, .. } => {
                (Some(selector), call.args.iter().position(|&arg| arg == object).map(|index| index as u32))
            }
            _ => (None, None),
        };
        self.flows.extend(selector.zip(receiver).map(|(selector, index)| Flow::Receiver(selector, index)));
        for (&arg, index) in call.args.iter().zip(0..).filter(|&(_, index)| Some(index) != receiver) {
            let of_selector = selector.map(|selector| Holder::Shared(Shared::Argument(selector, index)));
            self.assign(arg, of_selector.or(callee.map(|callee| Holder::Param(callee, index))));
        }
        for ((_, to), index) in call.signature.results.iter().zip(results).zip(0..).filter(|it| *it.0.0 == Ty::Ptr) {
            let of_selector = selector.map(|selector| Holder::Shared(Shared::Result(selector, index)));
            self.copy(of_selector.or(callee.map(|callee| Holder::Result(callee, index))), to);
        }
    }

    /// The field or static that an access is to. Any other use of an address exposes what it points to.
    fn place(&mut self, address: Operand, region: Region) -> Option<Holder> {
        Some(Holder::Shared(match (address, self.function.annotation(address), region) {
            (Operand::Symbol(field), _, Region::Static) => Shared::Static(field),
            (_, Some(&Annotation::FieldOf(class)), Region::Field(offset)) => Shared::Field(class, offset),
            _ => {
                self.expose(address);
                return None;
            }
        }))
    }

    fn expose(&mut self, operand: Operand) {
        match (operand, self.sources.get(operand)) {
            (Operand::Symbol(symbol), _) | (_, Source::Dispatch { selector: symbol, .. }) => {
                self.flows.extend(self.exposed.insert(symbol).then_some(Flow::Expose(symbol)))
            }
            (_, Source::Offset { .. }) if let Some(&Annotation::FieldOf(class)) = self.function.annotation(operand) => {
                self.flows.push(Flow::ExposeField(class))
            }
            _ => {}
        }
    }

    /// From a holder, or from somewhere that is not followed.
    fn copy(&mut self, from: Option<Holder>, to: Holder) {
        self.flows.push(from.map_or(Flow::Anything(to), |from| Flow::Copy(from, to)));
    }

    /// To a holder, or to somewhere that is not followed.
    fn assign(&mut self, operand: Operand, to: Option<Holder>) {
        if self.function.type_of(operand) != Ty::Ptr || operand == Operand::NULL {
            return;
        }
        self.expose(operand);
        self.flows.extend(to.map(|to| match operand {
            Operand::Value(value) => Flow::Copy(Holder::Value(value), to),
            Operand::Symbol(symbol) => Flow::Address(symbol, to),
            _ => Flow::Anything(to),
        }));
    }
}
