//! Parses symbols, data, signatures and types.

use std::collections::HashMap;

use super::cursor::{Cursor, Result};
use super::{classes, parse_body};
use crate::{
    Convention, Data, Definition, Hierarchy, Param, ParamRole, Pointer, Program, Signature, Symbol, SymbolId, Ty,
};

/// Reads what [`Program::display`] writes. It checks the syntax alone, and leaves the rules to the verifier.
///
/// Values, slots and blocks are numbered afresh, in the order of their definitions. A symbol that is mentioned but not
/// defined becomes [`Definition::Unused`].
pub fn parse(text: &str) -> Result<Program> {
    let lines: Vec<Cursor> = Cursor::lines(text).collect();
    let (facts, lines) = lines.split_at(lines.iter().take_while(|line| !line.starts_with("@")).count());
    let mut symbols = Symbols::default();
    // Declaring all first gives the symbols their ids in the order of the text.
    let mut definitions = Vec::new();
    for lines in lines.chunk_by(|_, next| !next.starts_with("@")) {
        let mut header = lines[0];
        let id = symbols.mention(&mut header)?;
        if definitions.last().is_some_and(|&(previous, _, _)| id <= previous) {
            return Err(lines[0].error("this symbol is already defined"));
        }
        definitions.push((id, header, &lines[1..]));
    }
    for (id, mut header, body) in definitions {
        header.expect("=")?;
        symbols.program.symbols[id].exported = header.eat("exported");
        symbols.program.symbols[id].definition = definition(header, body, &mut symbols)?;
    }
    let mut hierarchy = Hierarchy::default();
    facts.iter().try_for_each(|&line| classes::parse_fact(line, &mut symbols, &mut hierarchy))?;
    let callee_pops = symbols.program.functions().any(|(_, function)| function.has_tail_call_on_stack());
    Ok(Program { hierarchy, callee_pops, ..symbols.program })
}

#[derive(Default)]
pub struct Symbols {
    program: Program,
    by_name: HashMap<String, SymbolId>,
}

impl Symbols {
    pub fn mention(&mut self, cursor: &mut Cursor) -> Result<SymbolId> {
        let declare = |name: &String| self.program.symbols.push(Symbol::new(name.clone(), Definition::Unused));
        Ok(*self.by_name.entry(cursor.symbol_name()?).or_insert_with_key(declare))
    }
}

fn definition(mut header: Cursor, body: &[Cursor], symbols: &mut Symbols) -> Result<Definition> {
    if matches!({ header }.word(), "c" | "fn") {
        return Ok(Definition::Function(Box::new(parse_body::function(header, body, symbols)?)));
    }
    if header.eat("inlined") {
        let trace_name = (!header.is_at_end()).then(|| header.string()).transpose()?;
        header.expect_end()?;
        let inlined = Definition::Inlined { trace_name, trace_origin: Default::default() };
        return body.first().map_or(Ok(inlined), |line| Err(line.error("an inlined function has no body")));
    }
    let is_deferred = header.eat("deferred");
    if !is_deferred && !header.eat("external") {
        return data(header, body, symbols).map(Definition::Data);
    }
    let external = if is_deferred {
        Definition::Deferred(signature(&mut header, ty)?)
    } else if header.eat("data") {
        Definition::ExternalData { thread_local: false }
    } else if header.eat("thread_local") {
        Definition::ExternalData { thread_local: true }
    } else {
        Definition::ExternalFunction(signature(&mut header, ty)?)
    };
    header.expect_end()?;
    body.first().map_or(Ok(external), |line| Err(line.error("an external symbol has no body")))
}

fn data(mut header: Cursor, body: &[Cursor], symbols: &mut Symbols) -> Result<Data> {
    let storage = header.keyword("a function, data or `external`")?;
    header.expect(",")?;
    let (size, align) = size_and_alignment(&mut header)?;
    header.expect_end()?;
    let mut data = Data { storage, align, size, bytes: Vec::new(), pointers: Vec::new() };
    for mut line in body.iter().copied() {
        if line.eat("bytes") {
            while !line.is_at_end() {
                data.bytes.push(line.word_as("a byte", |digits| u8::from_str_radix(digits, 16).ok())?);
            }
        } else {
            let offset = line.number()?;
            line.expect(":")?;
            let target = symbols.mention(&mut line)?;
            let addend = if line.is_at_end() { 0 } else { line.number()? };
            line.expect_end()?;
            data.pointers.push(Pointer { offset, target, addend });
        }
    }
    Ok(data)
}

pub fn size_and_alignment(cursor: &mut Cursor) -> Result<(u32, u32)> {
    let size = cursor.number()?;
    ["bytes", ",", "align"].into_iter().try_for_each(|token| cursor.expect(token))?;
    Ok((size, cursor.number()?))
}

/// `param` reads each parameter up to its role.
pub fn signature<'t>(
    cursor: &mut Cursor<'t>,
    mut param: impl FnMut(&mut Cursor<'t>) -> Result<Ty>,
) -> Result<Signature> {
    let convention = convention(cursor);
    cursor.expect("fn")?;
    let params = cursor.bracketed(["(", ")"], |cursor| Ok(Param { ty: param(cursor)?, role: role(cursor)? }))?;
    let results = if cursor.eat("->") { cursor.list(ty)? } else { Vec::new() };
    Ok(Signature { convention, params, results: results.into(), ..promises(cursor) })
}

pub fn convention(cursor: &mut Cursor) -> Convention {
    if cursor.eat("c") { Convention::C } else { Convention::Managed }
}

pub fn role(cursor: &mut Cursor) -> Result<ParamRole> {
    if cursor.eat("exclusive") {
        cursor.parenthesized(Cursor::number).map(ParamRole::Exclusive)
    } else if cursor.eat("by_value") {
        cursor.parenthesized(Cursor::number).map(ParamRole::ByValue)
    } else {
        Ok(ParamRole::Plain)
    }
}

/// An empty signature with the promises that come next.
pub fn promises(cursor: &mut Cursor) -> Signature {
    let [never_returns, never_throws, pure] = ["never_returns", "never_throws", "pure"].map(|word| cursor.eat(word));
    Signature { never_returns, never_throws, pure, ..Signature::default() }
}

pub fn ty(cursor: &mut Cursor) -> Result<Ty> {
    cursor.word_as("a type", type_named)
}

pub fn type_named(name: &str) -> Option<Ty> {
    match name.split_once('x') {
        Some((lane, count)) => Some(Ty::Vector(lane.parse().ok()?, count.parse().ok().filter(|&count| count > 0)?)),
        None if name == "ptr" => Some(Ty::Ptr),
        None => Some(Ty::Vector(name.parse().ok()?, 1).lane()),
    }
}
