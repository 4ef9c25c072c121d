//! Prints and parses what the IR knows of classes: the program's hierarchy, and the annotations of values.

use std::fmt::{self, Formatter};
use std::sync::Arc;

use super::cursor::{Cursor, Result};
use super::parse::Symbols;
use super::print::list;
use crate::{Annotation, Class, ClassSet, Hierarchy, Observed, OtherInstances, SymbolId, TypeTest, World};

/// Gives a symbol as the text has it.
type Spell<'a> = &'a dyn Fn(SymbolId) -> String;

pub fn print_hierarchy(f: &mut Formatter, hierarchy: &Hierarchy, spell: Spell) -> fmt::Result {
    if hierarchy.world != World::Closed {
        writeln!(f, "world {}", hierarchy.world)?;
    }
    for (&id, class) in &hierarchy.classes {
        let parent = class.parent.map(|parent| format!(" extends {}", spell(parent))).unwrap_or_default();
        writeln!(f, "class {}{parent}{}", spell(id), if class.has_unseen_stores { " unseen_stores" } else { "" })?;
    }
    for (&selector, answers) in &hierarchy.selectors {
        let answers = answers.iter().map(|&(class, target)| format!("{}: {}", spell(class), spell(target)));
        writeln!(f, "selector {} [{}]", spell(selector), list(answers))?;
    }
    for (&tested, TypeTest { passing, others }) in &hierarchy.type_tests {
        let others = if *others == OtherInstances::None { String::new() } else { format!(" and {others}") };
        writeln!(f, "test {} {}{others}", spell(tested), show_symbols(passing, spell))?;
    }
    for (&declared, set) in &hierarchy.declared {
        writeln!(f, "declared {} {}", spell(declared), show_set(set, spell))?;
    }
    let mut delegates = hierarchy.delegates.iter();
    delegates.try_for_each(|(&ty, targets)| writeln!(f, "delegate {} {}", spell(ty), show_symbols(targets, spell)))
}

pub fn show_annotation(annotation: &Annotation, spell: Spell) -> String {
    match annotation {
        &Annotation::Declared(ty) => format!("declared {}", spell(ty)),
        &Annotation::FieldOf(class) => format!("field_of {}", spell(class)),
        Annotation::Classes(set) => show_set(set, spell),
        &Annotation::DelegateCode(ty) => format!("code_of {}", spell(ty)),
        Annotation::Observed(observed) => {
            let targets = observed.targets.iter().map(|&(target, count)| format!("{}: {count}", spell(target)));
            let place = if observed.is_elsewhere { " elsewhere" } else { "" };
            format!("observed{place} {} [{}]", observed.total, list(targets))
        }
        Annotation::Fallback => "fallback".to_owned(),
    }
}

fn show_set(set: &ClassSet, spell: Spell) -> String {
    format!("{} {}", if set.is_proof { "one_of" } else { "likely" }, show_symbols(&set.classes, spell))
}

fn show_symbols(symbols: &[SymbolId], spell: Spell) -> String {
    format!("[{}]", list(symbols.iter().map(|&id| spell(id))))
}

/// Adds what one line says to the hierarchy.
pub fn parse_fact(mut line: Cursor, symbols: &mut Symbols, hierarchy: &mut Hierarchy) -> Result {
    let (start, cursor) = (line, &mut line);
    match cursor.word() {
        "world" => hierarchy.world = cursor.keyword("`closed`, `open` or `unknown`")?,
        "class" => {
            let id = symbols.mention(cursor)?;
            let parent = cursor.eat("extends").then(|| symbols.mention(cursor)).transpose()?;
            hierarchy.classes.insert(id, Class { parent, has_unseen_stores: cursor.eat("unseen_stores") });
        }
        "selector" => {
            let selector = symbols.mention(cursor)?;
            let mut answers = cursor.bracketed(["[", "]"], |cursor| {
                let class = symbols.mention(cursor)?;
                cursor.expect(":")?;
                Ok((class, symbols.mention(cursor)?))
            })?;
            answers.sort_unstable();
            hierarchy.selectors.insert(selector, answers);
        }
        "test" => {
            let (tested, mut passing) = (symbols.mention(cursor)?, parse_symbols(cursor, symbols)?);
            passing.sort_unstable();
            let others = cursor.eat("and").then(|| cursor.keyword("`new_arrays` or `dynamic`")).transpose()?;
            hierarchy.type_tests.insert(tested, TypeTest { passing, others: others.unwrap_or(OtherInstances::None) });
        }
        "declared" => {
            let declared = symbols.mention(cursor)?;
            let set = parse_set(cursor, symbols)?.ok_or_else(|| cursor.expected("`one_of` or `likely`"))?;
            hierarchy.declared.insert(declared, set);
        }
        "delegate" => _ = hierarchy.delegates.insert(symbols.mention(cursor)?, parse_symbols(cursor, symbols)?),
        _ => return Err(start.expected("a symbol, or a line of the hierarchy")),
    }
    cursor.expect_end()
}

/// Gives `None` if no annotation is next.
pub fn parse_annotation(cursor: &mut Cursor, symbols: &mut Symbols) -> Result<Option<Annotation>> {
    Ok(Some(if cursor.eat("declared") {
        Annotation::Declared(symbols.mention(cursor)?)
    } else if cursor.eat("field_of") {
        Annotation::FieldOf(symbols.mention(cursor)?)
    } else if cursor.eat("code_of") {
        Annotation::DelegateCode(symbols.mention(cursor)?)
    } else if cursor.eat("observed") {
        let is_elsewhere = cursor.eat("elsewhere");
        let total = cursor.number()?;
        let targets = cursor.bracketed(["[", "]"], |cursor| {
            let target = symbols.mention(cursor)?;
            cursor.expect(":")?;
            Ok((target, cursor.number()?))
        })?;
        Annotation::Observed(Arc::new(Observed { total, targets, is_elsewhere }))
    } else if cursor.eat("fallback") {
        Annotation::Fallback
    } else {
        return Ok(parse_set(cursor, symbols)?.map(Annotation::Classes));
    }))
}

fn parse_set(cursor: &mut Cursor, symbols: &mut Symbols) -> Result<Option<ClassSet>> {
    let is_proof = cursor.eat("one_of");
    (is_proof || cursor.eat("likely")).then(|| Ok(ClassSet::new(parse_symbols(cursor, symbols)?, is_proof))).transpose()
}

fn parse_symbols(cursor: &mut Cursor, symbols: &mut Symbols) -> Result<Vec<SymbolId>> {
    cursor.bracketed(["[", "]"], |cursor| symbols.mention(cursor))
}
