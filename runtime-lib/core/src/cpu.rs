//! Refuses to start on a processor that lacks an instruction set which the program was compiled for.

use core::arch::x86_64::{__cpuid_count, CpuidResult};

use crate::{os, program};

/// The words of `cpuid` that announce features.
#[derive(Clone, Copy)]
enum Word {
    Basic,
    StructuredB,
    StructuredC,
    Extended,
}

/// The bits of `XCR0` that the kernel must have set for a feature's registers to be usable.
const NO_STATE: u8 = 0;
const YMM: u8 = 0x06;
const ZMM: u8 = 0xE6;

const OSXSAVE: u32 = 1 << 27;

/// By LLVM's names, in the order of [`FEATURES`]. Others are in every x86-64 processor or never chosen by LLVM itself.
const NAMES: &[u8] = b"sse3,pclmul,ssse3,fma,cx16,sse4.1,sse4.2,crc32,movbe,popcnt,aes,xsave,avx,f16c,\
    bmi,avx2,bmi2,avx512f,avx512dq,adx,avx512ifma,avx512cd,sha,avx512bw,avx512vl,\
    avx512vbmi,avx512vbmi2,gfni,vaes,vpclmulqdq,avx512vnni,avx512bitalg,avx512vpopcntdq,sahf,lzcnt,sse4a";

#[rustfmt::skip]
const FEATURES: [(Word, u8, u8); 36] = {
    use Word::*;
    [
        (Basic, 0, NO_STATE), (Basic, 1, NO_STATE), (Basic, 9, NO_STATE), (Basic, 12, YMM), (Basic, 13, NO_STATE),
        (Basic, 19, NO_STATE), (Basic, 20, NO_STATE), (Basic, 20, NO_STATE), (Basic, 22, NO_STATE),
        (Basic, 23, NO_STATE), (Basic, 25, NO_STATE), (Basic, 26, NO_STATE), (Basic, 28, YMM), (Basic, 29, YMM),
        (StructuredB, 3, NO_STATE), (StructuredB, 5, YMM), (StructuredB, 8, NO_STATE), (StructuredB, 16, ZMM),
        (StructuredB, 17, ZMM), (StructuredB, 19, NO_STATE), (StructuredB, 21, ZMM), (StructuredB, 28, ZMM),
        (StructuredB, 29, NO_STATE), (StructuredB, 30, ZMM), (StructuredB, 31, ZMM),
        (StructuredC, 1, ZMM), (StructuredC, 6, ZMM), (StructuredC, 8, NO_STATE), (StructuredC, 9, YMM),
        (StructuredC, 10, YMM), (StructuredC, 11, ZMM), (StructuredC, 12, ZMM), (StructuredC, 14, ZMM),
        (Extended, 0, NO_STATE), (Extended, 5, NO_STATE), (Extended, 6, NO_STATE),
    ]
};

struct Processor {
    words: [u32; 4],
    enabled_state: u8,
}

pub fn check() {
    let record = program::record();
    // SAFETY: the compiler wrote both texts.
    let (name, features) = unsafe { (program::text(record.cpu_name), program::text(record.cpu_features)) };
    let processor = Processor::current();
    let mut missing = features.split(|&byte| byte == b',').filter(|feature| processor.lacks(feature));
    let Some(first) = missing.next() else { return };
    os::report(b"This program was compiled for ");
    os::report(name);
    os::report(b", but this processor lacks ");
    os::report(first);
    for feature in missing {
        os::report(b", ");
        os::report(feature);
    }
    os::report(b".\nCompile it again with a lower --cpu level, such as x86-64-v2.\n");
    // SAFETY: nothing has started that needs ending.
    unsafe { libc::_exit(1) }
}

impl Processor {
    fn current() -> Processor {
        let basic = __cpuid_count(1, 0).ecx;
        let structured = (__cpuid_count(0, 0).eax >= 7).then(|| __cpuid_count(7, 0));
        let (b, c) = structured.map_or((0, 0), |leaf| (leaf.ebx, leaf.ecx));
        let mut state = 0u32;
        if basic & OSXSAVE != 0 {
            // SAFETY: OSXSAVE says that the instruction is allowed.
            unsafe { core::arch::asm!("xgetbv", in("ecx") 0, out("eax") state, out("edx") _, options(nomem, nostack)) };
        }
        Processor { words: [basic, b, c, __cpuid_count(0x8000_0001, 0).ecx], enabled_state: state as u8 }
    }

    fn lacks(&self, feature: &[u8]) -> bool {
        let known = NAMES.split(|&byte| byte == b',').zip(FEATURES).find(|(name, _)| *name == feature);
        known.is_some_and(|(_, (word, bit, state))| {
            self.words[word as usize] >> bit & 1 == 0 || self.enabled_state & state != state
        })
    }
}

#[unsafe(no_mangle)]
extern "C" fn cilc_cpuid(registers: &mut [u32; 4], leaf: u32, subleaf: u32) {
    let CpuidResult { eax, ebx, ecx, edx } = __cpuid_count(leaf, subleaf);
    *registers = [eax, ebx, ecx, edx];
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_standard_library() {
        let processor = Processor::current();
        macro_rules! compare {
            ($($llvm:literal $rust:tt),*) => {
                $(assert_eq!(!processor.lacks($llvm.as_bytes()), is_x86_feature_detected!($rust), $llvm);)*
            };
        }
        compare!("sse4.2" "sse4.2", "avx2" "avx2", "bmi" "bmi1", "fma" "fma", "lzcnt" "lzcnt", "sha" "sha");
        compare!("avx512vl" "avx512vl", "gfni" "gfni", "avx512vpopcntdq" "avx512vpopcntdq", "sse4a" "sse4a");
        assert_eq!(NAMES.split(|&byte| byte == b',').count(), FEATURES.len());
    }

    #[test]
    fn vector_features_need_the_kernels_support() {
        let processor = Processor { words: [u32::MAX; 4], enabled_state: YMM };
        assert!(!processor.lacks(b"avx2"));
        assert!(processor.lacks(b"avx512f"));
        assert!(!processor.lacks(b"cmov"));
    }
}
