//! Who may use a type or a member (ECMA-335 I.8.5.3), with CoreCLR's additions.
//!
//! What cannot be decided, because a type does not load, is allowed.

use cilc_metadata::flags::method::{
    ACCESS_MASK, ASSEMBLY, FAMILY, FAMILY_AND_ASSEMBLY, FAMILY_OR_ASSEMBLY, PRIVATE, PUBLIC,
};
use cilc_metadata::{AttributeType, Primitive, Row, Table, Token, decode_attribute, flags};

use crate::{AssemblyId, GenericContext, MethodId, TokenTarget, TypeDefId, TypeId, TypeKind, TypeSystem};

/// The access of a member that is as visible as a type, by the type's visibility.
const TYPE_ACCESS: [u16; 8] =
    [ASSEMBLY, PUBLIC, PUBLIC, PRIVATE, FAMILY, ASSEMBLY, FAMILY_AND_ASSEMBLY, FAMILY_OR_ASSEMBLY];

/// The simple names in an assembly's attributes about access.
#[derive(Default)]
pub(crate) struct Grants {
    /// The size of the CustomAttribute table when they were read. That of a dynamic assembly grows.
    attribute_count: u32,
    friends: Vec<&'static str>,
    ignores_checks_to: Vec<&'static str>,
}

/// The code or the declaration that names something.
#[derive(Clone, Copy)]
pub(crate) struct User {
    pub definition: TypeDefId,
    /// Its type arguments were chosen by another, so they need not be visible to it.
    pub context: GenericContext,
}

impl TypeSystem {
    /// Whether the declarations and the code of an assembly are held to the rules. The framework keeps them.
    pub fn is_checked(&self, assembly: AssemblyId) -> bool {
        !self.is_framework(assembly) && !self.assembly(assembly).is_exempt.get()
    }

    /// For the runtime's own assembly, which uses the framework's private parts.
    pub fn exempt_from_checks(&self, assembly: AssemblyId) {
        self.assembly(assembly).is_exempt.set(true);
    }

    /// Whether code of the type `user` may use `target`, which it names by `token`.
    pub fn may_access(&self, user: TypeId, context: GenericContext, token: Token, target: TokenTarget) -> bool {
        let Some(user) = self.definition(user).map(|definition| User { definition, context }) else { return true };
        let (owner, access, args) = match target {
            TokenTarget::Type(ty) => return self.sees_type(user, ty),
            TokenTarget::Field(field) => (field.owner, self.field_flags(field), &[][..]),
            TokenTarget::Method(method) => {
                (self.method_owner(method), self.method_flags(method), self.method_args(method))
            }
        };
        let sees_in = |owner: TypeId| {
            self.sees_type(user, owner)
                && self.definition(owner).is_none_or(|owner| self.sees_member(user, owner, access & ACCESS_MASK))
        };
        // CoreCLR judges an inherited member as one of the type that the reference names.
        args.iter().all(|&arg| self.sees_type(user, arg))
            && (sees_in(owner) || self.named_owner(context, token).is_some_and(sees_in))
    }

    /// Whether reflection shows an attribute of this class on `user` or on one of its members.
    pub fn may_apply(&self, user: TypeDefId, attribute: TypeId, constructor: Option<MethodId>) -> bool {
        let access = constructor.map_or(PUBLIC, |constructor| self.method_flags(constructor) & ACCESS_MASK);
        let user = User { definition: user, context: GenericContext::of(user.assembly) };
        !self.is_checked(user.definition.assembly)
            || self.sees_type(user, attribute)
                && self.definition(attribute).is_none_or(|owner| self.sees_member(user, owner, access))
    }

    fn named_owner(&self, context: GenericContext, token: Token) -> Option<TypeId> {
        let metadata = self.metadata(context.assembly);
        let token = metadata.row(token).map_or(token, |row| metadata.method_spec(row).method);
        self.resolve_type(context, metadata.member_ref(metadata.row(token)?).parent).ok()
    }

    pub(crate) fn sees_type(&self, user: User, ty: TypeId) -> bool {
        if user.context.type_args.contains(&ty) || user.context.method_args.contains(&ty) {
            return true;
        }
        match self.kind(ty) {
            TypeKind::Named(definition, args) => {
                self.sees_definition(user, definition) && args.iter().all(|&arg| self.sees_type(user, arg))
            }
            TypeKind::Vector(element) | TypeKind::Array(element, _) => self.sees_type(user, element),
            _ => true,
        }
    }

    fn sees_definition(&self, user: User, definition: TypeDefId) -> bool {
        let visibility = |id: TypeDefId| self.def(id).flags & flags::type_def::VISIBILITY_MASK;
        visibility(definition) == flags::type_def::PUBLIC
            || self.outward(definition).all(|level| {
                let owner = self.outward(level).nth(1).unwrap_or(level);
                self.sees_member(user, owner, TYPE_ACCESS[visibility(level) as usize])
            })
    }

    fn sees_member(&self, user: User, owner: TypeDefId, access: u16) -> bool {
        let assembly = user.definition.assembly;
        let is_friend = || self.sees_internals(assembly, owner.assembly);
        let is_heir = || self.outward(user.definition).any(|level| self.inherits(level, owner));
        let is_allowed = match access {
            PUBLIC.. => true,
            ASSEMBLY => is_friend(),
            FAMILY => is_heir(),
            FAMILY_OR_ASSEMBLY => is_friend() || is_heir(),
            FAMILY_AND_ASSEMBLY => is_friend() && is_heir(),
            // The first type of a module holds its global members.
            PRIVATE if owner.row.index() != 0 => self.outward(user.definition).any(|level| level == owner),
            _ => assembly == owner.assembly,
        };
        is_allowed || self.is_granted(assembly, |grants| &grants.ignores_checks_to, owner.assembly)
    }

    pub(crate) fn sees_internals(&self, user: AssemblyId, owner: AssemblyId) -> bool {
        user == owner
            || self.is_granted(owner, |grants| &grants.friends, user)
            || self.is_granted(user, |grants| &grants.ignores_checks_to, owner)
    }

    fn inherits(&self, heir: TypeDefId, owner: TypeDefId) -> bool {
        let Ok(heir) = self.open_type(heir) else { return true };
        self.ancestors(heir).chain(self.interfaces(heir).iter().copied()).any(|ty| self.definition(ty) == Some(owner))
    }

    /// The definition, and then those that enclose it.
    fn outward(&self, TypeDefId { assembly, row }: TypeDefId) -> impl Iterator<Item = TypeDefId> {
        let metadata = self.metadata(assembly);
        let rows = std::iter::successors(Some(row), move |&row| metadata.enclosing_type(row));
        rows.map(move |row| TypeDefId { assembly, row })
    }

    /// Whether one of the lists of `holder` names `other`.
    fn is_granted(&self, holder: AssemblyId, list: fn(&Grants) -> &[&'static str], other: AssemblyId) -> bool {
        let grants = &mut *self.assembly(holder).grants.borrow_mut();
        let attribute_count = self.metadata(holder).row_count(Table::CustomAttribute);
        if grants.attribute_count != attribute_count {
            let friends = self.names_in(holder, "InternalsVisibleToAttribute");
            let ignores_checks_to = self.names_in(holder, "IgnoresAccessChecksToAttribute");
            *grants = Grants { attribute_count, friends, ignores_checks_to };
        }
        let other = self.assembly_name(other);
        list(grants)
            .iter()
            .any(|name| name.chars().flat_map(char::to_lowercase).eq(other.chars().flat_map(char::to_lowercase)))
    }

    /// The attribute's class is not loaded, since a dynamic assembly may still be defining it.
    fn names_in(&self, assembly: AssemblyId, class: &str) -> Vec<&'static str> {
        let rows = self.attribute_rows(assembly.into(), ("System.Runtime.CompilerServices", class));
        let names = rows.filter_map(|(_, attribute)| {
            let arguments =
                decode_attribute(attribute.value, &[AttributeType::Primitive(Primitive::String)], &|_| None);
            let display_name = arguments.ok()?.fixed.first()?.as_str()?;
            Some(display_name.split(',').next()?.trim().trim_matches(['"', '\'']))
        });
        names.collect()
    }
}
