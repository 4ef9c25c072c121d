//! Runs the middle end: from the high IR that the front end gives to the low IR that the backend takes.

use std::mem;
use std::num::NonZeroUsize;
use std::path::Path;
use std::str::FromStr;

use cilc_ir::inspection::Remark;
use cilc_ir::{Program, SecondaryMap, SymbolId};
use cilc_llvm::OptLevel;
use cilc_lower::Layout;
use cilc_opt::{Journal, Optimized, Pass};

use crate::cache::KeptJournal;
use crate::cli::{CodegenArguments, ProgramArguments};
use crate::codegen;
use crate::diagnostics::Result;
use crate::timings::Timings;

/// Where `--emit ir` can stop.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Stage {
    Import,
    Optimizer(Pass),
    #[default]
    Lower,
}

#[derive(Clone, Copy)]
pub struct Settings<'a> {
    pub opt_level: OptLevel,
    pub jobs: Option<NonZeroUsize>,
    pub last: Stage,
    /// See [`cilc_opt::Options::explains`].
    pub explains: bool,
    /// The input whose journal the optimiser is to keep.
    pub journal_of: Option<&'a Path>,
}

impl<'a> Settings<'a> {
    pub fn of_build(program: &'a ProgramArguments, codegen: &CodegenArguments) -> Settings<'a> {
        let journal_of = (!codegen.no_cache).then_some(&*program.input);
        Settings {
            opt_level: program.options().opt_level,
            jobs: codegen.jobs,
            last: Stage::Lower,
            explains: false,
            journal_of,
        }
    }
}

/// Replaces the program. Gives the optimiser's remarks on each function, if they were asked for.
pub fn run(
    program: &mut Program,
    layout: &Layout,
    settings: Settings,
    timings: &mut Timings,
) -> Result<SecondaryMap<SymbolId, Vec<Remark>>> {
    let Settings { opt_level, jobs, last, explains, journal_of } = settings;
    let mut optimized = Optimized { program: mem::take(program), remarks: SecondaryMap::new() };
    let workers = codegen::workers(jobs)?;
    if opt_level != OptLevel::O0 && last != Stage::Import {
        let last_pass = if let Stage::Optimizer(pass) = last { pass } else { Pass::LAST };
        let open = |input| workers.install(|| KeptJournal::open(input, opt_level, &optimized.program));
        // A journal has neither remarks nor what the earlier passes leave.
        let kept = journal_of.filter(|_| last == Stage::Lower && !explains).and_then(open);
        let (for_size, journal) = (opt_level == OptLevel::Os, kept.as_ref().map(|kept| kept as &dyn Journal));
        let options = cilc_opt::Options { for_size, last_pass, helpers: &layout.helpers(), explains, journal };
        optimized = timings.phase("optimise", || workers.install(|| cilc_opt::optimize(optimized.program, &options)));
        let recalled = kept.map(KeptJournal::close).map(|(all, found)| format!("; {found} of {all} steps recalled"));
        let count = optimized.program.functions().count();
        timings.detail(format_args!("{count} methods have code of their own{}", recalled.unwrap_or_default()));
    }
    *program = match last {
        Stage::Lower => timings.phase("lower", || workers.install(|| cilc_lower::lower(optimized.program, layout))),
        Stage::Import | Stage::Optimizer(_) => optimized.program,
    };
    Ok(optimized.remarks)
}

impl FromStr for Stage {
    type Err = String;

    fn from_str(name: &str) -> std::result::Result<Stage, String> {
        match name {
            "import" => Ok(Stage::Import),
            "lower" => Ok(Stage::Lower),
            _ => name.parse().map(Stage::Optimizer).map_err(|_| {
                let passes: Vec<_> = Pass::ALL.iter().map(Pass::to_string).collect();
                format!("expected import, {} or lower", passes.join(", "))
            }),
        }
    }
}
