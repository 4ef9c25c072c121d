//! Which classes of instructions a program has. Every method of such a class is lowered.

use cilc_items::Helper;
use cilc_target::Feature::{self, *};
use cilc_types::TypeId;

use crate::emit::Emitter;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Support {
    Absent,
    /// The helper asks the processor that runs the program.
    Optional(Helper),
    UpToAvx2,
    /// Those of AVX-512, and the sets that came with it.
    Later,
}

const UP_TO_AVX2: [(&str, Feature); 16] = [
    ("X86Base", Sse2),
    ("Sse", Sse),
    ("Sse2", Sse2),
    ("Sse3", Sse3),
    ("Ssse3", Ssse3),
    ("Sse41", Sse41),
    ("Sse42", Sse42),
    ("Popcnt", Popcnt),
    ("Avx", Avx),
    ("Avx2", Avx2),
    ("Fma", Fma),
    ("Bmi1", Bmi1),
    ("Bmi2", Bmi2),
    ("Lzcnt", Lzcnt),
    ("Aes", Aes),
    ("Pclmulqdq", Pclmul),
];

pub fn support(emit: &Emitter, class: TypeId) -> Support {
    let (types, features) = (emit.types, emit.cx.options.features);
    let (set, part) = match types.declaring_type(class) {
        Some(outer) => (types.type_name(outer), types.type_name(class)),
        None => (types.type_name(class), ""),
    };
    let (is_whole, has_avx512) = (matches!(part, "" | "X64"), features.has_avx512());
    let has_width = if part == "V512" { has_avx512 } else { features.has(Avx2) };
    let is_there = match set {
        _ if is_whole && UP_TO_AVX2.iter().any(|&(name, it)| name == set && features.has(it)) => {
            return Support::UpToAvx2;
        }
        // No level of `--cpu` has these two, though nearly every processor does.
        "Aes" if is_whole => return Support::Optional(Helper::HasAes),
        "Pclmulqdq" if is_whole => return Support::Optional(Helper::HasCarrylessMultiply),
        "Pclmulqdq" => has_width && features.has(Vpclmulqdq),
        "Gfni" => has_width && features.has(Gfni),
        "AvxVnni" => has_width && features.has(AvxVnni),
        "Avx512F" | "Avx512BW" | "Avx512CD" | "Avx512DQ" => has_avx512,
        "Avx512Vbmi" => has_avx512 && features.has(Avx512vbmi),
        "Avx512Vbmi2" => has_avx512 && features.has(Avx512vbmi2),
        _ => false,
    };
    if is_there { Support::Later } else { Support::Absent }
}
