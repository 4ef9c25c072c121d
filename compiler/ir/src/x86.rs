//! The x86 instructions that have no portable meaning.

use strum::{Display, EnumString, VariantArray};

/// Each is named by Intel's mnemonic, without the `v` of its VEX form. A number at the end is the width, in bits, of
/// the widest vector or of the integers; without one, the vectors have 128 bits. The operands are those of Intel's C
/// intrinsic. A gather takes the old lanes, the address, the indexes, the mask and the scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[strum(serialize_all = "lowercase")]
#[rustfmt::skip]
pub enum X86 {
    Addsubps, Addsubps256, Addsubpd, Addsubpd256, Fmaddsubps, Fmaddsubps256, Fmaddsubpd, Fmaddsubpd256, Rcpps,
    Rcpps256, Rsqrtps, Rsqrtps256, Pavgb, Pavgb256, Pavgw, Pavgw256, Pmaddwd, Pmaddwd256, Pmulhw, Pmulhw256,
    Pmulhuw, Pmulhuw256, Psadbw, Psadbw256, Pmaddubsw, Pmaddubsw256, Pmulhrsw, Pmulhrsw256, Psignb, Psignb256,
    Psignw, Psignw256, Psignd, Psignd256, Phminposuw, Phaddw, Phaddw256, Phaddd, Phaddd256, Phaddsw, Phaddsw256,
    Phsubw, Phsubw256, Phsubd, Phsubd256, Phsubsw, Phsubsw256, Haddps, Haddps256, Haddpd, Haddpd256, Hsubps,
    Hsubps256, Hsubpd, Hsubpd256, Psllw, Psllw256, Pslld, Pslld256, Psllq, Psllq256, Psraw, Psraw256, Psrad,
    Psrad256, Psrlw, Psrlw256, Psrld, Psrld256, Psrlq, Psrlq256, Psllvd, Psllvd256, Psllvq, Psllvq256, Psravd,
    Psravd256, Psrlvd, Psrlvd256, Psrlvq, Psrlvq256, Cvtss2si, Cvtss2si64, Cvttss2si, Cvttss2si64, Cvtsd2si,
    Cvtsd2si64, Cvttsd2si, Cvttsd2si64, Cvtps2dq, Cvtps2dq256, Cvttps2dq, Cvttps2dq256, Cvtpd2dq, Cvtpd2dq256,
    Cvttpd2dq, Cvttpd2dq256, Cvtpd2ps, Cvtpd2ps256, Packsswb, Packsswb256, Packssdw, Packssdw256, Packuswb,
    Packuswb256, Packusdw, Packusdw256, Permilps, Permilps256, Permilpd, Permilpd256, Permd256, Permps256, Pshufb,
    Pshufb256, Testcps, Testcps256, Testcpd, Testcpd256, Ptestc, Ptestc256, Testnzcps, Testnzcps256, Testnzcpd,
    Testnzcpd256, Ptestnzc, Ptestnzc256, Testzps, Testzps256, Testzpd, Testzpd256, Ptestz, Ptestz256, PmaskmovdLoad,
    PmaskmovdStore, PmaskmovdLoad256, PmaskmovdStore256, PmaskmovqLoad, PmaskmovqStore, PmaskmovqLoad256,
    PmaskmovqStore256, MaskmovpsLoad, MaskmovpsStore, MaskmovpsLoad256, MaskmovpsStore256, MaskmovpdLoad,
    MaskmovpdStore, MaskmovpdLoad256, MaskmovpdStore256, Maskmovdqu, Lfence, Mfence, Sfence, Pause, Aesdec,
    Aesdeclast, Aesenc, Aesenclast, Aesimc, Bextr32, Bextr64, Bzhi32, Bzhi64, Pdep32, Pdep64, Pext32, Pext64,
    Crc32Of8, Crc32Of16, Crc32Of32, Crc32Of64, Dpps, Dppd, Dpps256, Mpsadbw, Mpsadbw256, Insertps, Pclmulqdq,
    Aeskeygenassist, Cmpps, Cmppd, Cmpps256, Cmppd256, Pgatherdd, Pgatherdd256, Pgatherdq, Pgatherdq256, Gatherdps,
    Gatherdps256, Gatherdpd, Gatherdpd256, Pgatherqd, Pgatherqd256, Pgatherqq, Pgatherqq256, Gatherqps,
    Gatherqps256, Gatherqpd, Gatherqpd256,
}

impl X86 {
    pub const ALL: &[X86] = X86::VARIANTS;
}
