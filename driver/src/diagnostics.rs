//! Errors and warnings as the user sees them. The form, `cilc: error CODE: text`, is the one MSBuild and editors parse.

use std::fmt::{self, Write};
use std::io;
use std::path::Path;

use cilc_analysis::{Warning, WarningKind};

pub type Result<T> = std::result::Result<T, Error>;

/// Users search for these numbers and scripts match them, so none is ever changed or reused.
/// Each has its row in `docs/diagnostics.md`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    Unreadable = 1001,
    NotAnAssembly = 1002,
    Damaged = 1003,
    ReferenceAssembly = 1004,
    AppHost = 1005,
    NativeBinary = 1006,
    NoEntryPoint = 1007,
    MissingReference = 1008,
    BadJson = 1009,
    Unloadable = 1010,
    NoFramework = 1101,
    UnsupportedFramework = 1102,
    NoSdk = 1103,
    SdkFailed = 1104,
    NoSingleProject = 1105,
    NoLinker = 1201,
    LinkFailed = 1202,
    Unwritable = 1203,
    System = 1204,
    NotReachable = 1301,
    NoMethod = 1302,
    Ambiguous = 1303,
    Denied = 1304,
    Internal = 1901,
    InvalidProgram = 2001,
    MissingAssembly = 2002,
    MissingMember = 2003,
    Unsupported = 2004,
    NoSymbols = 2201,
    StaleSource = 2202,
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "CILC{}", *self as u16)
    }
}

/// Why a command stopped, and what the user can do about it.
#[derive(Clone, Debug)]
pub struct Error {
    pub code: Code,
    pub message: String,
    help: Option<String>,
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), help: None }
    }

    /// An error whose message is the name of a file followed by `predicate`.
    pub fn about(code: Code, path: &Path, predicate: impl fmt::Display) -> Self {
        Self::new(code, format!("'{}' {predicate}", path.display()))
    }

    pub fn unreadable(path: &Path, cause: io::Error) -> Self {
        Self::new(Code::Unreadable, format!("cannot read '{}': {cause}", path.display()))
    }

    pub fn unwritable(path: &Path, cause: impl fmt::Display) -> Self {
        Self::new(Code::Unwritable, format!("cannot write '{}': {cause}", path.display()))
    }

    pub fn internal(cause: impl fmt::Display) -> Self {
        Self::new(Code::Internal, format!("internal error: {cause}"))
            .help("this is a fault in cilc; please report it, with the input and the command line")
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "cilc: error {}: {}", self.code, self.message)?;
        self.help.iter().try_for_each(|help| write!(f, "\n  help: {help}"))
    }
}

/// Prints a warning about a file.
pub fn warn(code: Code, path: &Path, predicate: &str, help: &str) {
    eprintln!("cilc: warning {code}: '{}' {predicate}\n  help: {help}", path.display());
}

/// The text for a reachable method that could not be compiled.
pub fn describe_warning(warning: &Warning) -> String {
    let code = match warning.kind {
        WarningKind::InvalidProgram => Code::InvalidProgram,
        WarningKind::MissingAssembly => Code::MissingAssembly,
        WarningKind::MissingMember => Code::MissingMember,
        WarningKind::Unsupported => Code::Unsupported,
    };
    let mut text = format!("cilc: warning {code}: {} will throw when called: {}", warning.method, warning.problem);
    for (index, step) in warning.chain.iter().enumerate() {
        let label = if index == 0 { "reachable from" } else { "->" };
        write!(text, "\n  {label:>14} {step}").expect("a string accepts any text");
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_manual_lists_exactly_these_codes() {
        let number = |text: &'static str| text.get(..4).filter(|digits| digits.parse::<u16>().is_ok());
        let declared: Vec<_> = include_str!("diagnostics.rs").split(" = ").filter_map(number).collect();
        let listed: Vec<_> = include_str!("../../docs/diagnostics.md").split("\n| CILC").filter_map(number).collect();
        assert!(declared.contains(&"1001"));
        assert_eq!(declared, listed);
    }
}
