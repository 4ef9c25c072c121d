//! What the user chooses about code generation.

use std::fmt;
use std::str::FromStr;

use inkwell::targets::TargetMachine;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Options {
    pub opt_level: OptLevel,
    pub cpu: Cpu,
    /// Gives every instruction a location, and leaves the DWARF in the objects. Listings need this; `-g` does not.
    pub keep_dwarf: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum OptLevel {
    O0,
    #[default]
    O2,
    Os,
}

/// The instruction sets that the code may use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Cpu {
    V2,
    #[default]
    V3,
    V4,
    Native,
}

/// What each level of the x86-64 psABI adds to the one before, starting with v2 and the baseline under it.
const LEVELS: [&[&str]; 3] = [
    &["sse", "sse2", "sse3", "ssse3", "sse4.1", "sse4.2", "popcnt", "cx16", "sahf"],
    &["avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"],
    &["avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"],
];

impl Cpu {
    pub const ALL: [Cpu; 4] = [Cpu::V2, Cpu::V3, Cpu::V4, Cpu::Native];

    pub fn name(self) -> &'static str {
        match self {
            Cpu::V2 => "x86-64-v2",
            Cpu::V3 => "x86-64-v3",
            Cpu::V4 => "x86-64-v4",
            Cpu::Native => "native",
        }
    }

    /// The instruction sets, by LLVM's names.
    pub fn features(self) -> Vec<String> {
        let levels = match self {
            Cpu::V2 => &LEVELS[..1],
            Cpu::V3 => &LEVELS[..2],
            Cpu::V4 => &LEVELS[..],
            Cpu::Native => return host_features().iter().filter_map(|f| Some(f.strip_prefix('+')?.into())).collect(),
        };
        levels.concat().into_iter().map(String::from).collect()
    }

    /// LLVM's name for the processor, and its string of features turned on or off.
    pub(crate) fn llvm_target(self) -> (String, String) {
        match self {
            Cpu::Native => (TargetMachine::get_host_cpu_name().to_string(), host_features().join(",")),
            level => (level.name().to_owned(), String::new()),
        }
    }
}

/// Sorted, and each with a sign in front.
fn host_features() -> Vec<String> {
    let mut features: Vec<_> =
        TargetMachine::get_host_cpu_features().to_string().split(',').map(String::from).collect();
    features.sort();
    features
}

impl fmt::Display for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Cpu {
    type Err = String;

    fn from_str(name: &str) -> Result<Cpu, String> {
        let known = Cpu::ALL.into_iter().find(|cpu| cpu.name() == name);
        known.ok_or_else(|| format!("expected one of {}", Cpu::ALL.map(Cpu::name).join(", ")))
    }
}
