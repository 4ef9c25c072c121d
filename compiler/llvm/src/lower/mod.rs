//! Translates a unit to an LLVM module. This file declares symbols; the others fill in their definitions.

pub mod annotations;
mod arithmetic;
mod builtins;
mod calls;
mod data;
mod debug_types;
mod deferred;
pub mod effects;
mod evex;
mod frames;
mod function;
mod locations;
pub mod markers;
mod memory;
mod saturation;
mod vector;
mod workspace;
mod x86;

use cilc_ir::{Convention, Definition, Function, ParamRole, Signature, SymbolId};
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::module::Linkage as LlvmLinkage;
use inkwell::types::{AnyType, FunctionType};
use inkwell::values::{FunctionValue, GlobalValue, PointerValue};
use inkwell::{GlobalVisibility, ThreadLocalMode};
use rustc_hash::FxHashMap;

pub use self::data::declared_size;
use self::locations::Locations;
pub use self::workspace::Workspace;
use crate::names::Spelling;
use crate::plan::{Linkage, Member};
use crate::{Error, OptLevel, Result, Unit};

/// LLVM's numbers for calling conventions.
pub const CCC: u32 = 0;
pub const TAILCC: u32 = 18;

/// All code is in one section, so that the addresses in an object's DWARF are unambiguous.
pub const CODE_SECTION: &str = ".text";

/// Fills the module. With `locations`, instructions say which IL they came from.
pub fn lower(workspace: &Workspace, unit: &Unit, spelling: Spelling, locations: bool) -> Result {
    let mut lowering = Lowering {
        workspace,
        unit,
        spelling,
        members: unit.members.iter().map(|member| (member.symbol, member)).collect(),
        globals: FxHashMap::default(),
        locations: locations.then(|| Locations::new(workspace, unit, spelling)),
    };
    let shared_attributes = lowering.shared_attributes();
    for member in &unit.members {
        lowering.global(member.symbol)?;
    }
    for member in &unit.members {
        let symbol = &unit.program.symbols[member.symbol];
        match &symbol.definition {
            Definition::Function(function) => lowering
                .define_function(member, function, &shared_attributes)
                .map_err(|problem| Error::Function { function: symbol.name.clone(), problem: Box::new(problem) })?,
            Definition::Data(data) => lowering.define_data(member, data)?,
            _ => {}
        }
    }
    lowering.define_deferred();
    if let Some(locations) = &lowering.locations {
        locations.finish();
    }
    Ok(())
}

struct Lowering<'a, 'ctx> {
    workspace: &'a Workspace<'ctx>,
    unit: &'a Unit<'a>,
    spelling: Spelling<'a>,
    members: FxHashMap<SymbolId, &'a Member>,
    globals: FxHashMap<SymbolId, Global<'ctx>>,
    locations: Option<Locations<'a, 'ctx>>,
}

#[derive(Clone, Copy)]
enum Global<'ctx> {
    Function(FunctionValue<'ctx>),
    Data(GlobalValue<'ctx>),
}

impl<'ctx> Global<'ctx> {
    fn value(self) -> GlobalValue<'ctx> {
        match self {
            Global::Function(function) => function.as_global_value(),
            Global::Data(data) => data,
        }
    }
}

impl<'ctx> Lowering<'_, 'ctx> {
    fn optimizes(&self) -> bool {
        self.unit.options.opt_level != OptLevel::O0
    }

    fn address_of(&mut self, id: SymbolId) -> Result<PointerValue<'ctx>> {
        Ok(self.global(id)?.value().as_pointer_value())
    }

    fn alignment_of(&self, id: SymbolId) -> u32 {
        if let Definition::Data(data) = &self.unit.program.symbols[id].definition { data.align.max(1) } else { 1 }
    }

    /// Declares the symbol when it is first mentioned. What this reads of a symbol must be in the unit's key.
    fn global(&mut self, id: SymbolId) -> Result<Global<'ctx>> {
        if let Some(&global) = self.globals.get(&id) {
            return Ok(global);
        }
        let Workspace { module, context, annotations, .. } = self.workspace;
        let symbol = &self.unit.program.symbols[id];
        let name = self.spelling.of(self.unit.program, id);
        let member = self.members.get(&id);
        let global = match &symbol.definition {
            Definition::Function(function) => {
                let declared = self.declare_function(&name, &function.signature);
                if function.cold && member.is_none_or(|member| member.for_size) {
                    declared.add_attribute(AttributeLoc::Function, annotations.flag("cold"));
                }
                Global::Function(declared)
            }
            Definition::ExternalFunction(signature) => {
                Global::Function(module.get_function(&name).unwrap_or_else(|| {
                    // LLVM would otherwise replace `pow` and its like by functions that round differently.
                    let declared = self.declare_function(&name, signature);
                    declared.add_attribute(AttributeLoc::Function, annotations.flag("nobuiltin"));
                    declared
                }))
            }
            Definition::Deferred(signature) => Global::Function(self.declare_function(&name, signature)),
            Definition::Data(data) => Global::Data(self.declare_data(&name, data, member.is_some())),
            Definition::ExternalData { thread_local } => {
                let declared = module.add_global(context.i8_type().array_type(0), None, &name);
                declared.set_thread_local_mode(thread_local.then_some(ThreadLocalMode::LocalExecTLSModel));
                Global::Data(declared)
            }
            Definition::Inlined { .. } | Definition::Unused => {
                return Err(Error::InvalidIr(format!("{name} is mentioned but not defined")));
            }
        };
        let ours = symbol.is_emitted();
        match member.map(|member| member.linkage) {
            Some(Linkage::Private) => global.value().set_linkage(LlvmLinkage::Internal),
            linkage if ours => {
                if linkage == Some(Linkage::Copy) {
                    global.value().set_linkage(LlvmLinkage::AvailableExternally);
                }
                global.value().set_visibility(GlobalVisibility::Hidden);
            }
            _ => {}
        }
        self.globals.insert(id, global);
        Ok(global)
    }

    fn declare_function(&self, name: &str, signature: &Signature) -> FunctionValue<'ctx> {
        let function = self.workspace.module.add_function(name, self.function_type(signature), None);
        function.set_call_conventions(self.convention(signature));
        self.signature_attributes(signature, |location, attribute| function.add_attribute(location, attribute));
        function
    }

    fn function_type(&self, signature: &Signature) -> FunctionType<'ctx> {
        self.workspace.function_type(signature.params.iter().map(|param| param.ty), &signature.results)
    }

    fn convention(&self, signature: &Signature) -> u32 {
        if signature.convention == Convention::Managed { TAILCC } else { CCC }
    }

    /// The attributes that a function and the calls to it have in common.
    fn signature_attributes(&self, signature: &Signature, add: impl Fn(AttributeLoc, Attribute)) {
        let Workspace { context, annotations, .. } = self.workspace;
        if signature.never_returns {
            add(AttributeLoc::Function, annotations.flag("noreturn"));
        }
        if signature.never_throws {
            add(AttributeLoc::Function, annotations.flag("nounwind"));
        }
        if signature.pure {
            add(AttributeLoc::Function, effects::Effects::NONE.attribute(annotations));
            add(AttributeLoc::Function, annotations.flag("willreturn"));
            add(AttributeLoc::Function, context.create_string_attribute(annotations::PURE, ""));
        }
        for (index, param) in signature.params.iter().enumerate() {
            let location = AttributeLoc::Param(index as u32);
            match param.role {
                ParamRole::Plain | ParamRole::Exclusive(0) => {}
                ParamRole::Exclusive(size) => {
                    add(location, annotations.flag("noalias"));
                    add(location, annotations.attribute("dereferenceable", size.into()));
                }
                ParamRole::ByValue(size) => {
                    let bytes = context.i8_type().array_type(size).as_any_type_enum();
                    add(location, context.create_type_attribute(Attribute::get_named_enum_kind_id("byval"), bytes));
                    add(location, annotations.attribute("align", 8));
                }
            }
        }
    }

    /// The attributes of every function that the unit defines.
    fn shared_attributes(&self) -> Vec<Attribute> {
        const ASYNCHRONOUS: u64 = 2;
        let (cpu, features) = self.unit.options.cpu.llvm_target();
        let frame_pointer = if self.unit.program.callee_pops { "all" } else { "none" };
        let strings = [
            ("target-cpu", cpu.as_str()),
            ("target-features", &features),
            ("probe-stack", "inline-asm"),
            ("frame-pointer", frame_pointer),
        ];
        let strings = strings.map(|(key, value)| self.workspace.context.create_string_attribute(key, value));
        strings.into_iter().chain([self.workspace.annotations.attribute("uwtable", ASYNCHRONOUS)]).collect()
    }

    fn define_function(&mut self, member: &Member, function: &Function, shared: &[Attribute]) -> Result {
        let Global::Function(llvm) = self.global(member.symbol)? else { unreachable!("declared as a function") };
        let flags = (member.for_size && self.optimizes()).then(|| self.workspace.annotations.flag("optsize"));
        shared.iter().copied().chain(flags).for_each(|attribute| llvm.add_attribute(AttributeLoc::Function, attribute));
        if function.library && self.optimizes() {
            let attribute = self.workspace.context.create_string_attribute(crate::pipeline::LIBRARY, "");
            llvm.add_attribute(AttributeLoc::Function, attribute);
        }
        if x86::uses_optional_sets(function) {
            let features = self.unit.options.cpu.llvm_target().1;
            let features = Vec::from_iter(features.split_terminator(',').chain(x86::OPTIONAL_SETS)).join(",");
            let attribute = self.workspace.context.create_string_attribute("target-features", &features);
            llvm.add_attribute(AttributeLoc::Function, attribute);
        }
        llvm.set_section(Some(CODE_SECTION));
        function::lower(self, member, function, llvm)
    }
}
