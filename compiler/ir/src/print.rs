//! The text form of the IR, for dumps, error messages and snapshot tests.
//!
//! ```text
//! fn(v0: ptr) -> i32
//! block0:
//!     v1: bool = compare.eq v0, null
//!     check.null v1, @ThrowNullReference  ; IL_0001
//!     v2: i32 = load.length v0  ; IL_0001
//!     return v2  ; IL_0002
//! ```

use std::fmt::{self, Debug, Display, Formatter, from_fn};

use crate::{
    Access, Block, BlockId, Call, Convention, Data, Definition, EntityRef, Function, IlOffset, Inlining, Inst,
    MachineOp, Op, Operand, Param, ParamRole, Program, Region, Signature, SymbolId, Terminator, Ty, ValueId, Variable,
    VectorOp,
};

impl Function {
    /// Shows the function, with `names` giving the name of each symbol.
    pub fn display<'a>(&'a self, names: &'a dyn Fn(SymbolId) -> String) -> impl Display + 'a {
        from_fn(move |f| Printer { function: self, names }.function(f))
    }
}

impl Program {
    /// Shows every symbol that is in use.
    pub fn display(&self) -> impl Display + '_ {
        from_fn(move |f| {
            let names = |id: SymbolId| self.symbols[id].name.clone();
            for symbol in self.symbols.values() {
                let name = &symbol.name;
                let export = if symbol.exported { "exported " } else { "" };
                match &symbol.definition {
                    Definition::Function(function) => writeln!(f, "@{name} = {export}{}", function.display(&names))?,
                    Definition::Data(data) => writeln!(f, "@{name} = {export}{}", show_data(data, &names))?,
                    Definition::ExternalFunction(signature) => writeln!(f, "@{name} = external {signature}\n")?,
                    Definition::ExternalData { thread_local: false } => writeln!(f, "@{name} = external data\n")?,
                    Definition::ExternalData { thread_local: true } => {
                        writeln!(f, "@{name} = external thread_local\n")?
                    }
                    Definition::Unused => {}
                }
            }
            Ok(())
        })
    }
}

struct Printer<'a> {
    function: &'a Function,
    names: &'a dyn Fn(SymbolId) -> String,
}

impl Printer<'_> {
    fn function(&self, f: &mut Formatter) -> fmt::Result {
        let function = self.function;
        write_signature(f, &function.signature, true)?;
        if function.inlining != Inlining::Default {
            write!(f, " inline({})", keyword(function.inlining))?;
        }
        writeln!(
            f,
            "{}",
            if function.cold {
                " cold"
            } else if function.hot {
                " hot"
            } else {
                ""
            }
        )?;
        for (id, slot) in function.slots.iter() {
            match slot.scalar {
                Some(ty) => write!(f, "    {id}: {ty}")?,
                None => write!(f, "    {id}: {} bytes, align {}", slot.size, slot.align)?,
            }
            if let Some(retention) = slot.retention {
                write!(f, ", {}", keyword(retention))?;
            }
            match slot.variable {
                Some(Variable::Argument(index)) => writeln!(f, "  ; argument {index}")?,
                Some(Variable::Local(index)) => writeln!(f, "  ; local {index}")?,
                None => writeln!(f)?,
            }
        }
        function.blocks.iter().try_for_each(|(id, block)| self.block(f, id, block))
    }

    fn block(&self, f: &mut Formatter, id: BlockId, block: &Block) -> fmt::Result {
        write!(f, "{id}")?;
        if let Some(catches) = &block.catches {
            write!(f, " catches [{}]", list(catches.iter().map(|&catch| self.operand(Operand::Symbol(catch)))))?;
        }
        if let Some(landing) = block.unwind {
            write!(f, " unwinds to {landing}")?;
        }
        writeln!(f, ":")?;
        block.insts.iter().try_for_each(|inst| self.inst(f, inst))?;
        write!(f, "    ")?;
        self.terminator(f, &block.terminator)?;
        end_line(f, block.terminator_at)
    }

    fn inst(&self, f: &mut Formatter, inst: &Inst) -> fmt::Result {
        write!(f, "    ")?;
        if !inst.results.is_empty() {
            write!(f, "{} = ", list(inst.results.iter().map(|&value| self.definition(value))))?;
        }
        if let Op::Call(call) = &inst.op {
            write!(f, "call {}", self.call(call))?;
        } else {
            write!(f, "{}", mnemonic(&inst.op))?;
            let arguments = self.arguments(&inst.op);
            if !arguments.is_empty() {
                write!(f, " {}", arguments.join(", "))?;
            }
        }
        end_line(f, inst.at)
    }

    /// Tolerates a value without a type, since the printer is what shows a function that fails verification.
    fn definition(&self, value: ValueId) -> String {
        self.function.values.get(value).map_or_else(|| value.to_string(), |ty| format!("{value}: {ty}"))
    }

    fn arguments(&self, op: &Op) -> Vec<String> {
        let symbol = |&id| self.operand(Operand::Symbol(id));
        let mut arguments = Vec::new();
        op.for_each_operand(&mut |&operand| arguments.push(self.operand(operand)));
        match op {
            Op::Offset { scale, .. } if *scale != 1 => arguments.push(format!("scale {scale}")),
            Op::Vector(VectorOp::Shuffle(positions), _) => arguments.push(format!("{positions:?}")),
            Op::NewObject { size, .. } => arguments.push(format!("size {size}")),
            Op::NewArray { element_size, header_size, .. } => {
                arguments.extend([format!("element {element_size}"), format!("header {header_size}")]);
            }
            Op::Check { thrower: id, .. } | Op::Dispatch { selector: id, .. } => arguments.push(symbol(id)),
            Op::EnsureInitialized { state, initializer } => arguments.extend([symbol(state), symbol(initializer)]),
            _ => {}
        }
        arguments
    }

    fn terminator(&self, f: &mut Formatter, terminator: &Terminator) -> fmt::Result {
        match terminator {
            Terminator::Jump(target) => write!(f, "jump {target}"),
            Terminator::Branch { condition, if_true, if_false, hint } => {
                write!(f, "branch {}, {if_true}, {if_false}", self.operand(*condition))?;
                hint.map_or(Ok(()), |likely| write!(f, ", likely {}", keyword(likely)))
            }
            Terminator::Switch { index, targets, default, counts } => {
                write!(f, "switch {}, [{}], {default}", self.operand(*index), list(targets))?;
                if counts.is_empty() { Ok(()) } else { write!(f, ", counted({counts:?})") }
            }
            Terminator::Return(values) if values.is_empty() => write!(f, "return"),
            Terminator::Return(values) => write!(f, "return {}", list(values.iter().map(|&v| self.operand(v)))),
            Terminator::TailCall(call) => write!(f, "tail_call {}", self.call(call)),
            Terminator::Resume(exception) => write!(f, "resume {}", self.operand(*exception)),
            Terminator::Unreachable => write!(f, "unreachable"),
        }
    }

    fn call(&self, call: &Call) -> String {
        let convention = if call.signature.convention == Convention::C { "c " } else { "" };
        let arguments = list(call.args.iter().map(|&argument| self.operand(argument)));
        format!("{convention}{}({arguments}){}", self.operand(call.callee), promises(&call.signature))
    }

    fn operand(&self, operand: Operand) -> String {
        match operand {
            Operand::Value(value) => value.to_string(),
            Operand::Slot(slot) => slot.to_string(),
            Operand::Symbol(symbol) => format!("@{}", (self.names)(symbol)),
            Operand::Const(ty @ Ty::Vector(..), bits) => {
                format!("splat({})", self.operand(Operand::Const(ty.lane(), bits)))
            }
            Operand::Const(Ty::Bool, bits) => (bits != 0).to_string(),
            Operand::Const(Ty::Ptr, 0) => "null".to_owned(),
            Operand::Const(Ty::Ptr, bits) => format!("{bits:#x}_ptr"),
            Operand::Const(Ty::F32, bits) => format!("{:?}_f32", f32::from_bits(bits as u32)),
            Operand::Const(Ty::F64, bits) => format!("{:?}_f64", f64::from_bits(bits)),
            Operand::Const(ty, _) => format!("{}_{ty}", operand.as_signed().unwrap_or_default()),
        }
    }
}

fn mnemonic(op: &Op) -> String {
    match op {
        Op::Binary(op, ..) => keyword(op),
        Op::Unary(op, _) => keyword(op),
        Op::Compare(predicate, ..) => format!("compare.{}", keyword(predicate)),
        Op::Convert(conversion, _) => keyword(conversion),
        Op::Select { .. } => "select".into(),
        Op::Overflowing(op, ..) => format!("overflowing.{}", keyword(op)),
        Op::Builtin(builtin, _) => keyword(builtin),
        Op::Vector(VectorOp::Shuffle(_), _) => "vector.shuffle".into(),
        Op::Vector(op, _) => format!("vector.{}", keyword(op)),
        Op::Machine(MachineOp::Compute(name) | MachineOp::Effect(name), _) => format!("x86.{name}"),
        Op::Machine(op, _) => format!("x86.{}", keyword(op)),
        Op::Offset { in_bounds: true, .. } => "offset".into(),
        Op::Offset { in_bounds: false, .. } => "offset.wrapping".into(),
        Op::Load(_, access) => format!("load{access}"),
        Op::Store { access, .. } => format!("store{access}"),
        Op::Copy { overlapping: false, .. } => "copy".into(),
        Op::Copy { overlapping: true, .. } => "copy.overlapping".into(),
        Op::Fill { .. } => "fill".into(),
        Op::Atomic { op, .. } => format!("atomic.{}", keyword(op)),
        Op::CompareExchange { .. } => "compare_exchange".into(),
        Op::Fence(fence) => format!("fence.{}", keyword(fence)),
        Op::StackAlloc(_) => "stack_alloc".into(),
        Op::NewObject { .. } => "new_object".into(),
        Op::NewArray { .. } => "new_array".into(),
        Op::KeepAlive(_) => "keep_alive".into(),
        Op::Check { kind, .. } => format!("check.{}", keyword(kind)),
        Op::Assume(_) => "assume".into(),
        Op::EnsureInitialized { .. } => "ensure_initialized".into(),
        Op::Call(_) => "call".into(),
        Op::Dispatch { .. } => "dispatch".into(),
        Op::CaughtException => "caught_exception".into(),
    }
}

fn show_data<'a>(data: &'a Data, names: &'a dyn Fn(SymbolId) -> String) -> impl Display + 'a {
    const SHOWN_BYTES: usize = 64;
    from_fn(move |f| {
        writeln!(f, "{}, {} bytes, align {}", keyword(data.storage), data.size, data.align)?;
        if !data.bytes.is_empty() {
            write!(f, "   ")?;
            data.bytes.iter().take(SHOWN_BYTES).try_for_each(|byte| write!(f, " {byte:02x}"))?;
            writeln!(f, "{}", if data.bytes.len() > SHOWN_BYTES { " ..." } else { "" })?;
        }
        data.pointers.iter().try_for_each(|pointer| match pointer.addend {
            0 => writeln!(f, "    {}: @{}", pointer.offset, names(pointer.target)),
            addend => writeln!(f, "    {}: @{} {addend:+}", pointer.offset, names(pointer.target)),
        })
    })
}

fn write_signature(f: &mut Formatter, signature: &Signature, name_params: bool) -> fmt::Result {
    let convention = if signature.convention == Convention::C { "c " } else { "" };
    let params = signature.params.iter().enumerate().map(|(index, param)| match name_params {
        true => format!("{}: {param}", ValueId::new(index)),
        false => param.to_string(),
    });
    write!(f, "{convention}fn({})", list(params))?;
    if !signature.results.is_empty() {
        write!(f, " -> {}", list(&signature.results))?;
    }
    f.write_str(promises(signature))
}

fn promises(signature: &Signature) -> &'static str {
    match (signature.never_returns, signature.never_throws) {
        (false, false) => "",
        (true, false) => " never_returns",
        (false, true) => " never_throws",
        (true, true) => " never_returns never_throws",
    }
}

fn end_line(f: &mut Formatter, at: IlOffset) -> fmt::Result {
    if at.0 == 0 { writeln!(f) } else { writeln!(f, "  ; IL_{:04x}", at.0) }
}

fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// The name of a variant without fields, in snake case.
fn keyword(variant: impl Debug) -> String {
    let mut word = String::new();
    for letter in format!("{variant:?}").chars() {
        if letter.is_ascii_uppercase() && !word.is_empty() {
            word.push('_');
        }
        word.push(letter.to_ascii_lowercase());
    }
    word
}

impl Display for Ty {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Ty::Vector(lane, count) => write!(f, "{}x{count}", keyword(lane)),
            scalar => f.write_str(&keyword(scalar)),
        }
    }
}

impl Display for Signature {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write_signature(f, self, false)
    }
}

impl Display for Param {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.role {
            ParamRole::Plain => write!(f, "{}", self.ty),
            ParamRole::Exclusive(size) => write!(f, "{} exclusive({size})", self.ty),
            ParamRole::ByValue(size) => write!(f, "{} by_value({size})", self.ty),
        }
    }
}

/// As a suffix of `load` or `store`.
impl Display for Access {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.region {
            Region::Any => {}
            Region::Field(offset) => write!(f, ".field({offset})")?,
            Region::Element(ty) => write!(f, ".element({ty})")?,
            region => write!(f, ".{}", keyword(region))?,
        }
        f.write_str(if self.shared { ".shared" } else { "" })?;
        f.write_str(if self.reference { ".reference" } else { "" })?;
        f.write_str(if self.volatile { ".volatile" } else { "" })
    }
}
