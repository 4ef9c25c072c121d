//! Decides which methods a pattern means, looking ever further afield until something matches.

use std::collections::HashSet;

use cilc_listing::select::{Pattern, definitions};
use cilc_program::Analysis;
use cilc_types::{AssemblyId, MethodId};

use crate::commands::similar_names;
use crate::diagnostics::{Code, Error, Result};
use crate::frontend::Application;

/// How many methods an error lists.
const MAX_LISTED: usize = 8;

pub struct Selector<'a> {
    application: &'a Application<'a>,
    /// The methods of the program, in the order of their definitions.
    reachable: Vec<MethodId>,
}

impl<'a> Selector<'a> {
    pub fn new(application: &'a Application<'a>, program: Option<&Analysis>) -> Self {
        let mut reachable: Vec<_> =
            program.iter().flat_map(|program| program.catalog.methods.values().copied()).collect();
        reachable.sort_by_key(|&method| (application.types.method_definition(method), method));
        Selector { application, reachable }
    }

    /// What any of the patterns matches. Each must match something.
    pub fn all(&self, patterns: &[String]) -> Result<Vec<MethodId>> {
        let mut methods = patterns.iter().map(|text| self.matching(text)).collect::<Result<Vec<_>>>()?.concat();
        let mut seen = HashSet::new();
        methods.retain(|&method| seen.insert(method));
        Ok(methods)
    }

    pub fn only(&self, patterns: &[String]) -> Result<MethodId> {
        let methods = self.all(patterns)?;
        if let [only] = methods[..] {
            return Ok(only);
        }
        let names = methods.iter().take(MAX_LISTED).map(|&method| self.application.types.method_display(method));
        let problem =
            format!("--diff needs one method on each side, and '{}' matches {}", patterns.join("', '"), methods.len());
        Err(Error::new(Code::Ambiguous, problem)
            .help(format!("name one in full: {}", names.collect::<Vec<_>>().join("; "))))
    }

    /// The input's own methods, else those of the program, else those of any assembly.
    fn matching(&self, text: &str) -> Result<Vec<MethodId>> {
        let Application { types, input, available, .. } = self.application;
        let pattern = Pattern::new(text);
        let is_match = |method: &MethodId| pattern.matches(&types.method_display(*method));
        let reachable = |is_own: bool| {
            self.reachable.iter().copied().filter(move |&method| (types.method_assembly(method) == *input) == is_own)
        };

        // A generic definition gives way to its instantiations.
        let mut own: Vec<_> = reachable(true).filter(is_match).collect();
        let instantiated: HashSet<_> = own.iter().map(|&method| types.method_definition(method)).collect();
        let defined = pattern.definitions_in(types, *input).into_iter();
        own.extend(defined.filter(|&method| !instantiated.contains(&types.method_definition(method))));
        own.sort_by_key(|&method| types.method_definition(method));

        let defined_in = |assemblies: Vec<AssemblyId>| {
            assemblies.into_iter().flat_map(|assembly| pattern.definitions_in(types, assembly)).collect()
        };
        let searches: [&dyn Fn() -> Vec<MethodId>; 4] = [
            &|| own.clone(),
            &|| reachable(false).filter(is_match).collect(),
            &|| defined_in(types.loaded_assemblies().collect()),
            &|| {
                let searched: HashSet<_> = types.loaded_assemblies().collect();
                let all = available.iter().filter_map(|name| types.load_assembly(name).ok());
                defined_in(all.filter(|assembly| !searched.contains(assembly)).collect())
            },
        ];
        searches.iter().map(|search| search()).find(|found| !found.is_empty()).ok_or_else(|| self.miss(text))
    }

    fn miss(&self, text: &str) -> Error {
        let Application { types, input, .. } = self.application;
        let candidates = definitions(types, *input).chain(self.reachable.iter().copied());
        let names: Vec<_> = candidates.map(|method| types.method_display(method)).collect();
        let bare = text.split_once('(').map_or(text, |(name, _)| name);
        let error = Error::new(Code::NoMethod, format!("no method with IL matches '{text}'"));

        // If only the parameters are wrong, the overloads are the answer.
        let pattern = Pattern::new(bare);
        let mut near: Vec<_> = names.iter().map(String::as_str).filter(|name| pattern.matches(name)).collect();
        near.sort_unstable();
        near.dedup();
        near.truncate(MAX_LISTED);
        if near.is_empty() {
            near = similar_names(bare, names.iter().map(String::as_str));
        }
        match near[..] {
            [] => error.help("leave out --method to see the input's methods"),
            _ => error.help(format!("did you mean {}?", near.join(", or "))),
        }
    }
}
