//! The command line. The comments on its fields are the text of `--help`.

use std::ffi::{OsStr, OsString};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use cilc_llvm::{Cpu, OptLevel};
use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{ArgAction, Args, CommandFactory, Parser, Subcommand, ValueEnum};
use serde::{Deserialize, Serialize};

use crate::asm::AsmArguments;
use crate::cache::Address;
use crate::doctor::DoctorArguments;
use crate::init::InitArguments;
use crate::input::{Input, Role};
use crate::link::{LinkArguments, Product};
use crate::notices::NoticesArguments;
use crate::output::Mode;
use crate::reflection::ReflectionArguments;
use crate::report::ReportArguments;
use crate::size::SizeArguments;
use crate::split::{CompileUnitArguments, LinkUnitsArguments, SplitArguments};

/// Compiles .NET 10 programs into native x86-64 Linux executables that need no .NET
#[derive(Parser)]
#[command(name = "cilc", version, args_override_self = true)]
#[command(after_help = "An argument @FILE stands for the words in that file.")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,

    /// Log what the compiler does; repeat for more detail
    #[arg(short, long, global = true, action = ArgAction::Count, display_order = 100)]
    pub verbose: u8,

    #[command(flatten)]
    pub report: ReportArguments,
}

#[derive(Subcommand)]
pub enum Command {
    /// Compile a program into an executable or a library
    Build(BuildArguments),
    /// Compile a program and run it
    Run(RunArguments),
    /// Compile a test project that is an executable, and run it
    Test(RunArguments),
    /// Show what methods compile to: their source, IL and machine code, with notes
    Asm(AsmArguments),
    /// Show the chain that makes a method or type reachable, or the program open
    Why(WhyArguments),
    /// Show which assemblies, types and methods the bytes of the executable are for
    Size(SizeArguments),
    /// Print the licence notices of all that the executable contains
    Notices(NoticesArguments),
    /// Write the units of a build, and a Ninja file that compiles and links them
    Split(SplitArguments),
    /// Compile one unit of `split` into an object; this needs no .NET
    CompileUnit(CompileUnitArguments),
    /// Link the objects of `compile-unit`; this needs no .NET
    LinkUnits(LinkUnitsArguments),
    /// Empty the cache of compiled code
    Clean,
    /// Print the arguments that `cc` needs to link the output of `build --emit`
    LinkFlags,
    /// Make `dotnet publish` compile a project with cilc
    Init(InitArguments),
    /// Report the framework, LLVM and linker that were found, and how to get what is missing
    Doctor(DoctorArguments),
    /// Print a shell's completion script
    Completions {
        /// The shell that it is for
        shell: clap_complete::Shell,
    },
    /// Print the manual page
    Man,
    /// Print CilcConfig.cmake, for CMake's find_package
    CmakeModule,
    /// Print a profile of the framework, made of these pairs
    #[command(hide = true)]
    Distill { profiles: Vec<PathBuf> },
}

#[derive(Args)]
pub struct BuildArguments {
    #[command(flatten)]
    pub program: ProgramArguments,

    /// Where to write the result, or - for standard output [default: the input's name, in this directory]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,

    /// What to write
    #[arg(long, value_name = "KIND", default_value = "exe")]
    pub emit: Emit,

    /// With --emit ir, the pass to stop after: import, ssa, classes, fold, inline, guard, escape or lower
    #[arg(long, value_name = "PASS")]
    pub after: Option<crate::middle::Stage>,

    /// Add source lines from the PDBs, for debuggers and stack traces; at -O0, variables too
    #[arg(short = 'g')]
    pub debug: bool,

    /// Move the symbols and debug information to a second file, FILE.dbg
    #[arg(long)]
    pub strip: bool,

    /// Where to write a library's C header [default: NAME.h, beside libNAME.so or libNAME.a]
    #[arg(long, value_name = "FILE")]
    pub header: Option<PathBuf>,

    /// Also write the licence notices of all that the output contains
    #[arg(long, value_name = "FILE")]
    pub notices: Option<PathBuf>,

    /// Also write a Make rule that lists the files read
    #[arg(long, value_name = "FILE")]
    pub depfile: Option<PathBuf>,

    #[command(flatten)]
    pub link: LinkArguments,

    #[command(flatten)]
    pub codegen: CodegenArguments,
}

#[derive(Args)]
pub struct RunArguments {
    #[command(flatten)]
    pub program: ProgramArguments,

    #[command(flatten)]
    pub codegen: CodegenArguments,

    /// Add source lines from the PDBs to stack traces
    #[arg(short = 'g')]
    pub debug: bool,

    #[command(flatten)]
    pub link: LinkArguments,

    /// The program's own arguments
    #[arg(last = true, value_name = "ARGS")]
    pub arguments: Vec<OsString>,
}

#[derive(Args)]
pub struct WhyArguments {
    #[command(flatten)]
    pub program: ProgramArguments,

    /// A method or type, such as Console.WriteLine [default: the reflection that makes the program open]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    pub name: Option<String>,

    /// Show at most this many matches
    #[arg(long, value_name = "N", default_value = "10")]
    pub limit: NonZeroUsize,
}

/// Whatever decides which code is in the program.
#[derive(Args)]
pub struct ProgramArguments {
    /// An assembly (.dll), a source file (.cs, .vb, .fs), a project file, or a directory with one project
    pub input: PathBuf,

    /// A referenced assembly, or a directory of them; repeatable
    #[arg(short, long = "reference", value_name = "PATH")]
    pub references: Vec<PathBuf>,

    /// A .NET installation, or one version of its Microsoft.NETCore.App [default: $DOTNET_ROOT, then dotnet on PATH]
    #[arg(long, value_name = "DIR")]
    pub framework: Option<PathBuf>,

    /// Have the linker bind the P/Invokes of this library, or just one of them; repeatable
    #[arg(long = "direct-pinvoke", value_name = "LIBRARY[!FUNCTION]")]
    pub direct_imports: Vec<String>,

    /// What to optimise for
    #[arg(short = 'O', value_name = "LEVEL", default_value = "2")]
    level: Level,

    /// The oldest processor that the program must run on
    #[arg(long, default_value = "x86-64-v3", value_parser = cpu_parser())]
    cpu: Cpu,

    /// Where to put the framework's native libraries that the program uses
    #[arg(long, value_name = "PLACE", default_value = "embedded")]
    pub native_libraries: LibraryPlace,

    /// Make the program record a profile of its run, in $CILC_PROFILE or else cilc.profile
    #[arg(long, conflicts_with = "profile_use")]
    pub profile_generate: bool,

    /// Optimise for the runs that this profile recorded; repeatable
    #[arg(long, value_name = "FILE")]
    pub profile_use: Vec<PathBuf>,

    #[command(flatten)]
    pub reflection: ReflectionArguments,

    /// Report how long each phase took
    #[arg(long)]
    pub timings: bool,
}

/// How the work of generating code is done. None of it changes the result.
#[derive(Args)]
pub struct CodegenArguments {
    /// How many threads to compile on [default: the number of processors]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,

    /// Compile every unit afresh, and keep none
    #[arg(long)]
    pub no_cache: bool,

    /// Share compiled units through a server that speaks Bazel's HTTP cache protocol; empty for none
    #[arg(long, value_name = "URL", env = "CILC_REMOTE_CACHE", hide_env_values = true, value_parser = address_or_none)]
    pub remote_cache: Option<OptionalAddress>,
}

/// clap would take a plain `Option<Option<_>>` for a flag that needs no value.
type OptionalAddress = Option<Address>;

#[derive(Clone, Copy, ValueEnum)]
enum Level {
    /// A quick build
    #[value(name = "0")]
    None,
    /// A fast program
    #[value(name = "2")]
    Speed,
    /// A small program
    #[value(name = "s")]
    Size,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
pub enum Emit {
    /// An executable
    Exe,
    /// A shared library, and its C header
    Shared,
    /// A static library, and its C header
    Static,
    /// One object file
    Obj,
    /// One file of assembly language
    Asm,
    /// One LLVM module, as text
    LlvmIr,
    /// The compiler's own IR
    #[value(hide = true)]
    Ir,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum LibraryPlace {
    /// Inside the executable, which stays one file
    Embedded,
    /// In files beside it, for systems that forbid executable memory
    Beside,
}

impl BuildArguments {
    /// Exits as for any wrong command line, if a flag does not apply to what is emitted.
    pub fn check(&self) {
        let is_linked = matches!(self.emit, Emit::Exe | Emit::Shared);
        let problem = if self.strip && !is_linked {
            "--strip needs --emit exe or shared"
        } else if self.after.is_some() && self.emit != Emit::Ir {
            "--after needs --emit ir"
        } else if self.header.is_some() && !self.emit.is_library() {
            "--header needs --emit shared or static"
        } else if !self.link.is_empty() && !is_linked && self.emit != Emit::Static {
            "--link and --link-arg need --emit exe, shared or static"
        } else {
            return;
        };
        reject(problem)
    }

    pub fn input(&self) -> crate::diagnostics::Result<Input> {
        Ok(Input::classify(&self.program.input)?.with_role(if self.emit.is_library() {
            Role::Library
        } else {
            Role::Program
        }))
    }

    pub fn output_path(&self, input: &Input) -> PathBuf {
        let prefix = if self.emit.is_library() { "lib" } else { "" };
        let default = || [prefix.as_ref(), input.name(), self.emit.file_suffix().as_ref()].join(OsStr::new("")).into();
        self.output.clone().unwrap_or_else(default)
    }
}

/// Exits as for any wrong command line.
pub fn reject(problem: &str) -> ! {
    Cli::command().error(ErrorKind::ArgumentConflict, problem).exit()
}

impl Emit {
    pub fn is_library(self) -> bool {
        matches!(self, Emit::Shared | Emit::Static)
    }

    pub fn is_made_of_units(self) -> bool {
        self == Emit::Exe || self.is_library()
    }

    /// What the linker is to make of the units.
    pub fn product<'a>(self, output: &'a Path, exports: &'a [&'a str]) -> Product<'a> {
        match self {
            Emit::Shared => Product::Shared { soname: output.file_name().unwrap_or_default(), exports },
            Emit::Static => Product::Static { exports },
            _ => Product::Executable,
        }
    }

    pub fn mode(self) -> Mode {
        if matches!(self, Emit::Exe | Emit::Shared) { Mode::Executable } else { Mode::Plain }
    }

    fn file_suffix(self) -> &'static str {
        match self {
            Emit::Exe => "",
            Emit::Shared => ".so",
            Emit::Static => ".a",
            Emit::Obj => ".o",
            Emit::Asm => ".s",
            Emit::LlvmIr => ".ll",
            Emit::Ir => ".ir",
        }
    }
}

impl ProgramArguments {
    pub fn options(&self) -> cilc_llvm::Options {
        let opt_level = match self.level {
            Level::None => OptLevel::O0,
            Level::Speed => OptLevel::O2,
            Level::Size => OptLevel::Os,
        };
        cilc_llvm::Options { opt_level, cpu: self.cpu, ..Default::default() }
    }
}

fn address_or_none(text: &str) -> Result<OptionalAddress, &'static str> {
    (!text.is_empty()).then(|| text.parse()).transpose()
}

fn cpu_parser() -> impl TypedValueParser<Value = Cpu> {
    PossibleValuesParser::new(Cpu::ALL.iter().map(|cpu| cpu.name())).try_map(|name| name.parse::<Cpu>())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(words: &[&str]) -> RunArguments {
        match Cli::parse_from([&["cilc", "run"], words].concat()).command {
            Command::Run(arguments) => arguments,
            _ => unreachable!(),
        }
    }

    #[test]
    fn the_definition_is_consistent() {
        Cli::command().debug_assert();
    }

    #[test]
    fn the_defaults_are_speed_and_v3() {
        let options = run(&["a.dll"]).program.options();
        assert!(matches!((options.opt_level, options.cpu), (OptLevel::O2, Cpu::V3)));
    }

    #[test]
    fn the_last_of_a_repeated_flag_wins() {
        let options = run(&["a.dll", "-O0", "--cpu", "native", "-Os", "--cpu=x86-64-v2"]).program.options();
        assert!(matches!((options.opt_level, options.cpu), (OptLevel::Os, Cpu::V2)));
    }

    #[test]
    fn references_accumulate() {
        assert_eq!(run(&["-r", "b.dll", "a.dll", "-r", "lib"]).program.references, ["b.dll", "lib"].map(PathBuf::from));
    }

    #[test]
    fn flags_after_two_dashes_belong_to_the_program() {
        assert_eq!(run(&["a.dll", "--", "-O0", "--help", ""]).arguments, ["-O0", "--help", ""]);
    }
}
