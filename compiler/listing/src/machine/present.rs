//! Turns decoded code into the text of the model.

use iced_x86::{Formatter, GasFormatter, IntelFormatter, MemorySizeOptions, OpKind, SymbolResolver, SymbolResult};
use rustc_hash::FxHashMap;

use super::flow::is_padding;
use super::{Block, Code, Inst, Reference, Target, constants};
use crate::Names;
use crate::model::{self, BlockRole, MachineCode};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Intel,
    Att,
}

/// The name of one operand of each instruction that has one, by address and whether it is the memory operand.
struct OperandNames(FxHashMap<(u64, bool), String>);

impl SymbolResolver for OperandNames {
    fn symbol(
        &mut self,
        inst: &iced_x86::Instruction,
        _: u32,
        operand: Option<u32>,
        address: u64,
        _: u32,
    ) -> Option<SymbolResult<'_>> {
        let name = self.0.get(&(inst.ip(), inst.op_kind(operand?) == OpKind::Memory))?;
        Some(SymbolResult::with_str(address, name))
    }
}

pub fn present(code: &Code, names: &Names, syntax: Syntax) -> MachineCode {
    let mut formatter = formatter(syntax, name_operands(code, names));
    let mut blocks = Vec::new();
    for index in display_order(&code.blocks) {
        let block = &code.blocks[index];
        let shown = code.insts_of(block).iter().filter(|inst| !is_padding(inst));
        let mut instructions: Vec<_> = shown.map(|inst| instruction(code, inst, names, &mut *formatter)).collect();
        if is_shared_thrower(code, block, names) {
            instructions.iter_mut().for_each(|instruction| (instruction.il, instruction.inlined) = (None, Vec::new()));
        }
        if !instructions.is_empty() || block.label.is_some() {
            let in_loop = block.in_loop.map(|each| &code.loops[each]);
            blocks.push(model::Block {
                label: block.name(),
                role: block.role,
                loop_depth: in_loop.map_or(0, |each| each.depth),
                starts_loop: in_loop.is_some_and(|each| each.header == index),
                instructions,
            });
        }
    }
    MachineCode { size: code.bytes.len() as u32, blocks }
}

/// One call serves all the checks that fail alike, so its position would mislead.
fn is_shared_thrower(code: &Code, block: &Block, names: &Names) -> bool {
    let first_call = code.insts_of(block).iter().find_map(Inst::callee);
    let name = if let Some(&Target::Symbol(callee)) = first_call { names.of(callee) } else { return false };
    block.label.is_some() && name.starts_with("Helpers.Throw") && name.ends_with("()")
}

/// A throw path that the code before it runs into has to stay where it is.
fn display_order(blocks: &[Block]) -> Vec<usize> {
    let mut is_last = vec![false; blocks.len()];
    for (index, pair) in blocks.windows(2).enumerate() {
        is_last[index + 1] = if pair[0].falls_through { is_last[index] } else { pair[1].role == BlockRole::Throw };
    }
    let mut order: Vec<_> = (0..blocks.len()).collect();
    order.sort_by_key(|&index| is_last[index]);
    order
}

fn formatter(syntax: Syntax, names: OperandNames) -> Box<dyn Formatter> {
    let mut formatter: Box<dyn Formatter> = match syntax {
        Syntax::Intel => Box::new(IntelFormatter::with_options(Some(Box::new(names)), None)),
        Syntax::Att => Box::new(GasFormatter::with_options(Some(Box::new(names)), None)),
    };
    let options = formatter.options_mut();
    options.set_rip_relative_addresses(syntax == Syntax::Att);
    options.set_gas_show_mnemonic_size_suffix(true);
    options.set_memory_size_options(MemorySizeOptions::Always);
    options.set_space_after_operand_separator(true);
    options.set_show_branch_size(false);
    options.set_number_base(iced_x86::NumberBase::Decimal);
    formatter
}

fn name_operands(code: &Code, names: &Names) -> OperandNames {
    let mut constants: Vec<*const u8> = Vec::new();
    let mut named = FxHashMap::default();
    for inst in &code.insts {
        if let Some(Reference { target, addend, in_memory_operand }) = &inst.reference {
            let name = match *target {
                Target::Symbol(symbol) => names.of(symbol),
                Target::Foreign(name) => name.to_owned(),
                Target::JumpTable(_) => "jump_table".to_owned(),
                Target::Constant(bytes) => {
                    let known = constants.iter().position(|&start| start == bytes.as_ptr());
                    constants.extend(known.is_none().then_some(bytes.as_ptr()));
                    format!("constant{}", known.map_or(constants.len(), |index| index + 1))
                }
            };
            let name = if *addend == 0 { name } else { format!("{name}{addend:+}") };
            named.insert((inst.x86.ip(), *in_memory_operand), name);
        } else if let Some(target) = inst.jump_target() {
            named.insert((inst.x86.ip(), false), label_at(code, target));
        }
    }
    OperandNames(named)
}

/// LLVM points a jump that cannot happen at the end of the function.
fn label_at(code: &Code, offset: u32) -> String {
    let block = code.blocks.binary_search_by_key(&offset, |block| code.insts[block.insts.start].offset());
    block.ok().and_then(|block| code.blocks[block].name()).unwrap_or_else(|| "unreachable".to_owned())
}

fn instruction(code: &Code, inst: &Inst, names: &Names, formatter: &mut dyn Formatter) -> model::Instruction {
    let x86 = &inst.x86;
    let (mut mnemonic, mut operands) = (String::new(), String::new());
    // A byte that is not extended is usually a mask or a selector.
    let is_byte = x86.op_kinds().any(|kind| kind == OpKind::Immediate8);
    formatter.options_mut().set_signed_immediate_operands(!is_byte);
    formatter.format_mnemonic(x86, &mut mnemonic);
    formatter.format_all_operands(x86, &mut operands);
    let comment = match inst.reference.as_ref().map(|reference| &reference.target) {
        Some(Target::Constant(data)) => constants::describe(x86, data),
        Some(Target::JumpTable(targets)) => {
            Some(targets.iter().map(|&target| label_at(code, target)).collect::<Vec<_>>().join(", "))
        }
        None if x86.op1_kind() == OpKind::Immediate64 => constants::as_double(x86.immediate64()),
        _ => None,
    };
    let bytes = &code.bytes[x86.ip() as usize..x86.next_ip() as usize];
    model::Instruction {
        offset: inst.offset(),
        bytes: bytes.iter().map(|byte| format!("{byte:02x}")).collect(),
        mnemonic,
        operands,
        comment,
        il: inst.origin.first().and_then(|position| Some(position.at?.0)),
        inlined: inst.origin.iter().skip(1).map(|position| names.of(position.function)).collect(),
    }
}
