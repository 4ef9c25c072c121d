//! Writes the new object. It has one section of each kind, and a zeroed one for each layer.

use std::collections::BTreeMap;
use std::mem::offset_of;

use anyhow::{Result, ensure};
use cilc_abi::packed_runtime::{Layer, NO_IMPORT, PAGE_SIZE, UNPACK};
use object::write::{self, Object, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, RelocationFlags, SectionFlags, SectionKind, SymbolFlags, SymbolKind,
    SymbolScope, elf,
};

use super::input::{Input, Kind, Relocation, Section, SectionId, SymbolId};
use super::layer::Contents;
use super::stages::{Stage, Stages};

/// The relocations that the linker resolves to a distance from the field, and need not change an instruction for.
const DIRECT: [u32; 2] = [elf::R_X86_64_PC32, elf::R_X86_64_PLT32];
const THROUGH_GOT: [u32; 3] = [elf::R_X86_64_GOTPCREL, elf::R_X86_64_GOTPCRELX, elf::R_X86_64_REX_GOTPCRELX];

#[derive(Clone, Copy)]
struct Place {
    section: write::SectionId,
    offset: u64,
}

struct Writer<'a> {
    input: &'a Input<'a>,
    stages: &'a Stages,
    object: Object<'static>,
    by_kind: BTreeMap<Kind, write::SectionId>,
    places: BTreeMap<SectionId, Place>,
    layers: BTreeMap<Stage, PendingLayer>,
    symbols: BTreeMap<SymbolId, write::SymbolId>,
    /// By the function that each leads to.
    stubs: BTreeMap<SectionId, write::SymbolId>,
    /// The index of each, by its kind of relocation and its symbol.
    imports: BTreeMap<(u32, write::SymbolId), u16>,
}

struct PendingLayer {
    section: write::SectionId,
    record: Place,
    contents: Contents,
}

pub fn write(input: &Input, stages: &Stages, level: i32) -> Result<Vec<u8>> {
    let mut object = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
    object.add_section(Vec::new(), b".note.GNU-stack".to_vec(), SectionKind::Metadata);
    let (by_kind, places, layers, symbols, stubs, imports) = Default::default();
    let mut writer = Writer { input, stages, object, by_kind, places, layers, symbols, stubs, imports };
    input.sections.iter().for_each(|(&id, section)| writer.place(id, section));
    for (&id, section) in &input.sections {
        section.relocations.iter().try_for_each(|relocation| writer.relocate(id, relocation))?;
    }
    for (&id, symbol) in input.symbols.iter().filter(|(_, symbol)| symbol.place.is_some() && !symbol.name.is_empty()) {
        let own = writer.symbol(id);
        if symbol.is_export {
            let entry = writer.stub_for(Stage::Resident, id)?.unwrap_or(own);
            let entry = writer.object.symbol_mut(entry);
            (entry.name, entry.scope) = (symbol.name.into(), SymbolScope::Dynamic);
        }
    }
    writer.finish_layers(level)?;
    Ok(writer.object.write()?)
}

impl Writer<'_> {
    fn place(&mut self, id: SectionId, section: &Section) {
        let is_simple = |it: &Relocation| DIRECT.contains(&it.kind) || THROUGH_GOT.contains(&it.kind);
        let is_packed = self.stages[&id] != Stage::Resident
            && matches!(section.kind, Kind::Code | Kind::Constants)
            && section.relocations.iter().all(is_simple);
        let place = if is_packed {
            let layer = self.layer(self.stages[&id]);
            Place { section: layer.section, offset: layer.contents.add(section) }
        } else if matches!(section.kind, Kind::Zeroed | Kind::ThreadZeroed) {
            let zeroed = self.section(section.kind);
            Place { section: zeroed, offset: self.object.append_section_bss(zeroed, section.size, section.alignment) }
        } else {
            self.append(section.kind, section.bytes, section.alignment)
        };
        self.places.insert(id, place);
    }

    fn append(&mut self, kind: Kind, bytes: &[u8], alignment: u64) -> Place {
        let section = self.section(kind);
        Place { section, offset: self.object.append_section_data(section, bytes, alignment.max(1)) }
    }

    fn section(&mut self, kind: Kind) -> write::SectionId {
        *self.by_kind.entry(kind).or_insert_with(|| {
            let (name, form) = match kind {
                Kind::Code => (".text", SectionKind::Text),
                Kind::Constants => (".rodata", SectionKind::ReadOnlyData),
                Kind::Tables => (".data.rel.ro", SectionKind::Data),
                Kind::Variables => (".data", SectionKind::Data),
                Kind::Zeroed => (".bss", SectionKind::UninitializedData),
                Kind::ThreadVariables => (".tdata", SectionKind::Tls),
                Kind::ThreadZeroed => (".tbss", SectionKind::UninitializedTls),
                Kind::Initializers => (".init_array", SectionKind::Elf(elf::SHT_INIT_ARRAY)),
                Kind::Frames => (".eh_frame", SectionKind::ReadOnlyData),
            };
            let section = self.object.add_section(Vec::new(), name.into(), form);
            if kind == Kind::Initializers {
                let sh_flags = (elf::SHF_ALLOC | elf::SHF_WRITE).into();
                self.object.section_mut(section).flags = SectionFlags::Elf { sh_flags };
            }
            section
        })
    }

    fn layer(&mut self, stage: Stage) -> &mut PendingLayer {
        if !self.layers.contains_key(&stage) {
            let name = format!(".bss.cilc_layer{}", stage as u8);
            let section = self.object.add_section(Vec::new(), name.into(), SectionKind::UninitializedData);
            let record = self.append(Kind::Variables, &[0; size_of::<Layer>()], align_of::<Layer>() as u64);
            self.layers.insert(stage, PendingLayer { section, record, contents: Contents::default() });
        }
        self.layers.get_mut(&stage).expect("it was just added")
    }

    fn place_of(&self, symbol: SymbolId) -> Option<Place> {
        let (section, offset) = self.input.symbols[&symbol].place?;
        Some(self.places[&section].plus(offset as usize))
    }

    fn symbol(&mut self, id: SymbolId) -> write::SymbolId {
        let (old, place) = (&self.input.symbols[&id], self.place_of(id));
        *self.symbols.entry(id).or_insert_with(|| {
            let kind = match (old.kind, place) {
                (SymbolKind::Section | SymbolKind::Unknown, Some(_)) => SymbolKind::Label,
                (kind, _) => kind,
            };
            let weak = old.is_weak && place.is_none();
            self.object.add_symbol(write::Symbol { weak, ..new_symbol(old.name, kind, place, old.size) })
        })
    }

    /// Where code of this stage must go for a function of a later one. `None` if it can go there directly.
    fn stub_for(&mut self, from: Stage, function: SymbolId) -> Result<Option<write::SymbolId>> {
        let symbol = &self.input.symbols[&function];
        let Some((section, offset)) = symbol.place.filter(|(section, _)| self.stages[section] > from) else {
            return Ok(None);
        };
        let name = self.input.sections[&section].name;
        ensure!(offset == 0 && self.input.sections[&section].kind == Kind::Code, "{name} is not one function");
        if let Some(&stub) = self.stubs.get(&section) {
            return Ok(Some(stub));
        }
        let (record, target) = (self.layer(self.stages[&section]).record, self.places[&section]);
        let unpack = self.place_of(self.input.export(UNPACK)?).expect("an export is defined");
        // Each instruction is its start, what its field leads to, and its end.
        let instructions: [(&[u8], Place, &[u8]); 5] = [
            (&[0x80, 0x3D], record.plus(offset_of!(Layer, is_unpacked)), &[0]), // cmp byte ptr [is_unpacked], 0
            (&[0x0F, 0x85], target, &[]),                                       // jne target
            (&[0x4C, 0x8D, 0x1D], record, &[]),                                 // lea r11, [record]
            (&[0xE8], unpack, &[]),                                             // call unpack
            (&[0xE9], target, &[]),                                             // jmp target
        ];
        let start = self.append(Kind::Code, &[], 16);
        for (opcode, operand, end) in instructions {
            let field = self.append(Kind::Code, &[opcode, &[0; 4], end].concat(), 1).plus(opcode.len());
            self.refer(field, elf::R_X86_64_PC32, operand, -4 - end.len() as i64)?;
        }
        let size = self.append(Kind::Code, &[], 1).offset - start.offset;
        let name = format!("{}.stub", name.trim_start_matches(".text."));
        let stub = self.object.add_symbol(new_symbol(&name, SymbolKind::Text, Some(start), size));
        self.stubs.insert(section, stub);
        Ok(Some(stub))
    }

    fn relocate(
        &mut self,
        section: SectionId,
        &Relocation { offset, kind, symbol, addend }: &Relocation,
    ) -> Result<()> {
        let (stage, field) = (self.stages[&section], self.places[&section].plus(offset as usize));
        let symbol = self.stub_for(stage, symbol)?.unwrap_or_else(|| self.symbol(symbol));
        let write::Symbol { section: home, value, .. } = *self.object.symbol(symbol);
        let direct = home.id().filter(|_| DIRECT.contains(&kind)).map(|section| Place { section, offset: value });
        if self.layers.get(&stage).is_none_or(|layer| layer.section != field.section) {
            return match direct {
                Some(target) => self.refer(field, elf::R_X86_64_PC32, target, addend),
                None => self.add_relocation(field, kind, symbol, addend),
            };
        }
        let (value, import) = match direct {
            // A call is left to a fix-up even within the layer, since all calls of one function then compress as one.
            Some(target) if target.section == field.section && self.input.sections[&section].kind != Kind::Code => {
                (target.offset as i64 + addend - field.offset as i64, None)
            }
            Some(target) => {
                let start = self.object.section_symbol(target.section);
                (target.offset as i64 + addend, Some((elf::R_X86_64_PC32, start)))
            }
            None if THROUGH_GOT.contains(&kind) => (addend, Some((elf::R_X86_64_GOTPCREL, symbol))),
            None => (addend, Some((kind, symbol))),
        };
        let next = self.imports.len();
        ensure!(next < NO_IMPORT.into(), "the layers have too many imports");
        let import = import.map(|import| *self.imports.entry(import).or_insert(next as u16));
        self.layer(stage).contents.set_field(field.offset, value, import)
    }

    fn refer(&mut self, field: Place, kind: u32, target: Place, addend: i64) -> Result<()> {
        let start = self.object.section_symbol(target.section);
        self.add_relocation(field, kind, start, target.offset as i64 + addend)
    }

    fn add_relocation(&mut self, field: Place, r_type: u32, symbol: write::SymbolId, addend: i64) -> Result<()> {
        let relocation =
            write::Relocation { offset: field.offset, symbol, addend, flags: RelocationFlags::Elf { r_type } };
        Ok(self.object.add_relocation(field.section, relocation)?)
    }

    fn finish_layers(&mut self, level: i32) -> Result<()> {
        let imports = self.append(Kind::Constants, &vec![0; self.imports.len() * size_of::<i32>()], 4);
        for ((kind, symbol), index) in std::mem::take(&mut self.imports) {
            self.add_relocation(imports.plus(usize::from(index) * size_of::<i32>()), kind, symbol, 0)?;
        }
        while let Some((stage, PendingLayer { section, record, contents })) = self.layers.pop_first() {
            let packed = contents.pack(level)?;
            self.object.append_section_bss(section, packed.room, PAGE_SIZE as u64);
            let (stream, stream_size) = (self.append(Kind::Constants, &packed.stream, 1), packed.stream.len() as u64);
            let name = format!("cilc_packed_layer{}", stage as u8);
            self.object.add_symbol(new_symbol(&name, SymbolKind::Data, Some(stream), stream_size));
            let addresses = [
                (offset_of!(Layer, start), Place { section, offset: 0 }),
                (offset_of!(Layer, stream), stream),
                (offset_of!(Layer, imports), imports),
            ];
            let next = self.layers.values().next().map(|next| (offset_of!(Layer, next), next.record));
            for (field, target) in addresses.into_iter().chain(next) {
                self.refer(record.plus(field), elf::R_X86_64_64, target, 0)?;
            }
            let numbers = [
                (offset_of!(Layer, size), packed.size),
                (offset_of!(Layer, fixup_count), packed.fixup_count),
                (offset_of!(Layer, stream_size), stream_size),
            ];
            let variables = self.object.section_mut(record.section).data_mut();
            for (field, number) in numbers {
                variables[record.plus(field).offset as usize..][..8].copy_from_slice(&number.to_le_bytes());
            }
        }
        Ok(())
    }
}

impl Place {
    fn plus(self, offset: usize) -> Place {
        Place { offset: self.offset + offset as u64, ..self }
    }
}

/// A local one, unless it has no place.
fn new_symbol(name: &str, kind: SymbolKind, place: Option<Place>, size: u64) -> write::Symbol {
    write::Symbol {
        name: name.into(),
        value: place.map_or(0, |place| place.offset),
        size,
        kind,
        scope: if place.is_some() { SymbolScope::Compilation } else { SymbolScope::Dynamic },
        weak: false,
        section: place.map_or(SymbolSection::Undefined, |place| SymbolSection::Section(place.section)),
        flags: SymbolFlags::None,
    }
}
