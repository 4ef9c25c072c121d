//! Where `cpuid` announces each instruction set that the compiler can find on the machine that builds a program.

/// A leaf and subleaf of `cpuid`.
#[derive(Clone, Copy)]
pub enum Leaf {
    Basic,
    Structured,
    MoreStructured,
    SaveState,
    Trace,
    KeyLocker,
    Tiles,
    Avx10,
    Extended,
    MoreExtended,
}

/// In the order of [`Leaf`].
pub const LEAVES: [(u32, u32); 10] =
    [(1, 0), (7, 0), (7, 1), (0xD, 1), (0x14, 0), (0x19, 0), (0x1E, 1), (0x24, 0), (0x8000_0001, 0), (0x8000_0008, 0)];

#[derive(Clone, Copy)]
pub enum Register {
    Eax,
    Ebx,
    Ecx,
    Edx,
}

/// The registers that the kernel must save for a feature to be usable.
#[derive(Clone, Copy)]
pub enum State {
    Plain,
    Ymm,
    Zmm,
    Amx,
    Apx,
}

/// The bits of `XCR0` for each [`State`].
pub const STATE_MASKS: [u32; 5] = [0, 0x06, 0xE6, 3 << 17, 1 << 19];

#[derive(Clone, Copy)]
pub struct Feature {
    pub leaf: Leaf,
    pub register: Register,
    pub bit: u8,
    pub state: State,
}

/// Keeps the names in one text, since a pointer to each would cost every executable a relocation.
macro_rules! features {
    ($($leaf:ident $register:ident $state:ident: $($name:literal $bit:literal),+;)+) => {
        const NAMES: &str = concat!($($(",", $name,)+)+ ",");
        const FEATURES: &[Feature] = &[
            $($(Feature { leaf: Leaf::$leaf, register: Register::$register, bit: $bit, state: State::$state },)+)+
        ];
    };
}

features! {
    Basic Edx Plain: "cx8" 8, "cmov" 15, "mmx" 23, "fxsr" 24, "sse" 25, "sse2" 26;
    Basic Ecx Plain: "sse3" 0, "pclmul" 1, "ssse3" 9, "cx16" 13, "sse4.1" 19, "sse4.2" 20, "crc32" 20, "movbe" 22,
        "popcnt" 23, "aes" 25, "xsave" 26, "rdrnd" 30;
    Basic Ecx Ymm: "fma" 12, "avx" 28, "f16c" 29;

    Structured Ebx Plain: "fsgsbase" 0, "sgx" 2, "bmi" 3, "bmi2" 8, "invpcid" 10, "rtm" 11, "rdseed" 18, "adx" 19,
        "clflushopt" 23, "clwb" 24, "sha" 29;
    Structured Ebx Ymm: "avx2" 5;
    Structured Ebx Zmm: "avx512f" 16, "avx512dq" 17, "avx512ifma" 21, "avx512cd" 28, "avx512bw" 30, "avx512vl" 31;
    Structured Ecx Plain: "pku" 4, "waitpkg" 5, "shstk" 7, "gfni" 8, "rdpid" 22, "kl" 23, "cldemote" 25,
        "movdiri" 27, "movdir64b" 28, "enqcmd" 29;
    Structured Ecx Ymm: "vaes" 9, "vpclmulqdq" 10;
    Structured Ecx Zmm: "avx512vbmi" 1, "avx512vbmi2" 6, "avx512vnni" 11, "avx512bitalg" 12, "avx512vpopcntdq" 14;
    Structured Edx Plain: "uintr" 5, "serialize" 14, "tsxldtrk" 16, "pconfig" 18;
    Structured Edx Zmm: "avx512vp2intersect" 8, "avx512fp16" 23;
    Structured Edx Amx: "amx-bf16" 22, "amx-tile" 24, "amx-int8" 25;

    MoreStructured Eax Plain: "raoint" 3, "cmpccxadd" 7, "hreset" 22, "movrs" 31;
    MoreStructured Eax Ymm: "sha512" 0, "sm3" 1, "sm4" 2, "avxvnni" 4, "avxifma" 23;
    MoreStructured Eax Zmm: "avx512bf16" 5;
    MoreStructured Eax Amx: "amx-fp16" 21;
    MoreStructured Edx Plain: "prefetchi" 14, "usermsr" 15;
    MoreStructured Edx Ymm: "avxvnniint8" 4, "avxneconvert" 5, "avxvnniint16" 10;
    MoreStructured Edx Zmm: "avx10.1" 19, "avx10.2" 19;
    MoreStructured Edx Amx: "amx-complex" 8;
    MoreStructured Edx Apx: "egpr" 21, "push2pop2" 21, "ppx" 21, "ndd" 21, "ccmp" 21, "nf" 21, "cf" 21, "zu" 21;

    SaveState Eax Plain: "xsaveopt" 0, "xsavec" 1, "xsaves" 3;
    Trace Ebx Plain: "ptwrite" 4;
    KeyLocker Ebx Plain: "widekl" 2;
    Tiles Eax Amx: "amx-fp8" 4, "amx-tf32" 6, "amx-avx512" 7, "amx-movrs" 8;

    Extended Ecx Plain: "sahf" 0, "lzcnt" 5, "sse4a" 6, "prfchw" 8, "lwp" 15, "tbm" 21, "mwaitx" 29;
    Extended Ecx Ymm: "xop" 11, "fma4" 16;
    Extended Edx Plain: "64bit" 29;
    MoreExtended Ebx Plain: "clzero" 0, "rdpru" 4, "wbnoinvd" 9;
}

/// `name` is one of [`cilc_abi::program::ProgramRecord::cpu_features`].
pub fn named(name: &[u8]) -> Option<Feature> {
    let mut features = NAMES.as_bytes().split(|&byte| byte == b',').skip(1).zip(FEATURES);
    features.find(|(known, _)| *known == name).map(|(_, &feature)| feature)
}
