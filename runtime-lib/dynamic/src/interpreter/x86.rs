//! The x86 instructions behind [`cilc_ir::MachineOp`], each as a function of its own.
//!
//! A function takes the operands of LLVM's intrinsic by the C convention, runs the real instruction and returns, so the
//! result is exact. An operand that is part of the encoding selects one of a row of such functions.

/// The distance between the functions of a row.
const STRIDE: usize = 8;

/// `last` is the last operand, if that is a constant.
pub fn find(name: &str, last: Option<u64>) -> Option<usize> {
    plain(name)
        .or_else(|| Some(with_immediate(name)? + STRIDE * usize::from(last? as u8)))
        .or_else(|| Some(gather(name)? + STRIDE * last?.checked_ilog2()? as usize))
}

/// Gives the address of the assembly for a name, between a common start and end.
macro_rules! look_up {
    ($name:expr, $start:literal, $end:literal, $($known:literal => $assembly:literal,)+) => {
        match $name {
            $($known => {
                #[unsafe(naked)]
                unsafe extern "C" fn code() {
                    std::arch::naked_asm!(concat!($start, $assembly, $end))
                }
                Some(code as *const () as usize)
            })+
            _ => None,
        }
    };
}

#[rustfmt::skip]
fn plain(name: &str) -> Option<usize> {
    look_up! { name, "", "; ret",
        // Arithmetic on floats.
        "sse3.addsub.ps"             => "addsubps xmm0, xmm1",
        "avx.addsub.ps.256"          => "vaddsubps ymm0, ymm0, ymm1",
        "sse3.addsub.pd"             => "addsubpd xmm0, xmm1",
        "avx.addsub.pd.256"          => "vaddsubpd ymm0, ymm0, ymm1",
        "fma.vfmaddsub.ps"           => "vfmaddsub132ps xmm0, xmm2, xmm1",
        "fma.vfmaddsub.ps.256"       => "vfmaddsub132ps ymm0, ymm2, ymm1",
        "fma.vfmaddsub.pd"           => "vfmaddsub132pd xmm0, xmm2, xmm1",
        "fma.vfmaddsub.pd.256"       => "vfmaddsub132pd ymm0, ymm2, ymm1",
        "sse.rcp.ps"                 => "rcpps xmm0, xmm0",
        "avx.rcp.ps.256"             => "vrcpps ymm0, ymm0",
        "sse.rsqrt.ps"               => "rsqrtps xmm0, xmm0",
        "avx.rsqrt.ps.256"           => "vrsqrtps ymm0, ymm0",
        // Arithmetic on integers.
        "sse2.pavg.b"                => "pavgb xmm0, xmm1",
        "avx2.pavg.b"                => "vpavgb ymm0, ymm0, ymm1",
        "sse2.pavg.w"                => "pavgw xmm0, xmm1",
        "avx2.pavg.w"                => "vpavgw ymm0, ymm0, ymm1",
        "sse2.pmadd.wd"              => "pmaddwd xmm0, xmm1",
        "avx2.pmadd.wd"              => "vpmaddwd ymm0, ymm0, ymm1",
        "sse2.pmulh.w"               => "pmulhw xmm0, xmm1",
        "avx2.pmulh.w"               => "vpmulhw ymm0, ymm0, ymm1",
        "sse2.pmulhu.w"              => "pmulhuw xmm0, xmm1",
        "avx2.pmulhu.w"              => "vpmulhuw ymm0, ymm0, ymm1",
        "sse2.psad.bw"               => "psadbw xmm0, xmm1",
        "avx2.psad.bw"               => "vpsadbw ymm0, ymm0, ymm1",
        "ssse3.pmadd.ub.sw.128"      => "pmaddubsw xmm0, xmm1",
        "avx2.pmadd.ub.sw"           => "vpmaddubsw ymm0, ymm0, ymm1",
        "ssse3.pmul.hr.sw.128"       => "pmulhrsw xmm0, xmm1",
        "avx2.pmul.hr.sw"            => "vpmulhrsw ymm0, ymm0, ymm1",
        "ssse3.psign.b.128"          => "psignb xmm0, xmm1",
        "avx2.psign.b"               => "vpsignb ymm0, ymm0, ymm1",
        "ssse3.psign.w.128"          => "psignw xmm0, xmm1",
        "avx2.psign.w"               => "vpsignw ymm0, ymm0, ymm1",
        "ssse3.psign.d.128"          => "psignd xmm0, xmm1",
        "avx2.psign.d"               => "vpsignd ymm0, ymm0, ymm1",
        "sse41.phminposuw"           => "phminposuw xmm0, xmm0",
        // Arithmetic on neighbouring lanes.
        "ssse3.phadd.w.128"          => "phaddw xmm0, xmm1",
        "avx2.phadd.w"               => "vphaddw ymm0, ymm0, ymm1",
        "ssse3.phadd.d.128"          => "phaddd xmm0, xmm1",
        "avx2.phadd.d"               => "vphaddd ymm0, ymm0, ymm1",
        "ssse3.phadd.sw.128"         => "phaddsw xmm0, xmm1",
        "avx2.phadd.sw"              => "vphaddsw ymm0, ymm0, ymm1",
        "ssse3.phsub.w.128"          => "phsubw xmm0, xmm1",
        "avx2.phsub.w"               => "vphsubw ymm0, ymm0, ymm1",
        "ssse3.phsub.d.128"          => "phsubd xmm0, xmm1",
        "avx2.phsub.d"               => "vphsubd ymm0, ymm0, ymm1",
        "ssse3.phsub.sw.128"         => "phsubsw xmm0, xmm1",
        "avx2.phsub.sw"              => "vphsubsw ymm0, ymm0, ymm1",
        "sse3.hadd.ps"               => "haddps xmm0, xmm1",
        "avx.hadd.ps.256"            => "vhaddps ymm0, ymm0, ymm1",
        "sse3.hadd.pd"               => "haddpd xmm0, xmm1",
        "avx.hadd.pd.256"            => "vhaddpd ymm0, ymm0, ymm1",
        "sse3.hsub.ps"               => "hsubps xmm0, xmm1",
        "avx.hsub.ps.256"            => "vhsubps ymm0, ymm0, ymm1",
        "sse3.hsub.pd"               => "hsubpd xmm0, xmm1",
        "avx.hsub.pd.256"            => "vhsubpd ymm0, ymm0, ymm1",
        // Shifts.
        "sse2.psll.w"                => "psllw xmm0, xmm1",
        "avx2.psll.w"                => "vpsllw ymm0, ymm0, xmm1",
        "sse2.psll.d"                => "pslld xmm0, xmm1",
        "avx2.psll.d"                => "vpslld ymm0, ymm0, xmm1",
        "sse2.psll.q"                => "psllq xmm0, xmm1",
        "avx2.psll.q"                => "vpsllq ymm0, ymm0, xmm1",
        "sse2.psra.w"                => "psraw xmm0, xmm1",
        "avx2.psra.w"                => "vpsraw ymm0, ymm0, xmm1",
        "sse2.psra.d"                => "psrad xmm0, xmm1",
        "avx2.psra.d"                => "vpsrad ymm0, ymm0, xmm1",
        "sse2.psrl.w"                => "psrlw xmm0, xmm1",
        "avx2.psrl.w"                => "vpsrlw ymm0, ymm0, xmm1",
        "sse2.psrl.d"                => "psrld xmm0, xmm1",
        "avx2.psrl.d"                => "vpsrld ymm0, ymm0, xmm1",
        "sse2.psrl.q"                => "psrlq xmm0, xmm1",
        "avx2.psrl.q"                => "vpsrlq ymm0, ymm0, xmm1",
        "avx2.psllv.d"               => "vpsllvd xmm0, xmm0, xmm1",
        "avx2.psllv.d.256"           => "vpsllvd ymm0, ymm0, ymm1",
        "avx2.psllv.q"               => "vpsllvq xmm0, xmm0, xmm1",
        "avx2.psllv.q.256"           => "vpsllvq ymm0, ymm0, ymm1",
        "avx2.psrav.d"               => "vpsravd xmm0, xmm0, xmm1",
        "avx2.psrav.d.256"           => "vpsravd ymm0, ymm0, ymm1",
        "avx2.psrlv.d"               => "vpsrlvd xmm0, xmm0, xmm1",
        "avx2.psrlv.d.256"           => "vpsrlvd ymm0, ymm0, ymm1",
        "avx2.psrlv.q"               => "vpsrlvq xmm0, xmm0, xmm1",
        "avx2.psrlv.q.256"           => "vpsrlvq ymm0, ymm0, ymm1",
        // Conversions.
        "sse.cvtss2si"               => "cvtss2si eax, xmm0",
        "sse.cvtss2si64"             => "cvtss2si rax, xmm0",
        "sse.cvttss2si"              => "cvttss2si eax, xmm0",
        "sse.cvttss2si64"            => "cvttss2si rax, xmm0",
        "sse2.cvtsd2si"              => "cvtsd2si eax, xmm0",
        "sse2.cvtsd2si64"            => "cvtsd2si rax, xmm0",
        "sse2.cvttsd2si"             => "cvttsd2si eax, xmm0",
        "sse2.cvttsd2si64"           => "cvttsd2si rax, xmm0",
        "sse2.cvtps2dq"              => "cvtps2dq xmm0, xmm0",
        "avx.cvt.ps2dq.256"          => "vcvtps2dq ymm0, ymm0",
        "sse2.cvttps2dq"             => "cvttps2dq xmm0, xmm0",
        "avx.cvtt.ps2dq.256"         => "vcvttps2dq ymm0, ymm0",
        "sse2.cvtpd2dq"              => "cvtpd2dq xmm0, xmm0",
        "avx.cvt.pd2dq.256"          => "vcvtpd2dq xmm0, ymm0",
        "sse2.cvttpd2dq"             => "cvttpd2dq xmm0, xmm0",
        "avx.cvtt.pd2dq.256"         => "vcvttpd2dq xmm0, ymm0",
        "sse2.cvtpd2ps"              => "cvtpd2ps xmm0, xmm0",
        "avx.cvt.pd2.ps.256"         => "vcvtpd2ps xmm0, ymm0",
        "sse2.packsswb.128"          => "packsswb xmm0, xmm1",
        "avx2.packsswb"              => "vpacksswb ymm0, ymm0, ymm1",
        "sse2.packssdw.128"          => "packssdw xmm0, xmm1",
        "avx2.packssdw"              => "vpackssdw ymm0, ymm0, ymm1",
        "sse2.packuswb.128"          => "packuswb xmm0, xmm1",
        "avx2.packuswb"              => "vpackuswb ymm0, ymm0, ymm1",
        "sse41.packusdw"             => "packusdw xmm0, xmm1",
        "avx2.packusdw"              => "vpackusdw ymm0, ymm0, ymm1",
        // Moves between lanes.
        "avx.vpermilvar.ps"          => "vpermilps xmm0, xmm0, xmm1",
        "avx.vpermilvar.ps.256"      => "vpermilps ymm0, ymm0, ymm1",
        "avx.vpermilvar.pd"          => "vpermilpd xmm0, xmm0, xmm1",
        "avx.vpermilvar.pd.256"      => "vpermilpd ymm0, ymm0, ymm1",
        "avx2.permd"                 => "vpermd ymm0, ymm1, ymm0",
        "avx2.permps"                => "vpermps ymm0, ymm1, ymm0",
        "ssse3.pshuf.b.128"          => "pshufb xmm0, xmm1",
        "avx2.pshuf.b"               => "vpshufb ymm0, ymm0, ymm1",
        // Tests.
        "avx.vtestc.ps"              => "vtestps xmm0, xmm1; setc al; movzx eax, al",
        "avx.vtestc.ps.256"          => "vtestps ymm0, ymm1; setc al; movzx eax, al",
        "avx.vtestc.pd"              => "vtestpd xmm0, xmm1; setc al; movzx eax, al",
        "avx.vtestc.pd.256"          => "vtestpd ymm0, ymm1; setc al; movzx eax, al",
        "sse41.ptestc"               => "ptest xmm0, xmm1; setc al; movzx eax, al",
        "avx.ptestc.256"             => "vptest ymm0, ymm1; setc al; movzx eax, al",
        "avx.vtestnzc.ps"            => "vtestps xmm0, xmm1; seta al; movzx eax, al",
        "avx.vtestnzc.ps.256"        => "vtestps ymm0, ymm1; seta al; movzx eax, al",
        "avx.vtestnzc.pd"            => "vtestpd xmm0, xmm1; seta al; movzx eax, al",
        "avx.vtestnzc.pd.256"        => "vtestpd ymm0, ymm1; seta al; movzx eax, al",
        "sse41.ptestnzc"             => "ptest xmm0, xmm1; seta al; movzx eax, al",
        "avx.ptestnzc.256"           => "vptest ymm0, ymm1; seta al; movzx eax, al",
        "avx.vtestz.ps"              => "vtestps xmm0, xmm1; setz al; movzx eax, al",
        "avx.vtestz.ps.256"          => "vtestps ymm0, ymm1; setz al; movzx eax, al",
        "avx.vtestz.pd"              => "vtestpd xmm0, xmm1; setz al; movzx eax, al",
        "avx.vtestz.pd.256"          => "vtestpd ymm0, ymm1; setz al; movzx eax, al",
        "sse41.ptestz"               => "ptest xmm0, xmm1; setz al; movzx eax, al",
        "avx.ptestz.256"             => "vptest ymm0, ymm1; setz al; movzx eax, al",
        // Memory under a mask.
        "avx2.maskload.d"            => "vpmaskmovd xmm0, xmm0, [rdi]",
        "avx2.maskstore.d"           => "vpmaskmovd [rdi], xmm0, xmm1",
        "avx2.maskload.d.256"        => "vpmaskmovd ymm0, ymm0, [rdi]",
        "avx2.maskstore.d.256"       => "vpmaskmovd [rdi], ymm0, ymm1",
        "avx2.maskload.q"            => "vpmaskmovq xmm0, xmm0, [rdi]",
        "avx2.maskstore.q"           => "vpmaskmovq [rdi], xmm0, xmm1",
        "avx2.maskload.q.256"        => "vpmaskmovq ymm0, ymm0, [rdi]",
        "avx2.maskstore.q.256"       => "vpmaskmovq [rdi], ymm0, ymm1",
        "avx.maskload.ps"            => "vmaskmovps xmm0, xmm0, [rdi]",
        "avx.maskstore.ps"           => "vmaskmovps [rdi], xmm0, xmm1",
        "avx.maskload.ps.256"        => "vmaskmovps ymm0, ymm0, [rdi]",
        "avx.maskstore.ps.256"       => "vmaskmovps [rdi], ymm0, ymm1",
        "avx.maskload.pd"            => "vmaskmovpd xmm0, xmm0, [rdi]",
        "avx.maskstore.pd"           => "vmaskmovpd [rdi], xmm0, xmm1",
        "avx.maskload.pd.256"        => "vmaskmovpd ymm0, ymm0, [rdi]",
        "avx.maskstore.pd.256"       => "vmaskmovpd [rdi], ymm0, ymm1",
        "sse2.maskmov.dqu"           => "maskmovdqu xmm0, xmm1",
        // Fences, and the hint for spinning.
        "sse2.lfence"                => "lfence",
        "sse2.mfence"                => "mfence",
        "sse.sfence"                 => "sfence",
        "sse2.pause"                 => "pause",
        // Cryptography.
        "aesni.aesdec"               => "aesdec xmm0, xmm1",
        "aesni.aesdeclast"           => "aesdeclast xmm0, xmm1",
        "aesni.aesenc"               => "aesenc xmm0, xmm1",
        "aesni.aesenclast"           => "aesenclast xmm0, xmm1",
        "aesni.aesimc"               => "aesimc xmm0, xmm0",
        // The general registers.
        "bmi.bextr.32"               => "bextr eax, edi, esi",
        "bmi.bextr.64"               => "bextr rax, rdi, rsi",
        "bmi.bzhi.32"                => "bzhi eax, edi, esi",
        "bmi.bzhi.64"                => "bzhi rax, rdi, rsi",
        "bmi.pdep.32"                => "pdep eax, edi, esi",
        "bmi.pdep.64"                => "pdep rax, rdi, rsi",
        "bmi.pext.32"                => "pext eax, edi, esi",
        "bmi.pext.64"                => "pext rax, rdi, rsi",
        "sse42.crc32.32.8"           => "mov eax, edi; crc32 eax, sil",
        "sse42.crc32.32.16"          => "mov eax, edi; crc32 eax, si",
        "sse42.crc32.32.32"          => "mov eax, edi; crc32 eax, esi",
        "sse42.crc32.64.64"          => "mov rax, rdi; crc32 rax, rsi",
    }
}

#[rustfmt::skip]
fn with_immediate(name: &str) -> Option<usize> {
    look_up! { name, ".rept 256\n 3: ", ", \\+; ret; .org 3b + 8\n.endr",
        "sse41.dpps"                 => "dpps xmm0, xmm1",
        "sse41.dppd"                 => "dppd xmm0, xmm1",
        "avx.dp.ps.256"              => "vdpps ymm0, ymm0, ymm1",
        "sse41.mpsadbw"              => "mpsadbw xmm0, xmm1",
        "avx2.mpsadbw"               => "vmpsadbw ymm0, ymm0, ymm1",
        "sse41.insertps"             => "insertps xmm0, xmm1",
        "pclmulqdq"                  => "pclmulqdq xmm0, xmm1",
        "aesni.aeskeygenassist"      => "aeskeygenassist xmm0, xmm0",
        // Only `Avx.Compare` gives these, and most of its modes need that encoding.
        "sse.cmp.ps"                 => "vcmpps xmm0, xmm0, xmm1",
        "sse2.cmp.pd"                => "vcmppd xmm0, xmm0, xmm1",
        "avx.cmp.ps.256"             => "vcmpps ymm0, ymm0, ymm1",
        "avx.cmp.pd.256"             => "vcmppd ymm0, ymm0, ymm1",
    }
}

#[rustfmt::skip]
fn gather(name: &str) -> Option<usize> {
    look_up! { name, ".irp scale, 1, 2, 4, 8\n 3: ", "; ret; .org 3b + 8\n.endr",
        "avx2.gather.d.d"            => "vpgatherdd xmm0, [rdi + xmm1 * \\scale], xmm2",
        "avx2.gather.d.d.256"        => "vpgatherdd ymm0, [rdi + ymm1 * \\scale], ymm2",
        "avx2.gather.d.q"            => "vpgatherdq xmm0, [rdi + xmm1 * \\scale], xmm2",
        "avx2.gather.d.q.256"        => "vpgatherdq ymm0, [rdi + xmm1 * \\scale], ymm2",
        "avx2.gather.d.ps"           => "vgatherdps xmm0, [rdi + xmm1 * \\scale], xmm2",
        "avx2.gather.d.ps.256"       => "vgatherdps ymm0, [rdi + ymm1 * \\scale], ymm2",
        "avx2.gather.d.pd"           => "vgatherdpd xmm0, [rdi + xmm1 * \\scale], xmm2",
        "avx2.gather.d.pd.256"       => "vgatherdpd ymm0, [rdi + xmm1 * \\scale], ymm2",
        "avx2.gather.q.d"            => "vpgatherqd xmm0, [rdi + xmm1 * \\scale], xmm2",
        "avx2.gather.q.d.256"        => "vpgatherqd xmm0, [rdi + ymm1 * \\scale], xmm2",
        "avx2.gather.q.q"            => "vpgatherqq xmm0, [rdi + xmm1 * \\scale], xmm2",
        "avx2.gather.q.q.256"        => "vpgatherqq ymm0, [rdi + ymm1 * \\scale], ymm2",
        "avx2.gather.q.ps"           => "vgatherqps xmm0, [rdi + xmm1 * \\scale], xmm2",
        "avx2.gather.q.ps.256"       => "vgatherqps xmm0, [rdi + ymm1 * \\scale], xmm2",
        "avx2.gather.q.pd"           => "vgatherqpd xmm0, [rdi + xmm1 * \\scale], xmm2",
        "avx2.gather.q.pd.256"       => "vgatherqpd ymm0, [rdi + ymm1 * \\scale], ymm2",
    }
}
