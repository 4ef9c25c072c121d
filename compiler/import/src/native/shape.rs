//! The System V x86-64 calling convention.

use cilc_ir::{Access, Convention, Operand, Param, ParamRole, Signature, Terminator, Ty};
use cilc_types::TypeId;

use super::c_type::{CType, MAX_REGISTER_STRUCT};
use crate::context::Context;
use crate::emit::{Emitter, Kind, Value};
use crate::error::{Result, invalid};
use crate::repr::{Repr, Scalar};

const INTEGER_REGISTERS: usize = 6;
const FLOAT_REGISTERS: usize = 8;

pub struct NativeShape {
    params: Vec<(CType, Class)>,
    result: (CType, Class),
    pub signature: Signature,
}

enum Class {
    Nothing,
    Scalar(Scalar, TypeId),
    /// A register for each eight bytes of a struct.
    Registers(Vec<Ty>),
    Memory(u32),
}

impl NativeShape {
    pub fn new(cx: &Context, params: Vec<CType>, result: CType) -> Result<NativeShape> {
        let mut signature = Signature { convention: Convention::C, ..Signature::default() };
        let result = classify(cx, &result).map(|class| (result, class))?;
        if let Class::Memory(_) = result.1 {
            signature.params.push(Param::plain(Ty::Ptr));
            signature.results.push(Ty::Ptr);
        }
        signature.results.extend(result.1.registers());

        let mut classes = Vec::new();
        for ty in params {
            let mut class = classify(cx, &ty)?;
            let in_registers =
                signature.params.iter().filter(|param| param.role == ParamRole::Plain).map(|param| param.ty);
            let (floats, integers): (Vec<Ty>, Vec<Ty>) =
                in_registers.chain(class.registers()).partition(|ty| ty.is_float());
            // A struct goes in registers whole or not at all.
            if let Class::Registers(words) = &class
                && words.iter().any(|word| {
                    if word.is_float() { floats.len() > FLOAT_REGISTERS } else { integers.len() > INTEGER_REGISTERS }
                })
            {
                class = Class::Memory(ty.size(cx)?);
            }
            match class {
                Class::Memory(size) => signature.params.push(Param { ty: Ty::Ptr, role: ParamRole::ByValue(size) }),
                _ => signature.params.extend(class.registers().into_iter().map(Param::plain)),
            }
            classes.push((ty, class));
        }
        Ok(NativeShape { params: classes, result, signature })
    }

    /// Calls native code through `call`, which is given the operands and gives those of the result.
    pub fn call(
        &self,
        emit: &mut Emitter,
        args: &[Value],
        call: impl FnOnce(&mut Emitter, Vec<Operand>) -> cilc_ir::Operands,
    ) -> Result<Option<Value>> {
        let (result_type, result_class) = &self.result;
        let mut operands = Vec::new();
        if let Class::Memory(_) = result_class {
            operands.push(result_type.zeroed(emit)?);
        }
        for (&arg, (ty, class)) in args.iter().zip(&self.params) {
            operands.extend(class.send(emit, arg, ty)?);
        }
        let buffer = operands.first().copied();
        let results = call(emit, operands);
        match result_class {
            Class::Nothing => Ok(None),
            Class::Memory(_) => result_class.receive(emit, result_type, &mut buffer.into_iter()).map(Some),
            _ => result_class.receive(emit, result_type, &mut results.into_iter()).map(Some),
        }
    }

    /// The arguments of the current function, which native code has called.
    pub fn receive_arguments(&self, emit: &mut Emitter) -> Result<Vec<Value>> {
        let mut operands = emit.ir.params().into_iter().skip(usize::from(matches!(self.result.1, Class::Memory(_))));
        self.params.iter().map(|(ty, class)| class.receive(emit, ty, &mut operands)).collect()
    }

    pub fn return_result(&self, emit: &mut Emitter, result: Option<Value>) -> Result<()> {
        let (ty, class) = &self.result;
        let operands = match (result, class) {
            (None, _) => Vec::new(),
            (Some(value), Class::Memory(_)) => {
                let buffer = emit.ir.params()[0];
                ty.store(emit, buffer, value)?;
                vec![buffer]
            }
            (Some(value), _) => class.send(emit, value, ty)?,
        };
        emit.ir.terminate(Terminator::Return(operands));
        Ok(())
    }
}

impl Class {
    fn registers(&self) -> Vec<Ty> {
        match self {
            Class::Nothing | Class::Memory(_) => Vec::new(),
            Class::Scalar(scalar, _) => vec![if scalar.kind == Kind::Int32 { Ty::I32 } else { scalar.ty }],
            Class::Registers(words) => words.clone(),
        }
    }

    fn send(&self, emit: &mut Emitter, value: Value, ty: &CType) -> Result<Vec<Operand>> {
        let words = match *self {
            Class::Nothing => return Ok(Vec::new()),
            Class::Scalar(_, ty) => return Ok(vec![emit.as_stored(value, ty)?.operand]),
            Class::Registers(ref words) => Some(words),
            Class::Memory(_) => None,
        };
        let copy = ty.zeroed(emit)?;
        ty.store(emit, copy, value)?;
        let Some(words) = words else { return Ok(vec![copy]) };
        let load = |(offset, &word): (u32, &Ty)| {
            let address = emit.ir.field(copy, offset);
            emit.ir.load(word, address, Access::ANY)
        };
        Ok((0..).step_by(8).zip(words).map(load).collect())
    }

    fn receive(&self, emit: &mut Emitter, ty: &CType, operands: &mut impl Iterator<Item = Operand>) -> Result<Value> {
        let mut next = || operands.next().expect("the signature was made from the same classes");
        match *self {
            Class::Nothing => invalid!("void is not a value"),
            Class::Scalar(scalar, ty) => {
                let stored = emit.ir.resize(next(), scalar.ty, false);
                Ok(emit.widen(stored, scalar, ty))
            }
            Class::Memory(_) => ty.load(emit, next()),
            Class::Registers(ref words) => {
                let whole = ty.zeroed(emit)?;
                for offset in (0..).step_by(8).take(words.len()) {
                    let address = emit.ir.field(whole, offset);
                    emit.ir.store(address, next(), Access::ANY);
                }
                ty.load(emit, whole)
            }
        }
    }
}

fn classify(cx: &Context, ty: &CType) -> Result<Class> {
    if let CType::Managed(managed) = *ty {
        match cx.repr(managed)? {
            Repr::Void => return Ok(Class::Nothing),
            Repr::Scalar(scalar) => return Ok(Class::Scalar(scalar, managed)),
            Repr::Struct(_) => {}
        }
    }
    let (size, scalars) = (ty.size(cx)?, ty.scalars(cx)?);
    let primitives = || scalars.iter().filter_map(|&(offset, ty)| Some((offset, ty?)));
    if size > MAX_REGISTER_STRUCT || primitives().any(|(offset, ty)| offset % ty.size() != 0 || ty.size() > 8) {
        return Ok(Class::Memory(size));
    }
    // CoreCLR gives the padding after the last field that field's class. A word that is left with none is an integer.
    let last = scalars.iter().map(|&(offset, _)| offset).max().unwrap_or(0);
    let word = |index: u32| {
        let decides = |offset: u32| if index > last / 8 { offset == last } else { offset / 8 == index };
        let mut inside = primitives().filter(|&(offset, _)| decides(offset)).peekable();
        if inside.peek().is_some() && inside.all(|(_, ty)| ty.is_float()) { Ty::F64 } else { Ty::I64 }
    };
    Ok(Class::Registers((0..size.div_ceil(8)).map(word).collect()))
}
