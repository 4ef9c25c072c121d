//! Compiles a generic method once for all its instantiations that differ only in their reference types.
//!
//! Each gets a copy of that code, with its own types, statics and callees filled in. So it has an address of its own and
//! takes no hidden argument. If it is called often it is imported for itself, like any other function.

use std::cell::RefCell;
use std::rc::Rc;

use cilc_items::Code;
use cilc_types::{MethodId, TypeId};
use rustc_hash::FxHashMap;

use super::compiled::Unplaced;
use super::tiers::{self, Effort};
use super::{host, source};
use crate::vm::Vm;

/// By canonical method. `None` for one whose instantiations cannot share.
#[derive(Default)]
pub struct Templates(RefCell<FxHashMap<MethodId, Option<Rc<Template>>>>);

pub struct Template {
    pub code: Unplaced,
    pub effort: Effort,
}

impl Templates {
    /// Also gives the types that its canonical classes stand for. A template is never freed, so a method that may be
    /// unloaded has none.
    pub fn find(&self, vm: &Vm, method: MethodId) -> Option<(Rc<Template>, Vec<TypeId>)> {
        let (canonical, classes) = vm.types.canonical_form(method)?;
        let known = self.0.borrow().get(&canonical).cloned();
        let template = match known {
            Some(known) => known,
            None if vm.keeper_of(vm.cx.symbol(Code::Method(canonical))).is_some() => None,
            None => {
                let template = compile(vm, canonical).map(Rc::new);
                self.0.borrow_mut().insert(canonical, template.clone());
                template
            }
        };
        Some((template?, classes))
    }
}

fn compile(vm: &Vm, canonical: MethodId) -> Option<Template> {
    let (code, mut function) = (Code::Method(canonical), source::import_shared(vm, canonical)?);
    let effort = tiers::choose(vm, &code, &function, 0);
    if !matches!(effort, Effort::Quick { .. } | Effort::Least) {
        return None;
    }
    host::drop_finished_initializers(vm, &mut function);
    Some(Template { code: vm.compiler.generate(vm, vm.cx.symbol(code), function, effort), effort })
}
