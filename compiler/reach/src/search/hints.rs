//! Guesses what reflection will run in an open program. A wrong guess costs bytes, and a missed one time.
//!
//! | In the code | The guess |
//! |---|---|
//! | A `typeof` or a type argument that goes where `DynamicallyAccessedMembers` is | Those members |
//! | An attribute in the application | Its constructor |
//! | `DynamicDependency` | The members that it names |
//! | A `typeof` and then a string, as for `GetMethod` | The members of that name |
//! | `typeof(X<>)` | What its code calls whatever its type arguments: see `probe` |
//! | The same, if its constructors are wanted, and a constructor that takes an `X<A>` or its `I<A>` | `X<A>` |

use cilc_ir::{Function, SymbolId};
use cilc_items::{Code, DataItem, Item};
use cilc_metadata::{AttributeValue, Instruction, Row, Token};
use cilc_types::{AssemblyId, GenericContext, MethodDefId, MethodId, TokenTarget, TypeId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Search;
use super::allowance::{Allowance, Standing};
use crate::reached::{Node, Reason};

const NAMESPACE: &str = "System.Diagnostics.CodeAnalysis";
/// A service is not guessed with type arguments that nest deeper.
const MAX_SERVICE_DEPTH: u32 = 3;

/// The bits of `DynamicallyAccessedMemberTypes`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Members(i64);

#[derive(Default)]
pub struct Hints {
    /// What all of a method's parameters ask for.
    parameters: FxHashMap<MethodDefId, Members>,
    applied: FxHashSet<(TypeId, Members)>,
    constructors: FxHashSet<MethodId>,
    /// The generic definitions whose constructors are wanted.
    providers: Vec<TypeId>,
    /// The instantiations that such constructors take, or that have a `typeof`.
    services: FxHashSet<TypeId>,
}

impl Members {
    const CONSTRUCTORS: i64 = 0x7;
    const PARAMETERLESS_CONSTRUCTOR: i64 = 0x1;
    const METHODS: i64 = 0x18;
    const PROPERTIES: i64 = 0x600;

    fn include(self, name: &str, param_count: usize) -> bool {
        match name {
            ".ctor" => self.0 & Self::CONSTRUCTORS > if param_count == 0 { 0 } else { Self::PARAMETERLESS_CONSTRUCTOR },
            ".cctor" => false,
            _ if name.starts_with("get_") || name.starts_with("set_") => {
                self.0 & (Self::METHODS | Self::PROPERTIES) != 0
            }
            _ => self.0 & Self::METHODS != 0,
        }
    }
}

impl Search<'_> {
    /// For a method that is reached, whether or not it is compiled.
    pub(super) fn follow_type_arguments(&mut self, from: Node, method: MethodId) {
        let (types, owner) = (self.cx.types, self.cx.types.method_owner(method));
        let Some(Ok(open)) = types.method_definition(method).map(|definition| types.open_method(definition)) else {
            return;
        };
        let own = types.method_args(open).iter().zip(types.method_args(method));
        let of_type = types.type_args(types.method_owner(open)).iter().zip(types.type_args(owner));
        for (&parameter, &argument) in own.chain(of_type.filter(|_| types.method_name(method) == ".ctor")) {
            let row = types.generic_param_row(parameter).map(Row::token);
            self.guess_members(from, argument, self.members_asked_by(types.method_assembly(method), row));
        }
    }

    /// For a function that is compiled.
    pub(super) fn follow_hints(&mut self, symbol: SymbolId, function: &Function) {
        let Item::Code(Code::Method(method)) = self.cx.item(symbol) else { return };
        self.follow_dependencies(Node::Symbol(symbol), method);
        let mut named = FxHashSet::default();
        function.for_each_symbol(&mut |used| {
            if let Item::Data(DataItem::TypeObject(ty)) = self.cx.item(used) {
                named.insert(ty);
            }
        });
        if !named.is_empty() {
            self.follow_typeofs(Node::Symbol(symbol), method, &|ty| named.contains(&ty));
        }
    }

    /// `is_live` tells the types whose `typeof` can run.
    pub(super) fn follow_typeofs(&mut self, from: Node, method: MethodId, is_live: &dyn Fn(TypeId) -> bool) {
        let (types, context) = (self.cx.types, self.cx.types.context(method));
        let code = types
            .body(method)
            .ok()
            .flatten()
            .and_then(|body| cilc_metadata::decode(body.code).ok())
            .unwrap_or_default();
        // The latest `typeof`s with their positions, and the generic methods that the latest name may be of.
        let (mut latest, mut generic) = (Vec::<(usize, TypeId)>::new(), Vec::new());
        for (position, (_, instruction)) in code.iter().enumerate() {
            match *instruction {
                Instruction::LoadToken(token)
                    if let Ok(TokenTarget::Type(ty)) = types.resolve_token(context, token)
                        && is_live(ty) =>
                {
                    latest.push((position, ty));
                    self.probe_type(from, ty);
                    self.add_service(from, ty);
                }
                Instruction::LoadString(token)
                    if let Some(&(_, ty)) = latest.last().filter(|it| it.0 + 2 == position) =>
                {
                    let name = String::from_utf16_lossy(&types.resolve_string(context, token).unwrap_or_default());
                    generic = self.guess_named(from, ty, &name);
                }
                // The type argument is then not the latest of those.
                Instruction::LoadToken(_) => generic.clear(),
                Instruction::Call(token) | Instruction::CallVirtual(token) | Instruction::NewObject(token)
                    if let (Some(&(_, last)), Ok(callee)) = (latest.last(), types.resolve_method(context, token)) =>
                {
                    if types.method_name(callee) == "MakeGenericMethod" && !types.is_open(last) {
                        let fits = |method| types.check_method_constraints(method, types.type_list(&[last])).is_ok();
                        let fitting = generic.drain(..).filter(|&it| types.method_args(it).len() == 1 && fits(it));
                        Vec::from_iter(fitting)
                            .into_iter()
                            .for_each(|it| self.guess(from, types.instantiate_method(it, &[last])));
                    }
                    let members = self.members_asked_by_parameters(callee);
                    if members != Members::default() && types.method_assembly(callee) != AssemblyId::CORELIB
                        || members.0 & Members::CONSTRUCTORS != 0
                    {
                        // Which argument is which is not known, but the implementation usually follows its service.
                        self.guess_members(from, last, members);
                        latest.clear();
                    }
                }
                _ => {}
            }
        }
    }

    pub(super) fn guess_attributes(&mut self, from: Node, assembly: AssemblyId) {
        let (types, metadata) = (self.cx.types, self.cx.types.metadata(assembly));
        let mut seen = FxHashSet::default();
        let tokens = metadata.rows().map(|row| metadata.custom_attribute(row).constructor);
        for token in tokens.filter(|&token| seen.insert(token)) {
            if let Ok(constructor) = types.resolve_method(GenericContext::of(assembly), token) {
                self.guess(from, constructor);
            }
        }
    }

    fn follow_dependencies(&mut self, from: Node, method: MethodId) {
        let types = self.cx.types;
        for dependency in types.attributes(method, NAMESPACE, "DynamicDependencyAttribute").unwrap_or_default() {
            let name = match &dependency.fixed[..] {
                [_, AttributeValue::Type(name)] => Some((*name).to_owned()),
                [_, AttributeValue::String(name), AttributeValue::String(assembly)] => {
                    Some(format!("{name}, {assembly}"))
                }
                _ => None,
            };
            let own = Ok(types.method_owner(method));
            let ty = name.map_or(own, |name| types.parse_type_name(types.method_assembly(method), &name));
            match (dependency.fixed.first(), ty) {
                (Some(AttributeValue::String(signature)), Ok(ty)) => {
                    let name = signature.split(['(', '`']).next().unwrap_or_default().replace('#', ".");
                    self.guess_named(from, ty, &name);
                }
                (Some(members), Ok(ty)) => self.guess_members(from, ty, Members(members.as_integer().unwrap_or(0))),
                _ => {}
            }
        }
    }

    fn members_asked_by(&self, assembly: AssemblyId, row: Option<Token>) -> Members {
        let attribute = row.and_then(|row| {
            self.cx.types.attribute((assembly, row), NAMESPACE, "DynamicallyAccessedMembersAttribute").ok()?
        });
        Members(attribute.and_then(|attribute| attribute.fixed.first()?.as_integer()).unwrap_or(0))
    }

    fn members_asked_by_parameters(&mut self, method: MethodId) -> Members {
        let Some(definition) = self.cx.types.method_definition(method) else { return Members::default() };
        if let Some(&known) = self.hints.parameters.get(&definition) {
            return known;
        }
        let rows =
            self.cx.types.parameter_rows(method).unwrap_or_default().into_iter().map(|parameter| parameter.token);
        // The method's own attribute is about `this`.
        let all =
            rows.chain([Some(definition.row.token())]).map(|row| self.members_asked_by(definition.assembly, row).0);
        let members = Members(all.fold(0, |all, each| all | each));
        *self.hints.parameters.entry(definition).or_insert(members)
    }

    fn guess_members(&mut self, from: Node, ty: TypeId, members: Members) {
        let types = self.cx.types;
        if members == Members::default() || types.is_delegate(ty) || !self.hints.applied.insert((ty, members)) {
            return;
        }
        if types.is_generic_definition(ty) && members.0 & Members::CONSTRUCTORS != 0 {
            self.hints.providers.push(ty);
            self.hints.services.clone().into_iter().for_each(|service| self.provide(from, ty, service));
        }
        for method in types.methods(ty).filter(|&it| members.include(types.method_name(it), types.param_count(it))) {
            self.guess(from, method);
        }
    }

    /// Gives those of the members that are generic methods.
    fn guess_named(&mut self, from: Node, ty: TypeId, name: &str) -> Vec<MethodId> {
        let (types, names) = (self.cx.types, [name.to_owned(), format!("get_{name}"), format!("set_{name}")]);
        let named =
            types.ancestors(ty).flat_map(|owner| names.iter().flat_map(move |name| types.methods_named(owner, name)));
        let (generic, plain): (Vec<_>, Vec<_>) = named.partition(|&method| !types.method_args(method).is_empty());
        plain.into_iter().for_each(|method| self.guess(from, method));
        generic.iter().for_each(|&method| self.probe_method(from, method));
        generic
    }

    /// Compiles a method that reflection may call, unless it is an unfamiliar one of the framework.
    pub(super) fn guess(&mut self, from: Node, method: MethodId) {
        let (types, owner) = (self.cx.types, self.cx.types.method_owner(method));
        if types.is_open_method(method) {
            return self.probe_method(from, method);
        }
        if !matches!(types.body(method), Ok(Some(_))) || self.standing(method) == Standing::Unfamiliar {
            return;
        }
        let reason = Reason::new(from, "may have reflection call");
        self.add_run_time_root(Code::Method(method), reason, Allowance::USUAL);
        if types.method_name(method) == ".ctor" && !types.is_value_type(owner) && self.hints.constructors.insert(method)
        {
            self.add_root_type(owner, reason, Allowance::USUAL);
            self.add_services_of(from, method);
        }
    }

    pub(super) fn add_services_of(&mut self, from: Node, constructor: MethodId) {
        let params = self.cx.types.signature(constructor).map_or(&[][..], |signature| signature.params);
        params.iter().for_each(|&param| self.add_service(from, param));
    }

    fn add_service(&mut self, from: Node, ty: TypeId) {
        let types = self.cx.types;
        let is_instantiation =
            !types.type_args(ty).is_empty() && !types.is_open(ty) && types.nesting_depth(ty) <= MAX_SERVICE_DEPTH;
        if is_instantiation && types.type_assembly(ty) != AssemblyId::CORELIB && self.hints.services.insert(ty) {
            self.hints.providers.clone().into_iter().for_each(|provider| self.provide(from, provider, ty));
        }
    }

    fn provide(&mut self, from: Node, provider: TypeId, service: TypeId) {
        let (types, arguments) = (self.cx.types, self.cx.types.type_args(service));
        let context = GenericContext { type_args: arguments, ..types.type_context(provider) };
        let mut pairs = types.type_args(provider).iter().zip(arguments);
        if arguments.len() == types.type_args(provider).len()
            && pairs
                .all(|(&parameter, &argument)| types.satisfies_constraints(parameter, argument, context) == Ok(true))
            && let instance = types.instantiate(provider, arguments)
            && (instance == service || types.interfaces(instance).contains(&service))
        {
            self.guess_members(from, instance, Members(Members::CONSTRUCTORS));
        }
    }
}
