//! The instructions of AVX-512 and its companions that have no portable meaning, with their encodings.
//!
//! There are too many forms of each for an intrinsic apiece. So both backends write them from this table: LLVM as inline
//! assembly, and the run-time compiler as bytes. The widest vector among the operands and the result gives the length.

use std::fmt;
use std::str::FromStr;

use self::Form::*;
use crate::Ty;

/// Twice the index of a row, plus the W bit. Its operands are the sources in Intel's order; then a mask as an `I64`, if
/// its form has one; then a constant `I8`, if it has an immediate or a way of rounding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Evex(pub u8);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Plain,
    /// The result takes the register of the first operand.
    Updating,
    /// The result is an `I64` with a bit for each lane.
    Testing,
    /// Updates the first operand under a mask, from a vector or an address.
    MaskedLoad,
    /// The same the other way round: it is the first operand that may be an address, and then there is no result.
    MaskedStore,
    /// As `Plain` and `Updating`, but below 512 bits they are encoded as AVX is.
    Vex,
    UpdatingVex,
}

/// The mnemonics for W clear and set; their prefixes, as VEX numbers them; the opcode's map; and the opcode.
type Row = ([&'static str; 2], [u8; 2], u8, u8, Form);

const NONE: [u8; 2] = [0; 2];
const P66: [u8; 2] = [1; 2];
const PF3: [u8; 2] = [2; 2];
const PF2: [u8; 2] = [3; 2];
const PACKED: [u8; 2] = [0, 1];
const SCALAR: [u8; 2] = [2, 3];

impl Evex {
    fn row(self) -> &'static Row {
        &ROWS[usize::from(self.0 / 2)]
    }

    pub fn is_wide(self) -> bool {
        self.0 % 2 == 1
    }

    /// A name may end in `_store`, to tell it from the load with the same mnemonic.
    pub fn mnemonic(self) -> &'static str {
        self.row().0[usize::from(self.is_wide())].trim_end_matches("_store")
    }

    pub fn prefix(self) -> u8 {
        self.row().1[usize::from(self.is_wide())]
    }

    pub fn map(self) -> u8 {
        self.row().2
    }

    pub fn opcode(self) -> u8 {
        self.row().3
    }

    pub fn form(self) -> Form {
        self.row().4
    }

    pub fn is_masked(self) -> bool {
        matches!(self.form(), MaskedLoad | MaskedStore)
    }

    /// Whether the first operand is also where the result goes.
    pub fn updates(self) -> bool {
        matches!(self.form(), Updating | UpdatingVex) || self.is_masked()
    }

    /// If not, a constant `I8` is a way of rounding: to nearest, down, up or towards zero.
    pub fn has_immediate(self) -> bool {
        self.map() == 3 || self.form() == Testing
    }

    pub fn uses_vex(self, length: u32) -> bool {
        matches!(self.form(), Vex | UpdatingVex) && length < 64
    }

    /// In bytes.
    pub fn length(types: impl Iterator<Item = Ty>) -> u32 {
        types.map(Ty::size).fold(16, u32::max)
    }
}

impl fmt::Display for Evex {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.row().0[usize::from(self.is_wide())])
    }
}

impl FromStr for Evex {
    type Err = ();

    fn from_str(name: &str) -> Result<Evex, ()> {
        let position = ROWS.iter().flat_map(|row| row.0).position(|known| known == name && !name.is_empty());
        position.map(|position| Evex(position as u8)).ok_or(())
    }
}

const _: () = assert!(2 * ROWS.len() <= 1 << u8::BITS);

#[rustfmt::skip]
const ROWS: &[Row] = &[
    // Arithmetic on floats, for the methods that name a way of rounding.
    (["vaddps", "vaddpd"],                      PACKED, 1, 0x58, Plain),
    (["vaddss", "vaddsd"],                      SCALAR, 1, 0x58, Plain),
    (["vmulps", "vmulpd"],                      PACKED, 1, 0x59, Plain),
    (["vmulss", "vmulsd"],                      SCALAR, 1, 0x59, Plain),
    (["vsubps", "vsubpd"],                      PACKED, 1, 0x5C, Plain),
    (["vsubss", "vsubsd"],                      SCALAR, 1, 0x5C, Plain),
    (["vdivps", "vdivpd"],                      PACKED, 1, 0x5E, Plain),
    (["vdivss", "vdivsd"],                      SCALAR, 1, 0x5E, Plain),
    (["vsqrtps", "vsqrtpd"],                    PACKED, 1, 0x51, Plain),
    (["vsqrtss", "vsqrtsd"],                    SCALAR, 1, 0x51, Plain),
    (["vfmaddsub213ps", "vfmaddsub213pd"],      P66,    2, 0xA6, Updating),
    (["vfmsubadd213ps", "vfmsubadd213pd"],      P66,    2, 0xA7, Updating),
    (["vfmadd213ps", "vfmadd213pd"],            P66,    2, 0xA8, Updating),
    (["vfmadd213ss", "vfmadd213sd"],            P66,    2, 0xA9, Updating),
    (["vfmsub213ps", "vfmsub213pd"],            P66,    2, 0xAA, Updating),
    (["vfmsub213ss", "vfmsub213sd"],            P66,    2, 0xAB, Updating),
    (["vfnmadd213ps", "vfnmadd213pd"],          P66,    2, 0xAC, Updating),
    (["vfnmadd213ss", "vfnmadd213sd"],          P66,    2, 0xAD, Updating),
    (["vfnmsub213ps", "vfnmsub213pd"],          P66,    2, 0xAE, Updating),
    (["vfnmsub213ss", "vfnmsub213sd"],          P66,    2, 0xAF, Updating),
    // The parts of floats.
    (["vscalefps", "vscalefpd"],                P66,    2, 0x2C, Plain),
    (["vscalefss", "vscalefsd"],                P66,    2, 0x2D, Plain),
    (["vgetexpps", "vgetexppd"],                P66,    2, 0x42, Plain),
    (["vgetexpss", "vgetexpsd"],                P66,    2, 0x43, Plain),
    (["vrcp14ps", "vrcp14pd"],                  P66,    2, 0x4C, Plain),
    (["vrcp14ss", "vrcp14sd"],                  P66,    2, 0x4D, Plain),
    (["vrsqrt14ps", "vrsqrt14pd"],              P66,    2, 0x4E, Plain),
    (["vrsqrt14ss", "vrsqrt14sd"],              P66,    2, 0x4F, Plain),
    (["vrndscaleps", ""],                       P66,    3, 0x08, Plain),
    (["", "vrndscalepd"],                       P66,    3, 0x09, Plain),
    (["vrndscaless", ""],                       P66,    3, 0x0A, Plain),
    (["", "vrndscalesd"],                       P66,    3, 0x0B, Plain),
    (["vgetmantps", "vgetmantpd"],              P66,    3, 0x26, Plain),
    (["vgetmantss", "vgetmantsd"],              P66,    3, 0x27, Plain),
    (["vrangeps", "vrangepd"],                  P66,    3, 0x50, Plain),
    (["vrangess", "vrangesd"],                  P66,    3, 0x51, Plain),
    (["vfixupimmps", "vfixupimmpd"],            P66,    3, 0x54, Updating),
    (["vfixupimmss", "vfixupimmsd"],            P66,    3, 0x55, Updating),
    (["vreduceps", "vreducepd"],                P66,    3, 0x56, Plain),
    (["vreducess", "vreducesd"],                P66,    3, 0x57, Plain),
    (["vfpclassps", "vfpclasspd"],              P66,    3, 0x66, Testing),
    (["vfpclassss", "vfpclasssd"],              P66,    3, 0x67, Testing),
    (["vcmpps", "vcmppd"],                      PACKED, 1, 0xC2, Testing),
    // Conversions. For one with a general register, that register's width gives the W bit.
    (["vcvtps2dq", ""],                         P66,    1, 0x5B, Plain),
    (["vcvttps2dq", ""],                        PF3,    1, 0x5B, Plain),
    (["", "vcvtpd2dq"],                         PF2,    1, 0xE6, Plain),
    (["", "vcvttpd2dq"],                        P66,    1, 0xE6, Plain),
    (["vcvtps2udq", "vcvtpd2udq"],              NONE,   1, 0x79, Plain),
    (["vcvttps2udq", "vcvttpd2udq"],            NONE,   1, 0x78, Plain),
    (["vcvtps2qq", "vcvtpd2qq"],                P66,    1, 0x7B, Plain),
    (["vcvttps2qq", "vcvttpd2qq"],              P66,    1, 0x7A, Plain),
    (["vcvtps2uqq", "vcvtpd2uqq"],              P66,    1, 0x79, Plain),
    (["vcvttps2uqq", "vcvttpd2uqq"],            P66,    1, 0x78, Plain),
    (["vcvtdq2ps", "vcvtqq2ps"],                NONE,   1, 0x5B, Plain),
    (["vcvtudq2ps", "vcvtuqq2ps"],              PF2,    1, 0x7A, Plain),
    (["", "vcvtqq2pd"],                         PF3,    1, 0xE6, Plain),
    (["", "vcvtuqq2pd"],                        PF3,    1, 0x7A, Plain),
    (["", "vcvtpd2ps"],                         P66,    1, 0x5A, Plain),
    (["", "vcvtsd2ss"],                         PF2,    1, 0x5A, Plain),
    (["vcvtss2si", "vcvtsd2si"],                SCALAR, 1, 0x2D, Plain),
    (["vcvtss2usi", "vcvtsd2usi"],              SCALAR, 1, 0x79, Plain),
    (["vcvttss2usi", "vcvttsd2usi"],            SCALAR, 1, 0x78, Plain),
    (["vcvtsi2ss", "vcvtsi2sd"],                SCALAR, 1, 0x2A, Plain),
    (["vcvtusi2ss", "vcvtusi2sd"],              SCALAR, 1, 0x7B, Plain),
    // Arithmetic on integers.
    (["vpavgb", ""],                            P66,    1, 0xE0, Plain),
    (["vpavgw", ""],                            P66,    1, 0xE3, Plain),
    (["vpmulhuw", ""],                          P66,    1, 0xE4, Plain),
    (["vpmulhw", ""],                           P66,    1, 0xE5, Plain),
    (["vpmaddwd", ""],                          P66,    1, 0xF5, Plain),
    (["vpsadbw", ""],                           P66,    1, 0xF6, Plain),
    (["vpmaddubsw", ""],                        P66,    2, 0x04, Plain),
    (["vpmulhrsw", ""],                         P66,    2, 0x0B, Plain),
    (["vdbpsadbw", ""],                         P66,    3, 0x42, Plain),
    (["vpacksswb", ""],                         P66,    1, 0x63, Plain),
    (["vpackuswb", ""],                         P66,    1, 0x67, Plain),
    (["vpackssdw", ""],                         P66,    1, 0x6B, Plain),
    (["vpackusdw", ""],                         P66,    2, 0x2B, Plain),
    (["vpconflictd", "vpconflictq"],            P66,    2, 0xC4, Plain),
    (["vpternlogd", ""],                        P66,    3, 0x25, Updating),
    // Shifts.
    (["vpsrlw", ""],                            P66,    1, 0xD1, Plain),
    (["vpsrld", ""],                            P66,    1, 0xD2, Plain),
    (["", "vpsrlq"],                            P66,    1, 0xD3, Plain),
    (["vpsraw", ""],                            P66,    1, 0xE1, Plain),
    (["vpsrad", "vpsraq"],                      P66,    1, 0xE2, Plain),
    (["vpsllw", ""],                            P66,    1, 0xF1, Plain),
    (["vpslld", ""],                            P66,    1, 0xF2, Plain),
    (["", "vpsllq"],                            P66,    1, 0xF3, Plain),
    (["", "vpsrlvw"],                           P66,    2, 0x10, Plain),
    (["", "vpsravw"],                           P66,    2, 0x11, Plain),
    (["", "vpsllvw"],                           P66,    2, 0x12, Plain),
    (["vpsrlvd", "vpsrlvq"],                    P66,    2, 0x45, Plain),
    (["vpsravd", "vpsravq"],                    P66,    2, 0x46, Plain),
    (["vpsllvd", "vpsllvq"],                    P66,    2, 0x47, Plain),
    (["", "vpmultishiftqb"],                    P66,    2, 0x83, Plain),
    // Moves between lanes.
    (["vpshufb", ""],                           P66,    2, 0x00, Plain),
    (["vpermilps", ""],                         P66,    2, 0x0C, Plain),
    (["", "vpermilpd"],                         P66,    2, 0x0D, Plain),
    (["vpermd", "vpermq"],                      P66,    2, 0x36, Plain),
    (["vpermb", "vpermw"],                      P66,    2, 0x8D, Plain),
    (["vpermt2b", "vpermt2w"],                  P66,    2, 0x7D, Updating),
    (["vpermt2d", "vpermt2q"],                  P66,    2, 0x7E, Updating),
    // Moves under a mask.
    (["vmovdqu8", "vmovdqu16"],                 PF2,    1, 0x6F, MaskedLoad),
    (["vmovdqu32", "vmovdqu64"],                PF3,    1, 0x6F, MaskedLoad),
    (["vmovdqu8_store", "vmovdqu16_store"],     PF2,    1, 0x7F, MaskedStore),
    (["vmovdqu32_store", "vmovdqu64_store"],    PF3,    1, 0x7F, MaskedStore),
    (["vpexpandb", "vpexpandw"],                P66,    2, 0x62, MaskedLoad),
    (["vpexpandd", "vpexpandq"],                P66,    2, 0x89, MaskedLoad),
    (["vpcompressb", "vpcompressw"],            P66,    2, 0x63, MaskedStore),
    (["vpcompressd", "vpcompressq"],            P66,    2, 0x8B, MaskedStore),
    // Those that some processors have without AVX-512.
    (["vpdpbusd", ""],                          P66,    2, 0x50, UpdatingVex),
    (["vpdpbusds", ""],                         P66,    2, 0x51, UpdatingVex),
    (["vpdpwssd", ""],                          P66,    2, 0x52, UpdatingVex),
    (["vpdpwssds", ""],                         P66,    2, 0x53, UpdatingVex),
    (["vgf2p8mulb", ""],                        P66,    2, 0xCF, Vex),
    (["", "vgf2p8affineqb"],                    P66,    3, 0xCE, Vex),
    (["", "vgf2p8affineinvqb"],                 P66,    3, 0xCF, Vex),
    (["vpclmulqdq", ""],                        P66,    3, 0x44, Vex),
];
