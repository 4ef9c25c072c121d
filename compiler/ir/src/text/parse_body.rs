//! Parses a function: its slots, blocks and terminators.
//!
//! A value or a block may be used above its definition, so the lines are read twice. The first pass takes what each
//! line defines, and the second takes the rest.

use std::collections::HashMap;

use smallvec::SmallVec;

use super::classes::parse_annotation;
use super::cursor::{Cursor, Result};
use super::parse::{self, Symbols};
use crate::{
    Block, BlockId, EntityRef, Function, IlOffset, InlinedCall, InlinedCallId, Inst, Likely, Position, Signature, Slot,
    SlotId, Terminator, Ty, ValueId, Variable,
};

pub struct Parser<'t, 's> {
    pub function: Function,
    pub symbols: &'s mut Symbols,
    pub values: Labels<'t, ValueId>,
    pub slots: Labels<'t, SlotId>,
    blocks: Labels<'t, BlockId>,
    inlined_calls: Labels<'t, InlinedCallId>,
}

/// The ids of one kind of entity, by the words that the text has for them.
pub struct Labels<'t, K> {
    prefix: &'static str,
    ids: HashMap<&'t str, K>,
}

/// A block after the first pass. Each cursor stands after what its line defines.
struct BlockText<'t> {
    params: Vec<ValueId>,
    header: Cursor<'t>,
    lines: Vec<(SmallVec<[ValueId; 2]>, Cursor<'t>)>,
}

pub fn function<'t>(mut header: Cursor<'t>, body: &[Cursor<'t>], symbols: &mut Symbols) -> Result<Function> {
    let function = Function::new(Signature::default());
    let (values, slots, blocks) = (Labels::new("v"), Labels::new("slot"), Labels::new("block"));
    let mut parser = Parser { function, symbols, values, slots, blocks, inlined_calls: Labels::new("inlined") };
    parser.header(&mut header)?;
    for text in parser.declare(body)? {
        let block = parser.block(text)?;
        parser.function.blocks.push(block);
    }
    Ok(parser.function)
}

impl<'t> Parser<'t, '_> {
    fn header(&mut self, cursor: &mut Cursor<'t>) -> Result {
        self.function.signature = parse::signature(cursor, |cursor| Ok(self.define_value(cursor)?.1))?;
        let function = &mut self.function;
        if cursor.eat("inline") {
            function.inlining = cursor.parenthesized(|cursor| cursor.keyword("`aggressive` or `never`"))?;
        }
        [function.library, function.cold, function.hot, function.plain] =
            ["library", "cold", "hot", "plain"].map(|word| cursor.eat(word));
        if cursor.eat("usage") {
            function.usage = cursor.parenthesized(|cursor| cursor.keyword("`unseen`, `light` or `heavy`"))?;
        }
        if cursor.eat("popularity") {
            function.popularity = cursor.parenthesized(Cursor::number)?;
        }
        if cursor.eat("tier") {
            function.tier = cursor.parenthesized(|cursor| cursor.keyword("a tier"))?;
        }
        cursor.expect_end()
    }

    fn declare(&mut self, body: &[Cursor<'t>]) -> Result<Vec<BlockText<'t>>> {
        let mut blocks: Vec<BlockText> = Vec::new();
        for mut line in body.iter().copied() {
            if self.blocks.is_next(line) {
                self.blocks.define(&mut line)?;
                let param = |cursor: &mut Cursor<'t>| Ok(self.define_value(cursor)?.0);
                let params = if line.starts_with("(") { line.bracketed(["(", ")"], param)? } else { Vec::new() };
                blocks.push(BlockText { params, header: line, lines: Vec::new() });
            } else if let Some(block) = blocks.last_mut() {
                block.lines.push((self.results(&mut line)?, line));
            } else if line.eat("trace") {
                self.function.trace_name = Some(line.string()?);
                line.expect_end()?;
            } else if self.inlined_calls.is_next(line) {
                let mut label = line;
                line.word();
                line.expect(":")?;
                let call = InlinedCall { callee: self.symbols.mention(&mut line)?, at: self.position(line)? };
                // Defining it last keeps a call from being inside itself.
                self.inlined_calls.define(&mut label)?;
                self.function.inlined_calls.push(call);
            } else {
                self.slots.define(&mut line)?;
                self.function.slots.push(slot(line)?);
            }
        }
        Ok(blocks)
    }

    fn results(&mut self, cursor: &mut Cursor<'t>) -> Result<SmallVec<[ValueId; 2]>> {
        if !self.values.is_next(*cursor) {
            return Ok(SmallVec::new());
        }
        let results = cursor.list(|cursor| Ok(self.define_value(cursor)?.0))?;
        cursor.expect("=").map(|()| results.into())
    }

    fn define_value(&mut self, cursor: &mut Cursor<'t>) -> Result<(ValueId, Ty)> {
        self.values.define(cursor)?;
        cursor.expect(":")?;
        let ty = parse::ty(cursor)?;
        let value = self.function.values.push(ty);
        self.function.annotations.extend(parse_annotation(cursor, self.symbols)?.map(|about| (value, about)));
        Ok((value, ty))
    }

    fn block(&mut self, BlockText { params, mut header, mut lines }: BlockText<'t>) -> Result<Block> {
        let catches = header.eat("catches").then(|| header.bracketed(["[", "]"], |list| self.symbols.mention(list)));
        let catches = catches.transpose()?;
        let unwind = header.eat("unwinds to").then(|| self.blocks.find(&mut header)).transpose()?;
        header.expect(":")?;
        header.expect_end()?;

        let (results, mut last) = lines.pop().ok_or_else(|| header.error("the block has no terminator"))?;
        if !results.is_empty() {
            return Err(last.error("the block has no terminator"));
        }
        let inst = |(results, mut line): (SmallVec<[ValueId; 2]>, Cursor<'t>)| {
            let types = results.iter().map(|&value| self.function.values[value]).collect();
            Ok(Inst { op: self.op(&mut line, types)?, results, at: self.position(line)? })
        };
        let insts = lines.into_iter().map(inst).collect::<Result<_>>()?;
        Ok(Block {
            params,
            insts,
            terminator: self.terminator(&mut last)?,
            terminator_at: self.position(last)?,
            unwind,
            catches,
        })
    }

    fn terminator(&mut self, cursor: &mut Cursor<'t>) -> Result<Terminator> {
        let start = *cursor;
        Ok(match cursor.word() {
            "jump" => {
                let target = self.blocks.find(cursor)?;
                let args = cursor.starts_with("(").then(|| cursor.bracketed(["(", ")"], |cursor| self.operand(cursor)));
                Terminator::Jump(target, args.transpose()?.unwrap_or_default())
            }
            "branch" => {
                let condition = self.operand(cursor)?;
                let (if_true, if_false) = (self.next_target(cursor)?, self.next_target(cursor)?);
                let hint = cursor.eat(",").then(|| hint(cursor)).transpose()?;
                Terminator::Branch { condition, if_true, if_false, hint }
            }
            "switch" => {
                let index = self.operand(cursor)?;
                cursor.expect(",")?;
                let targets = cursor.bracketed(["[", "]"], |cursor| self.blocks.find(cursor))?;
                let default = self.next_target(cursor)?;
                let counts = if cursor.eat(",") { counts(cursor)? } else { Vec::new() };
                Terminator::Switch { index, targets, default, counts }
            }
            "return" => Terminator::Return(self.all_operands(cursor)?),
            "tail_call" => Terminator::TailCall(self.call(cursor, self.function.signature.results.clone())?),
            "resume" => Terminator::Resume(self.operand(cursor)?),
            "unreachable" => Terminator::Unreachable,
            _ => return Err(start.expected("a terminator")),
        })
    }

    /// Reads the rest of an instruction's line.
    fn position(&self, mut cursor: Cursor) -> Result<Position> {
        let offset = |word: &str| u32::from_str_radix(word.strip_prefix("IL_")?, 16).ok();
        let offset = if cursor.eat(";") { cursor.word_as("an IL offset", offset)? } else { 0 };
        let inlined = cursor.eat("in").then(|| self.inlined_calls.find(&mut cursor)).transpose()?;
        cursor.expect_end().map(|()| Position { offset: IlOffset(offset), inlined })
    }

    fn next_target(&self, cursor: &mut Cursor) -> Result<BlockId> {
        cursor.expect(",")?;
        self.blocks.find(cursor)
    }
}

impl<'t, K: EntityRef> Labels<'t, K> {
    fn new(prefix: &'static str) -> Self {
        Labels { prefix, ids: HashMap::new() }
    }

    pub fn is_next(&self, mut cursor: Cursor) -> bool {
        cursor.word().strip_prefix(self.prefix).is_some_and(|number| number.parse::<u32>().is_ok())
    }

    fn label<'c>(&self, cursor: &mut Cursor<'c>) -> Result<&'c str> {
        if self.is_next(*cursor) { Ok(cursor.word()) } else { Err(cursor.expected(&format!("`{}N`", self.prefix))) }
    }

    fn define(&mut self, cursor: &mut Cursor<'t>) -> Result {
        let (start, label) = (*cursor, self.label(cursor)?);
        let earlier = self.ids.insert(label, K::new(self.ids.len()));
        earlier.map_or(Ok(()), |_| Err(start.error(format!("{label} is defined twice"))))
    }

    pub fn find(&self, cursor: &mut Cursor) -> Result<K> {
        let (start, label) = (*cursor, self.label(cursor)?);
        self.ids.get(label).copied().ok_or_else(|| start.error(format!("{label} is not defined")))
    }
}

fn slot(mut cursor: Cursor) -> Result<Slot> {
    cursor.expect(":")?;
    let mut slot = if { cursor }.number::<u32>().is_ok() {
        let (size, align) = parse::size_and_alignment(&mut cursor)?;
        Slot { size, align, scalar: None, variable: None, retention: None }
    } else {
        Slot::scalar(parse::ty(&mut cursor)?)
    };
    while cursor.eat(",") {
        if cursor.eat("argument") {
            slot.variable = Some(Variable::Argument(cursor.number()?));
        } else if cursor.eat("local") {
            slot.variable = Some(Variable::Local(cursor.number()?));
        } else {
            slot.retention = Some(cursor.keyword("`pin`, `hold`, `argument` or `local`")?);
        }
    }
    cursor.expect_end().map(|()| slot)
}

fn hint(cursor: &mut Cursor) -> Result<Likely> {
    let start = *cursor;
    if cursor.eat("likely") {
        Ok(if cursor.keyword("`true` or `false`")? { Likely::True } else { Likely::False })
    } else {
        counts(cursor)?.try_into().map(Likely::Counted).map_err(|_| start.error("a branch has two counts"))
    }
}

fn counts(cursor: &mut Cursor) -> Result<Vec<u64>> {
    cursor.expect("counted")?;
    cursor.parenthesized(|cursor| cursor.bracketed(["[", "]"], Cursor::number))
}
