//! A call of a SIMD method, with its arguments as IR operands.

use cilc_ir::{Builder, Builtin, Likely, MachineOp, Op, Operand, Predicate, Ty, X86};
use cilc_target::Feature;
use cilc_types::{TypeId, TypeKind};

use crate::emit::{Emitter, Kind, Value};
use crate::error::Result;
use crate::intrinsics::{DECLINED, DONE, Expansion, Site, gives};
use crate::repr::{Repr, Scalar};

/// What a rule made of an operation.
pub enum Lowered {
    /// There is no rule, and nothing with an effect has been emitted.
    Declined,
    Done,
    /// It may have other lanes than the method's result, or be a `Bool` or an integer of another width.
    Value(Operand),
}

impl From<Option<Operand>> for Lowered {
    fn from(result: Option<Operand>) -> Lowered {
        result.map_or(Lowered::Declined, Lowered::Value)
    }
}

pub struct Operation<'a, 'c> {
    pub emit: &'a mut Emitter<'c>,
    /// As their parameters' types store them.
    pub args: Vec<Operand>,
    pub params: Vec<Scalar>,
    /// The type that is worked on: of the first vector argument, else of a vector result, else of the first argument.
    pub ty: Ty,
    /// Whether the lanes of `ty` are signed.
    pub signed: bool,
    /// What the first pointer argument points to, if it is a number.
    pub pointee: Option<Scalar>,
    values: &'a [Value],
    result: Option<(TypeId, Scalar)>,
}

impl<'a, 'c> Operation<'a, 'c> {
    /// `None` unless the method is static, and takes and gives only vectors, numbers and addresses.
    pub fn new(emit: &'a mut Emitter<'c>, site: &Site<'a>) -> Result<Option<Self>> {
        let result_type = emit.types.signature(site.method)?.return_type;
        let result = match emit.cx.repr(result_type)? {
            Repr::Void => None,
            Repr::Scalar(scalar) if scalar.kind != Kind::Object => Some((result_type, scalar)),
            _ => return Ok(None),
        };
        Operation::with_result(emit, site, result)
    }

    /// As `new`, but for any result, which the caller must deliver.
    pub fn on_arguments(emit: &'a mut Emitter<'c>, site: &Site<'a>) -> Result<Option<Self>> {
        Operation::with_result(emit, site, None)
    }

    fn with_result(
        emit: &'a mut Emitter<'c>,
        site: &Site<'a>,
        result: Option<(TypeId, Scalar)>,
    ) -> Result<Option<Self>> {
        let signature = emit.types.signature(site.method)?;
        if signature.has_this {
            return Ok(None);
        }
        let mut params = Vec::new();
        for &param in signature.params {
            match emit.cx.repr(param)? {
                Repr::Scalar(scalar) if scalar.kind != Kind::Object => params.push(scalar),
                _ => return Ok(None),
            }
        }
        let args =
            site.args.iter().zip(&params).map(|(&arg, &param)| emit.narrow(arg, param)).collect::<Result<_>>()?;
        let pointee = signature.params.iter().find_map(|&param| match emit.types.kind(param) {
            TypeKind::Pointer(target) => Scalar::lane(target),
            _ => None,
        });
        let mut scalars = params.iter().copied().chain(result.map(|(_, scalar)| scalar));
        let subject = scalars.find(|scalar| scalar.ty.is_vector()).or(params.first().copied());
        let (ty, signed) = subject.map_or((Ty::I32, false), |subject| (subject.ty, subject.signed));
        Ok(Some(Operation { emit, args, params, ty, signed, pointee, values: site.args, result }))
    }

    /// Applies a rule, and gives what it computes the method's result type.
    pub fn lower(mut self, rule: impl FnOnce(&mut Self) -> Result<Lowered>) -> Expansion {
        match (rule(&mut self)?, self.result) {
            (Lowered::Declined, _) => DECLINED,
            (Lowered::Value(value), Some((ty, scalar))) => {
                let stored = match scalar.ty.is_int() {
                    true => self.ir().resize(value, scalar.ty, false),
                    false => self.ir().reinterpret(value, scalar.ty),
                };
                gives(self.emit.widen(stored, scalar, ty))
            }
            _ => DONE,
        }
    }

    pub fn ir(&mut self) -> &mut Builder {
        &mut self.emit.ir
    }

    pub fn type_of(&self, operand: Operand) -> Ty {
        self.emit.ir.type_of(operand)
    }

    pub fn is_vector(&self, operand: Operand) -> bool {
        self.type_of(operand).is_vector()
    }

    pub fn is_float(&self) -> bool {
        self.ty.lane().is_float()
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.emit.cx.options.features.has(feature)
    }

    pub fn has_result(&self) -> bool {
        self.result.is_some()
    }

    /// The type of the result; `ty` for a method that has none.
    pub fn result_ty(&self) -> Ty {
        self.result.map_or(self.ty, |(_, scalar)| scalar.ty)
    }

    /// Whether the result, or each of its lanes, is signed.
    pub fn is_result_signed(&self) -> bool {
        self.result.is_some_and(|(_, scalar)| scalar.signed)
    }

    /// The argument at a position, which is an address, after its null check.
    pub fn address(&mut self, position: usize) -> Result<Operand> {
        self.emit.dereference(self.values[position])
    }

    /// Throws as the JIT's own check does, without the name of the argument.
    pub fn require_below(&mut self, number: Operand, limit: u32) -> Result<()> {
        let limit = Operand::int(self.type_of(number), limit.into());
        let exceeds = self.ir().compare(Predicate::GeUn, number, limit);
        self.emit.when(exceeds, Some(Likely::False), |emit| emit.throw_new("System.ArgumentOutOfRangeException", None))
    }

    pub fn builtin(&mut self, builtin: Builtin, operands: &[Operand]) -> Operand {
        self.ir().builtin(builtin, operands)
    }

    /// Emits an x86 instruction that has no effect.
    pub fn instruction(&mut self, instruction: X86, operands: &[Operand], result: Ty) -> Operand {
        self.ir().value(Op::Machine(MachineOp::Compute(instruction), operands.to_vec()), result)
    }

    pub fn as_integers(&mut self, value: Operand) -> Operand {
        let ty = self.type_of(value).as_integers();
        self.ir().reinterpret(value, ty)
    }

    pub fn first_lane(&mut self, vector: Operand) -> Operand {
        self.ir().extract_lane(vector, Operand::i32(0))
    }

    /// A vector of the result's type, with zeros after its first lane.
    pub fn alone(&mut self, lane: Operand) -> Operand {
        let zero = Operand::Const(self.result_ty(), 0);
        self.ir().insert_lane(zero, Operand::i32(0), lane)
    }
}
