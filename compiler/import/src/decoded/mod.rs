//! A method body's instructions, blocks and protected regions, which are the same for all its instantiations.

mod graph;
mod regions;

use cilc_metadata::{Instruction, MethodBody};

pub use self::graph::*;
pub use self::regions::*;
use crate::error::{Problem, Result};

pub struct Decoded {
    /// Each instruction, with its offset.
    pub code: Vec<(u32, Instruction)>,
    pub regions: Regions,
    pub graph: Graph,
}

impl Decoded {
    pub fn new(body: &MethodBody) -> Result<Decoded> {
        let code = cilc_metadata::decode(body.code).map_err(|error| Problem::InvalidProgram(error.to_string()))?;
        Ok(Decoded { regions: Regions::new(&body.clauses)?, graph: Graph::new(&code, &body.clauses)?, code })
    }
}
