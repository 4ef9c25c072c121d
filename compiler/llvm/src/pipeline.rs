//! Which passes run, and in what order.
//!
//! The optimiser has inlined, and has taken apart what does not escape. So these passes see each function once, and
//! LLVM's inliner does not run.
//!
//! `tailcallelim` must never run: a call that became a jump would drop a frame from stack traces.

use std::ffi::CStr;

use cilc_ir::Tier;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::TargetMachine;
use inkwell::values::FunctionValue;

use crate::inspect::remarks;
use crate::lower::Workspace;
use crate::passes::cfg::{Cfg, is_real_call};
use crate::passes::{
    allocation, atomics, barrier, derived, float_sums, initialization, polling, publication, recurrences,
    shared_copies, tail_calls, unwinding, versioning,
};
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
    // Tests that `simplifycfg` has joined would all be computed, though the processor predicts each for less.
    c"-x86-br-merging-base-cost=-1",
    // A select that waits for a load would become a branch again, as if data were predictable. A profile still makes it one.
    c"-x86-cmov-converter=false",
    // A few comparisons cost less than an indirect jump, and go in the order of a profile.
    c"-min-jump-table-entries=6",
    // The newer way to track variables analyses every function, though optimised code describes none.
    c"-experimental-debug-variable-locations=false",
    // Should code that LLVM thinks unreachable ever run, it stops there and does not run into the next function.
    c"-trap-unreachable",
    c"-no-trap-after-noreturn",
];

/// An attribute of library functions. They use vectors where those pay, and merging two of their loads mostly makes one
/// that has to wait for a narrower store.
pub const LIBRARY: &str = "library";

// In LLVM instructions.
const MAX_VERSIONED_IN_APPLICATION: usize = 800;
const MAX_VERSIONED_IN_LIBRARY: usize = 100;
const MAX_KERNEL_SIZE: usize = 250;

const INSTCOMBINE: &str = "instcombine<no-verify-fixpoint>";

const COLD: &str = "function(sroa,early-cse,simplifycfg,INSTCOMBINE,simplifycfg),globaldce";

/// Callees come first, so that their callers know which memory they touch. Jumps are threaded before `simplifycfg`, which
/// would turn the test of an inlined method's result into selects.
const CLEAN_UP: &str = "\
    cgscc(function<eager-inv>(\
        sroa,early-cse<memssa>,INSTCOMBINE,jump-threading,simplifycfg\
    ),function-attrs),globaldce,deadargelim";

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
    function(div-rem-pairs,simplifycfg<switch-to-lookup;no-keep-loops;sink-common-insts>),elim-avail-extern,globaldce";

pub fn run(workspace: &Workspace, unit: &Unit, machine: &TargetMachine) -> Result {
    let passes = Passes { workspace, machine };
    let optimizes = unit.options.opt_level != OptLevel::O0;
    if optimizes {
        passes.defined_functions().try_for_each(|function| polling::add_fences(workspace, function))?;
        if unit.tier == Tier::Cold {
            passes.on_module(COLD)?;
        } else {
            passes.optimize(unit.tier)?;
        }
    }
    tail_calls::settle_convention(workspace, unit.program.callee_pops)?;
    for function in passes.defined_functions() {
        unwinding::lower_resumes(workspace, function)?;
        if optimizes {
            publication::remove_markers(function);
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
        self.on_module(CLEAN_UP)?;
        for function in self.defined_functions() {
            self.simplify(function)?;
            if !is_for_size(function) {
                self.vectorize(function, tier)?;
            }
        }
        self.on_module(FINISH)
    }

    fn simplify(&self, function: FunctionValue<'ctx>) -> Result {
        let workspace = self.workspace;
        initialization::remove_repeats(workspace, function);
        atomics::relax_in_frame(function);
        publication::renew_markers(workspace, function)?;
        polling::remove_needless_fences(workspace, function);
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
        let (workspace, cfg, application) = (self.workspace, Cfg::of(function), tier >= Tier::Script);
        if cfg.has_loop() && (application || is_kernel(&cfg)) {
            let max_size = if application { MAX_VERSIONED_IN_APPLICATION } else { MAX_VERSIONED_IN_LIBRARY };
            self.on_function(function, CANONICAL_LOOPS)?;
            versioning::run(workspace, function, max_size, !is_library(function))?;
            self.on_function(function, PREPARE_LOOPS)?;
            atomics::relax_in_loops(workspace, function);
            self.on_function(function, VECTORIZE_LOOPS)?;
            atomics::restore(workspace, function);
            self.on_function(function, AFTER_LOOP_VECTORS)?;
            self.vectorize_straight_lines(function)?;
            float_sums::request_unrolling(workspace, function);
            self.on_function(function, UNROLL)?;
            recurrences::shorten(workspace, function)
        } else if application {
            self.vectorize_straight_lines(function)
        } else {
            Ok(())
        }
    }

    fn vectorize_straight_lines(&self, function: FunctionValue<'ctx>) -> Result {
        if is_library(function) {
            return Ok(());
        }
        atomics::relax_single_uses(self.workspace, function);
        self.on_function(function, VECTORIZE_STRAIGHT_LINES)?;
        atomics::restore(self.workspace, function);
        self.on_function(function, COMBINE_VECTORS)
    }

    fn defined_functions(&self) -> impl Iterator<Item = FunctionValue<'ctx>> + use<'ctx> {
        let defined =
            self.workspace.module.get_functions().filter(|function| function.get_first_basic_block().is_some());
        defined.collect::<Vec<_>>().into_iter()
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

fn is_library(function: FunctionValue) -> bool {
    function.get_string_attribute(AttributeLoc::Function, LIBRARY).is_some()
}

fn is_for_size(function: FunctionValue) -> bool {
    function.get_enum_attribute(AttributeLoc::Function, Attribute::get_named_enum_kind_id("optsize")).is_some()
}
