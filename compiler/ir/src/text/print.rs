//! Prints symbols, data, and the outline of functions.

use std::fmt::{self, Display, Formatter, from_fn};

use super::{classes, is_name_character};
use crate::{
    Block, BlockId, Convention, Data, Definition, EntityRef, Function, Inlining, Param, ParamRole, Position, Program,
    Signature, Slot, SymbolId, Tier, Ty, ValueId, Variable,
};

const BYTES_PER_LINE: usize = 32;

type Names<'a> = &'a dyn Fn(SymbolId) -> String;

impl Function {
    /// Shows the function, with `names` giving the name of each symbol.
    pub fn display<'a>(&'a self, names: Names<'a>) -> impl Display + 'a {
        from_fn(move |f| Printer { function: self, names }.function(f))
    }
}

impl Program {
    /// Shows every symbol that has a definition.
    pub fn display(&self) -> impl Display + '_ {
        from_fn(move |f| {
            let names = |id: SymbolId| self.symbols[id].name.clone();
            classes::print_hierarchy(f, &self.hierarchy, &|id| symbol_name(&names(id)))?;
            self.symbols.values().try_for_each(|symbol| {
                let name = symbol_name(&symbol.name);
                let start = format_args!("{name} = {}", if symbol.exported { "exported " } else { "" });
                match &symbol.definition {
                    Definition::Function(function) => writeln!(f, "{start}{}", function.display(&names)),
                    Definition::Inlined { trace_name: None, .. } => writeln!(f, "{start}inlined\n"),
                    Definition::Inlined { trace_name: Some(name), .. } => {
                        writeln!(f, "{start}inlined {}\n", quoted(name))
                    }
                    Definition::Data(data) => writeln!(f, "{start}{}", show_data(data, &names)),
                    Definition::ExternalFunction(signature) => writeln!(f, "{start}external {signature}\n"),
                    Definition::Deferred(signature) => writeln!(f, "{start}deferred {signature}\n"),
                    Definition::ExternalData { thread_local: false } => writeln!(f, "{start}external data\n"),
                    Definition::ExternalData { thread_local: true } => writeln!(f, "{start}external thread_local\n"),
                    Definition::Unused => Ok(()),
                }
            })
        })
    }
}

pub(super) struct Printer<'a> {
    pub function: &'a Function,
    pub names: Names<'a>,
}

impl Printer<'_> {
    fn function(&self, f: &mut Formatter) -> fmt::Result {
        let function = self.function;
        let params = function.signature.params.iter().enumerate().map(|(index, param)| {
            let value = ValueId::new(index);
            format!("{value}: {}{}{}", param.ty, self.annotation(value), param.role)
        });
        write_signature(f, &function.signature, &list(params))?;
        if function.inlining != Inlining::Default {
            write!(f, " inline({})", function.inlining)?;
        }
        f.write_str(&flags([
            (function.library, " library"),
            (function.cold, " cold"),
            (function.hot, " hot"),
            (function.plain, " plain"),
        ]))?;
        if function.usage != crate::Usage::Unknown {
            write!(f, " usage({})", function.usage)?;
        }
        if function.popularity != 0 {
            write!(f, " popularity({})", function.popularity)?;
        }
        if function.tier != Tier::default() {
            write!(f, " tier({})", function.tier)?;
        }
        writeln!(f)?;
        if let Some(name) = &function.trace_name {
            writeln!(f, "    trace {}", quoted(name))?;
        }
        function.slots.iter().try_for_each(|(id, slot)| writeln!(f, "    {id}: {slot}"))?;
        for (id, call) in &function.inlined_calls {
            writeln!(f, "    {id}: {}{}", self.symbol(call.callee), position(call.at))?;
        }
        function.blocks.iter().try_for_each(|(id, block)| self.block(f, id, block))
    }

    fn block(&self, f: &mut Formatter, id: BlockId, block: &Block) -> fmt::Result {
        write!(f, "{id}")?;
        if !block.params.is_empty() {
            write!(f, "({})", list(block.params.iter().map(|&param| self.definition(param))))?;
        }
        if let Some(catches) = &block.catches {
            write!(f, " catches [{}]", list(catches.iter().map(|&catch| self.symbol(catch))))?;
        }
        if let Some(landing) = block.unwind {
            write!(f, " unwinds to {landing}")?;
        }
        writeln!(f, ":")?;
        for inst in &block.insts {
            write!(f, "    ")?;
            if !inst.results.is_empty() {
                write!(f, "{} = ", list(inst.results.iter().map(|&value| self.definition(value))))?;
            }
            writeln!(f, "{}{}", self.op(&inst.op), position(inst.at))?;
        }
        writeln!(f, "    {}{}", self.terminator(&block.terminator), position(block.terminator_at))
    }

    /// Tolerates a value without a type, since the printer is what shows a function that fails verification.
    fn definition(&self, value: ValueId) -> String {
        self.function
            .values
            .get(value)
            .map_or_else(|| value.to_string(), |ty| format!("{value}: {ty}{}", self.annotation(value)))
    }

    fn annotation(&self, value: ValueId) -> String {
        let show = |annotation| format!(" {}", classes::show_annotation(annotation, &|id| self.symbol(id)));
        self.function.annotations.get(&value).map(show).unwrap_or_default()
    }

    pub fn symbol(&self, id: SymbolId) -> String {
        symbol_name(&(self.names)(id))
    }
}

fn show_data<'a>(data: &'a Data, names: Names<'a>) -> impl Display + 'a {
    from_fn(move |f| {
        writeln!(f, "{}, {} bytes, align {}", data.storage, data.size, data.align)?;
        for line in data.bytes.chunks(BYTES_PER_LINE) {
            write!(f, "    bytes")?;
            line.iter().try_for_each(|byte| write!(f, " {byte:02x}"))?;
            writeln!(f)?;
        }
        data.pointers.iter().try_for_each(|pointer| {
            write!(f, "    {}: {}", pointer.offset, symbol_name(&names(pointer.target)))?;
            if pointer.addend == 0 { writeln!(f) } else { writeln!(f, " {:+}", pointer.addend) }
        })
    })
}

fn write_signature(f: &mut Formatter, signature: &Signature, params: &str) -> fmt::Result {
    write!(f, "{}fn({params})", convention(signature))?;
    if !signature.results.is_empty() {
        write!(f, " -> {}", list(&signature.results))?;
    }
    f.write_str(&promises(signature))
}

pub(super) fn convention(signature: &Signature) -> &'static str {
    if signature.convention == Convention::C { "c " } else { "" }
}

pub(super) fn promises(signature: &Signature) -> String {
    let Signature { never_returns, never_throws, pure, .. } = *signature;
    flags([(never_returns, " never_returns"), (never_throws, " never_throws"), (pure, " pure")])
}

/// The words of the flags that are set.
pub(super) fn flags<const N: usize>(flags: [(bool, &str); N]) -> String {
    flags.into_iter().filter_map(|(is_set, word)| is_set.then_some(word)).collect()
}

fn position(at: Position) -> String {
    match (at.offset.0, at.inlined) {
        (0, None) => String::new(),
        (offset, None) => format!("  ; IL_{offset:04x}"),
        (offset, Some(call)) => format!("  ; IL_{offset:04x} in {call}"),
    }
}

pub(super) fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn symbol_name(name: &str) -> String {
    let is_plain = !name.is_empty() && name.chars().all(is_name_character);
    if is_plain { format!("@{name}") } else { format!("@{}", quoted(name)) }
}

pub(super) fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

impl Display for Ty {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(match self {
            Ty::Bool => "bool",
            Ty::I8 => "i8",
            Ty::I16 => "i16",
            Ty::I32 => "i32",
            Ty::I64 => "i64",
            Ty::F32 => "f32",
            Ty::F64 => "f64",
            Ty::Ptr => "ptr",
            Ty::Vector(lane, count) => return write!(f, "{lane}x{count}"),
        })
    }
}

impl Display for Signature {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write_signature(f, self, &list(&self.params))
    }
}

impl Display for Param {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}{}", self.ty, self.role)
    }
}

/// As a suffix of a parameter or an argument.
impl Display for ParamRole {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            ParamRole::Plain => Ok(()),
            ParamRole::Exclusive(size) => write!(f, " exclusive({size})"),
            ParamRole::ByValue(size) => write!(f, " by_value({size})"),
        }
    }
}

impl Display for Slot {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.scalar {
            Some(ty) => write!(f, "{ty}")?,
            None => write!(f, "{} bytes, align {}", self.size, self.align)?,
        }
        if let Some(retention) = self.retention {
            write!(f, ", {retention}")?;
        }
        match self.variable {
            Some(Variable::Argument(index)) => write!(f, ", argument {index}"),
            Some(Variable::Local(index)) => write!(f, ", local {index}"),
            None => Ok(()),
        }
    }
}
