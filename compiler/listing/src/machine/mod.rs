//! A function's machine code, decoded from the object, with its relocations resolved and its control flow found.

mod constants;
mod flow;
mod object_file;
mod present;

use cilc_ir::SymbolId;
use cilc_ir::inspection::{FunctionReport, Inspection, MethodOffset};
use iced_x86::{Decoder, DecoderOptions, FlowControl, OpKind};

pub use self::flow::{Block, Loop};
use self::object_file::ObjectFile;
pub use self::present::{Syntax, present};
use crate::{Error, Names};

pub struct Code<'a> {
    pub bytes: &'a [u8],
    pub insts: Vec<Inst<'a>>,
    /// By address.
    pub blocks: Vec<Block>,
    /// A loop comes before those inside it.
    pub loops: Vec<Loop>,
}

pub struct Inst<'a> {
    /// Its address is its offset in the function.
    pub x86: iced_x86::Instruction,
    pub reference: Option<Reference<'a>>,
    pub origin: &'a [MethodOffset],
}

/// What an operand stands for, once the program is linked.
pub struct Reference<'a> {
    pub target: Target<'a>,
    pub addend: i64,
    /// Whether it is in the memory operand, rather than an immediate or the target of a jump.
    pub in_memory_operand: bool,
}

pub enum Target<'a> {
    Symbol(SymbolId),
    /// Of the runtime, the C library or LLVM.
    Foreign(&'a str),
    /// These bytes, and whatever follows them in their section.
    Constant(&'a [u8]),
    /// Offsets in the function.
    JumpTable(Vec<u32>),
}

impl<'a> Code<'a> {
    pub fn read(inspection: &'a Inspection, report: &'a FunctionReport, names: &Names) -> Result<Code<'a>, Error> {
        let file = ObjectFile::parse(inspection)?;
        let function = file.function(&report.name)?;
        let mut decoder = Decoder::new(64, function.bytes, DecoderOptions::NONE);
        let mut insts = Vec::new();
        while decoder.can_decode() {
            let x86 = decoder.decode();
            let fields = decoder.get_constant_offsets(&x86);
            let origins = &report.origins[..report.origins.partition_point(|&(start, _)| u64::from(start) <= x86.ip())];
            let origin = origins.last().map_or(&[][..], |(_, origin)| origin);
            insts.push(Inst { x86, reference: file.reference(&function, &x86, &fields)?, origin });
        }
        let mut blocks = flow::blocks(&insts, |inst| inst.never_returns(names));
        let loops = flow::loops(&mut blocks);
        Ok(Code { bytes: function.bytes, insts, blocks, loops })
    }

    pub fn insts_of(&self, block: &Block) -> &[Inst<'a>] {
        &self.insts[block.insts.clone()]
    }
}

impl Inst<'_> {
    pub fn offset(&self) -> u32 {
        self.x86.ip() as u32
    }

    /// Where in this function a direct jump goes.
    pub fn jump_target(&self) -> Option<u32> {
        let jumps =
            matches!(self.x86.flow_control(), FlowControl::ConditionalBranch | FlowControl::UnconditionalBranch);
        (jumps && self.reference.is_none()).then(|| self.x86.near_branch_target() as u32)
    }

    /// What it calls by name, or jumps to as a tail call.
    pub fn callee(&self) -> Option<&Target<'_>> {
        let reference = self.reference.as_ref()?;
        match (&reference.target, self.x86.flow_control()) {
            (_, FlowControl::Next) => None,
            // Through the global offset table.
            (Target::Foreign(_), _) => Some(&reference.target),
            _ => (self.x86.op0_kind() == OpKind::NearBranch64).then_some(&reference.target),
        }
    }

    fn never_returns(&self, names: &Names) -> bool {
        match self.callee() {
            Some(&Target::Symbol(callee)) => match &names.compiled.program.symbols[callee].definition {
                // The helpers that throw end in a call to the unwinder, which their IL expects to return.
                cilc_ir::Definition::Function(function) => {
                    let name = names.of(callee);
                    function.signature.never_returns
                        || ["Helpers.Throw", "Helpers.Rethrow"].iter().any(|start| name.starts_with(start))
                }
                cilc_ir::Definition::ExternalFunction(signature) => signature.never_returns,
                _ => false,
            },
            Some(&Target::Foreign(name)) => name == cilc_abi::exception::RESUME,
            _ => false,
        }
    }
}
