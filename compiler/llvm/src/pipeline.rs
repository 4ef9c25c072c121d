//! Which passes run, and in what order.
//!
//! LLVM's own `O2` runs every pass on every function each time it is inlined into another. Most of our functions exist
//! only to be inlined, so the inliner here cleans up lightly, and the costly passes see only what is left after it.
//!
//! `tailcallelim` must never run: a call that became a jump would drop a frame from stack traces.

use std::ffi::CStr;

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::module::Linkage;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::TargetMachine;
use inkwell::values::FunctionValue;

use crate::inspect::remarks;
use crate::lower::Workspace;
use crate::passes::cfg::Cfg;
use crate::passes::{
    allocation, atomics, barrier, derived, escape, fixed_loads, initialization, tail_calls, unwinding, versioning,
};
use crate::plan::Tier;
use crate::raw::Node;
use crate::{OptLevel, Result, Unit};

pub const GLOBAL_OPTIONS: &[&CStr] = &[
    // A loop of reference stores would become a bulk copy, which has no write barrier.
    c"-disable-loop-idiom-memcpy",
    // Pushing arguments moves the stack pointer between calls, which a landing pad would have to undo.
    c"-no-x86-call-frame-opt",
    // A square root or a division under a guard would be done on every path, to save one branch.
    c"-speculate-one-expensive-inst=false",
    // A loop that a profile shows to be short would get masked loads and stores, which are slower than a scalar tail.
    c"-loop-vectorize-with-block-frequency=false",
    // The newer way to track variables analyses every function, though optimised code describes none.
    c"-experimental-debug-variable-locations=false",
    c"-inlinehint-threshold=1000",
];

// In LLVM instructions.
const MAX_VERSIONED_IN_APPLICATION: usize = 800;
const MAX_VERSIONED_IN_LIBRARY: usize = 100;
const MAX_KERNEL_SIZE: usize = 250;

const INSTCOMBINE: &str = "instcombine<no-verify-fixpoint>";

/// Gets rid of the tiny functions, before any other effort is spent on them.
const FLATTEN: &str = "function(sroa),always-inline,globaldce";

const COLD: &str = "elim-avail-extern,function(sroa,early-cse,simplifycfg,INSTCOMBINE,simplifycfg),globaldce";

const INLINE: &str = "\
    cgscc(devirt<2>(inline,function<eager-inv>(\
        sroa,early-cse<memssa>,simplifycfg,INSTCOMBINE,jump-threading,simplifycfg\
    ),function-attrs))";

/// Takes apart the objects that have moved to the stack. What they referred to may then not escape either.
const DISSOLVE: &str = "sroa,INSTCOMBINE,simplifycfg";
/// Enough for an enumerator over a delegate over a closure.
const ESCAPE_ROUNDS: usize = 3;

const DROP_COPIES: &str = "elim-avail-extern,globaldce,deadargelim";

/// Leaves loops rotated and their induction variables as the program wrote them, which is what versioning reads.
const SIMPLIFY: &str = "\
    correlated-propagation,reassociate,constraint-elimination,\
    loop-mssa(loop-instsimplify,loop-simplifycfg,licm<no-allowspeculation>,loop-rotate,licm,simple-loop-unswitch),\
    gvn,early-cse<memssa>,memcpyopt,dse,adce,INSTCOMBINE,simplifycfg<switch-range-to-icmp;hoist-common-insts>";

const CANONICAL_LOOPS: &str = "loop-simplify,lcssa";

const LOOPS: &str = "\
    simplifycfg,early-cse<memssa>,INSTCOMBINE,correlated-propagation,simplifycfg,\
    loop-mssa(loop-rotate,licm,simple-loop-unswitch),loop(loop-idiom,indvars,loop-deletion,loop-unroll-full),\
    sroa,gvn,early-cse<memssa>,INSTCOMBINE,dse,simplifycfg,loop(loop-rotate),\
    loop-vectorize,infer-alignment,loop-load-elim,INSTCOMBINE,simplifycfg<no-keep-loops>,\
    slp-vectorizer,vector-combine,loop-unroll<O2;no-runtime>,INSTCOMBINE,loop-mssa(licm),loop-sink";

const STRAIGHT_LINE: &str = "slp-vectorizer,vector-combine";

const FINISH: &str = "\
    function(div-rem-pairs,simplifycfg<switch-to-lookup;no-keep-loops;sink-common-insts>),globaldce";

pub fn run(workspace: &Workspace, unit: &Unit, machine: &TargetMachine) -> Result {
    let passes = Passes { workspace, machine };
    let optimizes = unit.options.opt_level != OptLevel::O0;
    if optimizes {
        passes.on_module(FLATTEN)?;
        match unit.tier {
            Tier::Cold => passes.on_module(COLD)?,
            tier => passes.optimize(tier)?,
        }
    }
    tail_calls::settle_convention(workspace, unit.tail_calls)?;
    for function in passes.defined_functions() {
        unwinding::lower_resumes(workspace, function)?;
        let cfg = optimizes.then(|| Cfg::of(function));
        barrier::insert(workspace, function, cfg.as_ref())?;
        if let Some(cfg) = cfg {
            atomics::ignore_misalignment(function);
            derived::keep_bases_alive(workspace, &cfg)?;
            allocation::expand(workspace, function, !is_for_size(function))?;
        }
    }
    Ok(())
}

struct Passes<'a, 'ctx> {
    workspace: &'a Workspace<'ctx>,
    machine: &'a TargetMachine,
}

impl<'ctx> Passes<'_, 'ctx> {
    fn optimize(&self, tier: Tier) -> Result {
        self.on_module(INLINE)?;
        // With an object gone, the calls through it have known targets.
        if self.dissolve_objects()? && tier == Tier::Application {
            self.on_module(INLINE)?;
            self.dissolve_objects()?;
        }
        self.on_module(DROP_COPIES)?;
        for function in self.defined_functions() {
            initialization::remove_repeats(self.workspace, function);
        }
        self.defined_functions().try_for_each(|function| self.on_function(function, SIMPLIFY))?;
        for function in self.defined_functions().filter(|&function| !is_for_size(function)) {
            let cfg = Cfg::of(function);
            let application = tier == Tier::Application;
            if cfg.has_loop() && (application || is_kernel(&cfg)) {
                let max_size = if application { MAX_VERSIONED_IN_APPLICATION } else { MAX_VERSIONED_IN_LIBRARY };
                self.on_function(function, CANONICAL_LOOPS)?;
                versioning::run(self.workspace, function, max_size)?;
                self.on_function(function, LOOPS)?;
            } else if application {
                self.on_function(function, STRAIGHT_LINE)?;
            }
        }
        self.on_module(FINISH)
    }

    /// Says whether any allocation went.
    fn dissolve_objects(&self) -> Result<bool> {
        let mut changed = false;
        for function in
            self.defined_functions().filter(|function| function.get_linkage() != Linkage::AvailableExternally)
        {
            for _ in 0..ESCAPE_ROUNDS {
                if !escape::move_to_stack(self.workspace, function)? {
                    break;
                }
                self.on_function(function, DISSOLVE)?;
                changed = true;
            }
        }
        Ok(changed)
    }

    fn defined_functions(&self) -> impl Iterator<Item = FunctionValue<'ctx>> + use<'ctx> {
        let defined =
            self.workspace.module.get_functions().filter(|function| function.get_first_basic_block().is_some());
        defined.collect::<Vec<_>>().into_iter()
    }

    fn on_module(&self, passes: &str) -> Result {
        Ok(self.workspace.module.run_passes(&expand(passes), self.machine, PassBuilderOptions::create())?)
    }

    /// The only way to run `gvn`: see [`fixed_loads`].
    fn on_function(&self, function: FunctionValue<'ctx>, passes: &str) -> Result {
        let run = |passes: &str| {
            remarks::about(function, || {
                function.run_passes(&expand(passes), self.machine, PassBuilderOptions::create())
            })
        };
        let Some((before, after)) = passes.split_once(",gvn,") else { return Ok(run(passes)?) };
        run(before)?;
        fixed_loads::hide(self.workspace, function);
        run("gvn")?;
        fixed_loads::restore(self.workspace, function);
        self.on_function(function, after)
    }
}

/// Whether a library function is mostly a tight loop. The loop passes would cost the rest much time for little gain.
fn is_kernel(cfg: &Cfg) -> bool {
    let nodes = |block: &usize| Node::all_in(cfg.blocks[*block]);
    let is_call = |node: Node| node.callee().is_some() && !node.is_intrinsic_call();
    cfg.dominators.reverse_postorder().iter().flat_map(nodes).count() <= MAX_KERNEL_SIZE
        && cfg.loops().iter().any(|each| !each.blocks.iter().flat_map(nodes).any(is_call))
}

fn expand(passes: &str) -> String {
    passes.replace("INSTCOMBINE", INSTCOMBINE)
}

fn is_for_size(function: FunctionValue) -> bool {
    function.get_enum_attribute(AttributeLoc::Function, Attribute::get_named_enum_kind_id("optsize")).is_some()
}
