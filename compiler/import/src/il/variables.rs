//! Arguments and locals. Each has a home in memory; while a scalar's value is known, loads do not go there.

use std::mem::size_of;

use cilc_abi::exception::FilterFrame;
use cilc_ir::{Inlining, Op, Operand, Variable as Origin};
use cilc_metadata::{ClauseKind, Instruction};
use cilc_types::TypeId;
use smallvec::SmallVec;

use super::{Part, Walker};
use crate::convention::Passing;
use crate::emit::{Kind, Place, Storage, Value};
use crate::error::{Result, invalid};
use crate::repr::Repr;

/// Bounds the state that every branch carries.
const MAX_KNOWN: usize = 24;
/// Structs up to this size are zeroed even when the method asks not to: it is nearly free, and never undefined.
const ALWAYS_ZEROED_SIZE: u32 = 64;
/// A larger local is a buffer, and keeps its method from being inlined just as one from `localloc` does.
const MAX_INLINED_LOCAL_SIZE: u32 = 256;

/// An argument's number, or a local's plus the number of arguments.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct VariableId(usize);

/// The values that scalar variables have at some point.
pub type Known = SmallVec<[(VariableId, Value); 4]>;

#[derive(Default)]
pub struct Variables {
    all: Vec<Variable>,
    argument_count: usize,
    pub known: Known,
    /// The `FilterFrame`, a verdict per clause, and the variables that filters use. Only if there are filters.
    pub filter_record: Option<Operand>,
}

struct Variable {
    home: Place,
    /// Only `stloc` and `starg` can change it.
    is_private_scalar: bool,
    /// The value of an argument that nothing changes.
    fixed: Option<Value>,
}

#[derive(Clone, Copy, Default)]
struct Usage {
    stored: bool,
    address_taken: bool,
    in_filter: bool,
}

impl Walker<'_> {
    pub(super) fn declare_variables(&mut self) -> Result<()> {
        let source = self.source;
        let locals = self.emit.types.locals(source.context, &source.body)?;
        let argument_count = source.shape.params.len();
        let types: Vec<TypeId> =
            source.shape.params.iter().map(|&(ty, _)| ty).chain(locals.iter().map(|local| local.ty)).collect();
        self.variables.argument_count = argument_count;
        let usages = self.usages(types.len());
        let shared_homes = self.lay_out_filter_record(&types, &usages)?;
        let arguments =
            if source.part == Part::Method { self.emit.receive_arguments(&source.shape)? } else { Vec::new() };
        let is_kept = self.emit.cx.options.keep_variables && !self.emit.cx.is_precompiled(source.context.assembly);

        for (index, (&ty, usage)) in types.iter().zip(usages).enumerate() {
            let repr = self.emit.cx.repr(ty)?;
            let is_private_scalar = matches!(repr, Repr::Scalar(_)) && !usage.address_taken && !usage.in_filter;
            let argument = arguments.get(index).map(|&value| self.trust_this(index, value));
            let home = match (shared_homes[index], argument, &repr) {
                (Some(home), ..) => home,
                (None, Some(value), Repr::Struct(_)) if !is_kept => self.struct_argument_home(index, value),
                (None, _, Repr::Scalar(scalar)) if is_private_scalar => {
                    Place::new(Operand::Slot(self.emit.ir.scalar_slot(scalar.ty)), ty, Storage::Stack)
                }
                _ => self.emit.temporary(ty)?,
            };
            let local = index.checked_sub(argument_count);
            if let Operand::Slot(slot) = home.address {
                let origin = local.map_or(Origin::Argument(index as u16), |local| Origin::Local(local as u16));
                self.emit.ir.function.slots[slot].variable = Some(origin);
            }
            match argument {
                Some(value) if value.operand != home.address => self.emit.store(home, value)?,
                None if source.part == Part::Method && self.starts_zeroed(&repr) => self.emit.clear(home)?,
                None if source.part == Part::Method => self.emit.leave_arbitrary(home.address),
                _ => {}
            }
            if is_kept && matches!(home.address, Operand::Slot(_)) {
                self.emit.ir.effect(Op::KeepAlive(home.address));
            }
            let fixed = argument.filter(|_| is_private_scalar && !usage.stored);
            self.variables.all.push(Variable { home, is_private_scalar, fixed });
            match (local, argument) {
                (Some(local), _) if locals[local].pinned => self.declare_pinned(VariableId(index)),
                (Some(_), _) if repr.size() > MAX_INLINED_LOCAL_SIZE => {
                    self.emit.ir.function.inlining = Inlining::Never
                }
                (_, Some(argument)) => self.retain(VariableId(index), argument)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// Those who call the framework's instance methods test `this` for it.
    fn trust_this(&self, index: usize, value: Value) -> Value {
        let is_this = index == 0 && !self.emit.types.is_static(self.source.method);
        if is_this && self.emit.cx.is_trusted(self.source.context.assembly) { value.not_null() } else { value }
    }

    fn struct_argument_home(&self, index: usize, value: Value) -> Place {
        let (ty, passing) = &self.source.shape.params[index];
        // After a tail call, the copy is in the heap.
        let needs_barrier = matches!(passing, Passing::Memory(repr) if !repr.layout.references.is_empty() && !self.emit.types.is_byref_like(*ty));
        Place::new(value.operand, *ty, if needs_barrier { Storage::ANY } else { Storage::Stack })
    }

    fn starts_zeroed(&self, repr: &Repr) -> bool {
        let Repr::Struct(repr) = repr else { return true };
        let layout = repr.layout;
        self.source.body.init_locals
            || layout.size <= ALWAYS_ZEROED_SIZE
            || !layout.references.is_empty()
            || !layout.byrefs.is_empty()
    }

    fn usages(&self, count: usize) -> Vec<Usage> {
        use Instruction::*;
        let mut usages = vec![Usage::default(); count];
        for (offset, instruction) in self.source.code {
            let index = match *instruction {
                LoadArg(number) | LoadArgAddress(number) | StoreArg(number) => usize::from(number),
                LoadLocal(number) | LoadLocalAddress(number) | StoreLocal(number) => {
                    usize::from(number) + self.variables.argument_count
                }
                _ => continue,
            };
            let Some(usage) = usages.get_mut(index) else { continue };
            usage.stored |= matches!(instruction, StoreArg(_) | StoreLocal(_));
            usage.address_taken |= matches!(instruction, LoadArgAddress(_) | LoadLocalAddress(_));
            usage.in_filter |= self.source.body.clauses.iter().any(
                |clause| matches!(clause.kind, ClauseKind::Filter(start) if (start..clause.handler.start).contains(offset)),
            );
        }
        usages
    }

    /// Finds or makes the record that the method shares with its filters. Gives the homes of the variables in it.
    fn lay_out_filter_record(&mut self, types: &[TypeId], usages: &[Usage]) -> Result<Vec<Option<Place>>> {
        let clauses = &self.source.body.clauses;
        if !clauses.iter().any(|clause| matches!(clause.kind, ClauseKind::Filter(_))) {
            return Ok(vec![None; types.len()]);
        }
        let mut size = verdict_offset(clauses.len());
        let mut offsets = Vec::new();
        for (&ty, usage) in types.iter().zip(usages) {
            offsets.push(usage.in_filter.then(|| size.next_multiple_of(8)));
            if usage.in_filter {
                size = size.next_multiple_of(8) + self.emit.cx.repr(ty)?.size();
                if size > i32::MAX as u32 {
                    return invalid!("the variables that filters use take more than 2 GB");
                }
            }
        }
        let record = match self.source.part {
            Part::Method => Operand::Slot(self.emit.ir.memory_slot(size, 8)),
            Part::Filter(_) => self.emit.ir.params()[1],
        };
        self.variables.filter_record = Some(record);
        let home = |(offset, &ty): (Option<u32>, &TypeId)| {
            Some(Place::new(self.emit.ir.field(record, offset?), ty, Storage::Stack))
        };
        Ok(offsets.into_iter().zip(types).map(home).collect())
    }

    pub(super) fn argument(&self, number: u16) -> Result<VariableId> {
        match usize::from(number) {
            index if index < self.variables.argument_count => Ok(VariableId(index)),
            _ => invalid!("there is no argument {number}"),
        }
    }

    pub(super) fn local(&self, number: u16) -> Result<VariableId> {
        match usize::from(number) + self.variables.argument_count {
            index if index < self.variables.all.len() => Ok(VariableId(index)),
            _ => invalid!("there is no local {number}"),
        }
    }

    pub(super) fn home_of(&self, id: VariableId) -> Place {
        self.variables.all[id.0].home
    }

    pub(super) fn variable_address(&self, id: VariableId) -> Value {
        self.home_of(id).byref()
    }

    /// The variable that a byref points to the start of, if that is plain to see.
    pub(super) fn variable_at(&self, address: Value) -> Option<VariableId> {
        let (Kind::Byref, Operand::Slot(slot)) = (address.kind, address.operand) else { return None };
        match self.emit.ir.function.slots[slot].variable? {
            Origin::Argument(number) => self.argument(number).ok(),
            Origin::Local(number) => self.local(number).ok(),
        }
    }

    pub(super) fn load_variable(&mut self, id: VariableId) -> Result<Value> {
        let variable = &self.variables.all[id.0];
        let known = self.variables.known.iter().find(|(other, _)| *other == id).map(|&(_, value)| value);
        if let Some(value) = variable.fixed.or(known) {
            return Ok(value);
        }
        let value = self.emit.load(variable.home)?;
        self.remember(id, value);
        Ok(value)
    }

    pub(super) fn store_variable(&mut self, id: VariableId) -> Result<()> {
        let [value] = self.pop_for_write()?;
        let home = self.home_of(id);
        self.emit.note_use(value, home.ty)?;
        let stored = self.emit.as_stored(value, home.ty)?;
        self.emit.store(home, value)?;
        self.variables.known.retain(|(other, _)| *other != id);
        self.remember(id, stored);
        self.retain(id, stored)
    }

    fn remember(&mut self, id: VariableId, value: Value) {
        if self.variables.all[id.0].is_private_scalar {
            if self.variables.known.len() == MAX_KNOWN {
                self.variables.known.remove(0);
            }
            self.variables.known.push((id, value));
        }
    }
}

/// Where in the filter record a clause's `I32` verdict is.
pub fn verdict_offset(clause: usize) -> u32 {
    (size_of::<FilterFrame>() + clause * 4) as u32
}
