//! Prints operations, terminators and operands.

use std::fmt::{self, Display, Formatter};

use super::print::{Printer, convention, flags, list, promises};
use crate::{Access, Call, Likely, MachineOp, Op, Operand, ParamRole, Region, Terminator, Ty, VectorOp};

impl Printer<'_> {
    pub fn op(&self, op: &Op) -> String {
        let mut arguments = Vec::new();
        op.for_each_operand(&mut |&operand| arguments.push(self.operand(operand)));
        match *op {
            Op::Call(ref call) => arguments = vec![self.call(call)],
            Op::Offset { scale, .. } if scale != 1 => arguments.push(format!("scale {scale}")),
            Op::Vector(VectorOp::Shuffle(ref positions), _) => arguments.push(format!("[{}]", list(positions))),
            Op::NewObject { size, .. } => arguments.push(format!("size {size}")),
            Op::NewArray { element_size, header_size, .. } => {
                arguments.extend([format!("element {element_size}"), format!("header {header_size}")]);
            }
            Op::Check { thrower: id, .. } | Op::IsInstance { tested: id, .. } => arguments.push(self.symbol(id)),
            Op::Dispatch { selector, receiver, .. } => {
                arguments.extend([selector].into_iter().chain(receiver).map(|id| self.symbol(id)))
            }
            Op::EnsureInitialized { state, initializer } => {
                arguments.extend([self.symbol(state), self.symbol(initializer)])
            }
            _ => {}
        }
        if arguments.is_empty() { mnemonic(op) } else { format!("{} {}", mnemonic(op), arguments.join(", ")) }
    }

    pub fn terminator(&self, terminator: &Terminator) -> String {
        match terminator {
            Terminator::Jump(target, args) if args.is_empty() => format!("jump {target}"),
            Terminator::Jump(target, args) => {
                format!("jump {target}({})", list(args.iter().map(|&arg| self.operand(arg))))
            }
            Terminator::Branch { condition, if_true, if_false, hint } => {
                let hint = match hint {
                    None => String::new(),
                    Some(Likely::True) => ", likely true".to_owned(),
                    Some(Likely::False) => ", likely false".to_owned(),
                    Some(Likely::Counted(counts)) => counted(counts),
                };
                format!("branch {}, {if_true}, {if_false}{hint}", self.operand(*condition))
            }
            Terminator::Switch { index, targets, default, counts } => {
                format!("switch {}, [{}], {default}{}", self.operand(*index), list(targets), counted(counts))
            }
            Terminator::Return(values) if values.is_empty() => "return".to_owned(),
            Terminator::Return(values) => format!("return {}", list(values.iter().map(|&value| self.operand(value)))),
            Terminator::TailCall(call) => format!("tail_call {}", self.call(call)),
            Terminator::Resume(exception) => format!("resume {}", self.operand(*exception)),
            Terminator::Unreachable => "unreachable".to_owned(),
        }
    }

    fn call(&self, Call { callee, signature, args }: &Call) -> String {
        let arguments = args.iter().enumerate().map(|(index, &argument)| {
            let role = signature.params.get(index).map_or(ParamRole::Plain, |param| param.role);
            format!("{}{role}", self.operand(argument))
        });
        format!("{}{}({}){}", convention(signature), self.operand(*callee), list(arguments), promises(signature))
    }

    fn operand(&self, operand: Operand) -> String {
        match operand {
            Operand::Value(value) => value.to_string(),
            Operand::Slot(slot) => slot.to_string(),
            Operand::Symbol(symbol) => self.symbol(symbol),
            Operand::Const(Ty::Bool, bits) => (bits != 0).to_string(),
            Operand::Const(Ty::Ptr, 0) => "null".to_owned(),
            Operand::Const(ty, bits) => format!("{}_{ty}", literal(ty.lane(), bits)),
        }
    }
}

/// A NaN is shown as its bits, which a program can see.
fn literal(ty: Ty, bits: u64) -> String {
    let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
    match ty {
        Ty::I8 | Ty::I16 | Ty::I32 | Ty::I64 => Operand::Const(ty, bits).as_signed().unwrap_or_default().to_string(),
        Ty::F32 if !single.is_nan() => format!("{single:?}"),
        Ty::F64 if !double.is_nan() => format!("{double:?}"),
        _ => format!("{bits:#x}"),
    }
}

fn counted(counts: &[u64]) -> String {
    if counts.is_empty() { String::new() } else { format!(", counted([{}])", list(counts)) }
}

fn mnemonic(op: &Op) -> String {
    match op {
        Op::Binary(op, ..) => op.to_string(),
        Op::Unary(op, _) => op.to_string(),
        Op::Compare(predicate, ..) => format!("compare.{predicate}"),
        Op::Convert(conversion, _) => conversion.to_string(),
        Op::Select { .. } => "select".into(),
        Op::Overflowing(op, ..) => format!("overflowing.{op}"),
        Op::Builtin(builtin, _) => builtin.to_string(),
        Op::Vector(VectorOp::Build, _) => "vector.build".into(),
        Op::Vector(VectorOp::Splat, _) => "vector.splat".into(),
        Op::Vector(VectorOp::Extract, _) => "vector.extract".into(),
        Op::Vector(VectorOp::Insert, _) => "vector.insert".into(),
        Op::Vector(VectorOp::Shuffle(_), _) => "vector.shuffle".into(),
        Op::Vector(VectorOp::MaskBits, _) => "vector.mask_bits".into(),
        Op::Machine(MachineOp::Compute(instruction), _) => format!("x86.compute({instruction})"),
        Op::Machine(MachineOp::Effect(instruction), _) => format!("x86.effect({instruction})"),
        Op::Machine(MachineOp::Evex(instruction), _) => format!("x86.evex({instruction})"),
        Op::Machine(MachineOp::Prefetch(locality), _) => format!("x86.prefetch({locality})"),
        Op::Machine(MachineOp::LoadNonTemporal, _) => "x86.load_non_temporal".into(),
        Op::Machine(MachineOp::LoadPastEnd, _) => "x86.load_past_end".into(),
        Op::Machine(MachineOp::StoreNonTemporal, _) => "x86.store_non_temporal".into(),
        Op::Machine(MachineOp::MultiplyHigh, _) => "x86.multiply_high".into(),
        Op::Machine(MachineOp::DivideWide, _) => "x86.divide_wide".into(),
        Op::Offset { in_bounds: true, .. } => "offset".into(),
        Op::Offset { in_bounds: false, .. } => "offset.wrapping".into(),
        Op::Load(_, access) => format!("load{access}"),
        Op::Store { access, .. } => format!("store{access}"),
        Op::Copy { overlapping: false, .. } => "copy".into(),
        Op::Copy { overlapping: true, .. } => "copy.overlapping".into(),
        Op::Fill { .. } => "fill".into(),
        Op::Atomic { op, .. } => format!("atomic.{op}"),
        Op::CompareExchange { .. } => "compare_exchange".into(),
        Op::Fence(fence) => format!("fence.{fence}"),
        Op::StackAlloc(_) => "stack_alloc".into(),
        Op::NewObject { .. } => "new_object".into(),
        Op::NewArray { .. } => "new_array".into(),
        Op::KeepAlive(_) => "keep_alive".into(),
        Op::Check { kind, .. } => format!("check.{kind}"),
        Op::Assume(_) => "assume".into(),
        Op::EnsureInitialized { .. } => "ensure_initialized".into(),
        Op::Call(_) => "call".into(),
        Op::Dispatch { .. } => "dispatch".into(),
        Op::IsInstance { search, .. } => format!("is_instance.{search}"),
        Op::CaughtException => "caught_exception".into(),
    }
}

/// As a suffix of `load` or `store`.
impl Display for Access {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.region {
            Region::Any => Ok(()),
            Region::Field(offset) => write!(f, ".field({offset})"),
            Region::Element(ty) => write!(f, ".element({ty})"),
            Region::StructElement => f.write_str(".struct_element"),
            Region::Static => f.write_str(".static"),
            Region::TypeWord => f.write_str(".type_word"),
            Region::Length => f.write_str(".length"),
            Region::Constant => f.write_str(".constant"),
        }?;
        f.write_str(&flags([(self.shared, ".shared"), (self.reference, ".reference"), (self.volatile, ".volatile")]))
    }
}
