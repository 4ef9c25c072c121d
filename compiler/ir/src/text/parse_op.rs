//! Parses operations and operands.

use smallvec::SmallVec;

use super::cursor::{Cursor, Result};
use super::parse;
use super::parse_body::Parser;
use crate::{Access, Call, MachineOp, Op, Operand, Param, Region, Signature, SymbolId, Ty, VectorOp};

impl<'t> Parser<'t, '_> {
    pub fn op(&mut self, cursor: &mut Cursor<'t>, results: SmallVec<[Ty; 2]>) -> Result<Op> {
        let start = *cursor;
        Ok(match cursor.word() {
            "compare" => {
                let (predicate, [a, b]) = (suffix(cursor, "a predicate")?, self.operands(cursor)?);
                Op::Compare(predicate, a, b)
            }
            "select" => {
                let [condition, if_true, if_false] = self.operands(cursor)?;
                Op::Select { condition, if_true, if_false }
            }
            "overflowing" => {
                let (op, [a, b]) = (suffix(cursor, "an operation that can overflow")?, self.operands(cursor)?);
                Op::Overflowing(op, a, b)
            }
            "vector" => self.vector_op(cursor)?,
            "x86" => Op::Machine(machine_op(cursor)?, self.all_operands(cursor)?),
            "offset" => {
                let (in_bounds, [base, index]) = (!cursor.eat(".wrapping"), self.operands(cursor)?);
                let scale = if cursor.starts_with(",") { named_number(cursor, "scale")? } else { 1 };
                Op::Offset { base, index, scale, in_bounds }
            }
            "load" => {
                let access = access(cursor)?;
                Op::Load(self.operand(cursor)?, access)
            }
            "store" => {
                let (access, [address, value]) = (access(cursor)?, self.operands(cursor)?);
                Op::Store { address, value, access }
            }
            "copy" => {
                let (overlapping, [to, from, size]) = (cursor.eat(".overlapping"), self.operands(cursor)?);
                Op::Copy { to, from, size, overlapping }
            }
            "fill" => {
                let [to, byte, size] = self.operands(cursor)?;
                Op::Fill { to, byte, size }
            }
            "atomic" => {
                let (op, [address, value]) = (suffix(cursor, "an atomic operation")?, self.operands(cursor)?);
                Op::Atomic { op, address, value }
            }
            "compare_exchange" => {
                let [address, expected, value] = self.operands(cursor)?;
                Op::CompareExchange { address, expected, value }
            }
            "fence" => Op::Fence(suffix(cursor, "a kind of fence")?),
            "stack_alloc" => Op::StackAlloc(self.operand(cursor)?),
            "new_object" => Op::NewObject { method_table: self.operand(cursor)?, size: named_number(cursor, "size")? },
            "new_array" => {
                let [method_table, length] = self.operands(cursor)?;
                let (element_size, header_size) = (named_number(cursor, "element")?, named_number(cursor, "header")?);
                Op::NewArray { method_table, length, element_size, header_size }
            }
            "keep_alive" => Op::KeepAlive(self.operand(cursor)?),
            "check" => {
                let kind = suffix(cursor, "a kind of check")?;
                Op::Check { kind, fails: self.operand(cursor)?, thrower: self.next_symbol(cursor)? }
            }
            "assume" => Op::Assume(self.operand(cursor)?),
            "ensure_initialized" => {
                Op::EnsureInitialized { state: self.symbols.mention(cursor)?, initializer: self.next_symbol(cursor)? }
            }
            "call" => Op::Call(self.call(cursor, results)?),
            "dispatch" => {
                let (object, selector) = (self.operand(cursor)?, self.next_symbol(cursor)?);
                let receiver = cursor.starts_with(",").then(|| self.next_symbol(cursor)).transpose()?;
                Op::Dispatch { object, selector, receiver }
            }
            "is_instance" => {
                let search = suffix(cursor, "`parents`, `interfaces`, `rules` or `cast`")?;
                Op::IsInstance { object: self.operand(cursor)?, tested: self.next_symbol(cursor)?, search }
            }
            "caught_exception" => Op::CaughtException,
            word => self.arithmetic(word, cursor)?.ok_or_else(|| start.expected("an operation"))?,
        })
    }

    /// Gives `None` if the word names no such operation.
    fn arithmetic(&mut self, word: &str, cursor: &mut Cursor) -> Result<Option<Op>> {
        Ok(Some(if let Ok(op) = word.parse() {
            let [a, b] = self.operands(cursor)?;
            Op::Binary(op, a, b)
        } else if let Ok(op) = word.parse() {
            Op::Unary(op, self.operand(cursor)?)
        } else if let Ok(conversion) = word.parse() {
            Op::Convert(conversion, self.operand(cursor)?)
        } else if let Ok(builtin) = word.parse() {
            Op::Builtin(builtin, self.all_operands(cursor)?)
        } else {
            return Ok(None);
        }))
    }

    fn vector_op(&mut self, cursor: &mut Cursor) -> Result<Op> {
        cursor.expect(".")?;
        let start = *cursor;
        let op = match cursor.word() {
            "build" => VectorOp::Build,
            "splat" => VectorOp::Splat,
            "extract" => VectorOp::Extract,
            "insert" => VectorOp::Insert,
            "mask_bits" => VectorOp::MaskBits,
            "shuffle" => {
                let vectors: [Operand; 2] = self.operands(cursor)?;
                cursor.expect(",")?;
                let positions = cursor.bracketed(["[", "]"], Cursor::number)?;
                return Ok(Op::Vector(VectorOp::Shuffle(positions.into()), vectors.into()));
            }
            _ => return Err(start.expected("a vector operation")),
        };
        Ok(Op::Vector(op, self.all_operands(cursor)?))
    }

    /// The signature follows from the types of the arguments and of the results.
    pub fn call(&mut self, cursor: &mut Cursor, results: SmallVec<[Ty; 2]>) -> Result<Box<Call>> {
        let (convention, callee) = (parse::convention(cursor), self.operand(cursor)?);
        let arguments = cursor.bracketed(["(", ")"], |cursor| {
            let argument = self.operand(cursor)?;
            Ok((argument, Param { ty: self.function.type_of(argument), role: parse::role(cursor)? }))
        })?;
        let (args, params) = arguments.into_iter().unzip();
        let signature = Signature { convention, params, results, ..parse::promises(cursor) };
        Ok(Box::new(Call { callee, signature, args }))
    }

    fn next_symbol(&mut self, cursor: &mut Cursor) -> Result<SymbolId> {
        cursor.expect(",")?;
        self.symbols.mention(cursor)
    }

    fn operands<const N: usize>(&mut self, cursor: &mut Cursor) -> Result<[Operand; N]> {
        let mut operands = [Operand::NULL; N];
        for (index, operand) in operands.iter_mut().enumerate() {
            if index > 0 {
                cursor.expect(",")?;
            }
            *operand = self.operand(cursor)?;
        }
        Ok(operands)
    }

    /// As many as the line has.
    pub fn all_operands(&mut self, cursor: &mut Cursor) -> Result<Vec<Operand>> {
        let has_none = cursor.is_at_end() || cursor.starts_with(";");
        if has_none { Ok(Vec::new()) } else { cursor.list(|cursor| self.operand(cursor)) }
    }

    pub fn operand(&mut self, cursor: &mut Cursor) -> Result<Operand> {
        let start = *cursor;
        if cursor.starts_with("@") {
            self.symbols.mention(cursor).map(Operand::Symbol)
        } else if self.values.is_next(start) {
            self.values.find(cursor).map(Operand::Value)
        } else if self.slots.is_next(start) {
            self.slots.find(cursor).map(Operand::Slot)
        } else {
            constant(cursor.literal()).ok_or_else(|| start.expected("an operand"))
        }
    }
}

fn constant(text: &str) -> Option<Operand> {
    let Some((number, ty)) = text.split_once('_') else {
        return if text == "null" { Some(Operand::NULL) } else { text.parse().ok().map(Operand::bool) };
    };
    let ty = parse::type_named(ty)?;
    let bits = match (number.strip_prefix("0x"), ty.lane()) {
        (Some(digits), _) => u64::from_str_radix(digits, 16).ok()?,
        (None, Ty::F32) => number.parse::<f32>().ok()?.to_bits().into(),
        (None, Ty::F64) => number.parse::<f64>().ok()?.to_bits(),
        (None, lane) => {
            let value = number.parse().ok()?;
            let wrapped = Operand::int(lane, value);
            wrapped.as_unsigned().filter(|_| wrapped.as_signed() == Some(value))?
        }
    };
    Some(Operand::Const(ty, bits))
}

fn machine_op(cursor: &mut Cursor) -> Result<MachineOp> {
    let instruction = |cursor: &mut Cursor| cursor.parenthesized(|cursor| cursor.keyword("an x86 instruction"));
    cursor.expect(".")?;
    let start = *cursor;
    Ok(match cursor.word() {
        "compute" => MachineOp::Compute(instruction(cursor)?),
        "effect" => MachineOp::Effect(instruction(cursor)?),
        "evex" => MachineOp::Evex(cursor.parenthesized(|cursor| cursor.keyword("an instruction of AVX-512"))?),
        "prefetch" => MachineOp::Prefetch(cursor.parenthesized(Cursor::number)?),
        "load_non_temporal" => MachineOp::LoadNonTemporal,
        "load_past_end" => MachineOp::LoadPastEnd,
        "store_non_temporal" => MachineOp::StoreNonTemporal,
        "multiply_high" => MachineOp::MultiplyHigh,
        "divide_wide" => MachineOp::DivideWide,
        _ => return Err(start.expected("an x86 operation")),
    })
}

fn access(cursor: &mut Cursor) -> Result<Access> {
    let mut access = Access::ANY;
    while cursor.eat(".") {
        let start = *cursor;
        match cursor.word() {
            "field" => access.region = Region::Field(cursor.parenthesized(Cursor::number)?),
            "element" => access.region = Region::Element(cursor.parenthesized(parse::ty)?),
            "struct_element" => access.region = Region::StructElement,
            "static" => access.region = Region::Static,
            "type_word" => access.region = Region::TypeWord,
            "length" => access.region = Region::Length,
            "constant" => access.region = Region::Constant,
            "shared" => access.shared = true,
            "reference" => access.reference = true,
            "volatile" => access.volatile = true,
            _ => return Err(start.expected("a region, or a kind of access")),
        }
    }
    Ok(access)
}

fn suffix<T: std::str::FromStr>(cursor: &mut Cursor, what: &str) -> Result<T> {
    cursor.expect(".")?;
    cursor.keyword(what)
}

/// Reads `, NAME NUMBER`.
fn named_number(cursor: &mut Cursor, name: &str) -> Result<u32> {
    cursor.expect(",")?;
    cursor.expect(name)?;
    cursor.number()
}
