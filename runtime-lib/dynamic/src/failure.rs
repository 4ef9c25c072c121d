//! How Rust reports a .NET exception. Nothing may be thrown while the lock is held, so an entry point that can fail
//! returns an [`Outcome`], and its caller in C# hands that to `Failure.Check`, which throws.

use std::ffi::CString;
use std::mem::MaybeUninit;

use cilc_abi::open::FailureClass;
pub use cilc_abi::open::FailureClass as Class;

use crate::vm::{self, Vm};

pub type Result<T> = std::result::Result<T, Failure>;

/// A nullable pointer: null for success.
pub type Outcome = Option<Box<Failure>>;

/// An `out` parameter.
pub type Out<'a, T> = &'a mut MaybeUninit<T>;

#[derive(Debug)]
pub struct Failure {
    class: Class,
    message: CString,
    /// The `FileName` or `TypeName` of the exceptions that have one.
    subject: CString,
}

impl Failure {
    pub fn new(class: Class, message: impl Into<String>) -> Self {
        Self { class, message: c_string(message.into()), subject: CString::default() }
    }

    pub fn about(self, subject: impl Into<String>) -> Self {
        Self { subject: c_string(subject.into()), ..self }
    }
}

impl From<cilc_types::Error> for Failure {
    fn from(error: cilc_types::Error) -> Self {
        use cilc_types::Error;
        let message = error.to_string();
        match error {
            Error::MissingAssembly { name } => Self::new(Class::FileNotFound, message + "\n").about(name),
            Error::LeftOut { name, .. } => Self::new(Class::FileLoad, message).about(name),
            Error::TypeLoad { name, .. } | Error::InvalidLayout { name, .. } | Error::Incompatible { name, .. } => {
                Self::new(Class::TypeLoad, message).about(name)
            }
            Error::Unverifiable { .. } => Self::new(Class::Verification, message),
            Error::MissingMethod { .. } => Self::new(Class::MissingMethod, message),
            Error::MissingField { .. } => Self::new(Class::MissingField, message),
            Error::BadImage { .. } => Self::new(Class::BadImageFormat, message),
        }
    }
}

impl From<cilc_metadata::Error> for Failure {
    fn from(error: cilc_metadata::Error) -> Self {
        Self::new(Class::BadImageFormat, format!("Bad image: {error}."))
    }
}

/// Runs `query` under the lock, and stores its result in `answer`.
pub fn answer<T: Send>(answer: Out<T>, query: impl FnMut(&Vm) -> Result<T> + Send) -> Outcome {
    perform(query).map(|value| answer.write(value)).err().map(Box::new)
}

/// The same for work that has no result.
pub fn attempt(work: impl FnMut(&Vm) -> Result<()> + Send) -> Outcome {
    perform(work).err().map(Box::new)
}

fn perform<T: Send>(query: impl FnMut(&Vm) -> Result<T> + Send) -> Result<T> {
    vm::try_with(query)?
}

fn c_string(text: String) -> CString {
    CString::new(text.replace('\0', "\\0")).expect("the zero bytes are gone")
}

/// The texts last until the failure is freed.
#[unsafe(no_mangle)]
extern "C" fn cilc_failure_describe(
    failure: &Failure,
    message: &mut *const u8,
    subject: &mut *const u8,
) -> FailureClass {
    (*message, *subject) = (failure.message.as_ptr().cast(), failure.subject.as_ptr().cast());
    failure.class
}

#[unsafe(no_mangle)]
extern "C" fn cilc_failure_free(failure: Box<Failure>) {
    drop(failure);
}
