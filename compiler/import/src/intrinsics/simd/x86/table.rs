//! The methods that are one of LLVM's x86 intrinsics, with the same operands in the same order.

use cilc_ir::Ty;

/// A method; the lanes of its first vector; and the intrinsic for a vector of 128 and of 256 bits.
type Row = (&'static str, Lanes, &'static str, &'static str);

/// `None` stands for whatever lanes the rows above it leave.
type Lanes = Option<Ty>;

const ANY: Lanes = None;
const I8: Lanes = Some(Ty::I8);
const I16: Lanes = Some(Ty::I16);
const I32: Lanes = Some(Ty::I32);
const I64: Lanes = Some(Ty::I64);
const F32: Lanes = Some(Ty::F32);
const F64: Lanes = Some(Ty::F64);

/// The method has no overload of this width.
const NONE: &str = "";

/// The intrinsic for a method whose first vector has this type.
pub fn find(method: &str, vector: Ty) -> Option<&'static str> {
    let fits = |&&(name, lanes, ..): &&Row| name == method && lanes.is_none_or(|lane| lane == vector.lane());
    let &(_, _, narrow, wide) = INSTRUCTIONS.iter().find(fits)?;
    Some(if vector.size() == 32 { wide } else { narrow }).filter(|&name| name != NONE)
}

#[rustfmt::skip]
const INSTRUCTIONS: &[Row] = &[
    // Arithmetic on floats.
    ("AddSubtract",                            F32, "sse3.addsub.ps",            "avx.addsub.ps.256"),
    ("AddSubtract",                            F64, "sse3.addsub.pd",            "avx.addsub.pd.256"),
    ("Compare",                                F32, "sse.cmp.ps",                "avx.cmp.ps.256"),
    ("Compare",                                F64, "sse2.cmp.pd",               "avx.cmp.pd.256"),
    ("DotProduct",                             F32, "sse41.dpps",                "avx.dp.ps.256"),
    ("DotProduct",                             F64, "sse41.dppd",                NONE),
    ("MultiplyAddSubtract",                    F32, "fma.vfmaddsub.ps",          "fma.vfmaddsub.ps.256"),
    ("MultiplyAddSubtract",                    F64, "fma.vfmaddsub.pd",          "fma.vfmaddsub.pd.256"),
    ("Reciprocal",                             F32, "sse.rcp.ps",                "avx.rcp.ps.256"),
    ("ReciprocalSqrt",                         F32, "sse.rsqrt.ps",              "avx.rsqrt.ps.256"),
    // Arithmetic on integers.
    ("Average",                                 I8, "sse2.pavg.b",               "avx2.pavg.b"),
    ("Average",                                I16, "sse2.pavg.w",               "avx2.pavg.w"),
    ("MinHorizontal",                          I16, "sse41.phminposuw",          NONE),
    ("MultipleSumAbsoluteDifferences",          I8, "sse41.mpsadbw",             "avx2.mpsadbw"),
    ("MultiplyAddAdjacent",                     I8, "ssse3.pmadd.ub.sw.128",     "avx2.pmadd.ub.sw"),
    ("MultiplyAddAdjacent",                    I16, "sse2.pmadd.wd",             "avx2.pmadd.wd"),
    ("MultiplyHighRoundScale",                 I16, "ssse3.pmul.hr.sw.128",      "avx2.pmul.hr.sw"),
    ("Sign",                                    I8, "ssse3.psign.b.128",         "avx2.psign.b"),
    ("Sign",                                   I16, "ssse3.psign.w.128",         "avx2.psign.w"),
    ("Sign",                                   I32, "ssse3.psign.d.128",         "avx2.psign.d"),
    ("SumAbsoluteDifferences",                  I8, "sse2.psad.bw",              "avx2.psad.bw"),
    // Arithmetic on neighbouring lanes.
    ("HorizontalAdd",                          I16, "ssse3.phadd.w.128",         "avx2.phadd.w"),
    ("HorizontalAdd",                          I32, "ssse3.phadd.d.128",         "avx2.phadd.d"),
    ("HorizontalAdd",                          F32, "sse3.hadd.ps",              "avx.hadd.ps.256"),
    ("HorizontalAdd",                          F64, "sse3.hadd.pd",              "avx.hadd.pd.256"),
    ("HorizontalAddSaturate",                  I16, "ssse3.phadd.sw.128",        "avx2.phadd.sw"),
    ("HorizontalSubtract",                     I16, "ssse3.phsub.w.128",         "avx2.phsub.w"),
    ("HorizontalSubtract",                     I32, "ssse3.phsub.d.128",         "avx2.phsub.d"),
    ("HorizontalSubtract",                     F32, "sse3.hsub.ps",              "avx.hsub.ps.256"),
    ("HorizontalSubtract",                     F64, "sse3.hsub.pd",              "avx.hsub.pd.256"),
    ("HorizontalSubtractSaturate",             I16, "ssse3.phsub.sw.128",        "avx2.phsub.sw"),
    // Shifts, whose counts may exceed the width of a lane.
    ("ShiftLeftLogical",                       I16, "sse2.psll.w",               "avx2.psll.w"),
    ("ShiftLeftLogical",                       I32, "sse2.psll.d",               "avx2.psll.d"),
    ("ShiftLeftLogical",                       I64, "sse2.psll.q",               "avx2.psll.q"),
    ("ShiftLeftLogicalVariable",               I32, "avx2.psllv.d",              "avx2.psllv.d.256"),
    ("ShiftLeftLogicalVariable",               I64, "avx2.psllv.q",              "avx2.psllv.q.256"),
    ("ShiftRightArithmetic",                   I16, "sse2.psra.w",               "avx2.psra.w"),
    ("ShiftRightArithmetic",                   I32, "sse2.psra.d",               "avx2.psra.d"),
    ("ShiftRightArithmeticVariable",           I32, "avx2.psrav.d",              "avx2.psrav.d.256"),
    ("ShiftRightLogical",                      I16, "sse2.psrl.w",               "avx2.psrl.w"),
    ("ShiftRightLogical",                      I32, "sse2.psrl.d",               "avx2.psrl.d"),
    ("ShiftRightLogical",                      I64, "sse2.psrl.q",               "avx2.psrl.q"),
    ("ShiftRightLogicalVariable",              I32, "avx2.psrlv.d",              "avx2.psrlv.d.256"),
    ("ShiftRightLogicalVariable",              I64, "avx2.psrlv.q",              "avx2.psrlv.q.256"),
    // Conversions, which give the lowest integer for what is out of range.
    ("ConvertToInt32",                         F32, "sse.cvtss2si",              NONE),
    ("ConvertToInt32",                         F64, "sse2.cvtsd2si",             NONE),
    ("ConvertToInt32WithTruncation",           F32, "sse.cvttss2si",             NONE),
    ("ConvertToInt32WithTruncation",           F64, "sse2.cvttsd2si",            NONE),
    ("ConvertToInt64",                         F32, "sse.cvtss2si64",            NONE),
    ("ConvertToInt64",                         F64, "sse2.cvtsd2si64",           NONE),
    ("ConvertToInt64WithTruncation",           F32, "sse.cvttss2si64",           NONE),
    ("ConvertToInt64WithTruncation",           F64, "sse2.cvttsd2si64",          NONE),
    ("ConvertToVector128Int32",                F32, "sse2.cvtps2dq",             NONE),
    ("ConvertToVector128Int32",                F64, "sse2.cvtpd2dq",             "avx.cvt.pd2dq.256"),
    ("ConvertToVector128Int32WithTruncation",  F32, "sse2.cvttps2dq",            NONE),
    ("ConvertToVector128Int32WithTruncation",  F64, "sse2.cvttpd2dq",            "avx.cvtt.pd2dq.256"),
    ("ConvertToVector128Single",               F64, "sse2.cvtpd2ps",             "avx.cvt.pd2.ps.256"),
    ("ConvertToVector256Int32",                F32, NONE,                        "avx.cvt.ps2dq.256"),
    ("ConvertToVector256Int32WithTruncation",  F32, NONE,                        "avx.cvtt.ps2dq.256"),
    ("PackSignedSaturate",                     I16, "sse2.packsswb.128",         "avx2.packsswb"),
    ("PackSignedSaturate",                     I32, "sse2.packssdw.128",         "avx2.packssdw"),
    ("PackUnsignedSaturate",                   I16, "sse2.packuswb.128",         "avx2.packuswb"),
    ("PackUnsignedSaturate",                   I32, "sse41.packusdw",            "avx2.packusdw"),
    // Moves between lanes.
    ("Insert",                                 F32, "sse41.insertps",            NONE),
    ("PermuteVar",                             F32, "avx.vpermilvar.ps",         "avx.vpermilvar.ps.256"),
    ("PermuteVar",                             F64, "avx.vpermilvar.pd",         "avx.vpermilvar.pd.256"),
    ("PermuteVar8x32",                         I32, NONE,                        "avx2.permd"),
    ("PermuteVar8x32",                         F32, NONE,                        "avx2.permps"),
    ("Shuffle",                                 I8, "ssse3.pshuf.b.128",         "avx2.pshuf.b"),
    // Tests of the signs of floats, or of all bits of integers.
    ("TestC",                                  F32, "avx.vtestc.ps",             "avx.vtestc.ps.256"),
    ("TestC",                                  F64, "avx.vtestc.pd",             "avx.vtestc.pd.256"),
    ("TestC",                                  ANY, "sse41.ptestc",              "avx.ptestc.256"),
    ("TestNotZAndNotC",                        F32, "avx.vtestnzc.ps",           "avx.vtestnzc.ps.256"),
    ("TestNotZAndNotC",                        F64, "avx.vtestnzc.pd",           "avx.vtestnzc.pd.256"),
    ("TestNotZAndNotC",                        ANY, "sse41.ptestnzc",            "avx.ptestnzc.256"),
    ("TestZ",                                  F32, "avx.vtestz.ps",             "avx.vtestz.ps.256"),
    ("TestZ",                                  F64, "avx.vtestz.pd",             "avx.vtestz.pd.256"),
    ("TestZ",                                  ANY, "sse41.ptestz",              "avx.ptestz.256"),
    // Memory under a mask.
    ("MaskLoad",                               I32, "avx2.maskload.d",           "avx2.maskload.d.256"),
    ("MaskLoad",                               I64, "avx2.maskload.q",           "avx2.maskload.q.256"),
    ("MaskLoad",                               F32, "avx.maskload.ps",           "avx.maskload.ps.256"),
    ("MaskLoad",                               F64, "avx.maskload.pd",           "avx.maskload.pd.256"),
    ("MaskMove",                                I8, "sse2.maskmov.dqu",          NONE),
    ("MaskStore",                              I32, "avx2.maskstore.d",          "avx2.maskstore.d.256"),
    ("MaskStore",                              I64, "avx2.maskstore.q",          "avx2.maskstore.q.256"),
    ("MaskStore",                              F32, "avx.maskstore.ps",          "avx.maskstore.ps.256"),
    ("MaskStore",                              F64, "avx.maskstore.pd",          "avx.maskstore.pd.256"),
    // Fences, and the hint for spinning.
    ("LoadFence",                              ANY, "sse2.lfence",               NONE),
    ("MemoryFence",                            ANY, "sse2.mfence",               NONE),
    ("Pause",                                  ANY, "sse2.pause",                NONE),
    ("StoreFence",                             ANY, "sse.sfence",                NONE),
    // Cryptography.
    ("CarrylessMultiply",                      I64, "pclmulqdq",                 NONE),
    ("Decrypt",                                 I8, "aesni.aesdec",              NONE),
    ("DecryptLast",                             I8, "aesni.aesdeclast",          NONE),
    ("Encrypt",                                 I8, "aesni.aesenc",              NONE),
    ("EncryptLast",                             I8, "aesni.aesenclast",          NONE),
    ("InverseMixColumns",                       I8, "aesni.aesimc",              NONE),
    ("KeygenAssist",                            I8, "aesni.aeskeygenassist",     NONE),
];
