//! The phases of a build that come before the backend, for an executable and a library alike.

use cilc_ir::Program;
use cilc_lower::Layout;
use cilc_program::{Analysis, Roots};

use crate::cli::BuildArguments;
use crate::companions::{Companions, Texts};
use crate::diagnostics::Result;
use crate::frontend::{self, Application};
use crate::input::{Input, NativeAssets};
use crate::timings::Timings;
use crate::{cache, library, middle, notices};

pub struct Lowered {
    pub program: Program,
    /// The C names of a library's methods.
    pub exports: Vec<&'static str>,
    /// The framework's native libraries, if they go beside the output.
    pub separate_libraries: Vec<(&'static str, Vec<u8>)>,
    pub assets: NativeAssets,
    pub texts: Texts,
}

impl Lowered {
    pub fn of(
        input: &Input,
        arguments: &BuildArguments,
        companions: &Companions,
        timings: &mut Timings,
    ) -> Result<Self> {
        // The analysis and the link use the common pool. Without it, the default one serves.
        rayon::ThreadPoolBuilder::new().num_threads(arguments.codegen.jobs.map_or(0, usize::from)).build_global().ok();
        // Memory that a thread allocated serves others only once it has ended, and the optimiser frees most of this.
        let (mut this, layout) = crate::on_large_stack(|| Self::analyze(input, arguments, companions, timings))?;
        let settings = middle::Settings::of_build(&arguments.program, &arguments.codegen);
        let settings = middle::Settings { last: arguments.after.unwrap_or_default(), ..settings };
        middle::run(&mut this.program, &layout, settings, timings)?;
        Ok(this)
    }

    /// Leaves the program in high IR.
    fn analyze(
        input: &Input,
        arguments: &BuildArguments,
        companions: &Companions,
        timings: &mut Timings,
    ) -> Result<(Self, Layout)> {
        let is_library = arguments.emit.is_library();
        let mut application = Application::open(input, &arguments.program, timings)?;
        application.store = cache::store().filter(|_| !arguments.codegen.no_cache);
        let exports = is_library.then(|| library::exports(&application.types, application.input, input.path()));
        let exports = exports.transpose()?.unwrap_or_default();
        let roots = if is_library { Roots::Exports(&exports) } else { Roots::EntryPoint };
        let analysis = frontend::analyze_from(&application, roots, arguments.debug, timings)?;

        let assets = if is_library { NativeAssets::default() } else { NativeAssets::of(&application.path)? };
        let notices = arguments.notices.as_ref().map(|_| notices::text(&application, &analysis, &arguments.link));
        let header = companions.header_path().map(|path| library::header(&application.types, path, &exports));
        let texts = Texts { header, notices: notices.transpose()? };
        let Analysis { program, layout, separate_libraries, .. } = analysis;
        let exports = exports.into_iter().map(|(_, name)| name).collect();
        Ok((Self { program, exports, separate_libraries, assets, texts }, layout))
    }
}
