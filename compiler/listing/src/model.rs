//! What a listing says. `--format json` is these types, so a change here is a change for users' tools.

use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct Listing {
    pub input: String,
    /// The flags that decide the code, as on the command line.
    pub flags: String,
    pub methods: Vec<Method>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Method {
    pub name: String,
    pub placement: Placement,
    /// In the order of the IL, all of which they cover.
    pub statements: Vec<Statement>,
    pub il: Option<IlBody>,
    pub llvm: Option<String>,
    pub code: Option<MachineCode>,
    pub notes: Vec<Note>,
}

/// How the code that is shown relates to what `build` makes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Placement {
    #[default]
    InProgram,
    InlinedEverywhere,
    NeverCalled,
    InLibrary,
    /// Generic, and given no type arguments.
    Uninstantiated,
    /// The code was not asked for.
    NotCompiled,
}

impl Placement {
    pub fn describe(self) -> &'static str {
        match self {
            Placement::InProgram => "as it is in the executable",
            Placement::InlinedEverywhere => "compiled on its own: in the executable it is inlined everywhere",
            Placement::NeverCalled => "compiled on its own: no call to it is left in the program",
            Placement::InLibrary => "compiled on its own: the input is a library",
            Placement::Uninstantiated => "generic, so it has no code until the pattern gives its type arguments",
            Placement::NotCompiled => "not compiled",
        }
    }
}

/// A run of IL: one sequence point, or without a PDB, as far as the next empty stack.
#[derive(Clone, Debug, Serialize)]
pub struct Statement {
    pub il_start: u32,
    pub source: Option<Source>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Source {
    pub file: String,
    pub line: u32,
    /// From `line` on. Empty if the file is missing or has changed.
    pub text: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct IlBody {
    pub size: u32,
    pub declared_max_stack: u16,
    /// A tiny header has no room for a `.maxstack`, and stands for 8.
    pub tiny_header: bool,
    /// `None` if the IL is invalid.
    pub max_stack: Option<u16>,
    /// The first instruction after which the stack is that deep.
    pub peak_at: Option<u32>,
    pub locals: Vec<String>,
    pub handlers: Vec<String>,
    pub instructions: Vec<IlInstruction>,
}

#[derive(Clone, Debug, Serialize)]
pub struct IlInstruction {
    pub offset: u32,
    pub mnemonic: &'static str,
    pub operand: String,
    /// After the instruction. `None` if nothing reaches it.
    pub depth: Option<u16>,
}

#[derive(Clone, Debug, Serialize)]
pub struct MachineCode {
    pub size: u32,
    /// By address, but with the throw paths last.
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Block {
    /// Only a block that is jumped to has one.
    pub label: Option<String>,
    pub role: BlockRole,
    /// How many loops it is in.
    pub loop_depth: usize,
    pub starts_loop: bool,
    pub instructions: Vec<Instruction>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum BlockRole {
    Normal,
    /// Only an exception leads here.
    Handler,
    /// Certain to throw.
    Throw,
}

#[derive(Clone, Debug, Serialize)]
pub struct Instruction {
    /// From the start of the method.
    pub offset: u32,
    /// In hexadecimal, before relocation.
    pub bytes: String,
    pub mnemonic: String,
    pub operands: String,
    /// The value of the constant that it uses, or the targets of its jump table.
    pub comment: Option<String>,
    /// The instruction of this method that it stands for.
    pub il: Option<u32>,
    /// The calls that it was inlined through, outermost first.
    pub inlined: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Note {
    pub kind: NoteKind,
    pub text: String,
    pub il: Option<u32>,
    pub line: Option<u32>,
    /// Runs only on the way to a `throw`.
    pub on_throw_path: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum NoteKind {
    Return,
    Loop,
    Vectorized,
    NotVectorized,
    Inlined,
    Devirtualized,
    Folded,
    Removed,
    Call,
    VirtualCall,
    Allocation,
    Box,
    BoundsCheck,
    NullCheck,
    ArithmeticCheck,
    Division,
    WriteBarrier,
}

impl NoteKind {
    /// Whether it tells of something that the code spends time on, rather than of something saved.
    pub fn is_cost(self) -> bool {
        self >= NoteKind::Call || self == NoteKind::NotVectorized
    }
}

impl Method {
    /// The position in `statements` of the one that holds an IL offset.
    pub fn statement_at(&self, il: u32) -> Option<usize> {
        self.statements.partition_point(|statement| statement.il_start <= il).checked_sub(1)
    }

    /// Generated code counts as part of the line before it, or else of the first line.
    pub fn line_at(&self, il: u32) -> Option<u32> {
        let (up_to, after) = self.statements.split_at(self.statement_at(il)? + 1);
        up_to.iter().rev().chain(after).find_map(|each| Some(each.source.as_ref()?.line))
    }
}

impl Note {
    /// `line 12`, or without a PDB `IL_002a`.
    pub fn place(&self) -> Option<String> {
        self.line.map(|line| format!("line {line}")).or_else(|| self.il.map(il_label))
    }
}

pub fn il_label(offset: u32) -> String {
    format!("IL_{offset:04x}")
}
