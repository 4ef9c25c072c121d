//! Takes a unit through lowering, the pipeline and code generation.

use std::sync::Once;

use cilc_ir::{Program, Tier};
use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::module::FlagBehavior;
use inkwell::targets::{CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetMachine, TargetTriple};

use crate::joining::Joined;
use crate::lower::{self, Workspace};
use crate::names::{Spelling, object_name};
use crate::numbering::Numbering;
use crate::parts::Bytes;
use crate::plan::{self, Backend};
use crate::trace::ObjectFile;
use crate::trace::chunk::Chunk;
use crate::{Error, OptLevel, Options, Result, Reuse, Unit, pipeline, raw, trace};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Object,
    /// AT&T syntax, for GNU `as`.
    Assembly,
    /// As it is just before code generation.
    LlvmIr,
}

/// Compiles the whole program to one file. Only an object has the table that names frames in stack traces.
pub fn emit(program: &Program, options: &Options, format: Format) -> Result<Vec<u8>> {
    let unit = plan::single_unit(program, options);
    match format {
        Format::Object => unit.finish(unit.compile(None)?),
        Format::Assembly => compile(&unit, format, Spelling::Assembly),
        Format::LlvmIr => compile(&unit, format, Spelling::Object),
    }
}

impl Unit<'_> {
    /// The costly part of making the unit's object. LLVM recurses deeply, so the thread needs a large stack.
    ///
    /// The result is the same with and without `reuse`.
    pub fn compile(&self, mut reuse: Option<&mut Reuse>) -> Result<Vec<u8>> {
        match self.backend {
            Backend::Emitter => return self.emit(reuse),
            Backend::Packer => return Ok(self.pack()),
            Backend::Llvm => {}
        }
        let mut objects = Vec::new();
        for part in self.parts() {
            let numbering = Numbering::new(&part);
            let object = || compile(&part, Format::Object, part.spelling(&numbering));
            objects.push(match reuse.as_deref_mut().filter(|_| part.has_code() && !part.is_described()) {
                Some(reuse) => reuse.part(part.key_of_part(), object)?,
                None => object()?,
            });
        }
        match self.is_described() {
            true => self.join(&Vec::from_iter(objects.iter().map(Vec::as_slice))),
            false => Ok(postcard::to_stdvec(&Vec::from_iter(objects.iter().map(|object| Bytes(object))))?),
        }
    }

    /// Makes an ELF object of what was compiled for any unit that has this one's key.
    pub fn finish(&self, compiled: Vec<u8>) -> Result<Vec<u8>> {
        if self.is_described() || self.backend != Backend::Llvm {
            Ok(compiled)
        } else {
            self.join(&postcard::from_bytes::<Vec<&[u8]>>(&compiled)?)
        }
    }

    /// Takes an object for each part.
    fn join(&self, objects: &[&[u8]]) -> Result<Vec<u8>> {
        let (mut joined, mut chunk) = (Joined::default(), Chunk::default());
        for (part, &object) in self.parts().iter().zip(objects) {
            let (file, numbering) = (ObjectFile::parse(object)?, Numbering::new(part));
            let spelling = part.spelling(&numbering);
            let rename = |name: &str| Some(object_name(&self.program.symbols[spelling.numbered_symbol(name)?]));
            let start = joined.add(&file, self.is_described(), &rename)?;
            trace::add_functions(&mut chunk, &file, part, spelling, start)?;
        }
        Ok(joined.finish(chunk.has_functions().then(|| chunk.finish())))
    }

    fn has_code(&self) -> bool {
        self.members.iter().any(|member| self.program.function(member.symbol).is_some())
    }

    /// That which LLVM sees. Names could not be put into DWARF afterwards.
    pub(crate) fn spelling<'n>(&self, numbering: &'n Numbering) -> Spelling<'n> {
        if self.is_described() { Spelling::Object } else { Spelling::Numbered(numbering) }
    }
}

fn compile(unit: &Unit, format: Format, spelling: Spelling) -> Result<Vec<u8>> {
    let _span = tracing::debug_span!("unit", name = unit.name(), members = unit.members.len()).entered();
    let context = Context::create();
    let workspace = Workspace::new(&context);
    let machine = optimize(&workspace, unit, format, spelling)?;
    match format {
        Format::Object => generate(&workspace, &machine, FileType::Object),
        Format::Assembly => generate(&workspace, &machine, FileType::Assembly),
        Format::LlvmIr => Ok(workspace.module.print_to_string().to_bytes().to_vec()),
    }
}

/// Fills the module and takes it through the pipeline. Gives the machine to generate its code with.
pub(crate) fn optimize(
    workspace: &Workspace,
    unit: &Unit,
    format: Format,
    spelling: Spelling,
) -> Result<TargetMachine> {
    let machine = target_machine(unit)?;
    let Workspace { module, context, .. } = workspace;
    module.set_triple(&machine.get_triple());
    module.set_data_layout(&machine.get_target_data().get_data_layout());
    // The second flag would make every thread-local variable the executable's own.
    let is_library = !unit.program.interface.is_empty();
    for flag in ["PIC Level"].into_iter().chain((!is_library).then_some("PIE Level")) {
        module.add_basic_value_flag(flag, FlagBehavior::Warning, context.i32_type().const_int(2, false));
    }

    let traces_inlining = format == Format::Object
        && (unit.options.opt_level != OptLevel::O0 || unit.has_inlined_calls() || unit.has_il_offsets());
    lower::lower(workspace, unit, spelling, traces_inlining || unit.is_described())?;
    if cfg!(debug_assertions) {
        module.verify()?;
    }
    pipeline::run(workspace, unit, &machine)?;
    if is_library {
        crate::passes::library::run(module, unit.program);
    }
    if cfg!(debug_assertions) {
        module.verify()?;
    }
    Ok(machine)
}

pub(crate) fn generate(workspace: &Workspace, machine: &TargetMachine, file_type: FileType) -> Result<Vec<u8>> {
    Ok(raw::bytes_of(&machine.write_to_memory_buffer(&workspace.module, file_type)?).to_vec())
}

pub(crate) fn set_up() {
    static SET_UP: Once = Once::new();
    SET_UP.call_once(|| {
        Target::initialize_x86(&InitializationConfig::default());
        raw::set_global_options(pipeline::GLOBAL_OPTIONS);
    });
}

fn target_machine(unit: &Unit) -> Result<TargetMachine> {
    set_up();
    let level = match (unit.options.opt_level, unit.tier) {
        (OptLevel::O0, _) => OptimizationLevel::None,
        (_, Tier::Cold) => OptimizationLevel::Less,
        _ => OptimizationLevel::Default,
    };
    let triple = TargetTriple::create("x86_64-unknown-linux-gnu");
    let (cpu, features) = unit.options.cpu.llvm_target();
    Target::from_triple(&triple)?
        .create_target_machine(&triple, &cpu, &features, level, RelocMode::PIC, CodeModel::Small)
        .ok_or_else(|| Error::Llvm(format!("cannot generate code for {cpu}")))
}
