//! The one instruction, if there is one, for an operation on floats or on every lane of a vector.

use cilc_ir::{BinaryOp, Builtin, Predicate, Ty, X86};

use crate::assembler::Simd;

/// The form of a floating instruction for this type: `ps`, `pd`, `ss` or `sd`.
pub fn floating(opcode: u8, ty: Ty) -> Simd {
    let prefix = match (ty.is_vector(), ty.lane()) {
        (true, Ty::F32) => 0,
        (true, _) => 0x66,
        (false, Ty::F32) => 0xF3,
        (false, _) => 0xF2,
    };
    Simd::new(prefix, 1, opcode)
}

/// `0x38..` is in the second map.
fn on_integers(opcode: u16) -> Simd {
    Simd::new(0x66, if opcode >> 8 == 0 { 1 } else { 2 }, opcode as u8)
}

/// Takes the opcode for lanes of 8, 16, 32 and 64 bits, or zero for none.
fn by_lane(opcodes: [u16; 4], ty: Ty) -> Option<Simd> {
    Some(opcodes[ty.lane().size().ilog2() as usize]).filter(|&opcode| opcode != 0).map(on_integers)
}

/// The instructions that the framework's searches and encodings have in their loops. Each takes two vectors of one size.
pub fn machine(instruction: X86) -> Option<Simd> {
    use X86::*;
    Some(on_integers(match instruction {
        Pavgb | Pavgb256 => 0xE0,
        Pavgw | Pavgw256 => 0xE3,
        Pmaddwd | Pmaddwd256 => 0xF5,
        Pmulhw | Pmulhw256 => 0xE5,
        Pmulhuw | Pmulhuw256 => 0xE4,
        Psadbw | Psadbw256 => 0xF6,
        Pmaddubsw | Pmaddubsw256 => 0x3804,
        Pmulhrsw | Pmulhrsw256 => 0x380B,
        Packsswb | Packsswb256 => 0x63,
        Packssdw | Packssdw256 => 0x6B,
        Packuswb | Packuswb256 => 0x67,
        Packusdw | Packusdw256 => 0x382B,
        Pshufb | Pshufb256 => 0x3800,
        _ => return None,
    }))
}

pub fn binary(op: BinaryOp, ty: Ty) -> Option<Simd> {
    use BinaryOp::*;
    let is_float = ty.lane().is_float();
    match op {
        And => Some(Simd::new(0, 1, 0x54)),
        Or => Some(Simd::new(0, 1, 0x56)),
        Xor => Some(Simd::new(0, 1, 0x57)),
        Add if is_float => Some(floating(0x58, ty)),
        Mul if is_float => Some(floating(0x59, ty)),
        Sub if is_float => Some(floating(0x5C, ty)),
        Div if is_float => Some(floating(0x5E, ty)),
        Add => by_lane([0xFC, 0xFD, 0xFE, 0xD4], ty),
        Sub => by_lane([0xF8, 0xF9, 0xFA, 0xFB], ty),
        Mul => by_lane([0, 0xD5, 0x3840, 0], ty),
        _ => None,
    }
}

/// These take one count for all lanes, from the low 64 bits of their second operand.
pub fn shift(op: BinaryOp, ty: Ty) -> Option<Simd> {
    match op {
        BinaryOp::ShiftLeft => by_lane([0, 0xF1, 0xF2, 0xF3], ty),
        BinaryOp::ShiftRightUnsigned => by_lane([0, 0xD1, 0xD2, 0xD3], ty),
        BinaryOp::ShiftRight => by_lane([0, 0xE1, 0xE2, 0], ty),
        _ => None,
    }
}

/// With its immediate, if it has one.
pub fn builtin(builtin: Builtin, ty: Ty) -> Option<(Simd, Option<u8>)> {
    use Builtin::*;
    if ty.lane().is_float() {
        let round = Simd::new(0x66, 3, 0x08 | u8::from(!ty.is_vector()) << 1 | u8::from(ty.lane() == Ty::F64));
        let mode = match builtin {
            Sqrt => return Some((floating(0x51, ty), None)),
            RoundToEven => 8,
            Floor => 9,
            Ceiling => 10,
            RoundTowardZero => 11,
            RoundByMode => 4,
            _ => return None,
        };
        return Some((round, Some(mode)));
    }
    let opcodes = match builtin {
        _ if !ty.is_vector() => return None,
        Abs => [0x381C, 0x381D, 0x381E, 0],
        Min => [0x3838, 0xEA, 0x3839, 0],
        Max => [0x383C, 0xEE, 0x383D, 0],
        MinUnsigned => [0xDA, 0x383A, 0x383B, 0],
        MaxUnsigned => [0xDE, 0x383E, 0x383F, 0],
        AddSaturating => [0xEC, 0xED, 0, 0],
        AddSaturatingUnsigned => [0xDC, 0xDD, 0, 0],
        SubSaturating => [0xE8, 0xE9, 0, 0],
        SubSaturatingUnsigned => [0xD8, 0xD9, 0, 0],
        _ => return None,
    };
    Some((by_lane(opcodes, ty)?, None))
}

/// These set every bit of the lanes where the predicate holds.
pub fn comparison(predicate: Predicate, ty: Ty) -> Option<(Simd, Option<u8>)> {
    use Predicate::*;
    if ty.lane().is_float() {
        let modes = [(Eq, 0), (Lt, 1), (Le, 2), (Ne, 4), (GeUn, 5), (GtUn, 6)];
        return modes.into_iter().find(|mode| mode.0 == predicate).map(|(_, mode)| (floating(0xC2, ty), Some(mode)));
    }
    match predicate {
        Eq => Some((by_lane([0x74, 0x75, 0x76, 0x3829], ty)?, None)),
        Gt => Some((by_lane([0x64, 0x65, 0x66, 0x3837], ty)?, None)),
        _ => None,
    }
}

/// The predicate that says the same of the operands the other way round.
pub fn swapped(predicate: Predicate) -> Predicate {
    use Predicate::*;
    let mirrors = [(Lt, Gt), (Le, Ge), (LtUn, GtUn), (LeUn, GeUn)].into_iter().flat_map(|(a, b)| [(a, b), (b, a)]);
    mirrors.into_iter().find(|&(own, _)| own == predicate).map_or(predicate, |(_, mirror)| mirror)
}
