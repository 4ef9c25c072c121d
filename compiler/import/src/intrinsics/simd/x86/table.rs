//! The methods that are one x86 instruction, with the same operands in the same order.

use cilc_ir::Ty;
use cilc_ir::X86::{self, *};

/// A method; the lanes of its first vector; and the instruction for 128 and for 256 bits, if it has that overload.
type Row = (&'static str, Lanes, Option<X86>, Option<X86>);

/// `None` stands for whatever lanes the rows above it leave.
type Lanes = Option<Ty>;

const ANY: Lanes = None;
const I8: Lanes = Some(Ty::I8);
const I16: Lanes = Some(Ty::I16);
const I32: Lanes = Some(Ty::I32);
const I64: Lanes = Some(Ty::I64);
const F32: Lanes = Some(Ty::F32);
const F64: Lanes = Some(Ty::F64);

/// The instruction for a method whose first vector has this type.
pub fn find(method: &str, vector: Ty) -> Option<X86> {
    let fits = |&&(name, lanes, ..): &&Row| name == method && lanes.is_none_or(|lane| lane == vector.lane());
    let &(_, _, narrow, wide) = INSTRUCTIONS.iter().find(fits)?;
    match vector.size() {
        64 => None,
        32 => wide,
        _ => narrow,
    }
}

#[rustfmt::skip]
const INSTRUCTIONS: &[Row] = &[
    // Arithmetic on floats.
    ("AddSubtract",                            F32, Some(Addsubps),         Some(Addsubps256)),
    ("AddSubtract",                            F64, Some(Addsubpd),         Some(Addsubpd256)),
    ("Compare",                                F32, Some(Cmpps),            Some(Cmpps256)),
    ("Compare",                                F64, Some(Cmppd),            Some(Cmppd256)),
    ("DotProduct",                             F32, Some(Dpps),             Some(Dpps256)),
    ("DotProduct",                             F64, Some(Dppd),             None),
    ("MultiplyAddSubtract",                    F32, Some(Fmaddsubps),       Some(Fmaddsubps256)),
    ("MultiplyAddSubtract",                    F64, Some(Fmaddsubpd),       Some(Fmaddsubpd256)),
    ("Reciprocal",                             F32, Some(Rcpps),            Some(Rcpps256)),
    ("ReciprocalSqrt",                         F32, Some(Rsqrtps),          Some(Rsqrtps256)),
    // Arithmetic on integers.
    ("Average",                                 I8, Some(Pavgb),            Some(Pavgb256)),
    ("Average",                                I16, Some(Pavgw),            Some(Pavgw256)),
    ("MinHorizontal",                          I16, Some(Phminposuw),       None),
    ("MultipleSumAbsoluteDifferences",          I8, Some(Mpsadbw),          Some(Mpsadbw256)),
    ("MultiplyAddAdjacent",                     I8, Some(Pmaddubsw),        Some(Pmaddubsw256)),
    ("MultiplyAddAdjacent",                    I16, Some(Pmaddwd),          Some(Pmaddwd256)),
    ("MultiplyHighRoundScale",                 I16, Some(Pmulhrsw),         Some(Pmulhrsw256)),
    ("Sign",                                    I8, Some(Psignb),           Some(Psignb256)),
    ("Sign",                                   I16, Some(Psignw),           Some(Psignw256)),
    ("Sign",                                   I32, Some(Psignd),           Some(Psignd256)),
    ("SumAbsoluteDifferences",                  I8, Some(Psadbw),           Some(Psadbw256)),
    // Arithmetic on neighbouring lanes.
    ("HorizontalAdd",                          I16, Some(Phaddw),           Some(Phaddw256)),
    ("HorizontalAdd",                          I32, Some(Phaddd),           Some(Phaddd256)),
    ("HorizontalAdd",                          F32, Some(Haddps),           Some(Haddps256)),
    ("HorizontalAdd",                          F64, Some(Haddpd),           Some(Haddpd256)),
    ("HorizontalAddSaturate",                  I16, Some(Phaddsw),          Some(Phaddsw256)),
    ("HorizontalSubtract",                     I16, Some(Phsubw),           Some(Phsubw256)),
    ("HorizontalSubtract",                     I32, Some(Phsubd),           Some(Phsubd256)),
    ("HorizontalSubtract",                     F32, Some(Hsubps),           Some(Hsubps256)),
    ("HorizontalSubtract",                     F64, Some(Hsubpd),           Some(Hsubpd256)),
    ("HorizontalSubtractSaturate",             I16, Some(Phsubsw),          Some(Phsubsw256)),
    // Shifts, whose counts may exceed the width of a lane.
    ("ShiftLeftLogical",                       I16, Some(Psllw),            Some(Psllw256)),
    ("ShiftLeftLogical",                       I32, Some(Pslld),            Some(Pslld256)),
    ("ShiftLeftLogical",                       I64, Some(Psllq),            Some(Psllq256)),
    ("ShiftLeftLogicalVariable",               I32, Some(Psllvd),           Some(Psllvd256)),
    ("ShiftLeftLogicalVariable",               I64, Some(Psllvq),           Some(Psllvq256)),
    ("ShiftRightArithmetic",                   I16, Some(Psraw),            Some(Psraw256)),
    ("ShiftRightArithmetic",                   I32, Some(Psrad),            Some(Psrad256)),
    ("ShiftRightArithmeticVariable",           I32, Some(Psravd),           Some(Psravd256)),
    ("ShiftRightLogical",                      I16, Some(Psrlw),            Some(Psrlw256)),
    ("ShiftRightLogical",                      I32, Some(Psrld),            Some(Psrld256)),
    ("ShiftRightLogical",                      I64, Some(Psrlq),            Some(Psrlq256)),
    ("ShiftRightLogicalVariable",              I32, Some(Psrlvd),           Some(Psrlvd256)),
    ("ShiftRightLogicalVariable",              I64, Some(Psrlvq),           Some(Psrlvq256)),
    // Conversions, which give the lowest integer for what is out of range.
    ("ConvertToInt32",                         F32, Some(Cvtss2si),         None),
    ("ConvertToInt32",                         F64, Some(Cvtsd2si),         None),
    ("ConvertToInt32WithTruncation",           F32, Some(Cvttss2si),        None),
    ("ConvertToInt32WithTruncation",           F64, Some(Cvttsd2si),        None),
    ("ConvertToInt64",                         F32, Some(Cvtss2si64),       None),
    ("ConvertToInt64",                         F64, Some(Cvtsd2si64),       None),
    ("ConvertToInt64WithTruncation",           F32, Some(Cvttss2si64),      None),
    ("ConvertToInt64WithTruncation",           F64, Some(Cvttsd2si64),      None),
    ("ConvertToVector128Int32",                F32, Some(Cvtps2dq),         None),
    ("ConvertToVector128Int32",                F64, Some(Cvtpd2dq),         Some(Cvtpd2dq256)),
    ("ConvertToVector128Int32WithTruncation",  F32, Some(Cvttps2dq),        None),
    ("ConvertToVector128Int32WithTruncation",  F64, Some(Cvttpd2dq),        Some(Cvttpd2dq256)),
    ("ConvertToVector128Single",               F64, Some(Cvtpd2ps),         Some(Cvtpd2ps256)),
    ("ConvertToVector256Int32",                F32, None,                   Some(Cvtps2dq256)),
    ("ConvertToVector256Int32WithTruncation",  F32, None,                   Some(Cvttps2dq256)),
    ("PackSignedSaturate",                     I16, Some(Packsswb),         Some(Packsswb256)),
    ("PackSignedSaturate",                     I32, Some(Packssdw),         Some(Packssdw256)),
    ("PackUnsignedSaturate",                   I16, Some(Packuswb),         Some(Packuswb256)),
    ("PackUnsignedSaturate",                   I32, Some(Packusdw),         Some(Packusdw256)),
    // Moves between lanes.
    ("Insert",                                 F32, Some(Insertps),         None),
    ("PermuteVar",                             F32, Some(Permilps),         Some(Permilps256)),
    ("PermuteVar",                             F64, Some(Permilpd),         Some(Permilpd256)),
    ("PermuteVar8x32",                         I32, None,                   Some(Permd256)),
    ("PermuteVar8x32",                         F32, None,                   Some(Permps256)),
    ("Shuffle",                                 I8, Some(Pshufb),           Some(Pshufb256)),
    // Tests of the signs of floats, or of all bits of integers.
    ("TestC",                                  F32, Some(Testcps),          Some(Testcps256)),
    ("TestC",                                  F64, Some(Testcpd),          Some(Testcpd256)),
    ("TestC",                                  ANY, Some(Ptestc),           Some(Ptestc256)),
    ("TestNotZAndNotC",                        F32, Some(Testnzcps),        Some(Testnzcps256)),
    ("TestNotZAndNotC",                        F64, Some(Testnzcpd),        Some(Testnzcpd256)),
    ("TestNotZAndNotC",                        ANY, Some(Ptestnzc),         Some(Ptestnzc256)),
    ("TestZ",                                  F32, Some(Testzps),          Some(Testzps256)),
    ("TestZ",                                  F64, Some(Testzpd),          Some(Testzpd256)),
    ("TestZ",                                  ANY, Some(Ptestz),           Some(Ptestz256)),
    // Memory under a mask.
    ("MaskLoad",                               I32, Some(PmaskmovdLoad),    Some(PmaskmovdLoad256)),
    ("MaskLoad",                               I64, Some(PmaskmovqLoad),    Some(PmaskmovqLoad256)),
    ("MaskLoad",                               F32, Some(MaskmovpsLoad),    Some(MaskmovpsLoad256)),
    ("MaskLoad",                               F64, Some(MaskmovpdLoad),    Some(MaskmovpdLoad256)),
    ("MaskMove",                                I8, Some(Maskmovdqu),       None),
    ("MaskStore",                              I32, Some(PmaskmovdStore),   Some(PmaskmovdStore256)),
    ("MaskStore",                              I64, Some(PmaskmovqStore),   Some(PmaskmovqStore256)),
    ("MaskStore",                              F32, Some(MaskmovpsStore),   Some(MaskmovpsStore256)),
    ("MaskStore",                              F64, Some(MaskmovpdStore),   Some(MaskmovpdStore256)),
    // Fences, and the hint for spinning.
    ("LoadFence",                              ANY, Some(Lfence),           None),
    ("MemoryFence",                            ANY, Some(Mfence),           None),
    ("Pause",                                  ANY, Some(Pause),            None),
    ("StoreFence",                             ANY, Some(Sfence),           None),
    // Cryptography.
    ("CarrylessMultiply",                      I64, Some(Pclmulqdq),        None),
    ("Decrypt",                                 I8, Some(Aesdec),           None),
    ("DecryptLast",                             I8, Some(Aesdeclast),       None),
    ("Encrypt",                                 I8, Some(Aesenc),           None),
    ("EncryptLast",                             I8, Some(Aesenclast),       None),
    ("InverseMixColumns",                       I8, Some(Aesimc),           None),
    ("KeygenAssist",                            I8, Some(Aeskeygenassist),  None),
];
