//! Why a method could not be compiled. Such a method becomes a body that throws.

use std::fmt;

use cilc_ir::IlOffset;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Problem {
    #[error("{0}")]
    InvalidProgram(String),
    /// `dotnet` refuses it on Linux, with this message.
    #[error("Vararg calling convention not supported.")]
    VarArgs,
    #[error("Instances of abstract classes cannot be created.")]
    AbstractInstance,
    #[error(transparent)]
    Load(#[from] cilc_types::Error),
    #[error("{0}")]
    Unsupported(String),
    /// Generic recursion went past the limit. That is only a fault if the program gets that deep when it runs.
    #[error("its type arguments are nested {0} deep, past the limit on generic recursion; build with --open")]
    TooDeep(u32),
    /// Only for a canonical method, whose instantiations are then imported one by one.
    #[error("its code depends on which reference types its type arguments are")]
    NotShareable,
}

pub type Result<T> = std::result::Result<T, Problem>;

#[derive(Clone, Debug)]
pub struct Failure {
    pub problem: Problem,
    pub at: Option<IlOffset>,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.at {
            Some(IlOffset(offset)) => write!(f, "at IL_{offset:04x}: {}", self.problem),
            None => self.problem.fmt(f),
        }
    }
}

impl<E: Into<Problem>> From<E> for Failure {
    fn from(problem: E) -> Failure {
        Failure { problem: problem.into(), at: None }
    }
}

macro_rules! invalid {
    ($($message:tt)*) => { Err($crate::error::Problem::InvalidProgram(format!($($message)*))) };
}
pub(crate) use invalid;

macro_rules! unsupported {
    ($($message:tt)*) => { Err($crate::error::Problem::Unsupported(format!($($message)*))) };
}
pub(crate) use unsupported;
