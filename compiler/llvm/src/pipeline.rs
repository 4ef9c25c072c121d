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
use rustc_hash::FxHashSet;

use crate::inspect::remarks;
use crate::lower::Workspace;
use crate::passes::cfg::{Cfg, is_real_call};
use crate::passes::{
    allocation, atomics, barrier, derived, escape, holds, initialization, literals, null_page, polling, publication,
    shared_copies, tail_calls, unwinding, versioning,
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
    // Each level of a recursion would hold the variables of all that was inlined into it.
    c"-recursive-inline-max-stacksize=256",
    // Should code that LLVM thinks unreachable ever run, it stops there and does not run into the next function.
    c"-trap-unreachable",
    c"-no-trap-after-noreturn",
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

/// Takes apart the variables, and the objects that have moved to the stack. What they referred to may not escape either.
const DISSOLVE: &str = "sroa,INSTCOMBINE,simplifycfg";
/// Enough for an enumerator over a delegate over a closure.
const ESCAPE_ROUNDS: usize = 3;

const DROP_COPIES: &str = "elim-avail-extern,globaldce,deadargelim";

/// Leaves loops rotated and their induction variables as the program wrote them, which is what versioning reads.
const SIMPLIFY: &str = "\
    correlated-propagation,reassociate,constraint-elimination,\
    loop-mssa(loop-instsimplify,loop-simplifycfg,licm<no-allowspeculation>,loop-rotate,licm,simple-loop-unswitch),\
    gvn,early-cse<memssa>";
const FORWARD_COPIES: &str = "memcpyopt";
const TIDY: &str = "dse,adce,INSTCOMBINE,simplifycfg<switch-range-to-icmp;hoist-common-insts>";

const CANONICAL_LOOPS: &str = "loop-simplify,lcssa";

const PREPARE_LOOPS: &str = "\
    simplifycfg,early-cse<memssa>,INSTCOMBINE,correlated-propagation,simplifycfg,\
    loop-mssa(loop-rotate,licm,simple-loop-unswitch),loop(loop-idiom,indvars,loop-deletion,loop-unroll-full),\
    sroa,gvn,early-cse<memssa>,INSTCOMBINE,dse,simplifycfg,loop(loop-rotate)";
const VECTORIZE_LOOPS: &str = "loop-vectorize,infer-alignment,loop-load-elim";
const AFTER_LOOP_VECTORS: &str = "INSTCOMBINE,simplifycfg<no-keep-loops>";
const VECTORIZE_STRAIGHT_LINES: &str = "slp-vectorizer";
const COMBINE_VECTORS: &str = "vector-combine";
const UNROLL: &str = "loop-unroll<O2;no-runtime>,INSTCOMBINE,loop-mssa(licm)";

const FINISH: &str = "\
    function(div-rem-pairs,simplifycfg<switch-to-lookup;no-keep-loops;sink-common-insts>),globaldce";

pub fn run(workspace: &Workspace, unit: &Unit, machine: &TargetMachine) -> Result {
    let passes = Passes { workspace, machine };
    let optimizes = unit.options.opt_level != OptLevel::O0;
    if optimizes {
        passes.on_module(FLATTEN)?;
        passes.fold_known_values();
        passes.defined_functions().try_for_each(|function| polling::add_fences(workspace, function))?;
        if unit.tier == Tier::Cold {
            passes.on_module(COLD)?;
            passes.defined_functions().for_each(holds::prune);
        } else {
            passes.optimize(unit.tier)?;
        }
    }
    tail_calls::settle_convention(workspace, unit.tail_calls)?;
    for function in passes.defined_functions() {
        unwinding::lower_resumes(workspace, function)?;
        if optimizes {
            publication::remove_markers(function);
            holds::materialize(workspace, function)?;
        }
        let cfg = optimizes.then(|| Cfg::of(function));
        barrier::insert(workspace, function, cfg.as_ref())?;
        atomics::finish(function);
        if let Some(cfg) = cfg {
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
        self.inline()?;
        // With an object gone, the calls through it have known targets.
        if self.dissolve_objects()? && tier == Tier::Application {
            self.inline()?;
            self.dissolve_objects()?;
        }
        self.on_module(DROP_COPIES)?;
        for function in self.defined_functions() {
            self.simplify(function)?;
            if !is_for_size(function) {
                self.vectorize(function, tier)?;
            }
            // LLVM deletes an object once it has forwarded all its loads, but not if a hold still mentions it.
            if self.dissolve(function, holds::is_held)? {
                holds::prune(function);
            }
        }
        self.on_module(FINISH)
    }

    fn inline(&self) -> Result {
        self.on_module(INLINE)?;
        let changed = self.fold_known_values();
        let mut functions = self.emitted_functions().filter(|function| changed.contains(function));
        functions.try_for_each(|function| self.on_function(function, DISSOLVE))
    }

    /// Folds what LLVM cannot know. Gives the functions that changed.
    fn fold_known_values(&self) -> FxHashSet<FunctionValue<'ctx>> {
        let blocks = [null_page::fold_tests(self.workspace), literals::fold_lengths(self.workspace)];
        blocks.into_iter().flatten().filter_map(|block| block.get_parent()).collect()
    }

    fn simplify(&self, function: FunctionValue<'ctx>) -> Result {
        let workspace = self.workspace;
        initialization::remove_repeats(workspace, function);
        atomics::relax_in_frame(workspace, function);
        publication::renew_markers(workspace, function)?;
        polling::remove_needless_fences(workspace, function);
        holds::prune(function);
        if !shared_copies::exist(function) {
            return self.on_function(function, &[SIMPLIFY, FORWARD_COPIES, TIDY].join(","));
        }
        self.on_function(function, SIMPLIFY)?;
        shared_copies::protect(workspace, function);
        self.on_function(function, FORWARD_COPIES)?;
        shared_copies::release(workspace, function);
        self.on_function(function, TIDY)
    }

    fn vectorize(&self, function: FunctionValue<'ctx>, tier: Tier) -> Result {
        let (workspace, cfg, application) = (self.workspace, Cfg::of(function), tier == Tier::Application);
        if cfg.has_loop() && (application || is_kernel(&cfg)) {
            let max_size = if application { MAX_VERSIONED_IN_APPLICATION } else { MAX_VERSIONED_IN_LIBRARY };
            self.on_function(function, CANONICAL_LOOPS)?;
            versioning::run(workspace, function, max_size)?;
            self.on_function(function, PREPARE_LOOPS)?;
            atomics::relax_in_loops(workspace, function);
            self.on_function(function, VECTORIZE_LOOPS)?;
            atomics::restore(workspace, function);
            self.on_function(function, AFTER_LOOP_VECTORS)?;
            self.vectorize_straight_lines(function)?;
            self.on_function(function, UNROLL)
        } else if application {
            self.vectorize_straight_lines(function)
        } else {
            Ok(())
        }
    }

    fn vectorize_straight_lines(&self, function: FunctionValue<'ctx>) -> Result {
        atomics::relax_single_uses(self.workspace, function);
        self.on_function(function, VECTORIZE_STRAIGHT_LINES)?;
        atomics::restore(self.workspace, function);
        self.on_function(function, COMBINE_VECTORS)
    }

    /// Says whether any allocation went.
    fn dissolve_objects(&self) -> Result<bool> {
        let mut changed = false;
        for function in self.emitted_functions() {
            changed |= self.dissolve(function, |_| true)?;
        }
        Ok(changed)
    }

    fn dissolve(&self, function: FunctionValue<'ctx>, wanted: fn(Node) -> bool) -> Result<bool> {
        let mut rounds = 0;
        while rounds < ESCAPE_ROUNDS && escape::move_to_stack(self.workspace, function, wanted)? {
            self.on_function(function, DISSOLVE)?;
            rounds += 1;
        }
        Ok(rounds > 0)
    }

    fn defined_functions(&self) -> impl Iterator<Item = FunctionValue<'ctx>> + use<'ctx> {
        let defined =
            self.workspace.module.get_functions().filter(|function| function.get_first_basic_block().is_some());
        defined.collect::<Vec<_>>().into_iter()
    }

    /// Those that are not here only to be inlined.
    fn emitted_functions(&self) -> impl Iterator<Item = FunctionValue<'ctx>> + use<'ctx> {
        self.defined_functions().filter(|function| function.get_linkage() != Linkage::AvailableExternally)
    }

    fn on_module(&self, passes: &str) -> Result {
        Ok(self.workspace.module.run_passes(&expand(passes), self.machine, PassBuilderOptions::create())?)
    }

    fn on_function(&self, function: FunctionValue<'ctx>, passes: &str) -> Result {
        let run = || function.run_passes(&expand(passes), self.machine, PassBuilderOptions::create());
        Ok(remarks::about(function, run)?)
    }
}

/// Whether a library function is mostly a tight loop. The loop passes would cost the rest much time for little gain.
fn is_kernel(cfg: &Cfg) -> bool {
    let nodes = |block: &usize| Node::all_in(cfg.blocks[*block]);
    cfg.dominators.reverse_postorder().iter().flat_map(nodes).count() <= MAX_KERNEL_SIZE
        && cfg.loops().iter().any(|each| !each.blocks.iter().flat_map(nodes).any(is_real_call))
}

fn expand(passes: &str) -> String {
    passes.replace("INSTCOMBINE", INSTCOMBINE)
}

fn is_for_size(function: FunctionValue) -> bool {
    function.get_enum_attribute(AttributeLoc::Function, Attribute::get_named_enum_kind_id("optsize")).is_some()
}
