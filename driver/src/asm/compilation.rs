//! Gets the code of the selected methods, compiling only the units that hold them.
//!
//! A method is first looked for where `build` would put it. One that has no code there is compiled on its own: within
//! the same program if that reaches it, and otherwise as a root that any code might call.

use std::collections::HashMap;

use cilc_ir::inspection::Remark;
use cilc_ir::{Function, SecondaryMap, SymbolId};
use cilc_items::Helper;
use cilc_listing::model::{Method, Placement};
use cilc_listing::{Compiled, Lister, Subject};
use cilc_llvm::Options;
use cilc_program::{Analysis, Roots};
use cilc_types::MethodId;
use rayon::iter::{IntoParallelIterator, ParallelIterator};

use super::AsmArguments;
use crate::diagnostics::{Error, Result};
use crate::frontend::Application;
use crate::timings::Timings;
use crate::{codegen, middle};

struct Session<'a> {
    application: &'a Application<'a>,
    arguments: &'a AsmArguments,
    lister: Lister<'a>,
    listed: HashMap<MethodId, Method>,
    /// The methods that have no code yet.
    pending: Vec<MethodId>,
}

/// A program that is ready for the backend, with an account of how it got there.
struct Explained {
    analysis: Analysis,
    imported: SecondaryMap<SymbolId, Option<Function>>,
    remarks: SecondaryMap<SymbolId, Vec<Remark>>,
}

/// One for each of `selected`, in which a method may occur twice.
pub fn list(
    application: &Application,
    program: Option<Analysis>,
    selected: &[MethodId],
    arguments: &AsmArguments,
    timings: &mut Timings,
) -> Result<Vec<Method>> {
    let types = &application.types;
    let lister = Lister { types, sources: &application.pdbs, syntax: arguments.syntax() };
    let compilable = selected.iter().copied().filter(|&method| arguments.needs_code() && !types.is_open_method(method));
    let mut session = Session { application, arguments, lister, listed: HashMap::new(), pending: compilable.collect() };

    let unreached = if program.is_some() { Placement::NeverCalled } else { Placement::InLibrary };
    if let Some(program) =
        program.filter(|program| program.catalog.methods.values().any(|method| session.pending.contains(method)))
    {
        let mut program = session.explain(program, timings)?;
        session.compile(&mut program, Placement::InProgram, timings)?;
        session.compile(&mut program, Placement::InlinedEverywhere, timings)?;
    }
    if !session.pending.is_empty() {
        let alone = application.analyze(Roots::Methods(&session.pending), false, timings)?;
        let mut alone = session.explain(alone, timings)?;
        session.compile(&mut alone, unreached, timings)?;
    }
    if let Some(&method) = session.pending.first() {
        return Err(Error::internal(format!("no code came of {}", types.method_display(method))));
    }

    let method = |&method: &MethodId| {
        let placement = if types.is_open_method(method) { Placement::Uninstantiated } else { Placement::NotCompiled };
        session.listed.get(&method).cloned().unwrap_or_else(|| session.lister.without_code(method, placement))
    };
    Ok(selected.iter().map(method).collect())
}

impl Session<'_> {
    fn explain(&self, mut analysis: Analysis, timings: &mut Timings) -> Result<Explained> {
        let mut imported = SecondaryMap::new();
        analysis.program.functions().for_each(|(id, function)| imported[id] = Some(function.clone()));
        let (opt_level, jobs) = (self.arguments.program.options().opt_level, self.arguments.jobs);
        let remarks = middle::run(
            &mut analysis.program,
            &analysis.layout,
            middle::Settings { opt_level, jobs, last: middle::Stage::Lower, explains: true, journal_of: None },
            timings,
        )?;
        Ok(Explained { analysis, imported, remarks })
    }

    /// Lists those of the pending methods that get code in this program.
    fn compile(&mut self, explained: &mut Explained, placement: Placement, timings: &mut Timings) -> Result<()> {
        let Explained { analysis: Analysis { program, catalog, .. }, imported, remarks } = explained;
        let symbols: HashMap<MethodId, SymbolId> = catalog.methods.iter().map(|(&id, &method)| (method, id)).collect();
        let mut wanted: Vec<_> = self.pending.iter().filter_map(|method| symbols.get(method).copied()).collect();
        wanted.retain(|&id| program.function(id).is_some());
        if wanted.is_empty() {
            return Ok(());
        }
        let is_alone = placement != Placement::InProgram;
        wanted.iter().for_each(|&id| program.symbols[id].exported |= is_alone);

        let (options, jobs) = (Options { keep_dwarf: true, ..self.arguments.program.options() }, self.arguments.jobs);
        let mut inspections = timings.phase("codegen", || {
            let mut unclaimed = wanted;
            let units = cilc_llvm::plan(program, &options).into_iter().filter_map(|mut unit| {
                let held: Vec<_> = unclaimed.extract_if(.., |&mut id| unit.emits(id)).collect();
                if is_alone {
                    unit.narrow_to(&held);
                }
                (!held.is_empty()).then_some((unit, held))
            });
            let units: Vec<_> = units.collect();
            codegen::workers(jobs)?.install(|| {
                let inspections =
                    units.into_par_iter().map(|(unit, held)| codegen::guarded(&unit, || unit.inspect(&held)));
                inspections.collect::<Result<Vec<_>>>()
            })
        })?;
        timings.detail(format_args!("{} units", inspections.len()));

        for report in inspections.iter_mut().flat_map(|inspection| &mut inspection.functions) {
            report.remarks.extend_from_slice(&remarks[report.symbol]);
        }

        let (types, support) = (&self.application.types, self.application.support);
        let is_whole_program = matches!(placement, Placement::InProgram | Placement::InlinedEverywhere);
        let compiled = Compiled {
            program,
            imported,
            subject: &|symbol| match (catalog.methods.get(&symbol), catalog.literals.get(&symbol)) {
                (Some(&method), _) if Helper::is_in_class(types, support, method) => {
                    Subject::Helper(method, Helper::of_method(types, support, method))
                }
                (Some(&method), _) => Subject::Method(method),
                (_, Some(text)) => Subject::Literal(text.to_vec()),
                _ => Subject::Other,
            },
            overrides: &|method| {
                catalog.overrides.get(&types.slot_declaration(method).ok()?).filter(|_| is_whole_program).cloned()
            },
            optimized: self.application.is_optimized(),
        };
        for inspection in &inspections {
            for report in &inspection.functions {
                let method = catalog.methods[&report.symbol];
                let listed = self.lister.with_code(method, placement, compiled, inspection, report);
                self.listed.insert(method, listed.map_err(Error::internal)?);
            }
        }
        self.pending.retain(|method| !self.listed.contains_key(method));
        Ok(())
    }
}
