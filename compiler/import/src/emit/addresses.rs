//! Null checks, and the arithmetic on addresses that they have to see through.
//!
//! A reference is null or points to an object. A byref or pointer may also lie a little above null, as `&p[3]` does for
//! a null `p`, so it is tested against the whole first page. That is where `dotnet` turns a fault into an exception.

use cilc_ir::{BinaryOp, CheckKind, NULL_PAGE_SIZE, Operand, Predicate, Ty};
use cilc_types::MethodId;

use super::{Author, Emitter, Kind, Value};
use crate::error::Result;

impl Emitter<'_> {
    pub fn is_known_non_null(&self, value: Value) -> bool {
        value.non_null
            || matches!(value.operand, Operand::Symbol(_) | Operand::Slot(_))
            || self.established.contains(&value.operand)
    }

    /// The address in a reference, byref or pointer, after the null check that using it requires.
    pub fn dereference(&mut self, value: Value) -> Result<Operand> {
        if let Some(tested) = self.operand_to_test(value) {
            let is_null = self.is_null(tested)?;
            self.check(CheckKind::Null, is_null)?;
            self.establish(tested.operand);
        }
        self.coerce(value, Ty::Ptr)
    }

    /// The check for a block of memory, whose addresses may be null if its `I64` size is zero.
    pub fn dereference_block(&mut self, addresses: &[Value], size: Operand) -> Result<()> {
        let mut any_is_null = Operand::bool(false);
        for &address in addresses {
            if let Some(tested) = self.operand_to_test(address) {
                let is_null = self.is_null(tested)?;
                any_is_null = self.ir.binary(BinaryOp::Or, any_is_null, is_null);
            }
        }
        let touches_memory = self.ir.is_nonzero(size);
        let fails = self.ir.binary(BinaryOp::And, any_is_null, touches_memory);
        self.check(CheckKind::Null, fails)
    }

    /// The framework's methods take `this` to be valid. It is their callers who test it, since most of them have it in a
    /// variable or a field and need no test. The framework itself calls the methods of classes only on objects.
    pub fn check_receiver(&mut self, callee: MethodId, args: &[Value]) -> Result<()> {
        let types = self.types;
        let (Some(&this), false) = (args.first(), types.is_static(callee)) else { return Ok(()) };
        let may_be_null = match this.kind {
            Kind::Object => matches!(self.author, Author::Program | Author::Compiler),
            kind => kind == Kind::Byref || kind.is_integer(),
        };
        if may_be_null && self.cx.is_trusted(types.method_assembly(callee)) {
            self.dereference(this)?;
        }
        Ok(())
    }

    /// The address `index * scale` bytes on from `base`, as a value of this kind.
    pub fn step_address(&mut self, base: Value, index: Operand, scale: u32, kind: Kind) -> Result<Value> {
        let start = self.coerce(base, Ty::Ptr)?;
        let address = if self.measures_distances {
            // An offset is taken to stay in the object that it started in, and a sum is not.
            let (start, scale) = (self.ir.resize(start, Ty::I64, false), Operand::i64(scale.into()));
            let distance = self.ir.binary(BinaryOp::Mul, index, scale);
            let sum = self.ir.binary(BinaryOp::Add, start, distance);
            self.ir.resize(sum, Ty::Ptr, false)
        } else {
            self.ir.index(start, index, scale, false)
        };
        // A program may add a whole address to null. The framework only walks through buffers, so one test of the start
        // serves for all of a loop.
        if matches!(self.author, Author::Framework | Author::Runtime) && !base.is_null() && address != start {
            self.address_origins.insert(address, self.origin_of(start));
        }
        Ok(Value { non_null: self.is_known_non_null(base), ..Value::new(kind, address) })
    }

    fn origin_of(&self, address: Operand) -> Operand {
        self.address_origins.get(&address).copied().unwrap_or(address)
    }

    /// `None` if the value needs no test.
    fn operand_to_test(&self, value: Value) -> Option<Value> {
        let tested = Value { operand: self.origin_of(value.operand), ..value };
        // The runtime's pointers lead to its own tables.
        let is_trusted = self.author == Author::Runtime && value.kind.is_integer();
        (!is_trusted && !self.is_known_non_null(tested)).then_some(tested)
    }

    fn is_null(&mut self, value: Value) -> Result<Operand> {
        let address = self.coerce(value, Ty::Ptr)?;
        Ok(match value.kind {
            Kind::Object => self.ir.is_zero(address),
            _ => self.ir.compare(Predicate::LtUn, address, Operand::Const(Ty::Ptr, NULL_PAGE_SIZE)),
        })
    }
}
