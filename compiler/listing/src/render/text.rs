//! The listing for a terminal. It has ANSI colours, which the caller strips where they are not wanted.
//!
//! Machine code keeps its order. Ahead of each run of it come its source line and, the first time, that line's IL.

use std::collections::HashSet;
use std::fmt::{Result, Write};

use anstyle::{AnsiColor, Style};

use super::Parts;
use crate::model::{Block, BlockRole, IlBody, Instruction, Listing, MachineCode, Method, Source, il_label};

pub(super) const HEADING: Style = Style::new().bold();
pub(super) const QUIET: Style = Style::new().dimmed();
const SOURCE: Style = AnsiColor::Green.on_default();
const IL: Style = AnsiColor::Blue.on_default();
const LABEL: Style = AnsiColor::Magenta.on_default();
const COST: Style = AnsiColor::Yellow.on_default();
const GAIN: Style = AnsiColor::Cyan.on_default();

/// Comments start here, unless the instruction is longer.
const CODE_WIDTH: usize = 44;
/// The column of mnemonics, which leaves room for labels and the bars of loops.
const MARGIN: usize = 8;

pub fn text(listing: &Listing, parts: Parts) -> String {
    let methods = listing.methods.iter().map(|method| {
        let shown = vec![false; method.statements.len()];
        let mut page = Page {
            out: String::new(),
            method,
            parts,
            shown,
            last_source: None,
            quoted: HashSet::new(),
            returns_to: None,
        };
        page.write().expect("a string accepts any text");
        page.out
    });
    methods.collect::<Vec<_>>().join("\n")
}

struct Page<'a> {
    out: String,
    method: &'a Method,
    parts: Parts,
    /// By statement.
    shown: Vec<bool>,
    last_source: Option<&'a Source>,
    /// The lines written since the last loop began. When code returns to one, its number is enough.
    quoted: HashSet<(&'a str, u32)>,
    /// That number, for the next instruction.
    returns_to: Option<u32>,
}

impl<'a> Page<'a> {
    fn write(&mut self) -> Result {
        let (method, parts) = (self.method, self.parts);
        writeln!(self.out, "{HEADING}{}{HEADING:#}", method.name)?;
        match &method.code {
            Some(code) => self.remark(&format!("{} bytes, {}", code.size, method.placement.describe()))?,
            None if parts.asm => self.remark(method.placement.describe())?,
            None => {}
        }
        if let Some(il) = method.il.as_ref().filter(|_| parts.il) {
            self.il_header(il)?;
        }
        let code = method.code.as_ref().filter(|_| parts.asm);
        if code.is_some() || parts.il || parts.source {
            writeln!(self.out)?;
        }
        match code {
            Some(code) => self.code(code)?,
            None => (0..self.shown.len()).try_for_each(|statement| self.statement(statement, ""))?,
        }
        if let Some(llvm) = method.llvm.as_ref().filter(|_| parts.llvm) {
            write!(self.out, "\n{llvm}")?;
        }
        if parts.notes && !method.notes.is_empty() {
            self.notes()?;
        }
        Ok(())
    }

    fn remark(&mut self, text: &str) -> Result {
        writeln!(self.out, "  {QUIET}; {text}{QUIET:#}")
    }

    fn il_header(&mut self, il: &IlBody) -> Result {
        let implied = if il.tiny_header { " (implied by the tiny header)" } else { "" };
        let needed = match (il.max_stack, il.peak_at) {
            (Some(depth), Some(at)) => format!("needs {depth}, first at {}", il_label(at)),
            (Some(depth), None) => format!("needs {depth}"),
            (None, _) => "the depth cannot be computed: the IL is invalid, or a callee is missing".to_owned(),
        };
        self.remark(&format!(".maxstack {}{implied}; {needed}", il.declared_max_stack))?;
        if !il.locals.is_empty() {
            self.remark(&format!(".locals {}", il.locals.join(", ")))?;
        }
        il.handlers.iter().try_for_each(|handler| self.remark(handler))
    }

    fn code(&mut self, code: &MachineCode) -> Result {
        let method = self.method;
        let statement_of = |instruction: &Instruction| method.statement_at(instruction.il?);
        let mut has_code = vec![false; self.shown.len()];
        for statement in code.blocks.iter().flat_map(|block| &block.instructions).filter_map(statement_of) {
            has_code[statement] = true;
        }
        let without_code = |end: usize| (0..end).filter(|&statement| !has_code[statement]);
        let last_usual = code.blocks.iter().rposition(|block| block.role != BlockRole::Throw);

        let mut inlined: &[String] = &[];
        for (index, block) in code.blocks.iter().enumerate() {
            let bars = "| ".repeat(block.loop_depth);
            self.label(block, &bars)?;
            if block.starts_loop {
                self.quoted.clear();
                self.last_source = None;
            }
            for instruction in &block.instructions {
                if let Some(statement) = statement_of(instruction) {
                    without_code(statement).try_for_each(|earlier| self.statement_once(earlier, &bars))?;
                    self.statement(statement, &bars)?;
                }
                let is_new = instruction.il.is_some() && inlined != instruction.inlined;
                inlined = if is_new { &instruction.inlined } else { inlined };
                self.instruction(instruction, &bars, is_new)?;
            }
            if Some(index) == last_usual {
                without_code(has_code.len()).try_for_each(|statement| self.statement_once(statement, ""))?;
            }
        }
        (0..has_code.len()).try_for_each(|statement| self.statement_once(statement, ""))
    }

    fn label(&mut self, block: &Block, bars: &str) -> Result {
        let Some(label) = &block.label else { return Ok(()) };
        let what = match block.role {
            _ if block.starts_loop => "; loop",
            BlockRole::Throw => "; throws",
            BlockRole::Handler => "; runs after an exception",
            BlockRole::Normal => "",
        };
        let label = format!("{label}:");
        let width = if what.is_empty() { 0 } else { MARGIN - 2 };
        writeln!(self.out, "  {QUIET}{bars}{QUIET:#}{LABEL}{label:<width$}{LABEL:#}{QUIET}{what}{QUIET:#}")
    }

    fn statement_once(&mut self, index: usize, bars: &str) -> Result {
        if self.shown[index] { Ok(()) } else { self.statement(index, bars) }
    }

    fn statement(&mut self, index: usize, bars: &str) -> Result {
        let statements = &self.method.statements;
        let is_first_time = !std::mem::replace(&mut self.shown[index], true);
        if let Some(source) = statements[index].source.as_ref().filter(|_| self.parts.source) {
            self.source(source, bars, is_first_time)?;
        }
        let Some(il) = self.method.il.as_ref().filter(|_| self.parts.il && is_first_time) else { return Ok(()) };
        let range = statements[index].il_start..statements.get(index + 1).map_or(u32::MAX, |next| next.il_start);
        for instruction in il.instructions.iter().filter(|instruction| range.contains(&instruction.offset)) {
            let text =
                format!("{}  {:<10} {}", il_label(instruction.offset), instruction.mnemonic, instruction.operand);
            let depth = instruction.depth.map_or_else(String::new, |depth| format!("[{depth}]"));
            let peak = if il.peak_at == Some(instruction.offset) { " peak" } else { "" };
            let width = CODE_WIDTH + 2;
            let line = format!("{text:<width$} {depth}{peak}");
            writeln!(self.out, "  {QUIET}{bars}{QUIET:#}    {IL}{}{IL:#}", line.trim_end())?;
        }
        Ok(())
    }

    fn source(&mut self, source: &'a Source, bars: &str, is_first_time: bool) -> Result {
        let previous = self.last_source.replace(source);
        let is_same_file = previous.is_none_or(|previous| previous.file == source.file);
        if previous.is_some_and(|previous| is_same_file && previous.line == source.line) {
            return Ok(());
        }
        let is_repeat = !self.quoted.insert((&source.file, source.line)) && !is_first_time;
        self.returns_to = is_repeat.then_some(source.line);
        if is_repeat {
            return Ok(());
        }
        let file = source.file.rsplit(['/', '\\']).next().unwrap_or_default();
        if source.text.is_empty() || !is_same_file {
            writeln!(self.out, "  {QUIET}{bars}{QUIET:#}{SOURCE}{file}:{}{SOURCE:#}", source.line)?;
        }
        let indent = source.text.first().map_or("", |first| &first[..first.len() - first.trim_start().len()]);
        for (number, text) in (source.line..).zip(&source.text).take(if is_first_time { usize::MAX } else { 1 }) {
            let text = text.strip_prefix(indent).unwrap_or(text).trim_end();
            writeln!(self.out, "  {QUIET}{bars}{QUIET:#}{SOURCE}{number}: {text}{SOURCE:#}")?;
        }
        Ok(())
    }

    fn instruction(&mut self, instruction: &Instruction, bars: &str, names_origin: bool) -> Result {
        let origin = match instruction.inlined.as_slice() {
            _ if !names_origin => None,
            [] => None,
            [only] => Some(format!("from {only}")),
            [first, .., last] => Some(format!("from {last}, in {first}")),
        };
        let line = self.returns_to.take().map(|line| format!("line {line}"));
        let comments: Vec<_> = instruction.comment.iter().cloned().chain(line).chain(origin).collect();
        let (text, indent) = (instruction.text(), " ".repeat(MARGIN - 2));
        write!(self.out, "  {QUIET}{bars}{QUIET:#}{indent}")?;
        match comments.is_empty() {
            true => writeln!(self.out, "{text}"),
            false => writeln!(self.out, "{text:<CODE_WIDTH$} {QUIET}; {}{QUIET:#}", comments.join("; ")),
        }
    }

    fn notes(&mut self) -> Result {
        writeln!(self.out, "\n  {HEADING}Notes{HEADING:#}")?;
        for note in &self.method.notes {
            let style = if note.kind.is_cost() && !note.on_throw_path { COST } else { GAIN };
            let place = note.place().map(|place| place + ": ").unwrap_or_default();
            let rarely = if note.on_throw_path { ", only on the way to a throw" } else { "" };
            writeln!(self.out, "  - {place}{style}{}{style:#}{rarely}", note.text)?;
        }
        Ok(())
    }
}
