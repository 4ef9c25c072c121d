//! Checks the rules that consumers of the IR rely on: types, dominance, and how landing blocks are entered.
//!
//! Blocks that the entry does not reach are not checked, since nothing consumes them.

use std::fmt;

use crate::{
    Access, AtomicOp, BinaryOp, BlockId, Call, ControlFlow, Convention, Conversion, Data, Definition, EntityRef,
    Function, Inst, Op, Operand, ParamRole, Program, SecondaryMap, Signature, Storage, SymbolId, Terminator, Ty,
    UnaryOp, ValueId,
};

/// A broken rule, which is a bug in whatever made the IR.
#[derive(Debug, PartialEq, Eq)]
pub struct VerifyError {
    pub place: String,
    pub problem: String,
}

impl fmt::Display for VerifyError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.problem)
    }
}

impl std::error::Error for VerifyError {}

type Verdict = Result<(), String>;

macro_rules! require {
    ($condition:expr, $($problem:tt)+) => {
        if !$condition {
            return Err(format!($($problem)+));
        }
    };
}

fn at<P: ToString>(place: P) -> impl FnOnce(String) -> VerifyError {
    move |problem| VerifyError { place: place.to_string(), problem }
}

/// Checks what can be checked of a function without knowing the symbols it mentions.
pub fn verify(function: &Function) -> Result<(), VerifyError> {
    check_parameters(function).map_err(at("signature"))?;
    function.blocks.keys().try_for_each(|id| check_edges(function, id).map_err(at(id)))?;
    let flow = ControlFlow::of(function);
    let mut verifier = Verifier { function, flow: &flow, definitions: SecondaryMap::new() };
    for index in 0..function.signature.params.len() {
        verifier.definitions[ValueId::new(index)] = Some(Origin::Parameter);
    }
    flow.walk().into_iter().filter(|visit| visit.starts).try_for_each(|visit| verifier.block(visit.block))
}

/// Checks every function and piece of data, and that each use of a symbol suits its definition.
pub fn verify_program(program: &Program) -> Result<(), VerifyError> {
    let mut names = std::collections::HashSet::new();
    for symbol in program.symbols.values() {
        let verdict = match &symbol.definition {
            Definition::Unused => continue,
            _ if !names.insert(&symbol.name) => Err("two symbols have this name".to_owned()),
            Definition::Function(function) => {
                verify(function).map_err(|error| error.to_string()).and_then(|()| check_mentions(program, function))
            }
            Definition::Data(data) => check_data(program, data),
            Definition::ExternalFunction(signature) | Definition::Deferred(signature) => check_signature(signature),
            Definition::ExternalData { .. } | Definition::Inlined { .. } => Ok(()),
        };
        verdict.map_err(at(&symbol.name))?;
    }
    Ok(())
}

/// Checks that each direct call has the signature of its callee. That holds only as the importer wrote the program: the
/// optimiser may find the target of an indirect call to be a thrower that takes no arguments.
pub fn verify_direct_calls(program: &Program) -> Result<(), VerifyError> {
    program
        .functions()
        .try_for_each(|(id, function)| check_direct_calls(program, function).map_err(at(&program.symbols[id].name)))
}

/// Panics at a broken rule, in a build of cilc with debug assertions. The tests use such a build.
pub fn debug_verify(program: &Program, phase: &str) {
    if cfg!(debug_assertions)
        && let Err(error) = verify_program(program)
    {
        panic!("after {phase}, the program is invalid: {error}");
    }
}

fn check_parameters(function: &Function) -> Verdict {
    require!(!function.blocks.is_empty(), "there is no entry block");
    require!(function.blocks[Function::ENTRY].catches.is_none(), "the entry is a landing block");
    for (index, param) in function.signature.params.iter().enumerate() {
        let value = ValueId::new(index);
        require!(function.values.get(value) == Some(&param.ty), "{value} is not a parameter of type {}", param.ty);
    }
    check_signature(&function.signature)
}

fn check_signature(signature: &Signature) -> Verdict {
    let floats = signature.results.iter().filter(|ty| ty.uses_vector_register()).count();
    require!(floats <= 2 && signature.results.len() - floats <= 3, "the results do not fit in registers");
    for param in &signature.params {
        require!(param.role == ParamRole::Plain || param.ty == Ty::Ptr, "a parameter with a role is not a pointer");
        let by_value = matches!(param.role, ParamRole::ByValue(_));
        require!(!by_value || signature.convention == Convention::C, "a managed parameter is by_value");
    }
    Ok(())
}

fn check_edges(function: &Function, id: BlockId) -> Verdict {
    let block = &function.blocks[id];
    let mut edges: Vec<_> = block.unwind.iter().map(|&landing| (landing, true)).collect();
    block.terminator.for_each_successor(&mut |&next| edges.push((next, false)));
    for &(target, unwinds) in &edges {
        let lands = function.blocks.get(target).ok_or_else(|| format!("{target} does not exist"))?.catches.is_some();
        require!(target != Function::ENTRY, "goes to the entry block");
        require!(lands || !unwinds, "unwinds to {target}, which is not a landing block");
        require!(!lands || unwinds, "jumps to the landing block {target}");
        let is_jump = !unwinds && matches!(block.terminator, Terminator::Jump(..));
        require!(is_jump || function.blocks[target].params.is_empty(), "gives no values to the parameters of {target}");
    }
    Ok(())
}

#[derive(Clone, Copy)]
enum Origin {
    Parameter,
    BlockParameter(BlockId),
    Block(BlockId),
}

struct Verifier<'a> {
    function: &'a Function,
    flow: &'a ControlFlow,
    /// The values defined so far. Blocks are visited after their dominators.
    definitions: SecondaryMap<ValueId, Option<Origin>>,
}

impl Verifier<'_> {
    fn block(&mut self, id: BlockId) -> Result<(), VerifyError> {
        let block = &self.function.blocks[id];
        for &param in &block.params {
            self.define(param, Origin::BlockParameter(id)).map_err(at(id))?;
        }
        for (index, inst) in block.insts.iter().enumerate() {
            let lands_here = index == 0 && block.catches.is_some();
            let place = fmt::from_fn(|f| write!(f, "{id}, instruction {index} (IL_{:04x})", inst.at.offset.0));
            self.inst(id, inst, lands_here).map_err(at(place))?;
        }
        let place = fmt::from_fn(|f| write!(f, "{id}, terminator (IL_{:04x})", block.terminator_at.offset.0));
        self.terminator(id, &block.terminator).map_err(at(place))
    }

    fn inst(&mut self, block: BlockId, inst: &Inst, lands_here: bool) -> Verdict {
        let mut verdict = Ok(());
        inst.op.for_each_operand(&mut |&operand| verdict = verdict.clone().and(self.operand(block, operand)));
        verdict?;
        require!(lands_here || inst.op != Op::CaughtException, "caught_exception does not start a landing block");
        let mut results = smallvec::SmallVec::<[Ty; 4]>::new();
        for &value in &inst.results {
            results.push(self.define(value, Origin::Block(block))?);
        }
        let is_known = |call| self.function.inlined_calls.is_valid(call);
        require!(inst.at.inlined.is_none_or(is_known), "its position is in an inlined call that does not exist");
        self.types(&inst.op, &results)
    }

    fn define(&mut self, value: ValueId, origin: Origin) -> Result<Ty, String> {
        let ty = *self.function.values.get(value).ok_or_else(|| format!("{value} has no type"))?;
        require!(self.definitions[value].replace(origin).is_none(), "{value} is defined twice");
        Ok(ty)
    }

    fn operand(&self, block: BlockId, operand: Operand) -> Verdict {
        match operand {
            Operand::Value(value) => {
                let available = match self.definitions[value] {
                    Some(Origin::Parameter) => true,
                    Some(Origin::BlockParameter(origin)) => self.flow.dominates(origin, block),
                    Some(Origin::Block(origin)) => self.flow.completes_before(origin, block),
                    None => false,
                };
                require!(available, "{value} is not defined on every path to this use");
            }
            Operand::Const(ty, bits) => require!(bits.unbounded_shr(ty.lane().bits()) == 0, "{bits:#x} exceeds {ty}"),
            Operand::Slot(slot) => require!(self.function.slots.is_valid(slot), "{slot} does not exist"),
            Operand::Symbol(_) => {}
        }
        Ok(())
    }

    fn types(&self, op: &Op, results: &[Ty]) -> Verdict {
        use Ty::{Bool, I8, I32, I64, Ptr};
        let mut operands = smallvec::SmallVec::<[Ty; 4]>::new();
        op.for_each_operand(&mut |&operand| operands.push(self.function.type_of(operand)));
        let valid = match (op, &operands[..], results) {
            (Op::Call(call), ..) => {
                self.call(call)?;
                call.signature.results[..] == *results
            }
            (Op::Binary(op, ..), &[a, b], &[result]) => a == b && a == result && binary_applies(*op, a.lane()),
            (Op::Unary(op, _), &[a], &[result]) => {
                a == result && (a.lane().is_int() || a.lane().is_float() && *op == UnaryOp::Negate)
            }
            (Op::Compare(..), [a, b], &[result]) => a == b && result == a.with_lane(Bool),
            (Op::Convert(conversion, _), &[from], &[to]) => conversion_applies(*conversion, from, to),
            (Op::Select { .. }, &[condition, a, b], &[result]) => {
                a == b && a == result && (condition == Bool || condition == a.with_lane(Bool))
            }
            (Op::Vector(op, _), operands, &[result]) => op.accepts(operands, result),
            (Op::Machine(op, _), operands, _) => op.accepts(operands, results),
            (Op::Overflowing(..), [a, b], [result, Bool]) => a == b && a == result && a.is_int(),
            (Op::Builtin(builtin, _), operands, &[result]) => builtin.accepts(operands, result),
            (Op::Offset { .. }, [Ptr, I64], [Ptr]) => true,
            (Op::Load(address, access), [Ptr], &[ty]) | (Op::Store { address, access, .. }, &[Ptr, ty], []) => {
                return self.access(*address, *access, ty);
            }
            (Op::Copy { .. }, [Ptr, Ptr, I64], []) | (Op::Fill { .. }, [Ptr, I8, I64], []) => true,
            (Op::Atomic { op, .. }, &[Ptr, ty], &[old]) => {
                ty == old && ty != Bool && (ty.is_int() || *op == AtomicOp::Exchange)
            }
            (Op::CompareExchange { .. }, &[Ptr, a, b], &[old]) => a == b && a == old && a != Bool && !a.is_float(),
            (Op::Fence(_) | Op::EnsureInitialized { .. }, [], []) | (Op::CaughtException, [], [Ptr]) => true,
            (Op::StackAlloc(_), [I64], [Ptr]) | (Op::NewArray { .. }, [Ptr, I32], [Ptr]) => true,
            (Op::NewObject { .. } | Op::Dispatch { .. } | Op::IsInstance { .. }, [Ptr], [Ptr]) => true,
            (Op::KeepAlive(_), [Ptr], []) | (Op::Check { .. } | Op::Assume(_), [Bool], []) => true,
            _ => false,
        };
        require!(valid, "the instruction cannot take {operands:?} and give {results:?}");
        Ok(())
    }

    fn access(&self, address: Operand, access: Access, ty: Ty) -> Verdict {
        require!(ty.lane() != Ty::Bool, "a bool is in memory");
        require!(!(access.volatile && ty.is_vector()), "a vector is volatile");
        require!(!access.reference || ty == Ty::Ptr, "a reference is accessed as {ty}");
        require!(!access.reference || access.shared, "a reference in the heap is not shared");
        if let Operand::Slot(id) = address {
            let slot = self.function.slots[id];
            require!(slot.scalar.is_none_or(|scalar| scalar == ty), "the scalar {id} is accessed as {ty}");
        }
        Ok(())
    }

    fn call(&self, call: &Call) -> Verdict {
        check_signature(&call.signature)?;
        self.expect("the callee", &[call.callee], [Ty::Ptr])?;
        self.expect("the arguments", &call.args, call.signature.params.iter().map(|param| param.ty))
    }

    fn terminator(&self, block: BlockId, terminator: &Terminator) -> Verdict {
        let mut verdict = Ok(());
        terminator.for_each_operand(&mut |&operand| verdict = verdict.clone().and(self.operand(block, operand)));
        verdict?;
        let own = &self.function.signature;
        match terminator {
            Terminator::Unreachable => Ok(()),
            Terminator::Jump(target, args) => {
                let params = &self.function.blocks[*target].params;
                let types = params.iter().filter_map(|&param| self.function.values.get(param).copied());
                self.expect("the arguments", args, types)
            }
            Terminator::Branch { condition, .. } => self.expect("the condition", &[*condition], [Ty::Bool]),
            Terminator::Switch { index, .. } => self.expect("the index", &[*index], [Ty::I32]),
            Terminator::Resume(exception) => self.expect("the exception", &[*exception], [Ty::Ptr]),
            Terminator::Return(values) => self.expect("the results", values, own.results.iter().copied()),
            Terminator::TailCall(call) => {
                let managed = [own, &call.signature].iter().all(|side| side.convention == Convention::Managed);
                require!(managed && own.results == call.signature.results, "{own} tail-calls {}", call.signature);
                require!(self.function.blocks[block].unwind.is_none(), "a tail call has a landing block");
                let passes_slot = call.args.iter().any(|argument| matches!(argument, Operand::Slot(_)));
                require!(!passes_slot, "a tail call passes a pointer into its own frame");
                self.call(call)
            }
        }
    }

    fn expect(&self, what: &str, operands: &[Operand], expected: impl IntoIterator<Item = Ty> + Clone) -> Verdict {
        let found = operands.iter().map(|&operand| self.function.type_of(operand));
        require!(
            found.clone().eq(expected.clone()),
            "{what} should be {:?}, not {:?}",
            Vec::from_iter(expected),
            Vec::from_iter(found)
        );
        Ok(())
    }
}

fn binary_applies(op: BinaryOp, ty: Ty) -> bool {
    use BinaryOp::{Add, Div, Mul, Rem, Sub};
    ty.is_int() || ty.is_float() && matches!(op, Add | Sub | Mul | Div | Rem)
}

fn conversion_applies(conversion: Conversion, from: Ty, to: Ty) -> bool {
    if conversion != Conversion::Reinterpret && (from.is_vector() || to.is_vector()) {
        return from.with_lane(to.lane()) == to && conversion_applies(conversion, from.lane(), to.lane());
    }
    match conversion {
        Conversion::Truncate => from.is_int() && to.is_int() && from.bits() > to.bits(),
        Conversion::SignExtend | Conversion::ZeroExtend => from.is_int() && to.is_int() && from.bits() < to.bits(),
        Conversion::SignedToFloat | Conversion::UnsignedToFloat => from.is_int() && to.is_float(),
        Conversion::FloatToSigned | Conversion::FloatToUnsigned => from.is_float() && to.is_int(),
        Conversion::FloatToFloat => from.is_float() && to.is_float(),
        Conversion::Reinterpret => from.bits() == to.bits(),
    }
}

fn check_defined(program: &Program, id: SymbolId) -> Verdict {
    let symbol = program.symbols.get(id).ok_or_else(|| format!("{id} does not exist"))?;
    require!(
        !matches!(symbol.definition, Definition::Unused | Definition::Inlined { .. }),
        "mentions {}, which has no definition",
        symbol.name
    );
    Ok(())
}

fn check_mentions(program: &Program, function: &Function) -> Verdict {
    let mut verdict = Ok(());
    function.for_each_symbol(&mut |id| {
        if verdict.is_ok() && !program.hierarchy.selectors.contains_key(&id) {
            verdict = check_defined(program, id);
        }
    });
    for call in function.inlined_calls.values() {
        require!(program.frame_of(call.callee).is_some(), "has inlined {}, which is no function", call.callee);
    }
    verdict
}

fn check_direct_calls(program: &Program, function: &Function) -> Verdict {
    for block in function.blocks.values() {
        for inst in &block.insts {
            match &inst.op {
                Op::Call(call) => check_callee(program, call.callee, &call.signature)?,
                Op::Check { thrower: callee, .. } | Op::EnsureInitialized { initializer: callee, .. } => {
                    check_callee(program, Operand::Symbol(*callee), &Signature::default())?;
                }
                _ => {}
            }
        }
        if let Terminator::TailCall(call) = &block.terminator {
            check_callee(program, call.callee, &call.signature)?;
        }
    }
    Ok(())
}

fn check_callee(program: &Program, callee: Operand, used: &Signature) -> Verdict {
    let Operand::Symbol(id) = callee else { return Ok(()) };
    let name = &program.symbols[id].name;
    let own = match &program.symbols[id].definition {
        Definition::Function(function) => &function.signature,
        Definition::ExternalFunction(signature) | Definition::Deferred(signature) => signature,
        _ => return Err(format!("calls {name}, which is not a function")),
    };
    let same_params = own.params.iter().map(|param| param.ty).eq(used.params.iter().map(|param| param.ty));
    let same = same_params && own.results == used.results && own.convention == used.convention;
    require!(same, "calls {name} as {used}, but it is {own}");
    Ok(())
}

fn check_data(program: &Program, data: &Data) -> Verdict {
    require!(data.align.is_power_of_two(), "the alignment {} is not a power of two", data.align);
    require!(data.bytes.len() <= data.size as usize, "there are more bytes than its size");
    let zero = data.pointers.is_empty() && data.bytes.iter().all(|&byte| byte == 0);
    require!(zero || data.storage != Storage::ThreadLocal, "thread-local data is not zero");
    let mut end = 0;
    for pointer in &data.pointers {
        require!(u64::from(pointer.offset) >= end, "the pointer at {} is out of order", pointer.offset);
        end = u64::from(pointer.offset) + 8;
        require!(end <= u64::from(data.size), "the pointer at {} lies past the end", pointer.offset);
        check_defined(program, pointer.target)?;
    }
    Ok(())
}
