//! Follows one object through the summaries of its function and of the callees, until it escapes or nothing is left.
//!
//! A local object or slot that it is stored in becomes a *holder*, which is followed too: whatever is loaded from that
//! field may be the object, and if the holder escapes then so does the object.

use cilc_ir::inspection::{Escape, MethodOffset};
use cilc_ir::{EntityRef, Function, Operand, SymbolId, Ty, ValueId, World};
use rustc_hash::{FxHashMap, FxHashSet};

use super::summary::{Argument, Callee, Summary, Use, UseKind};
use crate::facts::Facts;
use crate::inline::locate;
use crate::sources::Address;

/// How many uses are looked at for one object.
const MAX_STEPS: usize = 2000;
/// Enough for an enumerator that has a delegate that has a closure, all in a variable.
const MAX_HOLDER_DEPTH: usize = 4;
/// A virtual call on another object is followed into this many targets.
const MAX_TARGETS: usize = 8;

pub enum Fate {
    /// With the values and slots of its own function that may lead to it.
    Local(FxHashSet<Operand>),
    Escapes(Escape, MethodOffset),
}

/// A callee, or `None` for the object's own function. A recursive call of that is a callee like any other.
type Frame = Option<SymbolId>;

/// Some way into the object, or into one of its holders.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Pointer {
    /// A position in [`Tracker::objects`].
    object: usize,
    offset: Option<i64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Object {
    /// The allocation or slot that it is.
    origin: (Frame, Operand),
    /// For a holder: the offset of its field, and what that points to.
    holds: Option<(Option<i64>, Pointer)>,
    depth: usize,
}

pub struct Tracker<'a> {
    facts: &'a Facts<'a>,
    own: (SymbolId, &'a Function, &'a Summary),
    /// The first is the one whose fate is asked.
    objects: Vec<Object>,
    /// Where in an object each value may point.
    reached: FxHashMap<(Frame, Operand, usize), Option<i64>>,
    pending: Vec<(Frame, Operand, Pointer)>,
    /// The calls that were followed into a callee, each as its frame and position.
    calls: Vec<(Frame, (Frame, usize))>,
    /// What callees may return, and as which result.
    returns: Vec<(Frame, usize, Pointer)>,
}

type Step = Result<(), Escape>;

impl<'a> Tracker<'a> {
    pub fn follow(facts: &'a Facts<'a>, own: (SymbolId, &'a Function, &'a Summary), object: ValueId) -> Fate {
        let (objects, pending, calls, returns) = Default::default();
        let mut tracker = Tracker { facts, own, objects, reached: FxHashMap::default(), pending, calls, returns };
        tracker.add_object(Object { origin: (None, Operand::Value(object)), holds: None, depth: 0 });
        let mut steps = 0;
        while let Some((frame, root, pointer)) = tracker.pending.pop() {
            for each in tracker.summary(frame).uses(root) {
                steps += 1;
                let pointer = Pointer { offset: sum(pointer.offset, each.offset), ..pointer };
                if let Err(escape) =
                    if steps > MAX_STEPS { Err(Escape::TooFar) } else { tracker.step(frame, pointer, each) }
                {
                    let function = frame.and_then(|callee| facts.body(callee)).map_or(own.1, |body| &body.function);
                    return Fate::Escapes(escape, locate(frame.unwrap_or(own.0), function, each.at));
                }
            }
        }
        Fate::Local(
            tracker.reached.into_keys().filter(|(frame, ..)| frame.is_none()).map(|(_, root, _)| root).collect(),
        )
    }

    fn summary(&self, frame: Frame) -> &'a Summary {
        frame.and_then(|callee| self.facts.body(callee)).map_or(self.own.2, |body| body.escape_summary())
    }

    fn add_object(&mut self, object: Object) {
        if !self.objects.contains(&object) {
            self.objects.push(object);
            self.reach(object.origin.0, object.origin.1, Pointer { object: self.objects.len() - 1, offset: Some(0) });
        }
    }

    /// A value that is reached at two offsets may be at any, which ends a loop that steps through an array.
    fn reach(&mut self, frame: Frame, root: Operand, pointer: Pointer) {
        let earlier = self.reached.get(&(frame, root, pointer.object)).copied();
        let offset = pointer.offset.filter(|_| earlier.is_none_or(|earlier| earlier == pointer.offset));
        if earlier != Some(offset) {
            self.reached.insert((frame, root, pointer.object), offset);
            self.pending.push((frame, root, Pointer { offset, ..pointer }));
        }
    }

    /// The offset of a holder's field and what that points to, if these bytes may include it.
    fn field_within(&self, start: Pointer, size: Option<u64>) -> Option<(Option<i64>, Pointer)> {
        self.objects[start.object].holds.filter(|&(field, _)| overlaps_word(start.offset, size, field))
    }

    fn step(&mut self, frame: Frame, pointer: Pointer, each: &Use) -> Step {
        match each.kind {
            UseKind::Merged(value) => self.reach(frame, Operand::Value(value), pointer),
            UseKind::Read { size, result } => {
                if let Some((_, held)) = self.field_within(pointer, Some(size.into())) {
                    self.reach(frame, Operand::Value(result.ok_or(Escape::AddressTaken)?), held);
                }
            }
            UseKind::Written { size, symbol } => {
                let replaces = |&(offset, code): &(i64, SymbolId)| {
                    symbol != Some(code) && overlaps_word(pointer.offset, size, Some(offset))
                };
                if self.code_in(pointer.object).any(|code| replaces(&code)) {
                    return Err(Escape::PassedToUnknown);
                }
            }
            UseKind::Copied { size, to } => {
                if let Some((field, held)) = self.field_within(pointer, size) {
                    let offset = sum(to.offset, sum(field, pointer.offset.and_then(i64::checked_neg)));
                    return self.store(frame, held, Address { offset, ..to });
                }
            }
            UseKind::Stored(address) => return self.store(frame, pointer, address),
            UseKind::Passed(argument) => return self.pass(frame, pointer, argument),
            UseKind::Invoked { argument, code_offset } => {
                return self.invoke(frame, pointer, each.offset, argument, code_offset);
            }
            UseKind::Returned(index) => return self.give_back(frame, index, pointer),
            // Lowering would read the type word as a constant, which in the frame it is not.
            UseKind::Examined if frame.is_none() && pointer.object == 0 => return Err(Escape::Merged),
            UseKind::Examined if self.facts.has_dynamic_casts() => return Err(Escape::PassedToUnknown),
            UseKind::Examined => {}
            UseKind::Escapes(escape) => return Err(escape),
        }
        Ok(())
    }

    fn store(&mut self, frame: Frame, pointer: Pointer, address: Address) -> Step {
        let depth = self.objects[pointer.object].depth + 1;
        if !self.summary(frame).is_local(address.root) {
            return Err(Escape::Stored);
        }
        if depth > MAX_HOLDER_DEPTH {
            return Err(Escape::TooFar);
        }
        self.add_object(Object { origin: (frame, address.root), holds: Some((address.offset, pointer)), depth });
        Ok(())
    }

    /// The functions whose addresses a holder is given where it is made, with their offsets.
    fn code_in(&self, object: usize) -> impl Iterator<Item = (i64, SymbolId)> {
        let Object { origin: (frame, root), holds, .. } = self.objects[object];
        self.summary(frame).uses(root).iter().filter(move |_| holds.is_some()).filter_map(|each| match each.kind {
            UseKind::Written { symbol: Some(code), .. } => self.facts.body(code).and(Some((each.offset?, code))),
            _ => None,
        })
    }

    /// `field` is the way to the delegate's target, and `field_offset` the part of it that this use added.
    fn invoke(
        &mut self,
        frame: Frame,
        field: Pointer,
        field_offset: Option<i64>,
        argument: Argument,
        code_offset: i64,
    ) -> Step {
        let Some((_, target)) = self.field_within(field, Some(Ty::Ptr.size().into())) else { return Ok(()) };
        let start = sum(field.offset, field_offset.and_then(i64::checked_neg));
        let code = self.code_in(field.object).find(|&(offset, _)| Some(offset) == sum(start, Some(code_offset)));
        self.enter(frame, argument, code.ok_or(Escape::PassedToUnknown)?.1, target)
    }

    fn pass(&mut self, frame: Frame, pointer: Pointer, argument: Argument) -> Step {
        let (facts, Object { origin: (home, root), .. }) = (self.facts, self.objects[pointer.object]);
        let (selector, receiver) = match self.summary(frame).calls[argument.call].callee {
            Callee::Direct(callee) => return self.enter(frame, argument, callee, pointer),
            Callee::Virtual { selector, receiver } => (selector, receiver),
            Callee::Unknown => return Err(Escape::PassedToUnknown),
        };
        if let Some(class) = self.summary(home).class_of(root).filter(|_| receiver == Some(argument.index)) {
            // If the class has no such method, then it is some other object that comes this way.
            return facts.target(selector, class).map_or(Ok(()), |target| self.enter(frame, argument, target, pointer));
        }
        let answers = (facts.world() == World::Closed).then(|| facts.answers(selector)).flatten();
        let mut targets: Vec<SymbolId> =
            answers.ok_or(Escape::PassedToUnknown)?.iter().map(|&(_, target)| target).collect();
        targets.sort_unstable();
        targets.dedup();
        if targets.len() > MAX_TARGETS {
            return Err(Escape::PassedToUnknown);
        }
        targets.sort_by_key(|&target| facts.name(target));
        targets.into_iter().try_for_each(|target| self.enter(frame, argument, target, pointer))
    }

    fn enter(&mut self, frame: Frame, argument: Argument, callee: SymbolId, pointer: Pointer) -> Step {
        let body = self.facts.body(callee).ok_or(Escape::PassedToUnknown)?;
        if frame.is_none() && self.own.2.calls[argument.call].results.is_none() {
            return Err(Escape::Returned);
        }
        // A thrower that stands in for a missing method takes no arguments.
        if argument.index < body.function.signature.params.len() {
            self.reach(Some(callee), Operand::Value(ValueId::new(argument.index)), pointer);
        }
        let call = (Some(callee), (frame, argument.call));
        if self.calls.contains(&call) {
            return Ok(());
        }
        self.calls.push(call);
        let returns: Vec<_> = self.returns.iter().copied().filter(|&(from, ..)| from == Some(callee)).collect();
        returns.into_iter().try_for_each(|(_, index, pointer)| self.receive(call.1, index, pointer))
    }

    fn give_back(&mut self, frame: Frame, index: usize, pointer: Pointer) -> Step {
        if frame.is_none() {
            return Err(Escape::Returned);
        }
        if self.returns.contains(&(frame, index, pointer)) {
            return Ok(());
        }
        self.returns.push((frame, index, pointer));
        let calls: Vec<_> = self.calls.iter().filter(|&&(callee, _)| callee == frame).map(|&(_, call)| call).collect();
        calls.into_iter().try_for_each(|call| self.receive(call, index, pointer))
    }

    fn receive(&mut self, (frame, call): (Frame, usize), index: usize, pointer: Pointer) -> Step {
        let Some(results) = &self.summary(frame).calls[call].results else {
            return self.give_back(frame, index, pointer);
        };
        results.get(index).inspect(|&&result| self.reach(frame, Operand::Value(result), pointer));
        Ok(())
    }
}

fn sum(a: Option<i64>, b: Option<i64>) -> Option<i64> {
    a?.checked_add(b?)
}

/// Whether some bytes may overlap the word at an offset. What is `None` may be anything.
fn overlaps_word(start: Option<i64>, size: Option<u64>, word: Option<i64>) -> bool {
    let Some((start, word)) = start.zip(word) else { return true };
    start < word.saturating_add(Ty::Ptr.size().into())
        && size.is_none_or(|size| word < start.saturating_add_unsigned(size))
}
