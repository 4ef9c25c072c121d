//! A method's IL as text, cut into statements with their source.

mod stack;

use cilc_debuginfo::{MethodSymbols, argument_names};
use cilc_metadata::{ClauseKind, ExceptionClause, Instruction, MethodBody, SequencePoint, Table, Token};
use cilc_types::{GenericContext, MethodId, Signature, TokenTarget, TypeId, TypeSystem};

use crate::Sources;
use crate::model::{IlBody, IlInstruction, Source, Statement, il_label};
use crate::select::{short_member, short_type};

/// A statement that holds a lambda can be pages long.
const MAX_STATEMENT_LINES: usize = 6;
const MAX_QUOTED_CHARACTERS: usize = 60;

/// A decoded body.
pub struct Body {
    pub header: MethodBody,
    pub code: Vec<(u32, Instruction)>,
}

impl Body {
    pub fn of(types: &TypeSystem, method: MethodId) -> Option<Body> {
        let header = types.body(method).ok()??;
        Some(Body { code: cilc_metadata::decode(header.code).ok()?, header })
    }
}

pub fn read(types: &TypeSystem, sources: &dyn Sources, method: MethodId) -> (Option<IlBody>, Vec<Statement>) {
    let Some(body) = Body::of(types, method) else { return (None, Vec::new()) };
    let symbols = MethodSymbols::find(types, sources, method).filter(|symbols| !symbols.points.is_empty());
    let printer = Printer {
        types,
        context: types.context(method),
        arguments: argument_names(types, method),
        symbols: symbols.as_ref(),
    };
    let il = printer.body(&body);
    let mut statements = match &symbols {
        Some(symbols) => symbols.points.iter().map(|point| statement(sources, symbols, point)).collect(),
        None => runs_between_empty_stacks(&il),
    };
    if statements.first().is_none_or(|first| first.il_start > 0) {
        statements.insert(0, Statement { il_start: 0, source: None });
    }
    (Some(il), statements)
}

fn statement(sources: &dyn Sources, symbols: &MethodSymbols, point: &SequencePoint) -> Statement {
    let source = symbols.pdb.document_name(point.document).ok().filter(|_| !point.is_hidden()).map(|file| {
        let lines = sources.lines(symbols.pdb, point.document).unwrap_or_default();
        let own = lines.iter().take(point.end_line as usize).skip(point.line as usize - 1);
        Source { file, line: point.line, text: own.take(MAX_STATEMENT_LINES).cloned().collect() }
    });
    Statement { il_start: point.offset, source }
}

fn runs_between_empty_stacks(il: &IlBody) -> Vec<Statement> {
    let boundaries = il.instructions.windows(2).filter(|pair| pair[0].depth == Some(0));
    boundaries.map(|pair| Statement { il_start: pair[1].offset, source: None }).collect()
}

/// As a C# literal, cut short if it is long.
pub fn quote(text: &[u16]) -> String {
    let kept = String::from_utf16_lossy(&text[..text.len().min(MAX_QUOTED_CHARACTERS)]);
    let quoted = serde_json::Value::from(kept).to_string();
    if text.len() > MAX_QUOTED_CHARACTERS { quoted + "..." } else { quoted }
}

struct Printer<'a> {
    types: &'a TypeSystem,
    context: GenericContext,
    arguments: Vec<&'static str>,
    symbols: Option<&'a MethodSymbols>,
}

impl Printer<'_> {
    fn body(&self, Body { header, code }: &Body) -> IlBody {
        let depths = stack::measure(code, &header.clauses, |call| self.call_effect(call));
        let instructions = code.iter().enumerate().map(|(index, (offset, instruction))| {
            let mnemonic = cilc_metadata::mnemonic(header.code, *offset).unwrap_or_default();
            let depth = depths.as_ref().and_then(|depths| depths.after[index]);
            IlInstruction { offset: *offset, mnemonic, operand: self.operand(mnemonic, instruction), depth }
        });
        let locals = self.types.locals(self.context, header).unwrap_or_default();
        let locals = (0..).zip(locals).map(|(number, local)| {
            let name = self.local_name(number).map_or_else(|| format!("V_{number}"), str::to_owned);
            format!("{}{} {name}", if local.pinned { "pinned " } else { "" }, self.type_name(local.ty))
        });
        IlBody {
            size: header.code.len() as u32,
            declared_max_stack: header.max_stack,
            tiny_header: header.is_tiny,
            max_stack: depths.as_ref().map(|depths| depths.max),
            peak_at: depths.as_ref().and_then(|depths| Some(code[depths.peak?].0)),
            locals: locals.collect(),
            handlers: header.clauses.iter().map(|clause| self.clause(clause)).collect(),
            instructions: instructions.collect(),
        }
    }

    fn call_effect(&self, call: &Instruction) -> Option<stack::CallEffect> {
        let (types, token) = (self.types, call.token()?);
        let signature: Signature = match call {
            Instruction::CallIndirect(_) => types.resolve_signature(self.context, token).ok()?,
            _ => types.signature(types.resolve_method(self.context, token).ok()?).ok()?,
        };
        let declared = signature.params.len() as u16;
        let (all, returns) = (declared + u16::from(signature.has_this), signature.return_type != TypeId::VOID);
        Some(match call {
            Instruction::NewObject(_) => (declared, true),
            Instruction::CallIndirect(_) => (all + 1, returns),
            _ => (all, returns),
        })
    }

    fn operand(&self, mnemonic: &str, instruction: &Instruction) -> String {
        use Instruction::*;
        // `ldloc.1` and `ldc.i4.m1` hold their operand.
        let is_implied = mnemonic.ends_with(|last: char| last.is_ascii_digit()) && mnemonic != "ldc.i4";
        let variable = |number: u16, name: Option<&str>| match name.filter(|name| !name.is_empty()) {
            Some(name) => name.to_owned(),
            None if is_implied => String::new(),
            None => number.to_string(),
        };
        match *instruction {
            LoadArg(number) | LoadArgAddress(number) | StoreArg(number) => {
                variable(number, self.arguments.get(usize::from(number)).copied())
            }
            LoadLocal(number) | LoadLocalAddress(number) | StoreLocal(number) => {
                variable(number, self.local_name(number))
            }
            ConstI4(_) if is_implied => String::new(),
            ConstI4(value) => value.to_string(),
            ConstI8(value) => value.to_string(),
            ConstR4(value) => format!("{value:?}"),
            ConstR8(value) => format!("{value:?}"),
            Unaligned(value) | NoCheck(value) => value.to_string(),
            _ => match instruction.token() {
                Some(token) => self.token(instruction, token).unwrap_or_else(|| token.to_string()),
                None => instruction.targets().iter().copied().map(il_label).collect::<Vec<_>>().join(", "),
            },
        }
    }

    fn token(&self, instruction: &Instruction, token: Token) -> Option<String> {
        let types = self.types;
        if let Instruction::LoadString(_) = instruction {
            return Some(quote(&types.resolve_string(self.context, token).ok()?));
        }
        if token.table() == Some(Table::StandAloneSig) {
            return Some(self.type_name(types.function_pointer(types.resolve_signature(self.context, token).ok()?)));
        }
        Some(match types.resolve_token(self.context, token).ok()? {
            TokenTarget::Type(ty) => self.type_name(ty),
            TokenTarget::Method(method) => short_member(&types.method_display(method)),
            TokenTarget::Field(field) => short_member(&types.field_display(field)),
        })
    }

    fn clause(&self, clause: &ExceptionClause) -> String {
        let kind = match clause.kind {
            ClauseKind::Catch(token) => {
                let class = self.types.resolve_type(self.context, token);
                format!("catch {}", class.map_or_else(|_| token.to_string(), |class| self.type_name(class)))
            }
            ClauseKind::Filter(start) => format!("filter {}", il_label(start)),
            ClauseKind::Finally => "finally".to_owned(),
            ClauseKind::Fault => "fault".to_owned(),
        };
        let range = |range: &std::ops::Range<u32>| format!("{} to {}", il_label(range.start), il_label(range.end));
        format!(".try {} {kind} handler {}", range(&clause.protected), range(&clause.handler))
    }

    fn local_name(&self, number: u16) -> Option<&'static str> {
        self.symbols?.local_name(number)
    }

    fn type_name(&self, ty: TypeId) -> String {
        short_type(&self.types.type_display(ty))
    }
}
