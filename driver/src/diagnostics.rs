//! Errors and warnings, with their codes. `report` prints them.

use std::fmt;
use std::io;
use std::path::Path;

use cilc_program::{Warning, WarningKind};

use crate::report::{Location, Message, Severity};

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
    BadResponseFile = 1011,
    BadExport = 1012,
    TooManyInstantiations = 1013,
    BadRootList = 1020,
    BadUnitFile = 1030,
    NoFramework = 1101,
    UnsupportedFramework = 1102,
    NoSdk = 1103,
    SdkFailed = 1104,
    NoSingleProject = 1105,
    BadProject = 1106,
    NoTestRunner = 1107,
    NoLinker = 1201,
    LinkFailed = 1202,
    Unwritable = 1203,
    System = 1204,
    NotReady = 1205,
    NotReachable = 1301,
    NoMethod = 1302,
    Ambiguous = 1303,
    Denied = 1304,
    WarningsAsErrors = 1305,
    Internal = 1901,
    InvalidProgram = 2001,
    MissingAssembly = 2002,
    MissingMember = 2003,
    Unsupported = 2004,
    EmitOrLoad = 2005,
    AssemblyLocation = 2006,
    DamagedProfile = 2101,
    StaleProfile = 2102,
    StaleRoots = 2103,
    NoSymbols = 2201,
    StaleSource = 2202,
    LinkerWarning = 2301,
    RemoteCache = 2401,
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
    pub help: Option<String>,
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

    pub fn print(self) {
        self.into_message().print();
    }

    pub fn into_message(self) -> Message {
        Message { help: self.help, ..Message::new(Severity::Error, self.code, self.message) }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

/// Prints a warning about a file.
pub fn warn(code: Code, path: &Path, predicate: &str, help: &str) {
    let message = Message::new(Severity::Warning, code, format!("'{}' {predicate}", path.display()));
    Message { help: Some(help.to_owned()), ..message }.print();
}

/// Prints the warning about a reachable method.
pub fn warn_of_method(warning: &Warning, location: Option<Location>) {
    let code = match warning.kind {
        WarningKind::InvalidProgram => Code::InvalidProgram,
        WarningKind::MissingAssembly => Code::MissingAssembly,
        WarningKind::MissingMember => Code::MissingMember,
        WarningKind::Unsupported => Code::Unsupported,
        WarningKind::NewCode => Code::EmitOrLoad,
        WarningKind::AssemblyLocation => Code::AssemblyLocation,
    };
    let (outcome, help) = match code {
        Code::EmitOrLoad => ("may throw", None),
        Code::AssemblyLocation => {
            ("may miss a file", Some("pass --open if it reads the assembly; AppContext.BaseDirectory gives the folder"))
        }
        _ => ("will throw when called", None),
    };
    let message = Message::new(Severity::Warning, code, format!("{} {outcome}: {}", warning.method, warning.problem));
    Message { location, help: help.map(str::to_owned), chain: warning.chain.clone(), ..message }.print();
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
