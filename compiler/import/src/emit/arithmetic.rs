//! Arithmetic, comparison and numeric conversion, with every corner that the IR leaves undefined made explicit.

use cilc_ir::{BinaryOp, Builtin, CheckKind, Conversion, Op, Operand, OverflowOp, Predicate, Ty, UnaryOp};
use cilc_metadata::{ArithmeticOp, Comparison, Overflow, Primitive};

use super::{Emitter, Kind, Value};
use crate::error::{Result, invalid};

impl Emitter<'_> {
    pub fn arithmetic(&mut self, op: ArithmeticOp, a: Value, b: Value) -> Result<Value> {
        use ArithmeticOp::*;
        if let Some(address) = self.address_arithmetic(op, a, b)? {
            return Ok(address);
        }
        if matches!(op, Shl | Shr | ShrUnsigned) {
            return self.shift(op, a, b);
        }
        let unsigned =
            matches!(op, Add(Overflow::CheckUnsigned) | Sub(Overflow::CheckUnsigned) | Mul(Overflow::CheckUnsigned));
        let (kind, left, right) = self.unify(a, b, !unsigned)?;
        let result = match op {
            Add(Overflow::Wrap) => self.ir.binary(BinaryOp::Add, left, right),
            Sub(Overflow::Wrap) => self.ir.binary(BinaryOp::Sub, left, right),
            Mul(Overflow::Wrap) => self.ir.binary(BinaryOp::Mul, left, right),
            Div if kind == Kind::Float => self.ir.binary(BinaryOp::Div, left, right),
            Rem if kind == Kind::Float => self.ir.binary(BinaryOp::Rem, left, right),
            _ if kind == Kind::Float => return invalid!("{op:?} does not apply to floats"),
            Add(_) => self.checked(if unsigned { OverflowOp::AddUnsigned } else { OverflowOp::Add }, left, right)?,
            Sub(_) => self.checked(if unsigned { OverflowOp::SubUnsigned } else { OverflowOp::Sub }, left, right)?,
            Mul(_) => self.checked(if unsigned { OverflowOp::MulUnsigned } else { OverflowOp::Mul }, left, right)?,
            Div => self.divide(BinaryOp::Div, left, right)?,
            Rem => self.divide(BinaryOp::Rem, left, right)?,
            DivUnsigned => self.divide(BinaryOp::DivUnsigned, left, right)?,
            RemUnsigned => self.divide(BinaryOp::RemUnsigned, left, right)?,
            And => self.ir.binary(BinaryOp::And, left, right),
            Or => self.ir.binary(BinaryOp::Or, left, right),
            Xor => self.ir.binary(BinaryOp::Xor, left, right),
            Shl | Shr | ShrUnsigned => unreachable!("shifts are handled above"),
        };
        Ok(Value::new(kind, result))
    }

    /// An address plus or minus an integer stays an address into the same object.
    fn address_arithmetic(&mut self, op: ArithmeticOp, a: Value, b: Value) -> Result<Option<Value>> {
        let is_address =
            |value: Value| self.ir.type_of(value.operand) == Ty::Ptr && !matches!(value.kind, Kind::Struct(_));
        let is_offset = |value: Value| value.kind.is_integer() && !is_address(value);
        let (base, offset, negate) = match op {
            ArithmeticOp::Add(Overflow::Wrap) if is_address(a) && is_offset(b) => (a, b, false),
            ArithmeticOp::Add(Overflow::Wrap) if is_offset(a) && is_address(b) => (b, a, false),
            ArithmeticOp::Sub(Overflow::Wrap) if is_address(a) && is_offset(b) => (a, b, true),
            _ => return Ok(None),
        };
        let mut index = self.ir.resize(offset.operand, Ty::I64, true);
        if negate {
            index = self.ir.unary(UnaryOp::Negate, index);
        }
        let kind = if base.kind == Kind::NativeInt { Kind::NativeInt } else { Kind::Byref };
        self.step_address(base, index, 1, kind).map(Some)
    }

    /// Brings two numbers or addresses to one integer or floating type.
    fn unify(&mut self, a: Value, b: Value, signed: bool) -> Result<(Kind, Operand, Operand)> {
        let (kind, ty) = match (a.kind, b.kind) {
            (Kind::Float, Kind::Float) => {
                let both_single = [a, b].iter().all(|value| self.ir.type_of(value.operand) == Ty::F32);
                let ty = if both_single { Ty::F32 } else { Ty::F64 };
                let [left, right] = [a, b].map(|value| self.ir.convert(Conversion::FloatToFloat, value.operand, ty));
                return Ok((Kind::Float, left, right));
            }
            (Kind::Float | Kind::Vector | Kind::Struct(_), _) | (_, Kind::Float | Kind::Vector | Kind::Struct(_)) => {
                return invalid!("{} and {} do not go together", a.kind.describe(), b.kind.describe());
            }
            (Kind::Int32, Kind::Int32) => (Kind::Int32, Ty::I32),
            (Kind::Int64, _) | (_, Kind::Int64) => (Kind::Int64, Ty::I64),
            _ => (Kind::NativeInt, Ty::I64),
        };
        Ok((kind, self.ir.resize(a.operand, ty, signed), self.ir.resize(b.operand, ty, signed)))
    }

    /// The operand of an integer, as an integer.
    fn integer(&mut self, value: Value) -> Result<Operand> {
        match value.kind {
            Kind::Int32 => Ok(value.operand),
            Kind::Float | Kind::Vector | Kind::Struct(_) => {
                invalid!("expected an integer, found {}", value.kind.describe())
            }
            _ => Ok(self.ir.resize(value.operand, Ty::I64, true)),
        }
    }

    fn shift(&mut self, op: ArithmeticOp, value: Value, count: Value) -> Result<Value> {
        let (bits, count) = (self.integer(value)?, self.integer(count)?);
        let ty = self.ir.type_of(bits);
        let count = self.ir.resize(count, ty, false);
        let count = self.ir.binary(BinaryOp::And, count, Operand::int(ty, i64::from(ty.bits() - 1)));
        let op = match op {
            ArithmeticOp::Shl => BinaryOp::ShiftLeft,
            ArithmeticOp::Shr => BinaryOp::ShiftRight,
            _ => BinaryOp::ShiftRightUnsigned,
        };
        let kind = if value.kind.is_integer() { value.kind } else { Kind::NativeInt };
        Ok(Value::new(kind, self.ir.binary(op, bits, count)))
    }

    fn checked(&mut self, op: OverflowOp, a: Operand, b: Operand) -> Result<Operand> {
        let (result, overflowed) = self.ir.overflowing(op, a, b);
        self.check(CheckKind::Overflow, overflowed)?;
        Ok(result)
    }

    fn divide(&mut self, op: BinaryOp, dividend: Operand, divisor: Operand) -> Result<Operand> {
        let by_zero = self.ir.is_zero(divisor);
        self.check(CheckKind::DivideByZero, by_zero)?;
        if matches!(op, BinaryOp::Div | BinaryOp::Rem) {
            let ty = self.ir.type_of(dividend);
            let by_minus_one = self.ir.compare(Predicate::Eq, divisor, Operand::int(ty, -1));
            let of_least = self.ir.compare(Predicate::Eq, dividend, Operand::int(ty, 1 << (ty.bits() - 1)));
            let overflows = self.ir.binary(BinaryOp::And, of_least, by_minus_one);
            self.check(CheckKind::Overflow, overflows)?;
        }
        Ok(self.ir.binary(op, dividend, divisor))
    }

    pub fn unary(&mut self, op: UnaryOp, value: Value) -> Result<Value> {
        let float = op == UnaryOp::Negate && value.kind == Kind::Float;
        let operand = if float { value.operand } else { self.integer(value)? };
        let kind = if float || value.kind.is_integer() { value.kind } else { Kind::NativeInt };
        Ok(Value::new(kind, self.ir.unary(op, operand)))
    }

    /// Gives a `Bool`.
    pub fn compare(&mut self, comparison: Comparison, a: Value, b: Value) -> Result<Operand> {
        use Comparison::*;
        if a.kind == Kind::Object && b.is_null() && matches!(comparison, Eq | NeUn | GtUn) {
            let is_set = self.truth(a)?;
            return Ok(if comparison == Eq { self.ir.unary(UnaryOp::Not, is_set) } else { is_set });
        }
        let predicate = match comparison {
            Eq => Predicate::Eq,
            NeUn => Predicate::Ne,
            Lt => Predicate::Lt,
            Le => Predicate::Le,
            Gt => Predicate::Gt,
            Ge => Predicate::Ge,
            LtUn => Predicate::LtUn,
            LeUn => Predicate::LeUn,
            GtUn => Predicate::GtUn,
            GeUn => Predicate::GeUn,
        };
        if self.may_coincide(a.operand, b.operand) {
            return Ok(self.ir.value(Op::Compare(predicate, a.operand, b.operand), Ty::Bool));
        }
        let is_address =
            |value: Value| self.ir.type_of(value.operand) == Ty::Ptr && !matches!(value.kind, Kind::Struct(_));
        if is_address(a) && is_address(b) && !matches!(comparison, Lt | Le | Gt | Ge) {
            return Ok(self.ir.compare(predicate, a.operand, b.operand));
        }
        let (_, left, right) = self.unify(a, b, true)?;
        Ok(self.ir.compare(predicate, left, right))
    }

    /// The same for a branch. Only there does the JIT zero-extend an int32 for an unsigned comparison with a native
    /// int, and then not if it is a constant.
    pub fn branch_condition(&mut self, comparison: Comparison, a: Value, b: Value) -> Result<Operand> {
        use Comparison::*;
        let [a, b] = [(a, b), (b, a)].map(|(value, other)| match (value.kind, other.kind, value.operand) {
            (Kind::Int32, Kind::NativeInt | Kind::Int64 | Kind::Byref, Operand::Value(_))
                if matches!(comparison, NeUn | LtUn | LeUn | GtUn | GeUn) =>
            {
                Value::native(self.ir.resize(value.operand, Ty::I64, false))
            }
            _ => value,
        });
        self.compare(comparison, a, b)
    }

    /// Whether a value is neither zero nor null, as a `Bool`.
    pub fn truth(&mut self, value: Value) -> Result<Operand> {
        match value.kind {
            Kind::Vector | Kind::Struct(_) => invalid!("{} cannot be a condition", value.kind.describe()),
            Kind::Object if self.is_known_non_null(value) => Ok(Operand::bool(true)),
            _ => Ok(self.ir.is_nonzero(value.operand)),
        }
    }

    /// A `Bool` as the 0 or 1 of the evaluation stack.
    pub fn boolean(&mut self, condition: Operand) -> Value {
        Value::new(Kind::Int32, self.ir.resize(condition, Ty::I32, false))
    }

    pub fn convert(&mut self, value: Value, to: Primitive, checked: bool, unsigned_source: bool) -> Result<Value> {
        if let Primitive::F32 | Primitive::F64 = to {
            return self.convert_to_float(value, if to == Primitive::F32 { Ty::F32 } else { Ty::F64 }, unsigned_source);
        }
        let target = IntegerType::of(to);
        if target.kind == Kind::NativeInt
            && !checked
            && value.kind != Kind::Int32
            && self.ir.type_of(value.operand) == Ty::Ptr
        {
            let address = self.coerce(value, Ty::Ptr)?;
            return Ok(Value { non_null: value.non_null, ..Value::native(address) });
        }
        let result = if value.kind == Kind::Float {
            if checked {
                self.check_float_fits(value.operand, target)?;
            }
            // Narrow results saturate as an int32 would, and then wrap.
            let signed = target.signed || target.ty.size() < 4;
            let conversion = if signed { Conversion::FloatToSigned } else { Conversion::FloatToUnsigned };
            let wide = self.ir.convert(conversion, value.operand, if target.ty == Ty::I64 { Ty::I64 } else { Ty::I32 });
            self.ir.resize(wide, target.ty, signed)
        } else {
            let source = self.integer(value)?;
            if checked {
                self.check_integer_fits(source, !unsigned_source, target)?;
            }
            self.ir.resize(source, target.ty, if checked { !unsigned_source } else { target.signed })
        };
        let widened = if target.kind == Kind::Int32 { self.ir.resize(result, Ty::I32, target.signed) } else { result };
        Ok(Value::new(target.kind, widened))
    }

    fn convert_to_float(&mut self, value: Value, ty: Ty, unsigned_source: bool) -> Result<Value> {
        let (conversion, source) = match value.kind {
            Kind::Float => (Conversion::FloatToFloat, value.operand),
            _ if unsigned_source => (Conversion::UnsignedToFloat, self.integer(value)?),
            _ => (Conversion::SignedToFloat, self.integer(value)?),
        };
        Ok(Value::new(Kind::Float, self.ir.convert(conversion, source, ty)))
    }

    fn check_integer_fits(&mut self, source: Operand, signed: bool, target: IntegerType) -> Result<()> {
        let ty = self.ir.type_of(source);
        let from = IntegerType { ty, signed, ..target };
        let mut fails = Operand::bool(false);
        if target.least() > from.least() {
            fails = self.ir.compare(Predicate::Lt, source, Operand::int(ty, target.least() as i64));
        }
        if target.greatest() < from.greatest() {
            let above = if signed { Predicate::Gt } else { Predicate::GtUn };
            let too_great = self.ir.compare(above, source, Operand::int(ty, target.greatest() as i64));
            fails = self.ir.binary(BinaryOp::Or, fails, too_great);
        }
        self.check(CheckKind::Overflow, fails)
    }

    fn check_float_fits(&mut self, source: Operand, target: IntegerType) -> Result<()> {
        let source = self.ir.convert(Conversion::FloatToFloat, source, Ty::F64);
        let bound = |value: i128| Operand::float(Ty::F64, value as f64);
        // No double lies between the least int64 and one less than it.
        let too_small = if target.least() == i64::MIN.into() {
            self.ir.compare(Predicate::LtUn, source, bound(target.least()))
        } else {
            self.ir.compare(Predicate::LeUn, source, bound(target.least() - 1))
        };
        let too_great = self.ir.compare(Predicate::Ge, source, bound(target.greatest() + 1));
        let fails = self.ir.binary(BinaryOp::Or, too_small, too_great);
        self.check(CheckKind::Overflow, fails)
    }

    pub fn check_finite(&mut self, value: Value) -> Result<()> {
        if value.kind != Kind::Float {
            return invalid!("ckfinite needs a float, found {}", value.kind.describe());
        }
        let ty = self.ir.type_of(value.operand);
        let magnitude = self.ir.builtin(Builtin::Abs, &[value.operand]);
        let fails = self.ir.compare(Predicate::GeUn, magnitude, Operand::float(ty, f64::INFINITY));
        self.check(CheckKind::Overflow, fails)
    }
}

#[derive(Clone, Copy)]
struct IntegerType {
    ty: Ty,
    signed: bool,
    kind: Kind,
}

impl IntegerType {
    fn of(primitive: Primitive) -> IntegerType {
        use Primitive::*;
        let (ty, kind) = match primitive {
            I8 | U8 => (Ty::I8, Kind::Int32),
            I16 | U16 => (Ty::I16, Kind::Int32),
            I32 | U32 => (Ty::I32, Kind::Int32),
            I64 | U64 => (Ty::I64, Kind::Int64),
            _ => (Ty::I64, Kind::NativeInt),
        };
        IntegerType { ty, signed: matches!(primitive, I8 | I16 | I32 | I64 | ISize), kind }
    }

    fn least(self) -> i128 {
        if self.signed { -(1 << (self.ty.bits() - 1)) } else { 0 }
    }

    fn greatest(self) -> i128 {
        (1 << (self.ty.bits() - u32::from(self.signed))) - 1
    }
}
