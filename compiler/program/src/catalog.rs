//! What the program's symbols stand for, for listings, size reports and debug information.

use std::rc::Rc;

use cilc_import::Context;
use cilc_ir::{Program, SymbolId};
use cilc_items::{Code, DataItem, Item, Selector};
use cilc_reach::Reached;
use cilc_types::{MethodId, TypeId};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Catalog {
    pub methods: FxHashMap<SymbolId, MethodId>,
    /// The functions made from a method's IL, which are the method and its filters, in the order of their names.
    pub bodies: Vec<(SymbolId, MethodId)>,
    pub literals: FxHashMap<SymbolId, Rc<[u16]>>,
    /// What a call of each first declaration of a virtual method can run.
    pub overrides: FxHashMap<MethodId, Vec<MethodId>>,
    /// The symbols that are part of one method or type, in the order of their names.
    pub subjects: Vec<(SymbolId, Subject)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Subject {
    Method(MethodId),
    Type(TypeId),
}

impl Subject {
    fn of(item: &Item) -> Option<Subject> {
        Some(match *item {
            Item::Code(Code::Method(method) | Code::Unboxing(method) | Code::StaticDelegate(method))
            | Item::Code(Code::NativeEntry(method) | Code::RuntimeEntry(method)) => Subject::Method(method),
            Item::Code(Code::Initializer(ty))
            | Item::Data(DataItem::Type(ty) | DataItem::TypeObject(ty) | DataItem::Frozen(ty, _)) => Subject::Type(ty),
            Item::Data(DataItem::Static(field) | DataItem::Lambda(field)) => Subject::Type(field.owner),
            _ => return None,
        })
    }
}

impl Catalog {
    pub(crate) fn new(cx: &Context, reached: &Reached, program: &Program) -> Catalog {
        let mut catalog = Catalog::default();
        for symbol in reached.symbols() {
            let item = cx.item(symbol);
            catalog.subjects.extend(Subject::of(&item).map(|subject| (symbol, subject)));
            match item {
                Item::Code(Code::Method(method)) => {
                    catalog.methods.insert(symbol, method);
                    catalog.bodies.extend(program.function(symbol).map(|_| (symbol, method)));
                }
                Item::Code(Code::Filter(method, _)) => catalog.bodies.push((symbol, method)),
                Item::Data(DataItem::Literal(text)) => drop(catalog.literals.insert(symbol, text)),
                _ => {}
            }
        }
        for (selector, answers) in &reached.answers {
            let Item::Selector(Selector::Method(declared)) = cx.item(*selector) else { continue };
            let targets = answers.iter().filter_map(|&(_, target)| match cx.item(target) {
                Item::Code(Code::Method(method) | Code::Unboxing(method)) => Some(method),
                _ => None,
            });
            let mut targets: Vec<_> = targets.collect();
            targets.sort_unstable();
            targets.dedup();
            catalog.overrides.insert(declared, targets);
        }
        catalog
    }
}
