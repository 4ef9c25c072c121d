//! The processor's caches, and the check that it has each instruction set which the program was compiled for.

mod features;

use core::arch::x86_64::{__cpuid_count, _MM_HINT_T0, _mm_prefetch, CpuidResult};

use self::features::{LEAVES, Leaf, Register, STATE_MASKS};
use crate::{os, program};

pub const CACHE_LINE: usize = 64;
const OSXSAVE: u32 = 1 << 27;

/// Leaves are read when they are first needed, since a hypervisor makes each `cpuid` slow.
struct Processor {
    leaves: [Option<[u32; 4]>; LEAVES.len()],
    enabled_state: u32,
}

#[inline(always)]
pub fn prefetch(address: usize) {
    // SAFETY: a prefetch has no effect on the program, whatever the address.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address as *const i8) };
}

pub fn check() {
    let record = program::record();
    // SAFETY: the compiler wrote both texts.
    let (name, features) = unsafe { (program::text(record.cpu_name), program::text(record.cpu_features)) };
    let mut processor = Processor::current();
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
        let mut processor = Processor { leaves: [None; _], enabled_state: 0 };
        if processor.word(Leaf::Basic, Register::Ecx) & OSXSAVE != 0 {
            let state = &mut processor.enabled_state;
            // SAFETY: OSXSAVE says that the instruction is allowed.
            unsafe {
                core::arch::asm!("xgetbv", in("ecx") 0, out("eax") *state, out("edx") _, options(nomem, nostack))
            };
        }
        processor
    }

    #[inline(never)]
    fn word(&mut self, leaf: Leaf, register: Register) -> u32 {
        let registers = self.leaves[leaf as usize].get_or_insert_with(|| {
            let (number, subleaf) = LEAVES[leaf as usize];
            // Every x86-64 processor has the first leaf of each range. Some give junk for one that they lack.
            let exists = matches!(leaf, Leaf::Basic | Leaf::Extended)
                || __cpuid_count(number & 0x8000_0000, 0).eax >= number
                    && (!matches!(leaf, Leaf::MoreStructured) || __cpuid_count(number, 0).eax >= subleaf);
            let mut registers = [0; 4];
            if exists {
                cilc_cpuid(&mut registers, number, subleaf);
            }
            registers
        });
        registers[register as usize]
    }

    fn lacks(&mut self, name: &[u8]) -> bool {
        let Some(feature) = features::named(name) else { return false };
        let state = STATE_MASKS[feature.state as usize];
        self.word(feature.leaf, feature.register) >> feature.bit & 1 == 0
            || self.enabled_state & state != state
            // AVX10 has a version number in place of further bits.
            || name == b"avx10.2" && self.word(Leaf::Avx10, Register::Ebx) & 0xFF < 2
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
        let mut processor = Processor::current();
        macro_rules! compare {
            ($($name:literal $rust:tt),*) => {
                $(assert_eq!(!processor.lacks($name.as_bytes()), is_x86_feature_detected!($rust), $name);)*
            };
        }
        compare!("sse4.2" "sse4.2", "avx2" "avx2", "bmi" "bmi1", "fma" "fma", "lzcnt" "lzcnt", "sha" "sha");
        compare!("avx512vl" "avx512vl", "gfni" "gfni", "avx512vpopcntdq" "avx512vpopcntdq", "sse4a" "sse4a");
        compare!("avxvnni" "avxvnni", "avx512bf16" "avx512bf16", "avx512fp16" "avx512fp16", "avxifma" "avxifma");
        compare!("rdseed" "rdseed", "xsaves" "xsaves", "tbm" "tbm", "sm4" "sm4", "avxvnniint8" "avxvnniint8");
    }

    #[test]
    fn vector_features_need_the_kernels_support() {
        let mut processor = Processor { leaves: [Some([u32::MAX; 4]); _], enabled_state: 0x07 };
        let names = ["cmov", "avx2", "avxvnni", "avx512f", "avx512fp16", "avx10.1", "amx-tile", "egpr"];
        assert_eq!(
            names.map(|name| processor.lacks(name.as_bytes())),
            [false, false, false, true, true, true, true, true]
        );
    }

    #[test]
    fn avx10_is_checked_by_its_version() {
        let mut processor = Processor { leaves: [Some([u32::MAX; 4]); _], enabled_state: u32::MAX };
        processor.leaves[Leaf::Avx10 as usize] = Some([0, 1, 0, 0]);
        assert_eq!([b"avx10.1", b"avx10.2"].map(|name| processor.lacks(name)), [false, true]);
    }
}
