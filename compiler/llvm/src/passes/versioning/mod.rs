//! Loop versioning: runs a copy of a loop without its checks whenever one test beforehand shows that none can fail.
//!
//! ```text
//! for (i = 0; i < n; i++)            if (a != null && 0 <= k && k + n - 1 < a.Length)
//!     a[k + i] += 1;          =>         the loop, with no checks and a 64-bit index
//!                                    else
//!                                        the loop as it was, which throws at the right element
//! ```
//!
//! A check is any branch out of the loop to a throw, so those that `Span<T>` and `List<T>` write by hand count too.
//! One goes if its condition is invariant, or compares values that are [affine](affine) in the iteration number: such
//! a comparison holds throughout if it holds in the first and last iterations and nothing wraps.
//!
//! `analysis` decides, `guard` emits the test, and `copy` the new loop. The function must be in LLVM's loop-simplify
//! and LCSSA forms.

mod affine;
mod analysis;
mod copy;
mod guard;
mod shape;

use inkwell::values::FunctionValue;

use self::shape::Shape;
use super::cfg::Cfg;
use crate::Result;
use crate::lower::Workspace;

/// Versions the innermost loops of at most `max_size` instructions. A search is mostly over before it has repaid the test.
pub fn run<'ctx>(
    workspace: &Workspace<'ctx>,
    function: FunctionValue<'ctx>,
    max_size: usize,
    with_searches: bool,
) -> Result {
    let cfg = Cfg::of(function);
    let loops = cfg.innermost_loops();
    let shapes = loops.iter().filter_map(|each| Shape::of(workspace, &cfg, each, max_size));
    let shapes = shapes.filter(|shape| with_searches || !shape.is_search());
    // All is decided before anything changes, since the snapshot of the control flow does not follow changes.
    let plans: Vec<_> = shapes.filter_map(|shape| Some((analysis::plan(workspace, &shape)?, shape))).collect();
    for (plan, shape) in &plans {
        let guard = guard::emit(workspace, shape, plan)?;
        copy::emit(workspace, shape, plan, guard)?;
    }
    Ok(())
}
