//! Walks a method body. The state here is what only CIL has: the evaluation stack, variables, branches and handlers.
//!
//! Blocks are imported on demand, in reverse postorder, so a branch that folds leaves its other side unread. Outside
//! loop headers and handlers, a block starts with whatever all its live predecessors agree on.

mod aborts;
mod access;
mod calls;
mod flow;
mod handlers;
mod instructions;
mod lambdas;
mod lifetimes;
mod prefixes;
mod statements;
mod variables;

use std::rc::Rc;

use cilc_ir::{Convention, Param, Position, Signature, Ty};
use cilc_items::Code;
use cilc_metadata::{Instruction, MethodBody};
use cilc_types::{GenericContext, MethodId, TypeId};

use self::aborts::Aborts;
use self::flow::{Assumptions, Flow};
use self::handlers::Handlers;
use self::lifetimes::Lifetimes;
use self::prefixes::Prefixes;
use self::variables::Variables;
use crate::context::{Context, Imported};
use crate::convention::Shape;
use crate::decoded::{Decoded, Graph, Regions};
use crate::emit::{Author, Emitter, Value};
use crate::error::{Failure, Result, invalid};

/// CoreCLR allows this deep a stack whatever the header declares.
const MIN_MAX_STACK: u16 = 16;

/// Which function to make of a body.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Method,
    /// The filter of the clause at this position.
    Filter(u16),
}

/// What to import.
struct Source<'d> {
    method: MethodId,
    part: Part,
    context: GenericContext,
    shape: Rc<Shape>,
    body: MethodBody,
    code: &'d [(u32, Instruction)],
    regions: &'d Regions,
}

struct Walker<'w> {
    emit: Emitter<'w>,
    source: &'w Source<'w>,
    graph: &'w Graph,
    stack: Vec<Value>,
    variables: Variables,
    lifetimes: Lifetimes,
    flow: Flow,
    handlers: Handlers,
    prefixes: Prefixes,
    aborts: Aborts,
}

pub fn import(cx: &Context, method: MethodId, body: MethodBody, part: Part) -> std::result::Result<Imported, Failure> {
    let Decoded { code, regions, graph } = &*decode(cx, method, &body)?;
    let (context, shape) = (cx.types.context(method), cx.shape(method)?);
    let source = Source { method, part, context, shape, body, code, regions };
    let mut assumptions = Assumptions::default();
    loop {
        if let Some(imported) = walk(cx, &source, graph, &mut assumptions)? {
            return check_filters(cx, &source).map(|()| imported);
        }
    }
}

fn decode(cx: &Context, method: MethodId, body: &MethodBody) -> Result<Rc<Decoded>> {
    let GenericContext { type_args, method_args, .. } = cx.types.context(method);
    let shared = cx.types.method_definition(method).filter(|_| type_args.len() + method_args.len() > 0);
    if let Some(decoded) = shared.and_then(|definition| cx.generic_bodies.borrow().get(&definition).cloned()) {
        return Ok(decoded);
    }
    let decoded = Rc::new(Decoded::new(body)?);
    cx.generic_bodies.borrow_mut().extend(shared.map(|definition| (definition, decoded.clone())));
    Ok(decoded)
}

/// A method fails if one of its filters does, as on `dotnet`. A filter that could only throw would be asked again
/// about what it threw, without end.
fn check_filters(cx: &Context, source: &Source) -> std::result::Result<(), Failure> {
    let clauses = if source.part == Part::Method { source.body.clauses.len() as u16 } else { 0 };
    for clause in (0..clauses).filter(|&clause| cx.existing_symbol(Code::Filter(source.method, clause)).is_some()) {
        import(cx, source.method, source.body.clone(), Part::Filter(clause))?;
    }
    Ok(())
}

/// `None` if a branch to a block that was already imported has weakened the assumptions. They only ever get weaker.
fn walk(
    cx: &Context,
    source: &Source,
    graph: &Graph,
    assumptions: &mut Assumptions,
) -> std::result::Result<Option<Imported>, Failure> {
    let signature = match source.part {
        Part::Method => source.shape.signature.clone(),
        Part::Filter(_) => filter_signature(),
    };
    let mut emit = Emitter::new(cx, signature);
    // Most blocks come with an edge for each of two successors.
    emit.ir.function.blocks.reserve(3 * graph.blocks.len());
    emit.ir.function.values.reserve(source.code.len());
    emit.author = match source.context.assembly {
        assembly if assembly == cx.options.support => Author::Runtime,
        assembly if cx.is_platform(assembly) => Author::Framework,
        _ => Author::Program,
    };
    let mut walker = Walker {
        lifetimes: Lifetimes::new(&emit, source, graph),
        emit,
        source,
        graph,
        stack: Vec::new(),
        variables: Variables::default(),
        flow: Flow::new(graph, assumptions.clone()),
        handlers: Handlers::new(&source.body.clauses),
        prefixes: Prefixes::default(),
        aborts: Aborts::default(),
    };
    if walker.lifetimes.depends_on_classes() {
        walker.require_exact_method()?;
    }
    walker.declare_variables()?;
    walker.enter()?;
    let outcome = walker.import_blocks();
    if walker.flow.assumptions != *assumptions {
        *assumptions = walker.flow.assumptions;
        return Ok(None);
    }
    outcome.map_err(|problem| Failure { problem, at: Some(walker.emit.ir.at.offset) })?;
    walker.connect_finally_exits();
    walker.drop_needless_holds();
    Ok(Some(walker.emit.finish()))
}

/// That of `CatchDescriptor::filter`.
pub fn filter_signature() -> Signature {
    let (params, results) = (vec![Param::plain(Ty::Ptr); 2], [Ty::I32].into_iter().collect());
    Signature { convention: Convention::C, params, results, ..Signature::default() }
}

impl Walker<'_> {
    fn import_blocks(&mut self) -> Result<()> {
        while let Some(index) = self.start_next_block()? {
            if self.graph.blocks[index].is_loop_header {
                self.poll_in_loop()?;
            }
            let positions = self.graph.blocks[index].instructions.clone();
            let end = positions.end;
            if self.import_instructions(positions)? == Next::Instruction {
                let Some(&(offset, _)) = self.source.code.get(end) else {
                    return invalid!("control runs past the last instruction");
                };
                self.go_to(offset)?;
            }
        }
        Ok(())
    }

    fn import_instructions(&mut self, positions: std::ops::Range<usize>) -> Result<Next> {
        let max_stack = usize::from(self.source.body.max_stack.max(MIN_MAX_STACK));
        for position in positions.clone() {
            let (offset, instruction) = &self.source.code[position];
            self.emit.ir.at = Position::own(*offset);
            self.note_statement(position);
            if self.take_prefix(position, positions.end)? {
                continue;
            }
            let next = self.import_instruction(instruction, position)?;
            self.prefixes = Prefixes::default();
            if self.stack.len() > max_stack {
                return invalid!("the stack grows past the declared maximum of {}", self.source.body.max_stack);
            }
            if next == Next::Block {
                return Ok(next);
            }
        }
        Ok(Next::Instruction)
    }

    /// See [`Emitter::require_exact`].
    fn require_exact_method(&self) -> Result<()> {
        let GenericContext { type_args, method_args, .. } = self.source.context;
        self.emit.require_exact(type_args).and(self.emit.require_exact(method_args))
    }

    fn resolve_type(&self, token: cilc_metadata::Token) -> Result<TypeId> {
        let types = self.emit.types;
        let ty = types.resolve_type(self.source.context, token)?;
        match types.definition(ty).filter(|_| types.is_open(ty)) {
            Some(generic) => Err(types.type_load_error(generic, "it lacks its type arguments").into()),
            None => Ok(ty),
        }
    }

    fn pop(&mut self) -> Result<Value> {
        self.pop_array().map(|[value]| value)
    }

    /// The top values, in the order in which they were pushed.
    fn pop_array<const N: usize>(&mut self) -> Result<[Value; N]> {
        let start = self.stack_start(N)?;
        let values = std::array::from_fn(|index| self.stack[start + index]);
        self.stack.truncate(start);
        Ok(values)
    }

    /// The operands of an instruction that may write to memory.
    fn pop_for_write<const N: usize>(&mut self) -> Result<[Value; N]> {
        let values = self.pop_array()?;
        self.detach_stack()?;
        Ok(values)
    }

    fn pop_arguments(&mut self, count: usize) -> Result<Vec<Value>> {
        let values = self.stack.split_off(self.stack_start(count)?);
        self.detach_stack()?;
        Ok(values)
    }

    fn stack_start(&self, count: usize) -> Result<usize> {
        match self.stack.len().checked_sub(count) {
            Some(start) => Ok(start),
            None => invalid!("the instruction needs {count} on the stack, which holds {}", self.stack.len()),
        }
    }

    /// Copies the structs on the stack out of the variables that they were loaded from.
    fn detach_stack(&mut self) -> Result<()> {
        for value in &mut self.stack {
            *value = self.emit.detach(*value)?;
        }
        Ok(())
    }
}

/// What comes after an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Next {
    Instruction,
    /// The instruction ended its block.
    Block,
}
