//! Failures to load, each standing for the exception that CoreCLR would throw.

/// The message is that of the exception.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// `name` is the display name of the reference, with its version.
    #[error("Could not load file or assembly '{name}'. The system cannot find the file specified.")]
    MissingAssembly { name: String },
    /// The framework has the assembly, but this program does not.
    #[error("Could not load file or assembly '{name}'. {excuse}")]
    LeftOut { name: String, excuse: String },
    #[error("Could not load type '{name}' from assembly '{assembly}'{}.", because(.reason))]
    TypeLoad { name: String, assembly: String, reason: Option<&'static str> },
    /// The type's own declaration breaks a rule of layout, so nothing about the build is amiss.
    #[error("{message}")]
    InvalidLayout { name: String, message: String },
    /// The type breaks a rule of inheritance or a constraint, as it may once a library has changed.
    #[error("{message}")]
    Incompatible { name: String, message: String },
    /// The type arguments of a method break its constraints.
    #[error("{message}")]
    Unverifiable { message: String },
    #[error("Method not found: '{name}'.")]
    MissingMethod { name: String },
    #[error("Field not found: '{name}'.")]
    MissingField { name: String },
    #[error("Bad image '{assembly}': {reason}.")]
    BadImage { assembly: String, reason: String },
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// The full name of the exception's class, which is in the core library.
    pub fn exception_type(&self) -> &'static str {
        match self {
            Self::MissingAssembly { .. } => "System.IO.FileNotFoundException",
            Self::LeftOut { .. } => "System.IO.FileLoadException",
            Self::TypeLoad { .. } | Self::InvalidLayout { .. } | Self::Incompatible { .. } => {
                "System.TypeLoadException"
            }
            Self::Unverifiable { .. } => "System.Security.VerificationException",
            Self::MissingMethod { .. } => "System.MissingMethodException",
            Self::MissingField { .. } => "System.MissingFieldException",
            Self::BadImage { .. } => "System.BadImageFormatException",
        }
    }
}

fn because(reason: &Option<&str>) -> String {
    reason.map(|reason| format!(" because {reason}")).unwrap_or_default()
}
