//! Finds the methods that a pattern names.
//!
//! A pattern is the end of a method's name, from a dot on, with `*` and `?` as wildcards. It may leave out the
//! parameters, all the type arguments, and the namespaces within either.

use cilc_types::{AssemblyId, MethodId, Primitive, TypeId, TypeSystem};
use wildmatch::WildMatch;

pub struct Pattern {
    text: String,
    glob: WildMatch,
    /// The same, with no type arguments or parameters.
    bare: WildMatch,
}

impl Pattern {
    pub fn new(text: &str) -> Pattern {
        let text = squeeze(&text.replace("::", ".").replace('+', "."));
        Pattern { glob: WildMatch::new(&text), bare: WildMatch::new(&bare_name(&text)), text }
    }

    /// `name` is as [`TypeSystem::method_display`] gives it.
    pub fn matches(&self, name: &str) -> bool {
        let name = squeeze(name);
        let name = if self.text.contains('(') { &name } else { without_parameters(&name) };
        let matches = |name: &str| {
            let short = without_inner_namespaces(name);
            let (path, parameters) = short.split_at(without_parameters(&short).len());
            let plain = without_type_arguments(path) + parameters;
            [name, &short, &plain].into_iter().any(|form| endings(form).any(|ending| self.glob.matches(ending)))
        };
        matches(name) || name_in_source(name).is_some_and(|name| matches(&name))
    }

    /// The matching methods with IL that an assembly defines. A generic one gets the pattern's type arguments, if the
    /// pattern has them, and otherwise stays open.
    pub fn definitions_in(&self, types: &TypeSystem, assembly: AssemblyId) -> Vec<MethodId> {
        let candidates = definitions(types, assembly).filter_map(|method| {
            let name = format!("{}.{}", types.type_display(types.method_owner(method)), types.method_name(method));
            let mut names = name_in_source(&name).into_iter().chain([name]);
            let fits = names.any(|name| endings(&bare_name(&name)).any(|ending| self.bare.matches(ending)));
            fits.then(|| self.instantiate(types, method).unwrap_or(method))
        });
        candidates.filter(|&method| self.matches(&types.method_display(method))).collect()
    }

    fn instantiate(&self, types: &TypeSystem, open: MethodId) -> Option<MethodId> {
        let owner = types.method_owner(open);
        let (of_owner, of_method) = (types.type_args(owner).len(), types.method_args(open).len());
        let written = type_arguments(without_parameters(&self.text));
        if written.is_empty() || written.len() != of_owner + of_method {
            return None;
        }
        let arguments = written.into_iter().map(|name| find_type(types, name)).collect::<Option<Vec<_>>>()?;
        let (owner_arguments, own) = arguments.split_at(of_owner);
        let owner = types.substitute(owner, owner_arguments, &[]);
        Some(types.method_with_args(owner, types.method_definition(open)?, own))
    }
}

/// The methods with IL that an assembly defines, in its order.
pub fn definitions(types: &TypeSystem, assembly: AssemblyId) -> impl Iterator<Item = MethodId> {
    let owners = types.type_definitions(assembly).filter_map(|definition| types.open_type(definition).ok());
    let methods = owners.flat_map(|owner| types.methods(owner));
    let open = methods.filter_map(|method| types.open_method(types.method_definition(method)?).ok());
    open.filter(|&method| matches!(types.body(method), Ok(Some(_))))
}

/// A type as C# writes it, from any assembly that is loaded.
fn find_type(types: &TypeSystem, name: &str) -> Option<TypeId> {
    if let Some(element) = name.strip_suffix("[]") {
        return Some(types.vector_of(find_type(types, element)?));
    }
    if let Some(primitive) = Primitive::ALL.into_iter().find(|primitive| primitive.keyword() == name) {
        return (primitive != Primitive::Void).then(|| TypeId::primitive(primitive));
    }
    let arguments = type_arguments(name).into_iter().map(|name| find_type(types, name)).collect::<Option<Vec<_>>>()?;
    let wanted = without_type_arguments(name);
    let mut assemblies: Vec<_> = types.loaded_assemblies().collect();
    assemblies.sort_by_key(|&assembly| types.is_framework(assembly));
    assemblies.into_iter().flat_map(|assembly| types.type_definitions(assembly)).find_map(|definition| {
        let open = types.open_type(definition).ok().filter(|&open| types.type_args(open).len() == arguments.len())?;
        let is_wanted = endings(&without_type_arguments(&types.type_display(open))).any(|ending| ending == wanted);
        is_wanted.then(|| types.substitute(open, &arguments, &[]))
    })
}

/// `List<Uri>.Add(Uri)` for `System.Collections.Generic.List<System.Uri>.Add(System.Uri)`: a member keeps the type that
/// declares it, and all other qualifiers go.
pub fn short_member(name: &str) -> String {
    let name = without_inner_namespaces(name);
    let kept = endings(&name).rev().nth(1).unwrap_or(&name);
    kept.to_owned()
}

pub fn short_type(name: &str) -> String {
    endings(&without_inner_namespaces(name)).next_back().unwrap_or_default().to_owned()
}

/// Each character, with how many brackets are open around it. A bracket counts as inside itself.
fn depths(name: &str) -> impl Iterator<Item = (usize, char, usize)> {
    let mut depth = 0_usize;
    name.char_indices().map(move |(at, character)| {
        depth += usize::from(matches!(character, '<' | '(' | '['));
        let own = depth;
        depth = depth.saturating_sub(usize::from(matches!(character, '>' | ')' | ']')));
        (at, character, own)
    })
}

/// The name, then what follows each of its dots. The dot of `.ctor` is part of a name.
fn endings(name: &str) -> impl DoubleEndedIterator<Item = &str> {
    let dots = depths(name)
        .filter(|&(at, character, depth)| character == '.' && depth == 0 && at > 0 && !name[..at].ends_with('.'));
    let starts: Vec<_> = [0].into_iter().chain(dots.map(|(at, ..)| at + 1)).collect();
    starts.into_iter().map(|start| &name[start..])
}

fn squeeze(name: &str) -> String {
    name.split_whitespace().collect()
}

fn bare_name(name: &str) -> String {
    without_type_arguments(without_parameters(name))
}

fn without_parameters(name: &str) -> &str {
    depths(name).find(|&(_, character, depth)| character == '(' && depth == 1).map_or(name, |(at, ..)| &name[..at])
}

/// Where each outermost list of type arguments is. A `<` that starts a part of the name is the compiler's, not a list.
fn argument_lists(name: &str) -> Vec<std::ops::Range<usize>> {
    let (mut lists, mut start) = (Vec::new(), None);
    for (at, character, depth) in depths(name) {
        match (character, depth) {
            ('<', 1) if at > 0 && !name[..at].ends_with('.') => start = Some(at),
            ('>', 1) => lists.extend(start.take().map(|start| start..at + 1)),
            _ => {}
        }
    }
    lists
}

fn without_type_arguments(name: &str) -> String {
    let mut plain = name.to_owned();
    argument_lists(name).into_iter().rev().for_each(|list| plain.replace_range(list, ""));
    plain
}

fn type_arguments(name: &str) -> Vec<&str> {
    let mut arguments = Vec::new();
    for list in argument_lists(name) {
        let inside = &name[list.start + 1..list.end - 1];
        let commas = depths(inside).filter(|&(_, character, depth)| character == ',' && depth == 0);
        let mut start = 0;
        for end in commas.map(|(at, ..)| at).chain([inside.len()]) {
            arguments.push(&inside[start..end]);
            start = end + 1;
        }
    }
    arguments
}

fn without_inner_namespaces(name: &str) -> String {
    let mut short = String::with_capacity(name.len());
    for (_, character, depth) in depths(name) {
        let qualifier = short.trim_end_matches(|last: char| last.is_alphanumeric() || last == '_').len();
        if character == '.' && depth > 0 && qualifier < short.len() {
            short.truncate(qualifier);
        } else {
            short.push(character);
        }
    }
    short
}

/// What the programmer called a local function, top-level code, the body of an iterator or async method, or an accessor.
fn name_in_source(name: &str) -> Option<String> {
    let (path, parameters) = name.split_at(without_parameters(name).len());
    let mut parts = endings(path).rev();
    let member = parts.next()?;
    let owner = &path[..path.len() - member.len()];
    if let Some((_, local)) = member.split_once(">g__") {
        let arguments = local.find('<').map_or("", |start| &local[start..]);
        return Some(format!("{owner}{}{arguments}{parameters}", local.split_once('|')?.0));
    }
    if member == "MoveNext" {
        let machine = parts.next()?;
        let source = machine.strip_prefix('<')?.rsplit_once(">d")?.0;
        let outer = format!("{}{source}", &path[..path.len() - machine.len()]);
        return Some(name_in_source(&outer).unwrap_or(outer));
    }
    let own = if member == "<Main>$" { "Main" } else { member.strip_prefix("get_").or(member.strip_prefix("set_"))? };
    Some(format!("{owner}{own}{parameters}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(name: &str, hits: &[&str], misses: &[&str]) {
        hits.iter().for_each(|pattern| assert!(Pattern::new(pattern).matches(name), "{pattern} misses {name}"));
        misses.iter().for_each(|pattern| assert!(!Pattern::new(pattern).matches(name), "{pattern} matches {name}"));
    }

    #[test]
    fn a_pattern_may_leave_out_qualifiers_arguments_and_parameters() {
        let name = "Shop.Cart<System.Uri>.Add<int>(System.Uri, int[])";
        let hits =
            ["Add", "Cart.Add", "Shop.Cart::Add", "Cart<Uri>.Add<int>", "Add(Uri, int[])", "Cart.*", "A?d(*)", name];
        check(name, &hits, &["dd", "Cart", "Uri", "Add()", "Cart<int>.Add<int>", "hop.Cart.Add"]);
        check("Shop.Cart..ctor()", &[".ctor", "Cart..ctor"], &["ctor"]);
    }

    #[test]
    fn generated_methods_answer_to_their_names_in_the_source() {
        check("Program.<<Main>$>g__Halve|0_0(int)", &["Halve", "Program.Halve(int)"], &["Main"]);
        check("Program.<Main>$(string[])", &["Main", "<Main>$"], &[]);
        check("Tree.<Walk>d__3.MoveNext()", &["Tree.Walk", "MoveNext"], &["Tree.MoveNext"]);
        check("Tree.get_Height()", &["Tree.Height", "get_Height"], &[]);
    }

    #[test]
    fn short_names_keep_the_declaring_type() {
        assert_eq!(short_member("A.B.List<A.Uri, int>.Add(ref A.Uri)"), "List<Uri, int>.Add(ref Uri)");
        assert_eq!(short_member("A.Cart..ctor()"), "Cart..ctor()");
        assert_eq!(short_member("memset"), "memset");
        assert_eq!(short_type("A.B.List<A.Uri>[]"), "List<Uri>[]");
    }

    #[test]
    fn type_arguments_are_split_at_the_outermost_commas() {
        assert_eq!(type_arguments("Map<int,Pair<A,B>>.Get<long[]>"), ["int", "Pair<A,B>", "long[]"]);
    }
}
