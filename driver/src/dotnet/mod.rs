//! The user's .NET installation: the framework that we compile, and the SDK that turns sources into assemblies.

pub mod fit;
mod framework;
mod resolution;
pub mod roll_forward;
pub mod sdk;
mod search_path;

pub use self::framework::Framework;
pub use self::resolution::Frameworks;

const INSTALL_HELP: &str = "install the .NET 10 SDK, then put `dotnet` on PATH or set DOTNET_ROOT to its directory";
