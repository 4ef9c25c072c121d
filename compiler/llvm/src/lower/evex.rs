//! Writes the instructions of [`cilc_ir::evex`] as inline assembly, for which LLVM chooses the registers.

use cilc_ir::evex::Form;
use cilc_ir::{Evex, Operand, Ty};
use inkwell::InlineAsmDialect;
use inkwell::attributes::AttributeLoc;
use inkwell::types::BasicType;
use inkwell::values::BasicValueEnum;

use super::function::Body;
use crate::Result;

const ROUNDINGS: [&str; 4] = ["{rn-sae}", "{rd-sae}", "{ru-sae}", "{rz-sae}"];

impl<'ctx> Body<'_, '_, 'ctx> {
    pub fn evex(
        &mut self,
        instruction: Evex,
        operands: &[Operand],
        result: Option<Ty>,
    ) -> Result<Option<BasicValueEnum<'ctx>>> {
        let (inputs, control) = match *operands {
            [ref inputs @ .., Operand::Const(Ty::I8, control)] => (inputs, Some(control as u8)),
            _ => (operands, None),
        };
        let types = Vec::from_iter(inputs.iter().map(|&input| self.function.type_of(input)));
        let (text, constraints) = spell(instruction, &types, control, result);
        let (workspace, values) = (self.workspace, self.values_of(inputs)?);
        let params = Vec::from_iter(values.iter().map(|value| value.get_type().into()));
        let ty = match result {
            Some(result) => workspace.ty(result).fn_type(&params, false),
            None => workspace.context.void_type().fn_type(&params, false),
        };
        let (touches_memory, dialect) = (types.contains(&Ty::Ptr), Some(InlineAsmDialect::Intel));
        let code = workspace.context.create_inline_asm(ty, text, constraints, touches_memory, false, dialect, false);
        let call =
            self.builder.build_indirect_call(ty, code, &Vec::from_iter(values.into_iter().map(Into::into)), "")?;
        let annotations = &workspace.annotations;
        let pure = [annotations.flag("willreturn"), annotations.attribute("memory", 0)];
        let attributes = pure.into_iter().filter(|_| !touches_memory).chain([annotations.flag("nounwind")]);
        attributes.for_each(|attribute| call.add_attribute(AttributeLoc::Function, attribute));
        Ok(call.try_as_basic_value().basic())
    }
}

/// The assembly, in Intel's syntax, and its constraints.
fn spell(instruction: Evex, inputs: &[Ty], control: Option<u8>, result: Option<Ty>) -> (String, String) {
    const MASK: &str = "^Yk";
    let uses_vex = instruction.uses_vex(Evex::length(inputs.iter().copied().chain(result)));
    let register = |ty: Ty| match (ty.is_vector(), uses_vex) {
        (true, true) => "x",
        (true, false) => "v",
        (false, _) => "r",
    };
    let output =
        result.map(|ty| if instruction.form() == Form::Testing { "=k".into() } else { format!("={}", register(ty)) });
    let (mut constraints, mut operands) = (Vec::from_iter(output), Vec::from_iter(result.map(|_| "$0".to_owned())));
    for (position, &ty) in inputs.iter().enumerate() {
        let name = format!("${}", constraints.len());
        if position == 0 && instruction.updates() && result.is_some() {
            constraints.push("0".into());
        } else if position + 1 == inputs.len() && instruction.is_masked() {
            constraints.push(MASK.into());
            operands[0] += &format!(" {{{name}}}");
        } else {
            constraints.push(register(ty).into());
            operands.push(if ty == Ty::Ptr { format!("[{name}]") } else { name });
        }
    }
    match control {
        Some(immediate) if instruction.has_immediate() => operands.push(immediate.to_string()),
        // The way of rounding follows the last vector.
        Some(rounding) => {
            let after = usize::from(inputs.last().is_some_and(|ty| !ty.is_vector()));
            operands.insert(operands.len() - after, ROUNDINGS[usize::from(rounding) % ROUNDINGS.len()].into());
        }
        None => {}
    }
    constraints.extend(inputs.contains(&Ty::Ptr).then(|| "~{memory}".into()));
    let encoding = if uses_vex { "{vex} " } else { "" };
    (format!("{encoding}{} {}", instruction.mnemonic(), operands.join(", ")), constraints.join(","))
}
