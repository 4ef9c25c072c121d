//! The instruction sets that a program may use, and the vector widths that follow from them.

use strum::EnumString;

/// An instruction set that changes what the compiler makes of CIL. The backend knows many more.
///
/// Each is spelled as in a C compiler's `-m` flags, which is how an executable records them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Feature {
    Sse,
    Sse2,
    Sse3,
    Ssse3,
    #[strum(serialize = "sse4.1")]
    Sse41,
    #[strum(serialize = "sse4.2")]
    Sse42,
    Popcnt,
    Avx,
    Avx2,
    Avx512f,
    Avx512bw,
    Avx512cd,
    Avx512dq,
    Avx512vl,
    Avx512vbmi,
    Avx512vbmi2,
    AvxVnni,
    Fma,
    #[strum(serialize = "bmi")]
    Bmi1,
    Bmi2,
    Lzcnt,
    Aes,
    Pclmul,
    Vpclmulqdq,
    Gfni,
}

/// A set of features. The default is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features(u32);

impl Features {
    /// Passes over the names that are no [`Feature`].
    pub fn from_names(names: impl IntoIterator<Item = impl AsRef<str>>) -> Features {
        let known = names.into_iter().filter_map(|name| name.as_ref().parse::<Feature>().ok());
        Features(known.fold(0, |bits, feature| bits | 1 << feature as u32))
    }

    pub fn has(self, feature: Feature) -> bool {
        self.0 & 1 << feature as u32 != 0
    }

    /// The sets of x86-64-v4, which .NET supports all together or not at all.
    pub fn has_avx512(self) -> bool {
        use Feature::*;
        [Avx512f, Avx512bw, Avx512cd, Avx512dq, Avx512vl].into_iter().all(|feature| self.has(feature))
    }

    /// In bytes: the size of `Vector<T>`. As on `dotnet`, AVX-512 does not widen it.
    pub fn vector_size(self) -> u32 {
        if self.has(Feature::Avx2) { 32 } else { 16 }
    }

    /// In bytes: the widest vector that a call passes in one register.
    pub fn vector_register_size(self) -> u32 {
        match (self.has(Feature::Avx512f), self.has(Feature::Avx)) {
            (true, _) => 64,
            (false, true) => 32,
            (false, false) => 16,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_exactly_their_features() {
        let features = Features::from_names(["sse4.1", "bmi", "cx16"]);
        let has = [Feature::Sse41, Feature::Bmi1, Feature::Sse42, Feature::Bmi2].map(|feature| features.has(feature));
        assert_eq!(has, [true, true, false, false]);
    }

    #[test]
    fn registers_can_be_wider_than_the_vectors_that_are_accelerated() {
        let sizes = |names: &str| {
            let features = Features::from_names(names.split(','));
            (features.vector_size(), features.vector_register_size())
        };
        assert_eq!(
            ["sse2", "avx", "avx,avx2", "avx,avx2,avx512f"].map(sizes),
            [(16, 16), (16, 32), (32, 32), (32, 64)]
        );
    }
}
