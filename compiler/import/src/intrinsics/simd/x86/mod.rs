//! `System.Runtime.Intrinsics.X86`.
//!
//! A method is first looked up in the [`table`] of x86 instructions. That has only what the portable operations cannot
//! say, so the other files write the rest in those, and the backend selects the instruction again.

mod arithmetic;
mod immediate;
mod memory;
mod permute;
mod scalar;
mod table;

use cilc_ir::{MachineOp, Operand, Ty, X86};
use cilc_target::Feature;
use cilc_types::TypeId;

use super::operation::{Lowered, Operation};
use crate::emit::Emitter;
use crate::error::{Result, unsupported};
use crate::intrinsics::{DECLINED, Expanded, Expansion, Site, gives_bool};

/// The classes whose every method is lowered, those of their `X64` too, and what each needs.
/// All other classes say that they are not supported.
const INSTRUCTION_SETS: [(&str, Feature); 16] = [
    ("X86Base", Feature::Sse2),
    ("Sse", Feature::Sse),
    ("Sse2", Feature::Sse2),
    ("Sse3", Feature::Sse3),
    ("Ssse3", Feature::Ssse3),
    ("Sse41", Feature::Sse41),
    ("Sse42", Feature::Sse42),
    ("Popcnt", Feature::Popcnt),
    ("Avx", Feature::Avx),
    ("Avx2", Feature::Avx2),
    ("Fma", Feature::Fma),
    ("Bmi1", Feature::Bmi1),
    ("Bmi2", Feature::Bmi2),
    ("Lzcnt", Feature::Lzcnt),
    ("Aes", Feature::Aes),
    ("Pclmulqdq", Feature::Pclmul),
];

/// The modes of `Avx.Compare`.
const COMPARISON_MODES: u32 = 32;

/// Expands a method of any instruction set, Arm's and WebAssembly's included.
pub fn expand(emit: &mut Emitter, site: &Site, namespace: &str) -> Expansion {
    let is_supported = namespace == "System.Runtime.Intrinsics.X86" && is_supported(emit, site.owner);
    match (site.name, site.args) {
        ("get_IsSupported", _) => return gives_bool(is_supported),
        _ if !is_supported => {
            emit.throw_new("System.PlatformNotSupportedException", None)?;
            let result = emit.types.signature(site.method)?.return_type;
            return Ok(Expanded::To((result != TypeId::VOID).then(|| emit.default_value(result)).transpose()?));
        }
        // These have real code. A gather's checks the scale, and calls the method again with a constant.
        ("CpuId" | "__cpuidex", _) | ("BitFieldExtract", [_, _, _]) => return DECLINED,
        (name, [.., scale])
            if name.starts_with("Gather") && !matches!(scale.operand.as_unsigned(), Some(1 | 2 | 4 | 8)) =>
        {
            return DECLINED;
        }
        ("DivRem", _) => return scalar::divide(emit, site),
        _ => {}
    }
    let expansion =
        Operation::new(emit, site)?.map_or(DECLINED, |operation| operation.lower(|it| it.x86(site.name)))?;
    if let Expanded::Declined = expansion {
        return unsupported!("cilc has no instruction for {}", emit.types.method_display(site.method));
    }
    Ok(expansion)
}

fn is_supported(emit: &Emitter, class: TypeId) -> bool {
    let types = emit.types;
    let set = match types.declaring_type(class) {
        Some(outer) if types.type_name(class) == "X64" => outer,
        _ => class,
    };
    INSTRUCTION_SETS
        .iter()
        .any(|&(name, feature)| name == types.type_name(set) && emit.cx.options.features.has(feature))
}

impl Operation<'_, '_> {
    fn x86(&mut self, name: &str) -> Result<Lowered> {
        let args = self.args.clone();
        if args.is_empty() || args.iter().any(|&arg| self.type_of(arg) == Ty::Ptr) {
            return self.x86_access(name, &args);
        }
        if !self.ty.is_vector() {
            return Ok(self.on_integers(name, &args).into());
        }
        if let Some(result) = self.on_first_lane(name, &args)? {
            return Ok(Lowered::Value(result));
        }
        self.on_vectors(name, &args).map(Lowered::from)
    }

    fn on_vectors(&mut self, name: &str, args: &[Operand]) -> Result<Option<Operand>> {
        if let Some(instruction) = table::find(name, self.ty) {
            return self.tabled(name, instruction, args).map(Some);
        }
        Ok(self.x86_arithmetic(name, args).or_else(|| self.permutation(name, args)))
    }

    /// `AddScalar` and its like: the first lane of the operation on vectors, and the others of the first argument.
    fn on_first_lane(&mut self, name: &str, args: &[Operand]) -> Result<Option<Operand>> {
        let on_vectors = match (name.strip_prefix("CompareScalar"), name.strip_suffix("Scalar")) {
            (Some(relation), _) if self.result_ty().is_vector() => format!("Compare{relation}"),
            (None, Some(stem)) if stem != "Move" => stem.to_owned(),
            _ => return Ok(None),
        };
        let is_unary = ["Sqrt", "Reciprocal", "Round", "Floor", "Ceiling"].iter().any(|stem| name.starts_with(stem));
        let operands = if is_unary { &args[args.len() - 1..] } else { args };
        let Some(result) = self.on_vectors(&on_vectors, operands)? else { return Ok(None) };
        let ty = self.ty;
        let result = self.ir().reinterpret(result, ty);
        let lane = self.first_lane(result);
        Ok(Some(self.ir().insert_lane(args[0], Operand::i32(0), lane)))
    }

    fn tabled(&mut self, name: &str, instruction: X86, args: &[Operand]) -> Result<Operand> {
        let result = self.result_ty();
        let with_last = |last: Operand| [&args[..args.len() - 1], &[last]].concat();
        Ok(match *args {
            // These take their count from a register too.
            [_, count] if name.starts_with("Shift") && !self.is_vector(count) => {
                let count = self.ir().resize(count, Ty::I64, false);
                let counts = self.ir().build_vector(vec![count, Operand::i64(0)]);
                self.instruction(instruction, &with_last(counts), result)
            }
            [.., immediate] if !self.is_vector(immediate) => {
                let is_mode = name == "Compare";
                if is_mode {
                    self.require_below(immediate, COMPARISON_MODES)?;
                }
                let encoded = |value: u32| if is_mode { value % COMPARISON_MODES } else { value };
                self.for_immediate(immediate, encoded, |this, &value| {
                    this.instruction(instruction, &with_last(Operand::int(Ty::I8, value.into())), result)
                })
            }
            _ => self.instruction(instruction, args, result),
        })
    }

    fn effect(&mut self, op: MachineOp, operands: Vec<Operand>) -> Lowered {
        let result = self.has_result().then(|| self.result_ty());
        self.ir().machine(op, operands, result).map_or(Lowered::Done, Lowered::Value)
    }
}
