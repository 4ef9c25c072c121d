//! Pairing `[Replace]` and `[Shortcut]` methods with the framework methods that they stand in for.
//!
//! Targets are recognised by name when they are reached, so no assembly is opened for the sake of
//! a replacement, and one replacement serves every assembly's copy of a shared internal type.

use cilc_metadata::MethodDefRow;
use cilc_types::{AssemblyId, MethodDefId, MethodId, Result, Signature, TypeId, TypeKind, TypeSystem};
use rustc_hash::FxHashMap;

use crate::support::{QCALL_LIBRARY, Replacement, Replacements, SYSTEM_LIBRARY, Support};

impl Replacement {
    pub(crate) fn serves(&self, types: &TypeSystem, assembly: AssemblyId) -> bool {
        self.target_assembly.is_none_or(|name| name == types.assembly_name(assembly))
    }
}

/// The instantiated replacement for `method`, if it has one.
pub(crate) fn find(types: &TypeSystem, replacements: &Replacements, method: MethodId) -> Result<Option<MethodId>> {
    let name = types.method_name(method);
    let owner = types.method_owner(method);
    let (Some(candidates), Some(definition)) = (replacements.get(name), types.definition(owner)) else {
        return Ok(None);
    };
    let owner_name = types.definition_full_name(definition);
    let mut found = None;
    let is_meant = |it: &&Replacement| it.target_type == owner_name && it.serves(types, definition.assembly);
    for candidate in candidates.iter().filter(is_meant) {
        let target = target_of(types, candidate.method, types.generic_definition(owner), name)?;
        if target.is_some_and(|target| types.method_definition(target) == types.method_definition(method))
            && found.replace(instantiate_for(types, candidate.method, method)).is_some()
        {
            let problem = format!("{} has two replacements", types.method_display(method));
            return Err(types.bad_image(types.method_assembly(candidate.method), problem));
        }
    }
    Ok(found)
}

/// The overload of `name` in the open type `owner` that `replacement` is meant for.
fn target_of(types: &TypeSystem, replacement: MethodId, owner: TypeId, name: &str) -> Result<Option<MethodId>> {
    let arity = types.method_args(replacement).len();
    let has_shape = |&target: &MethodId| {
        types.param_count(target) + usize::from(!types.is_static(target)) == types.param_count(replacement)
            && (arity == 0 || arity == generic_arguments(types, target).len())
    };
    let overloads: Vec<MethodId> = types.methods_named(owner, name).filter(has_shape).collect();
    if let [lone] = overloads[..] {
        return Ok(Some(lone));
    }
    let mut same_params = Vec::new();
    for target in overloads {
        let (wanted, offered) =
            (types.signature(target)?, types.signature(instantiate_for(types, replacement, target))?);
        if wanted.params == &offered.params[usize::from(wanted.has_this)..] {
            // `M()` and `M<T>()` differ in nothing but arity, and conversion operators in their result.
            let differences =
                (generic_arguments(types, target).len() != arity, wanted.return_type != offered.return_type);
            let this_differs = wanted.has_this && offered.params[0] != types.this_type(target);
            same_params.push((this_differs, differences, target));
        }
    }
    Ok(same_params.into_iter().min().map(|(.., target)| target))
}

/// The type arguments of a method's owner, then its own.
fn generic_arguments(types: &TypeSystem, method: MethodId) -> Vec<TypeId> {
    [types.type_args(types.method_owner(method)), types.method_args(method)].concat()
}

/// A replacement that is not generic serves every instantiation of its target.
fn instantiate_for(types: &TypeSystem, replacement: MethodId, target: MethodId) -> MethodId {
    match types.method_args(replacement) {
        [] => replacement,
        _ => types.instantiate_method(replacement, &generic_arguments(types, target)),
    }
}

/// Only replacements whose target `is_expected` in `framework` are checked.
pub(crate) fn unmatched(
    types: &TypeSystem,
    support: &Support,
    framework: &[AssemblyId],
    is_expected: impl Fn(&Replacement) -> bool,
) -> Result<Vec<String>> {
    let (mut problems, mut owners) = (Vec::new(), FxHashMap::default());
    for table in [&support.replacements, &support.shortcuts] {
        let named = table.iter().flat_map(|(name, all)| all.iter().map(move |replacement| (name, replacement)));
        for (name, replacement) in named.filter(|(_, replacement)| is_expected(replacement)) {
            let find = |&assembly| Some((assembly, types.find_type(assembly, replacement.target_type).ok()?));
            let owners = owners
                .entry(replacement.target_type)
                .or_insert_with(|| Vec::from_iter(framework.iter().filter_map(find)));
            let problem = check_replacement(types, table, replacement, name, owners)?;
            problems.extend(problem.map(|problem| format!("{}: {problem}", types.method_display(replacement.method))));
        }
    }
    let qcalls = declared_qcalls(types)?;
    for (entry_point, &answer) in &support.qcalls {
        let mut targets = qcalls.iter().filter(|qcall| qcall.0 == *entry_point).peekable();
        if targets.peek().is_none() {
            problems.push(format!("{}: there is no QCall {entry_point}", types.method_display(answer)));
        }
        for &(_, target) in targets {
            let problem = check_passing(types, answer, target)?;
            problems.extend(problem.map(|problem| format!("{}: {problem}", types.method_display(answer))));
        }
    }
    Ok(problems)
}

/// `owners` are the types that have the name of its target's, each with the assembly that was asked.
fn check_replacement(
    types: &TypeSystem,
    table: &Replacements,
    replacement: &Replacement,
    name: &str,
    owners: &[(AssemblyId, TypeId)],
) -> Result<Option<String>> {
    let mut problem = Some(format!("no overload of {}.{name} fits", replacement.target_type));
    for &(_, owner) in owners.iter().filter(|&&(assembly, _)| replacement.serves(types, assembly)) {
        if let Some(target) = target_of(types, replacement.method, owner, name)? {
            problem = match find(types, table, target) {
                Ok(_) => check_passing(types, instantiate_for(types, replacement.method, target), target)?,
                Err(error) => Some(error.to_string()),
            };
            if problem.is_some() {
                break;
            }
        }
    }
    Ok(problem)
}

/// The core library's QCalls and system calls, with their entry points.
fn declared_qcalls(types: &TypeSystem) -> Result<Vec<(&'static str, MethodId)>> {
    let assembly = AssemblyId::CORELIB;
    let metadata = types.metadata(assembly);
    let mut qcalls = Vec::new();
    for row in metadata.rows::<MethodDefRow>().filter(|&row| metadata.import_of(row).is_some()) {
        let method = types.open_method(MethodDefId { assembly, row })?;
        let import =
            types.pinvoke_import(method).filter(|import| [QCALL_LIBRARY, SYSTEM_LIBRARY].contains(&import.library));
        qcalls.extend(import.map(|import| (import.entry_point, method)));
    }
    Ok(qcalls)
}

/// Describes the mismatch, unless `replacement` takes and returns values just as `target` does.
fn check_passing(types: &TypeSystem, replacement: MethodId, target: MethodId) -> Result<Option<String>> {
    let passing = |signature: Signature, this: Option<TypeId>| -> Result<Vec<Passing>> {
        let values = this.into_iter().chain(signature.params.iter().copied()).chain([signature.return_type]);
        values.map(|ty| Passing::of(types, ty)).collect()
    };
    let wanted = types.signature(target)?;
    let this = wanted.has_this.then(|| types.this_type(target));
    let alike = passing(wanted, this)? == passing(types.signature(replacement)?, None)?;
    Ok((!alike).then(|| {
        let returned = types.type_display(wanted.return_type);
        format!("its arguments or result are not passed like those of {returned} {}", types.method_display(target))
    }))
}

/// As much about a type as matters to a call.
#[derive(PartialEq, Eq)]
enum Passing {
    /// An integer, pointer or reference of so many bytes.
    Integer(u32),
    /// A float, a struct, a type parameter or `void`, which is alike only to itself.
    Exactly(TypeId),
}

impl Passing {
    fn of(types: &TypeSystem, ty: TypeId) -> Result<Self> {
        let is_integer = match types.scalar(ty) {
            Some(scalar) => !scalar.is_float(),
            None => !types.is_value_type(ty) && !matches!(types.kind(ty), TypeKind::Parameter(..)),
        };
        Ok(if is_integer { Self::Integer(types.layout(ty)?.size) } else { Self::Exactly(ty) })
    }
}
