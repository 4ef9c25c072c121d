//! `System.Runtime.Intrinsics.X86`.
//!
//! A method is first looked up in the [`table`] of x86 instructions. That has only what the portable operations cannot
//! say, so the other files write the rest in those, and the backend selects the instruction again.

mod arithmetic;
mod avx512;
mod avx512_conversions;
mod immediate;
mod memory;
mod permute;
mod scalar;
mod sets;
mod table;

use cilc_ir::{Likely, MachineOp, Op, Operand, Ty, X86};
use cilc_types::TypeId;

use self::sets::Support;
use super::operation::{Lowered, Operation};
use crate::emit::Emitter;
use crate::error::{Result, unsupported};
use crate::intrinsics::{DECLINED, Expanded, Expansion, Site, gives, gives_bool};

/// The modes of `Avx.Compare`.
const COMPARISON_MODES: u32 = 32;

/// Expands a method of any instruction set, Arm's and WebAssembly's included.
pub fn expand(emit: &mut Emitter, site: &Site, namespace: &str) -> Expansion {
    let is_x86 = namespace == "System.Runtime.Intrinsics.X86";
    let support = if is_x86 { sets::support(emit, site.owner) } else { Support::Absent };
    let refuse = |emit: &mut Emitter| emit.throw_new("System.PlatformNotSupportedException", None);
    if let Support::Optional(test) = support {
        let is_there = emit.evaluate_helper(test, &[])?;
        if site.name == "get_IsSupported" {
            return gives(is_there);
        }
        let is_missing = emit.ir.is_zero(is_there.operand);
        emit.when(is_missing, Some(Likely::False), refuse)?;
    }
    match (site.name, site.args) {
        ("get_IsSupported", _) => return gives_bool(support != Support::Absent),
        _ if support == Support::Absent => {
            refuse(emit)?;
            let result = emit.types.signature(site.method)?.return_type;
            return Ok(Expanded::To((result != TypeId::VOID).then(|| emit.default_value(result)).transpose()?));
        }
        // These have real code. A gather's checks the scale, and calls the method again with a constant.
        ("CpuId" | "__cpuidex", _) | ("BitFieldExtract", [_, _, _]) => return DECLINED,
        (name, [.., scale])
            if name.starts_with("Gather") && !matches!(scale.operand.as_unsigned(), Some(1 | 2 | 4 | 8)) =>
        {
            return DECLINED;
        }
        ("DivRem", _) => return scalar::divide(emit, site),
        _ => {}
    }
    let rule = |operation: &mut Operation| match support {
        Support::Later => operation.avx512(site.name),
        Support::Optional(_) => operation.after_test(site.name),
        _ => operation.x86(site.name),
    };
    let expansion = Operation::new(emit, site)?.map_or(DECLINED, |operation| operation.lower(rule))?;
    if let Expanded::Declined = expansion {
        return unsupported!("cilc has no instruction for {}", emit.types.method_display(site.method));
    }
    Ok(expansion)
}

impl Operation<'_, '_> {
    fn x86(&mut self, name: &str) -> Result<Lowered> {
        let args = self.args.clone();
        if args.is_empty() || args.iter().any(|&arg| self.type_of(arg) == Ty::Ptr) {
            return self.x86_access(name, &args);
        }
        if !self.ty.is_vector() {
            return Ok(self.on_integers(name, &args).into());
        }
        if let Some(result) = self.on_first_lane(name, &args)? {
            return Ok(Lowered::Value(result));
        }
        self.on_vectors(name, &args).map(Lowered::from)
    }

    /// The instruction counts as having an effect, so that it stays behind the test for it.
    fn after_test(&mut self, name: &str) -> Result<Lowered> {
        let Some(op) = table::find(name, self.ty).map(MachineOp::Effect) else { return Ok(Lowered::Declined) };
        let (args, ty) = (self.args.clone(), self.result_ty());
        Ok(Lowered::Value(match args[..] {
            [ref vectors @ .., immediate] if !self.is_vector(immediate) => {
                self.for_immediate(immediate, std::convert::identity, |this, &value| {
                    this.ir().value(Op::Machine(op, [vectors, &[Operand::int(Ty::I8, value.into())]].concat()), ty)
                })
            }
            _ => self.ir().value(Op::Machine(op, args), ty),
        }))
    }

    fn on_vectors(&mut self, name: &str, args: &[Operand]) -> Result<Option<Operand>> {
        if let Some(instruction) = table::find(name, self.ty) {
            return self.tabled(name, instruction, args).map(Some);
        }
        Ok(self.x86_arithmetic(name, args).or_else(|| self.permutation(name, args)))
    }

    /// `AddScalar` and its like: the first lane of the operation on vectors, and the others of the first argument.
    fn on_first_lane(&mut self, name: &str, args: &[Operand]) -> Result<Option<Operand>> {
        let on_vectors = match (name.strip_prefix("CompareScalar"), name.strip_suffix("Scalar")) {
            (Some(relation), _) if self.result_ty().is_vector() => format!("Compare{relation}"),
            (None, Some(stem)) if stem != "Move" => stem.to_owned(),
            _ => return Ok(None),
        };
        let is_unary = ["Sqrt", "Reciprocal", "Round", "Floor", "Ceiling"].iter().any(|stem| name.starts_with(stem));
        let operands = if is_unary { &args[args.len() - 1..] } else { args };
        let Some(result) = self.on_vectors(&on_vectors, operands)? else { return Ok(None) };
        let ty = self.ty;
        let result = self.ir().reinterpret(result, ty);
        let lane = self.first_lane(result);
        Ok(Some(self.ir().insert_lane(args[0], Operand::i32(0), lane)))
    }

    fn tabled(&mut self, name: &str, instruction: X86, args: &[Operand]) -> Result<Operand> {
        let result = self.result_ty();
        let with_last = |last: Operand| [&args[..args.len() - 1], &[last]].concat();
        Ok(match *args {
            // These take their count from a register too.
            [_, count] if name.starts_with("Shift") && !self.is_vector(count) => {
                let count = self.ir().resize(count, Ty::I64, false);
                let counts = self.ir().build_vector(vec![count, Operand::i64(0)]);
                self.instruction(instruction, &with_last(counts), result)
            }
            [.., immediate] if !self.is_vector(immediate) => {
                let is_mode = name == "Compare";
                if is_mode {
                    self.require_below(immediate, COMPARISON_MODES)?;
                }
                let encoded = |value: u32| if is_mode { value % COMPARISON_MODES } else { value };
                self.for_immediate(immediate, encoded, |this, &value| {
                    this.instruction(instruction, &with_last(Operand::int(Ty::I8, value.into())), result)
                })
            }
            _ => self.instruction(instruction, args, result),
        })
    }

    fn effect(&mut self, op: MachineOp, operands: Vec<Operand>) -> Lowered {
        let result = self.has_result().then(|| self.result_ty());
        self.ir().machine(op, operands, result).map_or(Lowered::Done, Lowered::Value)
    }
}
