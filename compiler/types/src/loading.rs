//! When the rules are applied. CoreCLR checks a type in full as soon as anything names it, while the rest of this crate
//! works out only what it is asked for.

use std::cell::OnceCell;

use cilc_metadata::TypeSig;

use crate::system::cached;
use crate::{Error, GenericContext, Result, TypeId, TypeSystem};

impl TypeSystem {
    /// Gives the type back, unless its declaration or that of a type that it is built from is refused.
    pub fn loadable(&self, ty: TypeId) -> Result<TypeId> {
        self.check_once(&self.data(ty).is_loadable, || self.check_declarations(ty)).and(Ok(ty))
    }

    /// Runs a check that has not passed before. A check resolves tokens, which would start further checks of the very
    /// types that it is about, so those are put off until something else names them.
    pub(crate) fn check_once(&self, passed: &OnceCell<()>, check: impl FnOnce() -> Result<()>) -> Result<()> {
        if passed.get().is_some() || self.is_checking.replace(true) {
            return Ok(());
        }
        scopeguard::defer!(self.is_checking.set(false));
        cached(passed, check).copied()
    }

    fn check_declarations(&self, ty: TypeId) -> Result<()> {
        let check = || {
            self.kind(ty).components().try_for_each(|part| self.check_declarations(part))?;
            if self.definition(ty).is_none_or(|definition| self.is_framework(definition.assembly)) {
                return Ok(());
            }
            match (!self.is_open(ty)).then(|| self.object_layout(ty)) {
                Some(Err(error @ Error::InvalidLayout { .. })) => return Err(error),
                Some(Ok(_)) => self.check_struct_fields(ty)?,
                _ => {}
            }
            self.check_inheritance(ty)?;
            self.check_distinct_interfaces(ty)
        };
        cached(&self.data(ty).is_loadable, check).copied()
    }

    fn check_struct_fields(&self, ty: TypeId) -> Result<()> {
        let fields = self.instance_fields(ty);
        let inline = fields.filter(|&field| !TypeSig::is_reference_field(self.field_row(field).signature));
        let structs = inline.filter_map(|field| self.field_type(field).ok()).filter(|&ty| self.is_value_type(ty));
        structs.into_iter().try_for_each(|ty| self.check_inheritance(ty))
    }

    /// Whether the instantiations that code names must meet their constraints. Where CoreCLR shares code between reference
    /// types, it looks at an instantiation late or never, so a program may run that names a wrong one.
    pub(crate) fn checks_constraints(&self, context: GenericContext) -> bool {
        self.is_checked(context.assembly)
            && !context.type_args.iter().chain(context.method_args).any(|&arg| self.shares_code(arg))
    }

    fn shares_code(&self, ty: TypeId) -> bool {
        !self.is_value_type(ty) || self.type_args(ty).iter().any(|&arg| self.shares_code(arg))
    }
}
