//! Keeps objects alive past their last use, where a program can rely on that.
//!
//! Objects never move, so pinning one only has to keep it alive until the variable is cleared.
//!
//! `dotnet` runs a method unoptimised until it has been called often, and such code keeps all its variables and
//! temporaries until it returns. Programs rely on that for a `Timer` in `Main`, or a delegate that they gave to C. We
//! cannot tell which methods run once, so the program's all *hold* their references. The optimiser drops the holds that
//! would cost anything.
//!
//! Both are stores to slots that only the collector reads. Those last through a loop that never ends, and a throw.

use cilc_ir::{Access, Block, Inst, Op, Operand, Retention, SlotId, Ty};
use cilc_metadata::{Instruction, flags};
use cilc_types::{MethodId, TypeId, TypeSystem};
use rustc_hash::{FxHashMap, FxHashSet};

use super::variables::VariableId;
use super::{Part, Source, Walker};
use crate::decoded::Graph;
use crate::emit::{Author, Emitter, Kind, Value};
use crate::error::Result;

/// A struct with more references is a buffer rather than a handle to something.
const MAX_HELD_PER_VARIABLE: usize = 8;

pub struct Lifetimes {
    holds: bool,
    has_loop: bool,
    pins: Vec<(VariableId, SlotId)>,
    /// For each reference in a variable, by its offset there.
    variable_holds: FxHashMap<(VariableId, u32), SlotId>,
    /// The values that the evaluation stack need not hold again.
    held: FxHashSet<Operand>,
}

impl Lifetimes {
    pub(super) fn new(emit: &Emitter, source: &Source, graph: &Graph) -> Lifetimes {
        Lifetimes {
            holds: emit.author == Author::Program
                && source.part == Part::Method
                && !is_optimized_at_once(emit.types, source.method),
            has_loop: graph.blocks.iter().any(|block| block.is_loop_header),
            pins: Vec::new(),
            variable_holds: FxHashMap::default(),
            held: FxHashSet::default(),
        }
    }

    /// Whether what is held goes by the classes of the variables.
    pub(super) fn depends_on_classes(&self) -> bool {
        self.holds && self.has_loop
    }
}

/// ReadyToRun code is optimised too, but an image seldom has that of an instantiation over a value type.
fn is_optimized_at_once(types: &TypeSystem, method: MethodId) -> bool {
    let assembly = types.method_assembly(method);
    let mut arguments = types.type_args(types.method_owner(method)).iter().chain(types.method_args(method));
    types.method_impl_flags(method) & flags::method_impl::AGGRESSIVE_OPTIMIZATION != 0
        || types.image(assembly).is_ready_to_run()
            && !types.is_debug_build(assembly)
            && arguments.all(|&argument| types.is_reference_type(argument))
}

impl Walker<'_> {
    pub(super) fn declare_pinned(&mut self, id: VariableId) {
        let slot = self.emit.ir.retaining_slot(Retention::Pin);
        self.lifetimes.pins.push((id, slot));
    }

    /// The method may be inlined into one that goes on for long.
    pub(super) fn unpin_all(&mut self) {
        for &(_, slot) in &self.lifetimes.pins {
            self.emit.ir.store(Operand::Slot(slot), Operand::NULL, Access::ANY);
        }
    }

    /// Follows each store to a variable.
    pub(super) fn retain(&mut self, id: VariableId, value: Value) -> Result<()> {
        match self.lifetimes.pins.iter().find(|&&(pinned, _)| pinned == id) {
            Some(&(_, slot)) if matches!(value.kind, Kind::Object | Kind::Byref) => {
                self.emit.ir.store(Operand::Slot(slot), value.operand, Access::ANY)
            }
            _ if value.kind == Kind::Object && self.should_hold(self.home_of(id).ty) => {
                self.hold_in_variable(id, 0, value.operand)
            }
            _ => self.hold_contents(id)?,
        }
        Ok(())
    }

    /// Follows a write through a byref, which may be to a variable.
    pub(super) fn hold_variable_at(&mut self, address: Value) -> Result<()> {
        self.variable_at(address).map_or(Ok(()), |id| self.hold_contents(id))
    }

    /// Follows a call, for the variables that it has constructed or given a value.
    pub(super) fn hold_outputs(&mut self, callee: MethodId, args: &[Value]) -> Result<()> {
        let types = self.emit.types;
        let receivers = usize::from(!types.is_static(callee) && types.method_name(callee) != ".ctor");
        args.iter().skip(receivers).try_for_each(|&arg| self.hold_variable_at(arg))
    }

    /// Follows the `newobj` at `position`.
    pub(super) fn hold_new_object(&mut self, object: Value, position: usize) {
        if !matches!(self.source.code.get(position + 1), Some((_, Instruction::Throw | Instruction::Return))) {
            self.hold_temporary(object);
        }
    }

    /// Unoptimised code gives a variable of its own to a value that is duplicated, and to a new object.
    pub(super) fn hold_temporary(&mut self, value: Value) {
        let (Kind::Object, Operand::Value(_)) = (value.kind, value.operand) else { return };
        if self.should_hold(value.class().unwrap_or(TypeId::OBJECT)) && self.lifetimes.held.insert(value.operand) {
            let slot = self.emit.ir.retaining_slot(Retention::Hold);
            self.emit.ir.store(Operand::Slot(slot), value.operand, Access::ANY);
        }
    }

    fn hold_contents(&mut self, id: VariableId) -> Result<()> {
        let home = self.home_of(id);
        if !self.should_hold(home.ty) {
            return Ok(());
        }
        let references = self.emit.types.layout(home.ty)?.references;
        for &offset in references.iter().filter(|_| references.len() <= MAX_HELD_PER_VARIABLE) {
            let address = self.emit.ir.field(home.address, offset);
            let object = self.emit.ir.load(Ty::Ptr, address, Access::ANY);
            self.hold_in_variable(id, offset, object);
        }
        Ok(())
    }

    fn hold_in_variable(&mut self, id: VariableId, offset: u32, object: Operand) {
        let ir = &mut self.emit.ir;
        let slot =
            self.lifetimes.variable_holds.entry((id, offset)).or_insert_with(|| ir.retaining_slot(Retention::Hold));
        ir.store(Operand::Slot(*slot), object, Access::ANY);
        self.lifetimes.held.insert(object);
    }

    /// `dotnet` optimises a long loop while it runs, and then forgets what is dead. That matters for the first link of
    /// a chain that the loop goes on extending, which would keep all the others.
    fn should_hold(&self, ty: TypeId) -> bool {
        let types = self.emit.types;
        let is_own_class = |class: &TypeId| *class != TypeId::OBJECT && types.ancestors(ty).any(|own| own == *class);
        let is_link = || {
            let fields = types.ancestors(ty).flat_map(|class| types.instance_fields(class));
            let mut field_types = fields.filter_map(|field| types.field_type(field).ok());
            types.is_reference_type(ty)
                && !types.has_finalizer(ty)
                && field_types.any(|held| is_own_class(&held) || types.type_args(held).iter().any(is_own_class))
        };
        self.lifetimes.holds && !(self.lifetimes.depends_on_classes() && is_link())
    }

    /// A method that neither calls nor loops is over before it could miss anything.
    pub(super) fn drop_needless_holds(&mut self) {
        let function = &mut self.emit.ir.function;
        let calls = |block: &Block| block.insts.iter().any(|inst| matches!(inst.op, Op::Call(_) | Op::NewArray { .. }));
        if !self.lifetimes.holds || self.lifetimes.has_loop || function.blocks.values().any(calls) {
            return;
        }
        let slots = &function.slots;
        let holds = |inst: &Inst| matches!(inst.op, Op::Store { address: Operand::Slot(slot), .. } if slots[slot].retention == Some(Retention::Hold));
        function.blocks.values_mut().for_each(|block| block.insts.retain(|inst| !holds(inst)));
    }
}
