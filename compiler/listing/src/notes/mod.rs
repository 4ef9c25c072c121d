//! Says what became of each call, check, allocation and loop, in a C# programmer's words.
//!
//! Each topic first notes what the machine code holds, then goes through the method's IL for what it no longer holds.

mod calls;
mod checks;
mod heap;
mod loops;
mod values;

use std::cell::RefCell;
use std::rc::Rc;

use cilc_ir::inspection::{Decision, FunctionReport, MethodOffset};
use cilc_ir::{Function, IlOffset, Op};
use cilc_metadata::Instruction;
use cilc_types::{GenericContext, MethodId, TypeId, TypeSystem};
use rustc_hash::FxHashMap;

use crate::Names;
use crate::il::Body;
use crate::machine::{Block, Code, Inst};
use crate::model::{BlockRole, Method, Note, NoteKind};
use crate::select::{short_member, short_type};

pub fn write(method: MethodId, code: &Code, report: &FunctionReport, names: &Names, listed: &Method) -> Vec<Note> {
    let Some(function) = names.function(report.symbol) else { return Vec::new() };
    let mut notes = Notes {
        types: names.types,
        method,
        function,
        code,
        report,
        names,
        listed,
        bodies: RefCell::default(),
        written: Vec::new(),
    };
    notes.on_values();
    notes.on_calls();
    notes.on_heap();
    let checks = notes.on_checks();
    notes.on_loops(&checks);

    // Unrolling repeats things, and several checks of one line read alike.
    let mut written = notes.written;
    written.sort_by_key(|note| (note.kind != NoteKind::Return, note.line.or(note.il), note.kind));
    let mut distinct: Vec<Note> = Vec::new();
    for note in written {
        let mut same_place = distinct.iter().rev().take_while(|other| other.place() == note.place());
        if !same_place.any(|other| other.text == note.text && other.on_throw_path == note.on_throw_path) {
            distinct.push(note);
        }
    }
    distinct
}

struct Notes<'a> {
    types: &'a TypeSystem,
    method: MethodId,
    function: &'a Function,
    code: &'a Code<'a>,
    report: &'a FunctionReport,
    names: &'a Names<'a>,
    listed: &'a Method,
    bodies: RefCell<FxHashMap<MethodId, Option<Rc<Body>>>>,
    written: Vec<Note>,
}

/// The IL instruction that some machine code stands for, in the method or one inlined into it.
struct Site {
    context: GenericContext,
    instruction: Instruction,
    /// The type of its `constrained.` prefix.
    constrained: Option<TypeId>,
}

impl<'a> Notes<'a> {
    fn all_insts(&self) -> impl Iterator<Item = (&'a Block, &'a Inst<'a>)> + use<'a> {
        let code = self.code;
        code.blocks.iter().flat_map(move |block| code.insts_of(block).iter().map(move |inst| (block, inst)))
    }

    fn body(&self, method: MethodId) -> Option<Rc<Body>> {
        self.bodies.borrow_mut().entry(method).or_insert_with(|| Body::of(self.types, method).map(Rc::new)).clone()
    }

    fn site_in(&self, method: MethodId, at: IlOffset) -> Option<Site> {
        let (body, context) = (self.body(method)?, self.types.context(method));
        let index = body.code.binary_search_by_key(&at.0, |&(offset, _)| offset).ok()?;
        let constrained = match body.code[..index].last() {
            Some(&(_, Instruction::Constrained(token))) => self.types.resolve_type(context, token).ok(),
            _ => None,
        };
        Some(Site { context, instruction: body.code[index].1.clone(), constrained })
    }

    fn site_of(&self, origin: &[MethodOffset]) -> Option<Site> {
        let innermost = origin.last()?;
        self.site_in(self.names.method(innermost.function)?, innermost.at?)
    }

    /// Each instruction of the method itself.
    fn own_sites(&self) -> Vec<(IlOffset, Site)> {
        let offsets = self.body(self.method).map(|body| body.code.iter().map(|&(at, _)| IlOffset(at)).collect());
        let offsets: Vec<_> = offsets.unwrap_or_default();
        offsets.into_iter().filter_map(|at| Some((at, self.site_in(self.method, at)?))).collect()
    }

    /// What the importer made of an instruction of the method itself.
    fn ops_at(&self, at: IlOffset) -> impl Iterator<Item = &'a Op> + use<'a> {
        let insts = self.function.blocks.values().flat_map(|block| &block.insts);
        insts.filter(move |inst| inst.at.offset == at).map(|inst| &inst.op)
    }

    fn method_of(&self, site: &Site) -> Option<MethodId> {
        self.types.resolve_method(site.context, site.instruction.token()?).ok()
    }

    fn method_name(&self, method: MethodId) -> String {
        short_member(&self.types.method_display(method))
    }

    fn type_name(&self, ty: TypeId) -> String {
        short_type(&self.types.type_display(ty))
    }

    fn add(&mut self, kind: NoteKind, at: Option<IlOffset>, text: String) {
        let il = at.map(|at| at.0);
        let line = il.and_then(|il| self.listed.line_at(il));
        self.written.push(Note { kind, text, il, line, on_throw_path: false });
    }

    /// A note on something that the machine code holds.
    fn add_found(&mut self, kind: NoteKind, origin: &[MethodOffset], block: Option<&Block>, mut text: String) {
        // The runtime's own helpers mean nothing to the reader.
        if let Some(inlined) = origin.iter().skip(1).rfind(|position| !self.names.is_helper(position.function)) {
            text += &format!(" (in the inlined {})", self.names.of(inlined.function));
        }
        self.add(kind, origin.first().and_then(|position| position.at), text);
        let note = self.written.last_mut().expect("one was just added");
        note.on_throw_path = block.is_some_and(|block| block.role == BlockRole::Throw);
    }

    /// What the optimiser decided at the innermost position of an origin.
    fn decisions_at(&self, origin: &[MethodOffset]) -> impl Iterator<Item = &'a Decision> + use<'a> {
        let position = origin.last().copied();
        self.report
            .remarks
            .iter()
            .filter(move |remark| Some(remark.position) == position)
            .map(|remark| &remark.decision)
    }

    /// Whether some note of these kinds is, or for lack of a position may be, about the instruction at `at`.
    fn may_hold(&self, kinds: &[NoteKind], at: IlOffset) -> bool {
        self.written.iter().any(|note| kinds.contains(&note.kind) && note.il.is_none_or(|il| il == at.0))
    }

    /// `loop L3`, for a block that is in one.
    fn loop_name(&self, block: &Block) -> Option<String> {
        let each = &self.code.loops[block.in_loop?];
        // The header of a rotated loop may be entered only by falling into it.
        let mut blocks = [each.header].into_iter().chain(each.blocks.iter().copied());
        blocks.find_map(|block| self.code.blocks[block].name()).map(|label| format!("loop {label}"))
    }

    fn in_loop(&self, block: &Block) -> String {
        self.loop_name(block).map(|name| format!(", in {name}")).unwrap_or_default()
    }
}

/// `1 check`, `2 checks`.
fn count(number: usize, thing: &str) -> String {
    format!("{number} {thing}{}", if number == 1 { "" } else { "s" })
}
