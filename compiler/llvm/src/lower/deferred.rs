//! The functions that are left to the run-time compiler. A program has thousands, so they bypass code generation.

use std::fmt::Write;

use cilc_abi::open::ENTER_DEFERRED;
use cilc_ir::Definition;

use super::Lowering;

impl Lowering<'_, '_> {
    /// Each jumps by way of its [`cilc_abi::open::DeferredCell`].
    pub(super) fn define_deferred(&self) {
        let (program, mut assembly) = (self.unit.program, String::new());
        let members = self.unit.members.iter().map(|member| member.symbol);
        for id in members.filter(|&id| matches!(program.symbols[id].definition, Definition::Deferred(_))) {
            let name = format!("\"{}\"", self.spelling.of(program, id).replace('\\', "\\\\").replace('"', "\\\""));
            let _ = write!(
                assembly,
                ".pushsection .text.deferred,\"ax\",@progbits\n.globl {name}\n.hidden {name}\n{name}:\n\
                 leaq 1f(%rip), %r11\njmpq *(%r11)\n.size {name}, . - {name}\n.popsection\n\
                 .pushsection .data.deferred,\"aw\",@progbits\n.p2align 3\n1: .quad {ENTER_DEFERRED}, {name}\n.popsection\n"
            );
        }
        self.workspace.module.set_inline_assembly(&assembly);
    }
}
