//! Static fields, and the checks that run static constructors at the moment `dotnet` does.

use cilc_ir::{Op, Operand, Region};
use cilc_items::{Code, DataItem};
use cilc_types::{AssemblyId, FieldId, MethodId, TypeId};

use super::{Emitter, Place, Storage, Value};
use crate::error::{Result, invalid};
use crate::repr::Repr;

impl Emitter<'_> {
    /// The place of a static field, once its type is initialised.
    pub fn static_field(&mut self, field: FieldId) -> Result<Place> {
        let types = self.types;
        if !types.is_static_field(field) {
            return invalid!("{} is not static", types.field_display(field));
        }
        if types.is_literal(field) {
            return Err(cilc_types::Error::MissingField { name: types.field_display(field) }.into());
        }
        let ty = types.field_type(field)?;
        self.cx.repr(ty)?;
        self.initialize_library(field.assembly);
        // Reading a constant table of the image cannot tell whether the constructor ran.
        if !(types.is_before_field_init(field.owner) && types.is_init_only(field) && types.field_data(field)?.is_some())
        {
            self.ensure_initialized(field.owner);
        }
        if let Some((first, offset)) = types.field_in_block(field)? {
            let address = self.ir.field(self.symbol(DataItem::Static(first)), offset);
            return Ok(Place::new(address, ty, Storage::ANY));
        }
        let address = if types.is_thread_static(field) {
            self.cx.environment.thread_static(self, field)?
        } else {
            self.symbol(DataItem::Static(field))
        };
        Ok(Place::new(address, ty, Storage::Shared(Region::Static)))
    }

    pub fn load_static(&mut self, field: FieldId, volatile: bool) -> Result<Value> {
        if let Some(value) = self.constant_static(field)? {
            return Ok(value);
        }
        let place = self.static_field(field)?;
        if let Some(value) = self.known_static(field, place)? {
            return Ok(value);
        }
        self.load(place.volatile(volatile))
    }

    /// The value of a field that the runtime or a feature switch decides.
    fn constant_static(&mut self, field: FieldId) -> Result<Option<Value>> {
        let number = match (self.types.corelib_name(field.owner), self.types.field_name(field)) {
            (Some(("System", "String")), "Empty") => return Ok(Some(self.text(""))),
            (Some(("System", "BitConverter")), "IsLittleEndian") => Some(1),
            (Some(("System", "IntPtr" | "UIntPtr")), "Zero") => Some(0),
            _ => self.cx.bindings.field_value(field),
        };
        number.map(|number| self.constant(self.types.field_type(field)?, number)).transpose()
    }

    /// An integer as a value of type `ty`; for other types, their default.
    pub fn constant(&mut self, ty: TypeId, number: i64) -> Result<Value> {
        match self.cx.repr(ty)? {
            Repr::Scalar(scalar) if scalar.ty.is_int() => Ok(self.widen(Operand::int(scalar.ty, number), scalar, ty)),
            _ => self.default_value(ty),
        }
    }

    pub fn ensure_initialized(&mut self, ty: TypeId) {
        if self.initialized_type == Some(ty) || !self.cx.needs_initializer(ty) {
            return;
        }
        let state = self.cx.symbol(DataItem::InitializationState(ty));
        if !self.established.contains(&Operand::Symbol(state)) {
            self.ir.effect(Op::EnsureInitialized { state, initializer: self.cx.symbol(Code::Initializer(ty)) });
            self.establish(Operand::Symbol(state));
        }
    }

    pub fn initialize_module(&mut self, assembly: AssemblyId) {
        if let Some(initializer) = self.types.module_initializer(assembly) {
            self.ensure_initialized(self.types.method_owner(initializer));
        }
    }

    /// The input's module is initialised before `Main`; a library's, when control first gets to its code or its statics.
    fn initialize_library(&mut self, assembly: AssemblyId) {
        if self.own_module != Some(assembly) && assembly != self.cx.options.input && !self.cx.is_platform(assembly) {
            self.initialize_module(assembly);
        }
    }

    /// The check at the start of a method, for a type whose static constructor must run before any of its code.
    pub fn initialize_on_entry(&mut self, method: MethodId) {
        let types = self.types;
        let (owner, name) = (types.method_owner(method), types.method_name(method));
        let assembly = types.method_assembly(method);
        let is_way_in = types.is_static(method) || name == ".ctor" || types.is_value_type(owner);
        if is_way_in {
            self.initialize_library(assembly);
        }
        self.own_module = Some(assembly);
        if name != ".cctor" {
            if types.is_before_field_init(owner) {
                return;
            }
            // An instance of a class proves that a constructor has done this.
            if is_way_in || types.is_interface(owner) {
                self.ensure_initialized(owner);
            }
        }
        self.initialized_type = Some(owner);
    }
}
