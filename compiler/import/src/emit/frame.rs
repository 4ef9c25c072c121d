//! Both ends of the calling convention: values into IR arguments and results, and back.

use cilc_ir::{Operand, Terminator};
use cilc_types::TypeId;

use super::{Emitter, Fact, Kind, Place, Storage, Value};
use crate::convention::{Passing, Shape};
use crate::error::{Result, invalid};

impl Emitter<'_> {
    /// The current function's parameters. A struct's memory is the function's to change.
    pub fn receive_arguments(&mut self, shape: &Shape) -> Result<Vec<Value>> {
        let mut operands = self.ir.params().into_iter().skip(shape.first_argument());
        shape.params.iter().map(|(ty, passing)| self.receive(*ty, passing, &mut operands)).collect()
    }

    pub fn receive(
        &mut self,
        ty: TypeId,
        passing: &Passing,
        operands: &mut impl Iterator<Item = Operand>,
    ) -> Result<Value> {
        let mut next = || operands.next().expect("the signature was made from the same shape");
        match passing {
            Passing::Nothing => invalid!("void is not a value"),
            Passing::Scalar(scalar) => {
                let value = self.widen(next(), *scalar, ty);
                Ok(self.declare(value))
            }
            Passing::Memory(_) => Ok(Value::new(Kind::Struct(ty), next())),
            Passing::Parts(repr) => {
                let parts: Vec<Operand> = repr.parts.iter().map(|_| next()).collect();
                let place = self.temporary(ty)?;
                self.store_parts(place, repr, &parts);
                self.take(place)
            }
        }
    }

    /// Appends the operands that pass `value`.
    pub(super) fn send(
        &mut self,
        value: Value,
        ty: TypeId,
        passing: &Passing,
        operands: &mut Vec<Operand>,
    ) -> Result<()> {
        match passing {
            Passing::Nothing => {}
            Passing::Scalar(scalar) => operands.push(self.narrow(value, *scalar)?),
            Passing::Parts(repr) => {
                let place = self.struct_place(value, ty)?;
                operands.extend(self.load_parts(place, repr));
            }
            Passing::Memory(_) => {
                let own = if value.fact == Fact::Borrowed { self.detach(value)? } else { value };
                operands.push(self.struct_place(own, ty)?.address);
            }
        }
        Ok(())
    }

    /// Puts the current function's result where its caller expects it, and gives the operands to return.
    pub fn deliver_result(&mut self, shape: &Shape, result: Option<Value>) -> Result<Vec<Operand>> {
        let mut operands = Vec::new();
        let (ty, passing) = &shape.result;
        match (result, passing) {
            (_, Passing::Nothing) => {}
            (None, _) => return invalid!("the method must return a value"),
            (Some(value), Passing::Memory(_)) => {
                self.store(Place::new(self.ir.params()[0], *ty, Storage::Stack), value)?
            }
            (Some(value), _) => self.send(value, *ty, passing, &mut operands)?,
        }
        Ok(operands)
    }

    pub fn return_result(&mut self, shape: &Shape, result: Option<Value>) -> Result<()> {
        let operands = self.deliver_result(shape, result)?;
        self.ir.terminate(Terminator::Return(operands));
        Ok(())
    }
}
