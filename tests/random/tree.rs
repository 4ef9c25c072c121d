//! A piece of C# as a tree, and the smaller trees that can stand in for it.
//!
//! Every variable is declared at the top of its method, and a constant is never moved, so whatever is cut out of a
//! tree, the rest still compiles and still ends.

use std::fmt;

use crate::types::Type;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sort {
    Value(Type),
    /// A value that can be assigned to, and passed by reference.
    Place(Type),
    /// C# refuses `1 / 0` and its like, so a constant stays beside the operand that it was made for.
    Constant,
    Condition,
    Statement,
    /// `break`, `continue` or `throw;`, which need the statement round them.
    Jump,
    /// Any number of statements.
    Block,
}

#[derive(Clone)]
pub struct Node {
    sort: Sort,
    /// With an `@` for each child.
    text: String,
    children: Vec<Node>,
}

impl Node {
    pub fn new(sort: Sort, text: impl Into<String>, children: impl Into<Vec<Node>>) -> Node {
        let node = Node { sort, text: text.into(), children: children.into() };
        assert!(sort == Sort::Block || node.text.matches('@').count() == node.children.len(), "{}", node.text);
        node
    }

    pub fn size(&self) -> usize {
        self.text.len() + self.children.iter().map(Node::size).sum::<usize>()
    }

    /// Every smaller tree that one cut gives.
    pub fn reductions(&self) -> Vec<Node> {
        let mut found = self.replacements();
        found.retain(|replacement| replacement.size() < self.size());
        for (position, child) in self.children.iter().enumerate() {
            found.extend(child.reductions().into_iter().map(|reduced| {
                let mut copy = self.clone();
                copy.children[position] = reduced;
                copy
            }));
        }
        found
    }

    fn replacements(&self) -> Vec<Node> {
        let inner = |fits: &dyn Fn(&Node) -> bool| -> Vec<Node> {
            self.descendants().into_iter().filter(|node| fits(node)).cloned().collect()
        };
        let variable = |ty: Type| Node::new(self.sort, format!("x_{ty}"), []);
        match self.sort {
            Sort::Value(ty) => {
                let operands = inner(&|node| matches!(node.sort, Sort::Value(own) | Sort::Place(own) if own == ty));
                operands.into_iter().map(|node| Node { sort: self.sort, ..node }).chain([variable(ty)]).collect()
            }
            Sort::Place(ty) => vec![variable(ty)],
            Sort::Condition => inner(&|node| node.sort == Sort::Condition),
            Sort::Statement => inner(&|node| node.sort == Sort::Statement && !node.holds_jump()),
            Sort::Block => (0..self.children.len()).map(|position| self.without(position)).collect(),
            Sort::Constant | Sort::Jump => Vec::new(),
        }
    }

    fn without(&self, position: usize) -> Node {
        let mut copy = self.clone();
        copy.children.remove(position);
        copy
    }

    fn descendants(&self) -> Vec<&Node> {
        self.children.iter().flat_map(|child| [child].into_iter().chain(child.descendants())).collect()
    }

    fn holds_jump(&self) -> bool {
        self.descendants().iter().any(|node| node.sort == Sort::Jump)
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.sort == Sort::Block {
            let lines: String = self.children.iter().map(|child| format!("\n{child}")).collect();
            return write!(f, "{{{}\n}}", lines.replace('\n', "\n    "));
        }
        let mut children = self.children.iter();
        for piece in self.text.split('@') {
            f.write_str(piece)?;
            children.next().map_or(Ok(()), |child| child.fmt(f))?;
        }
        Ok(())
    }
}
