//! Runs the middle end: from the high IR that the front end gives to the low IR that the backend takes.

use std::mem;
use std::num::NonZeroUsize;
use std::str::FromStr;

use cilc_ir::inspection::Remark;
use cilc_ir::{Program, SecondaryMap, SymbolId};
use cilc_llvm::OptLevel;
use cilc_lower::Layout;
use cilc_opt::{Optimized, Pass};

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
pub struct Settings {
    pub opt_level: OptLevel,
    pub jobs: Option<NonZeroUsize>,
    pub last: Stage,
    /// See [`cilc_opt::Options::explains`].
    pub explains: bool,
}

impl Settings {
    /// Those of a build.
    pub fn new(opt_level: OptLevel, jobs: Option<NonZeroUsize>) -> Settings {
        Settings { opt_level, jobs, last: Stage::Lower, explains: false }
    }
}

/// Replaces the program. Gives the optimiser's remarks on each function, if they were asked for.
pub fn run(
    program: &mut Program,
    layout: &Layout,
    settings: Settings,
    timings: &mut Timings,
) -> Result<SecondaryMap<SymbolId, Vec<Remark>>> {
    let Settings { opt_level, jobs, last, explains } = settings;
    let mut optimized = Optimized { program: mem::take(program), remarks: SecondaryMap::new() };
    let workers = codegen::workers("optimiser", jobs, usize::MAX)?;
    if opt_level != OptLevel::O0 && last != Stage::Import {
        let last_pass = if let Stage::Optimizer(pass) = last { pass } else { Pass::LAST };
        let options =
            cilc_opt::Options { for_size: opt_level == OptLevel::Os, last_pass, helpers: &layout.helpers(), explains };
        optimized = timings.phase("optimise", || workers.install(|| cilc_opt::optimize(optimized.program, &options)));
        timings.detail(format_args!("{} methods have code of their own", optimized.program.functions().count()));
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
