//! The methods of `System.Reflection.Emit.DynamicMethod`, which are in no metadata.

use std::rc::Rc;

use cilc_metadata::{MethodBody, Token};

use crate::{GenericContext, MethodId, Signature, TokenTarget, TypeSystem};

pub struct DynamicMethod {
    pub signature: Signature,
    /// `None` until it is first called. Methods may refer to each other before that.
    pub body: Option<MethodBody>,
    /// What the body's tokens stand for, by their row.
    pub scope: Vec<ScopeEntry>,
    /// The name of its symbol, if it is part of a build.
    pub symbol: Option<String>,
}

#[derive(Clone)]
pub enum ScopeEntry {
    Nothing,
    Member(TokenTarget),
    Text(Vec<u16>),
    /// Its tokens refer to the same scope.
    Signature(Vec<u8>),
}

impl TypeSystem {
    pub fn dynamic_method(&self, method: MethodId) -> Option<Rc<DynamicMethod>> {
        self.dynamic_methods.borrow().get(&method).cloned()
    }

    /// See [`Self::new_dynamic_method`].
    pub fn set_dynamic_method(&self, method: MethodId, dynamic: DynamicMethod) {
        self.dynamic_methods.borrow_mut().insert(method, Rc::new(dynamic));
    }

    pub fn remove_dynamic_method(&self, method: MethodId) {
        self.dynamic_methods.borrow_mut().remove(&method);
    }

    pub(crate) fn in_scope(&self, context: GenericContext, token: Token) -> Option<ScopeEntry> {
        self.dynamic_method(context.scope?)?.scope.get(token.row() as usize).cloned()
    }
}
