//! Functions, their blocks and their signatures.

use std::collections::BTreeMap;
use std::hash::Hash;

use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;
use strum::{Display, EnumString};

use crate::{
    Annotation, BlockId, Call, IlOffset, InlinedCall, InlinedCallId, Op, Operand, Position, SlotId, SymbolId,
    Terminator, Ty, ValueId,
};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(bound(deserialize = "'de: 'static")))]
pub struct Function {
    pub signature: Signature,
    pub inlining: Inlining,
    /// Runs once or only to report an error, so that size and compile time matter more than speed.
    pub cold: bool,
    /// A profile found that the program spends its time here.
    pub hot: bool,
    /// Not the application's own, but of a library, of which a program reaches much and runs little. This steers effort only.
    pub library: bool,
    pub usage: Usage,
    /// The optimiser decides this from the four above. If the importer has made it `Script`, it stays no higher.
    pub tier: Tier,
    /// Hot enough to inline into, but not to repay the time of the optimising backend.
    pub plain: bool,
    /// How many of the framework's virtual calls usually go here, if that is many.
    pub popularity: u32,
    /// The line that stands for this function in stack traces, without "at"; `None` hides it.
    pub trace_name: Option<String>,
    pub trace_origin: TraceOrigin,
    /// The type of every value. The first values are the parameters.
    pub values: PrimaryMap<ValueId, Ty>,
    pub annotations: BTreeMap<ValueId, Annotation>,
    pub slots: PrimaryMap<SlotId, Slot>,
    pub inlined_calls: PrimaryMap<InlinedCallId, InlinedCall>,
    /// The first block is the entry, and has no predecessors. The order says nothing else.
    pub blocks: PrimaryMap<BlockId, Block>,
}

/// What a library's function does in the programs that the framework's profile was made from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display, EnumString)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[strum(serialize_all = "snake_case")]
pub enum Usage {
    #[default]
    Unknown,
    /// It is the framework's, and none of the training programs ran it.
    Unseen,
    /// It runs, but not for long.
    Light,
    Heavy,
}

/// How much effort a function deserves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[strum(serialize_all = "snake_case")]
pub enum Tier {
    /// Runs once or only to throw, or is too large to optimise.
    Cold,
    /// Library code.
    Warm,
    /// A long function of the application that runs once, such as a `Main` that is a script. Only its loops are hot.
    Script,
    /// The application, and library code that is known or likely to be hot.
    #[default]
    Hot,
}

/// What a stack frame knows of its method besides the name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct TraceOrigin {
    /// The simple name, or `None` for the core library, whose methods are most of a small program.
    pub assembly: Option<&'static str>,
    /// The `method_flags` of the trace table.
    pub flags: u32,
    /// Absent from a program that only turns its stacks into text.
    pub detail: Option<Box<FrameDetail>>,
}

/// What `StackFrame` and `Exception.TargetSite` need to know of a method.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct FrameDetail {
    /// In the MethodDef table of its assembly.
    pub row: u32,
    /// Only in a closed program, which has no metadata to look the row up in.
    pub bare_name: Option<&'static str>,
    /// Where its statements start, rising. These are the only offsets that a frame reports.
    pub statements: Vec<IlOffset>,
    /// The program reads those offsets, so two statements must not share a call. That costs a little code.
    pub is_exact: bool,
}

/// Cuts a [`Function::trace_name`] into the type, the method and the parameters, each of which recurs in other names.
pub fn trace_name_parts(name: &str) -> [&str; 3] {
    let (path, parameters) = name.split_at(name.find('(').unwrap_or(name.len()));
    let (ty, method) = path.split_at(path.rfind('.').unwrap_or(0));
    [ty, method, parameters]
}

impl TraceOrigin {
    pub fn has_exact_offsets(&self) -> bool {
        self.detail.as_ref().is_some_and(|detail| detail.is_exact)
    }

    /// `None` unless it [has exact offsets](Self::has_exact_offsets).
    pub fn exact_statements(&self) -> Option<&[IlOffset]> {
        self.detail.as_ref().filter(|detail| detail.is_exact).map(|detail| &*detail.statements)
    }

    /// The start of the statement that holds an instruction.
    pub fn statement_at(&self, at: IlOffset) -> Option<IlOffset> {
        let statements = &self.detail.as_ref()?.statements;
        Some(statements[..statements.partition_point(|&start| start <= at)].last().copied().unwrap_or_default())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[strum(serialize_all = "snake_case")]
pub enum Inlining {
    Default,
    Aggressive,
    Never,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Signature {
    pub convention: Convention,
    pub params: Vec<Param>,
    /// At most three integers and two floats or vectors, so that all fit in registers.
    pub results: SmallVec<[Ty; 2]>,
    pub never_returns: bool,
    pub never_throws: bool,
    /// The result depends on the arguments alone, and a call does nothing else.
    pub pure: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Convention {
    #[default]
    Managed,
    /// The System V convention, over scalars that are already classified and widened to 32 bits.
    C,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Param {
    pub ty: Ty,
    pub role: ParamRole,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum ParamRole {
    Plain,
    /// Points to this many bytes of the caller's stack that nothing else refers to during the call: the copy of a
    /// large argument, or the place for a large result.
    Exclusive(u32),
    /// C only: points to this many bytes, which the call copies to the stack's argument area.
    ByValue(u32),
}

impl Signature {
    pub fn has_stack_arguments(&self) -> bool {
        // The widest vector takes four registers on the oldest processor.
        let registers = |ty: Ty| if ty.uses_vector_register() { ty.size().div_ceil(16) } else { 0 };
        let floats: u32 = self.params.iter().map(|param| registers(param.ty)).sum();
        floats > 8 || self.params.iter().filter(|param| !param.ty.uses_vector_register()).count() > 6
    }
}

impl Param {
    pub const fn plain(ty: Ty) -> Param {
        Param { ty, role: ParamRole::Plain }
    }
}

/// Stack memory that starts out with arbitrary contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Slot {
    pub size: u32,
    pub align: u32,
    /// Set if the slot is only ever loaded and stored as this type.
    pub scalar: Option<Ty>,
    pub variable: Option<Variable>,
    /// Set if the slot is there for the collector to find: it is stored to, and never loaded.
    pub retention: Option<Retention>,
}

/// Why a slot keeps an object alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[strum(serialize_all = "snake_case")]
pub enum Retention {
    /// The program has pinned the object, so every store must reach the slot.
    Pin,
    /// Unoptimised code would still have the object in a variable. Code that runs often need not store it.
    Hold,
}

impl Slot {
    pub fn scalar(ty: Ty) -> Slot {
        Slot { size: ty.size(), align: ty.size(), scalar: Some(ty), variable: None, retention: None }
    }
}

/// The CIL variable that a slot holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Variable {
    Argument(u16),
    Local(u16),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Block {
    pub params: Vec<ValueId>,
    pub insts: Vec<Inst>,
    pub terminator: Terminator,
    pub terminator_at: Position,
    /// The landing block for exceptions thrown here. It uses no value that this block's instructions define.
    pub unwind: Option<BlockId>,
    /// Set for a landing block, which only exceptions enter: the catch descriptors of all enclosing handlers,
    /// innermost first. The first pass reads them; the second pass enters every landing block on its way.
    pub catches: Option<Vec<SymbolId>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Inst {
    pub op: Op,
    pub results: SmallVec<[ValueId; 2]>,
    pub at: Position,
}

impl Block {
    /// One that is empty and `Unreachable`.
    pub fn new(unwind: Option<BlockId>, at: Position) -> Block {
        Block {
            params: Vec::new(),
            insts: Vec::new(),
            terminator: Terminator::Unreachable,
            terminator_at: at,
            unwind,
            catches: None,
        }
    }

    /// Each call among its instructions, and then its tail call.
    pub fn calls(&self) -> impl Iterator<Item = (&Call, Position)> {
        let inner = self.insts.iter().filter_map(|inst| match &inst.op {
            Op::Call(call) => Some((&**call, inst.at)),
            _ => None,
        });
        inner.chain(match &self.terminator {
            Terminator::TailCall(call) => Some((&**call, self.terminator_at)),
            _ => None,
        })
    }
}

impl Function {
    pub const ENTRY: BlockId = BlockId::ENTRY;

    pub fn has_vectors(&self) -> bool {
        self.values.values().any(|ty| ty.is_vector())
    }

    /// For one that is not cold. The emitter saves wide registers round calls and clears their upper halves, which only
    /// cold code can afford.
    pub fn suits_emitter(&self) -> bool {
        (self.tier == Tier::Warm || self.plain) && !self.has_vectors()
    }

    /// One with no blocks yet.
    pub fn new(signature: Signature) -> Function {
        Function {
            values: signature.params.iter().map(|param| param.ty).collect(),
            signature,
            inlining: Inlining::Default,
            cold: false,
            hot: false,
            library: false,
            usage: Usage::Unknown,
            plain: false,
            popularity: 0,
            tier: Tier::default(),
            trace_name: None,
            trace_origin: TraceOrigin::default(),
            annotations: BTreeMap::new(),
            slots: PrimaryMap::new(),
            inlined_calls: PrimaryMap::new(),
            blocks: PrimaryMap::new(),
        }
    }

    /// Keeps only what says which function it is, and what effort it gets.
    pub fn without_code(self) -> Function {
        let (values, annotations, slots, inlined_calls, blocks) = Default::default();
        Function { values, annotations, slots, inlined_calls, blocks, ..self }
    }

    /// Its settings, and then its code. That is all of it but its annotations, and what only a stack trace reads.
    pub fn anonymous(&self) -> (impl Hash, impl Hash) {
        let Function {
            signature,
            inlining,
            cold,
            hot,
            library,
            usage,
            tier,
            plain,
            popularity,
            trace_name: _,
            trace_origin: _,
            values,
            annotations: _,
            slots,
            inlined_calls,
            blocks,
        } = self;
        let settings = (signature, inlining, cold, hot, library, usage, tier, plain, popularity);
        (settings, (values, slots, inlined_calls, blocks))
    }

    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.values().flat_map(|block| &block.insts)
    }

    pub fn annotation(&self, operand: Operand) -> Option<&Annotation> {
        self.annotations.get(&operand.as_value()?)
    }

    pub fn type_of(&self, operand: Operand) -> Ty {
        match operand {
            Operand::Value(value) => self.values[value],
            Operand::Const(ty, _) => ty,
            Operand::Symbol(_) | Operand::Slot(_) => Ty::Ptr,
        }
    }

    pub fn inst_count(&self) -> usize {
        self.blocks.values().map(|block| block.insts.len() + 1).sum()
    }

    /// Whether its CIL makes a tail call that the C convention cannot guarantee. A thunk passes on its own arguments,
    /// so it matters only if some tail call in CIL passes as many.
    pub fn has_tail_call_on_stack(&self) -> bool {
        self.blocks.values().any(|block| {
            block.terminator_at.offset != IlOffset::default()
                && matches!(&block.terminator, Terminator::TailCall(call) if call.signature.has_stack_arguments())
        })
    }

    /// Visits, in order, every mention of a symbol that the code needs. Annotations and inlined calls need none.
    pub fn for_each_symbol(&self, visit: &mut impl FnMut(SymbolId)) {
        for block in self.blocks.values() {
            block.catches.iter().flatten().copied().for_each(&mut *visit);
            block.insts.iter().for_each(|inst| inst.op.for_each_symbol(visit));
            block.terminator.for_each_operand(&mut |operand| {
                if let Operand::Symbol(symbol) = *operand {
                    visit(symbol);
                }
            });
        }
    }
}
