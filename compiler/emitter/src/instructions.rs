//! The rarer x86 instructions behind [`cilc_ir::MachineOp`], each as a function of its own.
//!
//! A function takes the operands of the IR's instruction by the C convention, runs the real instruction and returns, so the
//! result is exact. An operand that is part of the encoding selects one of a row of such functions.

use cilc_ir::X86;

/// The distance between the functions of a row.
const STRIDE: usize = 8;

/// `last` is the last operand, if that is a constant.
pub fn find(instruction: X86, last: Option<u64>) -> Option<usize> {
    plain(instruction)
        .or_else(|| Some(with_immediate(instruction)? + STRIDE * usize::from(last? as u8)))
        .or_else(|| Some(gather(instruction)? + STRIDE * last?.checked_ilog2()? as usize))
}

/// Gives the address of the assembly for an instruction, between a common start and end.
macro_rules! look_up {
    ($instruction:expr, $start:literal, $end:literal, $($known:ident => $assembly:literal,)+) => {
        match $instruction {
            $(X86::$known => {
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
fn plain(instruction: X86) -> Option<usize> {
    look_up! { instruction, "", "; ret",
        // Arithmetic on floats.
        Addsubps        => "addsubps xmm0, xmm1",
        Addsubps256     => "vaddsubps ymm0, ymm0, ymm1",
        Addsubpd        => "addsubpd xmm0, xmm1",
        Addsubpd256     => "vaddsubpd ymm0, ymm0, ymm1",
        Fmaddsubps      => "vfmaddsub132ps xmm0, xmm2, xmm1",
        Fmaddsubps256   => "vfmaddsub132ps ymm0, ymm2, ymm1",
        Fmaddsubpd      => "vfmaddsub132pd xmm0, xmm2, xmm1",
        Fmaddsubpd256   => "vfmaddsub132pd ymm0, ymm2, ymm1",
        Rcpps           => "rcpps xmm0, xmm0",
        Rcpps256        => "vrcpps ymm0, ymm0",
        Rsqrtps         => "rsqrtps xmm0, xmm0",
        Rsqrtps256      => "vrsqrtps ymm0, ymm0",
        // Arithmetic on integers.
        Psignb          => "psignb xmm0, xmm1",
        Psignb256       => "vpsignb ymm0, ymm0, ymm1",
        Psignw          => "psignw xmm0, xmm1",
        Psignw256       => "vpsignw ymm0, ymm0, ymm1",
        Psignd          => "psignd xmm0, xmm1",
        Psignd256       => "vpsignd ymm0, ymm0, ymm1",
        Phminposuw      => "phminposuw xmm0, xmm0",
        // Arithmetic on neighbouring lanes.
        Phaddw          => "phaddw xmm0, xmm1",
        Phaddw256       => "vphaddw ymm0, ymm0, ymm1",
        Phaddd          => "phaddd xmm0, xmm1",
        Phaddd256       => "vphaddd ymm0, ymm0, ymm1",
        Phaddsw         => "phaddsw xmm0, xmm1",
        Phaddsw256      => "vphaddsw ymm0, ymm0, ymm1",
        Phsubw          => "phsubw xmm0, xmm1",
        Phsubw256       => "vphsubw ymm0, ymm0, ymm1",
        Phsubd          => "phsubd xmm0, xmm1",
        Phsubd256       => "vphsubd ymm0, ymm0, ymm1",
        Phsubsw         => "phsubsw xmm0, xmm1",
        Phsubsw256      => "vphsubsw ymm0, ymm0, ymm1",
        Haddps          => "haddps xmm0, xmm1",
        Haddps256       => "vhaddps ymm0, ymm0, ymm1",
        Haddpd          => "haddpd xmm0, xmm1",
        Haddpd256       => "vhaddpd ymm0, ymm0, ymm1",
        Hsubps          => "hsubps xmm0, xmm1",
        Hsubps256       => "vhsubps ymm0, ymm0, ymm1",
        Hsubpd          => "hsubpd xmm0, xmm1",
        Hsubpd256       => "vhsubpd ymm0, ymm0, ymm1",
        // Shifts.
        Psllw           => "psllw xmm0, xmm1",
        Psllw256        => "vpsllw ymm0, ymm0, xmm1",
        Pslld           => "pslld xmm0, xmm1",
        Pslld256        => "vpslld ymm0, ymm0, xmm1",
        Psllq           => "psllq xmm0, xmm1",
        Psllq256        => "vpsllq ymm0, ymm0, xmm1",
        Psraw           => "psraw xmm0, xmm1",
        Psraw256        => "vpsraw ymm0, ymm0, xmm1",
        Psrad           => "psrad xmm0, xmm1",
        Psrad256        => "vpsrad ymm0, ymm0, xmm1",
        Psrlw           => "psrlw xmm0, xmm1",
        Psrlw256        => "vpsrlw ymm0, ymm0, xmm1",
        Psrld           => "psrld xmm0, xmm1",
        Psrld256        => "vpsrld ymm0, ymm0, xmm1",
        Psrlq           => "psrlq xmm0, xmm1",
        Psrlq256        => "vpsrlq ymm0, ymm0, xmm1",
        Psllvd          => "vpsllvd xmm0, xmm0, xmm1",
        Psllvd256       => "vpsllvd ymm0, ymm0, ymm1",
        Psllvq          => "vpsllvq xmm0, xmm0, xmm1",
        Psllvq256       => "vpsllvq ymm0, ymm0, ymm1",
        Psravd          => "vpsravd xmm0, xmm0, xmm1",
        Psravd256       => "vpsravd ymm0, ymm0, ymm1",
        Psrlvd          => "vpsrlvd xmm0, xmm0, xmm1",
        Psrlvd256       => "vpsrlvd ymm0, ymm0, ymm1",
        Psrlvq          => "vpsrlvq xmm0, xmm0, xmm1",
        Psrlvq256       => "vpsrlvq ymm0, ymm0, ymm1",
        // Conversions.
        Cvtss2si        => "cvtss2si eax, xmm0",
        Cvtss2si64      => "cvtss2si rax, xmm0",
        Cvttss2si       => "cvttss2si eax, xmm0",
        Cvttss2si64     => "cvttss2si rax, xmm0",
        Cvtsd2si        => "cvtsd2si eax, xmm0",
        Cvtsd2si64      => "cvtsd2si rax, xmm0",
        Cvttsd2si       => "cvttsd2si eax, xmm0",
        Cvttsd2si64     => "cvttsd2si rax, xmm0",
        Cvtps2dq        => "cvtps2dq xmm0, xmm0",
        Cvtps2dq256     => "vcvtps2dq ymm0, ymm0",
        Cvttps2dq       => "cvttps2dq xmm0, xmm0",
        Cvttps2dq256    => "vcvttps2dq ymm0, ymm0",
        Cvtpd2dq        => "cvtpd2dq xmm0, xmm0",
        Cvtpd2dq256     => "vcvtpd2dq xmm0, ymm0",
        Cvttpd2dq       => "cvttpd2dq xmm0, xmm0",
        Cvttpd2dq256    => "vcvttpd2dq xmm0, ymm0",
        Cvtpd2ps        => "cvtpd2ps xmm0, xmm0",
        Cvtpd2ps256     => "vcvtpd2ps xmm0, ymm0",
        // Moves between lanes.
        Permilps        => "vpermilps xmm0, xmm0, xmm1",
        Permilps256     => "vpermilps ymm0, ymm0, ymm1",
        Permilpd        => "vpermilpd xmm0, xmm0, xmm1",
        Permilpd256     => "vpermilpd ymm0, ymm0, ymm1",
        Permd256        => "vpermd ymm0, ymm1, ymm0",
        Permps256       => "vpermps ymm0, ymm1, ymm0",
        // Tests.
        Testcps         => "vtestps xmm0, xmm1; setc al; movzx eax, al",
        Testcps256      => "vtestps ymm0, ymm1; setc al; movzx eax, al",
        Testcpd         => "vtestpd xmm0, xmm1; setc al; movzx eax, al",
        Testcpd256      => "vtestpd ymm0, ymm1; setc al; movzx eax, al",
        Ptestc          => "ptest xmm0, xmm1; setc al; movzx eax, al",
        Ptestc256       => "vptest ymm0, ymm1; setc al; movzx eax, al",
        Testnzcps       => "vtestps xmm0, xmm1; seta al; movzx eax, al",
        Testnzcps256    => "vtestps ymm0, ymm1; seta al; movzx eax, al",
        Testnzcpd       => "vtestpd xmm0, xmm1; seta al; movzx eax, al",
        Testnzcpd256    => "vtestpd ymm0, ymm1; seta al; movzx eax, al",
        Ptestnzc        => "ptest xmm0, xmm1; seta al; movzx eax, al",
        Ptestnzc256     => "vptest ymm0, ymm1; seta al; movzx eax, al",
        Testzps         => "vtestps xmm0, xmm1; setz al; movzx eax, al",
        Testzps256      => "vtestps ymm0, ymm1; setz al; movzx eax, al",
        Testzpd         => "vtestpd xmm0, xmm1; setz al; movzx eax, al",
        Testzpd256      => "vtestpd ymm0, ymm1; setz al; movzx eax, al",
        Ptestz          => "ptest xmm0, xmm1; setz al; movzx eax, al",
        Ptestz256       => "vptest ymm0, ymm1; setz al; movzx eax, al",
        // Memory under a mask.
        PmaskmovdLoad   => "vpmaskmovd xmm0, xmm0, [rdi]",
        PmaskmovdStore  => "vpmaskmovd [rdi], xmm0, xmm1",
        PmaskmovdLoad256=> "vpmaskmovd ymm0, ymm0, [rdi]",
        PmaskmovdStore256=> "vpmaskmovd [rdi], ymm0, ymm1",
        PmaskmovqLoad   => "vpmaskmovq xmm0, xmm0, [rdi]",
        PmaskmovqStore  => "vpmaskmovq [rdi], xmm0, xmm1",
        PmaskmovqLoad256=> "vpmaskmovq ymm0, ymm0, [rdi]",
        PmaskmovqStore256=> "vpmaskmovq [rdi], ymm0, ymm1",
        MaskmovpsLoad   => "vmaskmovps xmm0, xmm0, [rdi]",
        MaskmovpsStore  => "vmaskmovps [rdi], xmm0, xmm1",
        MaskmovpsLoad256=> "vmaskmovps ymm0, ymm0, [rdi]",
        MaskmovpsStore256=> "vmaskmovps [rdi], ymm0, ymm1",
        MaskmovpdLoad   => "vmaskmovpd xmm0, xmm0, [rdi]",
        MaskmovpdStore  => "vmaskmovpd [rdi], xmm0, xmm1",
        MaskmovpdLoad256=> "vmaskmovpd ymm0, ymm0, [rdi]",
        MaskmovpdStore256=> "vmaskmovpd [rdi], ymm0, ymm1",
        Maskmovdqu      => "maskmovdqu xmm0, xmm1",
        // Fences, and the hint for spinning.
        Lfence          => "lfence",
        Mfence          => "mfence",
        Sfence          => "sfence",
        Pause           => "pause",
        // Cryptography.
        Aesdec          => "aesdec xmm0, xmm1",
        Aesdeclast      => "aesdeclast xmm0, xmm1",
        Aesenc          => "aesenc xmm0, xmm1",
        Aesenclast      => "aesenclast xmm0, xmm1",
        Aesimc          => "aesimc xmm0, xmm0",
        // The general registers.
        Bextr32         => "bextr eax, edi, esi",
        Bextr64         => "bextr rax, rdi, rsi",
        Bzhi32          => "bzhi eax, edi, esi",
        Bzhi64          => "bzhi rax, rdi, rsi",
        Pdep32          => "pdep eax, edi, esi",
        Pdep64          => "pdep rax, rdi, rsi",
        Pext32          => "pext eax, edi, esi",
        Pext64          => "pext rax, rdi, rsi",
        Crc32Of8        => "mov eax, edi; crc32 eax, sil",
        Crc32Of16       => "mov eax, edi; crc32 eax, si",
        Crc32Of32       => "mov eax, edi; crc32 eax, esi",
        Crc32Of64       => "mov rax, rdi; crc32 rax, rsi",
    }
}

#[rustfmt::skip]
fn with_immediate(instruction: X86) -> Option<usize> {
    look_up! { instruction, ".rept 256\n 3: ", ", \\+; ret; .org 3b + 8\n.endr",
        Dpps            => "dpps xmm0, xmm1",
        Dppd            => "dppd xmm0, xmm1",
        Dpps256         => "vdpps ymm0, ymm0, ymm1",
        Mpsadbw         => "mpsadbw xmm0, xmm1",
        Mpsadbw256      => "vmpsadbw ymm0, ymm0, ymm1",
        Insertps        => "insertps xmm0, xmm1",
        Pclmulqdq       => "pclmulqdq xmm0, xmm1",
        Aeskeygenassist => "aeskeygenassist xmm0, xmm0",
        // Only `Avx.Compare` gives these, and most of its modes need that encoding.
        Cmpps           => "vcmpps xmm0, xmm0, xmm1",
        Cmppd           => "vcmppd xmm0, xmm0, xmm1",
        Cmpps256        => "vcmpps ymm0, ymm0, ymm1",
        Cmppd256        => "vcmppd ymm0, ymm0, ymm1",
    }
}

#[rustfmt::skip]
fn gather(instruction: X86) -> Option<usize> {
    look_up! { instruction, ".irp scale, 1, 2, 4, 8\n 3: ", "; ret; .org 3b + 8\n.endr",
        Pgatherdd       => "vpgatherdd xmm0, [rdi + xmm1 * \\scale], xmm2",
        Pgatherdd256    => "vpgatherdd ymm0, [rdi + ymm1 * \\scale], ymm2",
        Pgatherdq       => "vpgatherdq xmm0, [rdi + xmm1 * \\scale], xmm2",
        Pgatherdq256    => "vpgatherdq ymm0, [rdi + xmm1 * \\scale], ymm2",
        Gatherdps       => "vgatherdps xmm0, [rdi + xmm1 * \\scale], xmm2",
        Gatherdps256    => "vgatherdps ymm0, [rdi + ymm1 * \\scale], ymm2",
        Gatherdpd       => "vgatherdpd xmm0, [rdi + xmm1 * \\scale], xmm2",
        Gatherdpd256    => "vgatherdpd ymm0, [rdi + xmm1 * \\scale], ymm2",
        Pgatherqd       => "vpgatherqd xmm0, [rdi + xmm1 * \\scale], xmm2",
        Pgatherqd256    => "vpgatherqd xmm0, [rdi + ymm1 * \\scale], xmm2",
        Pgatherqq       => "vpgatherqq xmm0, [rdi + xmm1 * \\scale], xmm2",
        Pgatherqq256    => "vpgatherqq ymm0, [rdi + ymm1 * \\scale], ymm2",
        Gatherqps       => "vgatherqps xmm0, [rdi + xmm1 * \\scale], xmm2",
        Gatherqps256    => "vgatherqps xmm0, [rdi + ymm1 * \\scale], xmm2",
        Gatherqpd       => "vgatherqpd xmm0, [rdi + xmm1 * \\scale], xmm2",
        Gatherqpd256    => "vgatherqpd ymm0, [rdi + ymm1 * \\scale], ymm2",
    }
}
