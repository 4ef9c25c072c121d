//! Finds a function in a relocatable object, and what its operands will refer to.

use std::collections::BTreeMap;

use cilc_ir::inspection::Inspection;
use iced_x86::{ConstantOffsets, Instruction, OpKind};
use object::read::elf::{ElfFile64, ElfSymbol64};
use object::{
    LittleEndian, Object, ObjectSection, ObjectSymbol, Relocation, RelocationTarget, SectionIndex, SymbolKind,
};

use super::{Reference, Target};
use crate::Error;

type Symbol<'a, 'file> = ElfSymbol64<'a, 'file, LittleEndian>;

/// An entry of a jump table is the distance from the table to its target.
const JUMP_TABLE_ENTRY: u64 = 4;

pub struct ObjectFile<'a> {
    inspection: &'a Inspection,
    file: ElfFile64<'a, LittleEndian>,
}

pub struct Function<'a> {
    pub bytes: &'a [u8],
    section: SectionIndex,
    address: u64,
    /// By offset in the function.
    relocations: BTreeMap<u64, Relocation>,
    jump_tables: &'a [(u32, Vec<u32>)],
}

impl<'a> ObjectFile<'a> {
    pub fn parse(inspection: &'a Inspection) -> Result<Self, Error> {
        Ok(ObjectFile { inspection, file: ElfFile64::parse(&*inspection.object)? })
    }

    pub fn function(&self, name: &str) -> Result<Function<'a>, Error> {
        let missing = || Error::NoCode(name.to_owned());
        let symbol = self.file.symbol_by_name(name).ok_or_else(missing)?;
        let section = self.file.section_by_index(symbol.section_index().ok_or_else(missing)?)?;
        let (address, size) = (symbol.address(), symbol.size());
        let report = self.inspection.functions.iter().find(|report| report.name == name);
        let own = section.relocations().filter(|(at, _)| (address..address + size).contains(at));
        Ok(Function {
            bytes: section.data_range(address, size)?.ok_or_else(missing)?,
            section: section.index(),
            address,
            relocations: own.map(|(at, relocation)| (at - address, relocation)).collect(),
            jump_tables: report.map_or(&[], |report| &report.jump_tables),
        })
    }

    pub fn reference(
        &self,
        function: &Function,
        inst: &Instruction,
        fields: &ConstantOffsets,
    ) -> Result<Option<Reference<'a>>, Error> {
        let Some((&at, relocation)) = function.relocations.range(inst.ip()..inst.next_ip()).next() else {
            return self.resolved_reference(function, inst);
        };
        let Some(symbol) = self.symbol_of(relocation)? else { return Ok(None) };
        let in_memory_operand = fields.has_displacement() && inst.ip() + fields.displacement_offset() as u64 == at;
        // The linker counts from the field, and the processor from the end of the instruction.
        let is_relative = if in_memory_operand { inst.is_ip_rel_memory_operand() } else { is_direct_branch(inst) };
        let addend = relocation.addend() + if is_relative { (inst.next_ip() - at) as i64 } else { 0 };

        let is_anonymous = symbol.kind() == SymbolKind::Section || symbol.name()?.starts_with(".L");
        let (target, addend) = match symbol.section_index().filter(|_| is_anonymous) {
            Some(section) => self.target_at(function, section, symbol.address().wrapping_add_signed(addend))?,
            None => (self.named(&symbol)?, addend),
        };
        Ok(Some(Reference { target, addend, in_memory_operand }))
    }

    /// The assembler leaves no relocation for a local function of the same section.
    fn resolved_reference(&self, function: &Function, inst: &Instruction) -> Result<Option<Reference<'a>>, Error> {
        let in_memory_operand = inst.is_ip_rel_memory_operand();
        let offset = match in_memory_operand {
            true => inst.ip_rel_memory_address(),
            false if is_direct_branch(inst) => inst.near_branch_target(),
            false => return Ok(None),
        };
        if offset < function.bytes.len() as u64 && !in_memory_operand && !inst.is_call_near() {
            return Ok(None);
        }
        if let Some((_, targets)) = function.jump_tables.iter().find(|&&(start, _)| u64::from(start) == offset) {
            return Ok(Some(Reference { target: Target::JumpTable(targets.clone()), addend: 0, in_memory_operand }));
        }
        let (target, addend) = self.target_at(function, function.section, function.address.wrapping_add(offset))?;
        Ok(Some(Reference { target, addend, in_memory_operand }))
    }

    fn target_at(&self, function: &Function, section: SectionIndex, address: u64) -> Result<(Target<'a>, i64), Error> {
        let holds = |symbol: &Symbol| {
            symbol.section_index() == Some(section)
                && (symbol.address()..symbol.address() + symbol.size()).contains(&address)
                && symbol.name().is_ok_and(|name| !name.starts_with(".L"))
        };
        if let Some(symbol) = self.file.symbols().find(holds) {
            return Ok((self.named(&symbol)?, (address - symbol.address()) as i64));
        }
        let targets = self.jump_table(function, section, address)?;
        if !targets.is_empty() {
            return Ok((Target::JumpTable(targets), 0));
        }
        let data = self.file.section_by_index(section)?.data()?;
        Ok((Target::Constant(data.get(address as usize..).unwrap_or_default()), 0))
    }

    fn jump_table(&self, function: &Function, section: SectionIndex, start: u64) -> Result<Vec<u32>, Error> {
        let entries: BTreeMap<_, _> = self.file.section_by_index(section)?.relocations().collect();
        let end = self.next_table(function, section, start)?;
        let mut targets = Vec::new();
        for at in (start..end).step_by(JUMP_TABLE_ENTRY as usize) {
            let Some(entry) = entries.get(&at) else { break };
            let Some(symbol) = self.symbol_of(entry)? else { break };
            let address = symbol.address().wrapping_add_signed(entry.addend()).wrapping_sub(at - start);
            let offset = address.wrapping_sub(function.address);
            if symbol.section_index() != Some(function.section) || offset > function.bytes.len() as u64 {
                break;
            }
            targets.push(offset as u32);
        }
        Ok(targets)
    }

    /// Tables lie end to end, so one ends where the next thing that any code refers to begins.
    fn next_table(&self, function: &Function, section: SectionIndex, start: u64) -> Result<u64, Error> {
        let mut end = self.file.section_by_index(section)?.size();
        for (_, relocation) in self.file.section_by_index(function.section)?.relocations() {
            if let Some(symbol) = self.symbol_of(&relocation)?.filter(|symbol| symbol.section_index() == Some(section))
            {
                // The address of a table is the last four bytes of a `lea`.
                let address = symbol.address().wrapping_add_signed(relocation.addend() + 4);
                end = if address > start { end.min(address) } else { end };
            }
        }
        Ok(end)
    }

    fn symbol_of(&self, relocation: &Relocation) -> Result<Option<Symbol<'a, '_>>, Error> {
        let RelocationTarget::Symbol(index) = relocation.target() else { return Ok(None) };
        Ok(Some(self.file.symbol_by_index(index)?))
    }

    fn named(&self, symbol: &Symbol<'a, '_>) -> Result<Target<'a>, Error> {
        let name = symbol.name()?;
        Ok(self.inspection.symbols.get(name).map_or(Target::Foreign(name), |&symbol| Target::Symbol(symbol)))
    }
}

fn is_direct_branch(inst: &Instruction) -> bool {
    inst.op0_kind() == OpKind::NearBranch64
}
