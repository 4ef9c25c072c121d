//! The command line of `cilc asm`. The comments on its fields are the text of `--help`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use cilc_listing::model::NoteKind;
use cilc_listing::render::Parts;
use clap::builder::NonEmptyStringValueParser;
use clap::{Args, ColorChoice, ValueEnum};

use crate::cli::ProgramArguments;

#[derive(Args)]
pub struct AsmArguments {
    #[command(flatten)]
    pub program: ProgramArguments,

    /// The methods to list, such as Program.Halve, 'Program.*' or 'List<int>.Add(int)'; repeatable [default: name the input's methods]
    #[arg(short, long = "method", value_name = "PATTERN", value_parser = NonEmptyStringValueParser::new())]
    pub methods: Vec<String>,

    /// What to show
    #[arg(long, value_name = "PARTS", value_delimiter = ',', default_value = "source,il,asm,notes")]
    show: Vec<Part>,

    /// How to write machine code
    #[arg(long, default_value = "intel")]
    syntax: Syntax,

    /// What to write
    #[arg(long, default_value = "text")]
    pub format: Format,

    /// Compare the method's machine code with that of another
    #[arg(long, value_name = "OTHER", requires = "methods", conflicts_with_all = ["format", "show", "deny"])]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    pub diff: Option<String>,

    /// Exit with 1 if the methods contain one of these
    #[arg(long, value_name = "COSTS", value_delimiter = ',')]
    pub deny: Vec<Cost>,

    /// Where to write the listing
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    pub output: PathBuf,

    /// When to colour the text
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    pub color: ColorChoice,

    /// How many units to compile at once [default: the number of processors]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Part {
    Source,
    Il,
    Llvm,
    Asm,
    Notes,
}

#[derive(Clone, Copy, ValueEnum)]
enum Syntax {
    Intel,
    Att,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    /// One page that needs no other file
    Html,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Cost {
    /// A new object, array or box
    Alloc,
    /// A test of an index into an array, span, string or list
    BoundsCheck,
    /// A virtual, interface, delegate or function-pointer call
    VirtualCall,
    /// A divide instruction
    Division,
}

impl AsmArguments {
    pub fn parts(&self) -> Parts {
        let has = |part| self.show.contains(&part);
        let (source, il, llvm) = (has(Part::Source), has(Part::Il), has(Part::Llvm));
        Parts { source, il, llvm, asm: has(Part::Asm), notes: has(Part::Notes) }
    }

    pub fn needs_code(&self) -> bool {
        let Parts { llvm, asm, notes, .. } = self.parts();
        llvm || asm || notes || !self.deny.is_empty()
    }

    pub fn syntax(&self) -> cilc_listing::Syntax {
        match self.syntax {
            Syntax::Intel => cilc_listing::Syntax::Intel,
            Syntax::Att => cilc_listing::Syntax::Att,
        }
    }
}

impl Cost {
    pub fn covers(self, kind: NoteKind) -> bool {
        match self {
            Cost::Alloc => matches!(kind, NoteKind::Allocation | NoteKind::Box),
            Cost::BoundsCheck => kind == NoteKind::BoundsCheck,
            Cost::VirtualCall => kind == NoteKind::VirtualCall,
            Cost::Division => kind == NoteKind::Division,
        }
    }
}
