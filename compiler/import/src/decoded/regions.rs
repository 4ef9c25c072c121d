//! The rules for how `try` blocks, handlers and filters nest, and how control may pass between them (ECMA-335
//! I.12.4.2.8 and II.19). The rest of the walker relies on them, and `dotnet` refuses a method that breaks one.

use std::ops::Range;

use cilc_metadata::{ClauseKind, ExceptionClause};

use crate::error::{Result, invalid};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Try,
    Catch,
    /// Also a `fault` handler.
    Finally,
    Filter,
}

struct Region {
    role: Role,
    range: Range<u32>,
    /// The `try` block of the same clause.
    protected: Range<u32>,
}

pub struct Regions(Vec<Region>);

impl Regions {
    pub fn new(clauses: &[ExceptionClause]) -> Result<Regions> {
        let regions = Regions(clauses.iter().flat_map(regions_of).collect());
        if let Some(empty) = regions.0.iter().find(|region| region.range.is_empty()) {
            return invalid!("the try block or handler at IL_{:04x} is empty", empty.range.start);
        }
        for (position, clause) in clauses.iter().enumerate() {
            let is_apart = |region: Region| region.role == Role::Try || are_apart(&region.range, &clause.protected);
            if !regions_of(clause).all(is_apart) || !clauses[..position].iter().all(|inner| may_precede(inner, clause))
            {
                return invalid!("the clause of the handler at IL_{:04x} does not nest properly", clause.handler.start);
            }
        }
        regions.check_edge(None, 0, false)?;
        Ok(regions)
    }

    /// The role of the smallest region that holds an offset.
    pub fn innermost(&self, offset: u32) -> Option<Role> {
        self.around(offset).min_by_key(|region| region.range.len()).map(|region| region.role)
    }

    pub fn is_in_handler(&self, offset: u32) -> bool {
        self.around(offset).any(|region| region.role != Role::Try)
    }

    pub fn starts_try(&self, offset: u32) -> bool {
        self.around(offset).any(|region| region.role == Role::Try && region.range.start == offset)
    }

    /// Checks a branch, a `leave`, or running on into the next instruction. `from` is `None` for the method's entry.
    pub fn check_edge(&self, from: Option<u32>, to: u32, is_leave: bool) -> Result<()> {
        for region in &self.0 {
            match (from.is_some_and(|from| region.range.contains(&from)), region.range.contains(&to)) {
                (true, false) if !(is_leave && matches!(region.role, Role::Try | Role::Catch)) => {
                    return invalid!("control cannot leave its try block or handler this way, for IL_{to:04x}");
                }
                (false, true) if !self.may_enter(region, from.filter(|_| is_leave), to) => {
                    return invalid!("control cannot enter a try block or handler at IL_{to:04x}");
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// A `try` block is entered at its start, or anywhere by a `leave` from its own catch handler.
    fn may_enter(&self, region: &Region, leave: Option<u32>, to: u32) -> bool {
        let leaves_own_handler = |from| self.around(from).any(|handler| handler.protected == region.range);
        region.role == Role::Try && (region.range.start == to || leave.is_some_and(leaves_own_handler))
    }

    fn around(&self, offset: u32) -> impl Iterator<Item = &Region> {
        self.0.iter().filter(move |region| region.range.contains(&offset))
    }
}

fn regions_of(clause: &ExceptionClause) -> impl Iterator<Item = Region> {
    let (role, filter) = match clause.kind {
        ClauseKind::Catch(_) => (Role::Catch, None),
        ClauseKind::Filter(start) => (Role::Catch, Some((Role::Filter, start..clause.handler.start))),
        ClauseKind::Finally | ClauseKind::Fault => (Role::Finally, None),
    };
    let parts = [(Role::Try, clause.protected.clone()), (role, clause.handler.clone())].into_iter().chain(filter);
    parts.map(|(role, range)| Region { role, range, protected: clause.protected.clone() })
}

/// Two clauses are apart, or share their `try` block, or one lies wholly within one part of the other. A clause comes
/// before any whose `try` block holds it.
fn may_precede(first: &ExceptionClause, second: &ExceptionClause) -> bool {
    let lies_in = |clause, outer: &Region| regions_of(clause).all(|inner| encloses(&outer.range, &inner.range));
    let shares_try = first.protected == second.protected;
    let may_meet = |a: &Region, b: &Region| {
        are_apart(&a.range, &b.range) || (shares_try && a.role == Role::Try && b.role == Role::Try)
    };
    regions_of(first).all(|a| regions_of(second).all(|b| may_meet(&a, &b)))
        || regions_of(second).any(|outer| outer.role != Role::Filter && lies_in(first, &outer))
        || regions_of(first).any(|outer| matches!(outer.role, Role::Catch | Role::Finally) && lies_in(second, &outer))
}

fn are_apart(a: &Range<u32>, b: &Range<u32>) -> bool {
    a.end <= b.start || b.end <= a.start
}

fn encloses(outer: &Range<u32>, inner: &Range<u32>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}
