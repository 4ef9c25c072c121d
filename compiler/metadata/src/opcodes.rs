//! The encoding of CIL (ECMA-335 partition III): each opcode's number, mnemonic and operand.

use std::array;
use std::sync::LazyLock;

use crate::error::malformed;
use crate::reader::Reader;
use crate::{ArithmeticOp, BranchCondition, Comparison, Instruction, Operand, Overflow, Primitive, Result, Token};

pub const TWO_BYTE_PREFIX: u8 = 0xfe;

/// What follows an opcode.
#[derive(Clone, Copy)]
pub enum OperandShape {
    Bytes(u8),
    /// To the target of a branch, in this many bytes.
    Distance(u8),
    Switch,
}

/// By the last byte of the opcode, for those of one byte and then those of two. An invalid opcode has no operand.
pub fn operand_shapes() -> &'static [[OperandShape; 256]; 2] {
    static SHAPES: LazyLock<[[OperandShape; 256]; 2]> = LazyLock::new(|| {
        let shape = |opcode: [u8; 2]| {
            let mut reader = Reader::new(&[0; 8], "instruction");
            match read_instruction(u16::from_be_bytes(opcode), &mut reader) {
                Ok(Some(Instruction::Switch(_))) => OperandShape::Switch,
                Ok(Some(branch)) if !branch.targets().is_empty() => OperandShape::Distance(reader.position() as u8),
                _ => OperandShape::Bytes(reader.position() as u8),
            }
        };
        [0, TWO_BYTE_PREFIX].map(|prefix| array::from_fn(|byte| shape([prefix, byte as u8])))
    });
    &SHAPES
}

/// Every instruction of a method body, with its offset.
pub fn decode(code: &[u8]) -> Result<Vec<(u32, Instruction)>> {
    let mut reader = Reader::new(code, "instruction");
    let mut instructions = Vec::with_capacity(code.len() / 2);
    while !reader.is_empty() {
        let offset = reader.position() as u32;
        let opcode = read_opcode(&mut reader)?;
        match read_instruction(opcode, &mut reader)? {
            Some(instruction) => instructions.push((offset, instruction)),
            None => malformed!("invalid opcode {opcode:#04x} at IL_{offset:04x}"),
        }
    }
    for (offset, instruction) in &instructions {
        for target in instruction.targets() {
            if instructions.binary_search_by_key(target, |&(start, _)| start).is_err() {
                malformed!("IL_{offset:04x} branches to IL_{target:04x}, where no instruction starts");
            }
        }
    }
    Ok(instructions)
}

/// The name of the instruction at `offset`, as an assembler spells it.
pub fn mnemonic(code: &[u8], offset: u32) -> Option<&'static str> {
    opcode_name(read_opcode(&mut Reader::new(code, "instruction").at(offset as usize)).ok()?)
}

fn read_opcode(reader: &mut Reader) -> Result<u16> {
    Ok(match reader.u8()? {
        TWO_BYTE_PREFIX => u16::from_be_bytes([TWO_BYTE_PREFIX, reader.u8()?]),
        opcode => opcode.into(),
    })
}

fn token(reader: &mut Reader) -> Result<Token> {
    reader.u32().map(Token)
}

fn short_target(reader: &mut Reader) -> Result<u32> {
    let distance = reader.u8()? as i8;
    Ok((reader.position() as u32).wrapping_add_signed(distance.into()))
}

fn long_target(reader: &mut Reader) -> Result<u32> {
    let distance = reader.u32()?;
    Ok((reader.position() as u32).wrapping_add(distance))
}

fn switch_targets(reader: &mut Reader) -> Result<Box<[u32]>> {
    let count = reader.u32()? as usize;
    let distances = reader.bytes(count * 4)?.as_chunks().0;
    let next = reader.position() as u32;
    Ok(distances.iter().map(|&distance| next.wrapping_add(u32::from_le_bytes(distance))).collect())
}

fn branch(condition: BranchCondition, target: u32) -> Instruction {
    Instruction::Branch { condition, target }
}

fn convert(to: Primitive) -> Instruction {
    Instruction::Convert { to, checked: false, unsigned_source: false }
}

fn convert_checked(to: Primitive) -> Instruction {
    Instruction::Convert { to, checked: true, unsigned_source: false }
}

fn convert_checked_unsigned(to: Primitive) -> Instruction {
    Instruction::Convert { to, checked: true, unsigned_source: true }
}

macro_rules! opcodes {
    (|$reader:ident| $($opcode:literal $name:literal => $instruction:expr,)*) => {
        fn read_instruction(opcode: u16, $reader: &mut Reader) -> Result<Option<Instruction>> {
            use BranchCondition::{Always, False, True};
            use {ArithmeticOp::*, Comparison::*, Instruction::*, Overflow::*, Primitive::*};
            Ok(Some(match opcode {
                $($opcode => $instruction,)*
                _ => return Ok(None),
            }))
        }

        fn opcode_name(opcode: u16) -> Option<&'static str> {
            match opcode {
                $($opcode => Some($name),)*
                _ => None,
            }
        }
    };
}

opcodes! { |r|
    0x00 "nop" => Nop,
    0x01 "break" => Break,
    0x02 "ldarg.0" => LoadArg(0),
    0x03 "ldarg.1" => LoadArg(1),
    0x04 "ldarg.2" => LoadArg(2),
    0x05 "ldarg.3" => LoadArg(3),
    0x06 "ldloc.0" => LoadLocal(0),
    0x07 "ldloc.1" => LoadLocal(1),
    0x08 "ldloc.2" => LoadLocal(2),
    0x09 "ldloc.3" => LoadLocal(3),
    0x0a "stloc.0" => StoreLocal(0),
    0x0b "stloc.1" => StoreLocal(1),
    0x0c "stloc.2" => StoreLocal(2),
    0x0d "stloc.3" => StoreLocal(3),
    0x0e "ldarg.s" => LoadArg(r.u8()?.into()),
    0x0f "ldarga.s" => LoadArgAddress(r.u8()?.into()),
    0x10 "starg.s" => StoreArg(r.u8()?.into()),
    0x11 "ldloc.s" => LoadLocal(r.u8()?.into()),
    0x12 "ldloca.s" => LoadLocalAddress(r.u8()?.into()),
    0x13 "stloc.s" => StoreLocal(r.u8()?.into()),
    0x14 "ldnull" => ConstNull,
    0x15 "ldc.i4.m1" => ConstI4(-1),
    0x16 "ldc.i4.0" => ConstI4(0),
    0x17 "ldc.i4.1" => ConstI4(1),
    0x18 "ldc.i4.2" => ConstI4(2),
    0x19 "ldc.i4.3" => ConstI4(3),
    0x1a "ldc.i4.4" => ConstI4(4),
    0x1b "ldc.i4.5" => ConstI4(5),
    0x1c "ldc.i4.6" => ConstI4(6),
    0x1d "ldc.i4.7" => ConstI4(7),
    0x1e "ldc.i4.8" => ConstI4(8),
    0x1f "ldc.i4.s" => ConstI4((r.u8()? as i8).into()),
    0x20 "ldc.i4" => ConstI4(r.u32()? as i32),
    0x21 "ldc.i8" => ConstI8(r.u64()? as i64),
    0x22 "ldc.r4" => ConstR4(f32::from_bits(r.u32()?)),
    0x23 "ldc.r8" => ConstR8(f64::from_bits(r.u64()?)),
    0x25 "dup" => Dup,
    0x26 "pop" => Pop,
    0x27 "jmp" => Jump(token(r)?),
    0x28 "call" => Call(token(r)?),
    0x29 "calli" => CallIndirect(token(r)?),
    0x2a "ret" => Return,
    0x2b "br.s" => branch(Always, short_target(r)?),
    0x2c "brfalse.s" => branch(False, short_target(r)?),
    0x2d "brtrue.s" => branch(True, short_target(r)?),
    0x2e "beq.s" => branch(BranchCondition::Compare(Eq), short_target(r)?),
    0x2f "bge.s" => branch(BranchCondition::Compare(Ge), short_target(r)?),
    0x30 "bgt.s" => branch(BranchCondition::Compare(Gt), short_target(r)?),
    0x31 "ble.s" => branch(BranchCondition::Compare(Le), short_target(r)?),
    0x32 "blt.s" => branch(BranchCondition::Compare(Lt), short_target(r)?),
    0x33 "bne.un.s" => branch(BranchCondition::Compare(NeUn), short_target(r)?),
    0x34 "bge.un.s" => branch(BranchCondition::Compare(GeUn), short_target(r)?),
    0x35 "bgt.un.s" => branch(BranchCondition::Compare(GtUn), short_target(r)?),
    0x36 "ble.un.s" => branch(BranchCondition::Compare(LeUn), short_target(r)?),
    0x37 "blt.un.s" => branch(BranchCondition::Compare(LtUn), short_target(r)?),
    0x38 "br" => branch(Always, long_target(r)?),
    0x39 "brfalse" => branch(False, long_target(r)?),
    0x3a "brtrue" => branch(True, long_target(r)?),
    0x3b "beq" => branch(BranchCondition::Compare(Eq), long_target(r)?),
    0x3c "bge" => branch(BranchCondition::Compare(Ge), long_target(r)?),
    0x3d "bgt" => branch(BranchCondition::Compare(Gt), long_target(r)?),
    0x3e "ble" => branch(BranchCondition::Compare(Le), long_target(r)?),
    0x3f "blt" => branch(BranchCondition::Compare(Lt), long_target(r)?),
    0x40 "bne.un" => branch(BranchCondition::Compare(NeUn), long_target(r)?),
    0x41 "bge.un" => branch(BranchCondition::Compare(GeUn), long_target(r)?),
    0x42 "bgt.un" => branch(BranchCondition::Compare(GtUn), long_target(r)?),
    0x43 "ble.un" => branch(BranchCondition::Compare(LeUn), long_target(r)?),
    0x44 "blt.un" => branch(BranchCondition::Compare(LtUn), long_target(r)?),
    0x45 "switch" => Switch(switch_targets(r)?),
    0x46 "ldind.i1" => LoadIndirect(Operand::Primitive(I8)),
    0x47 "ldind.u1" => LoadIndirect(Operand::Primitive(U8)),
    0x48 "ldind.i2" => LoadIndirect(Operand::Primitive(I16)),
    0x49 "ldind.u2" => LoadIndirect(Operand::Primitive(U16)),
    0x4a "ldind.i4" => LoadIndirect(Operand::Primitive(I32)),
    0x4b "ldind.u4" => LoadIndirect(Operand::Primitive(U32)),
    0x4c "ldind.i8" => LoadIndirect(Operand::Primitive(I64)),
    0x4d "ldind.i" => LoadIndirect(Operand::Primitive(ISize)),
    0x4e "ldind.r4" => LoadIndirect(Operand::Primitive(F32)),
    0x4f "ldind.r8" => LoadIndirect(Operand::Primitive(F64)),
    0x50 "ldind.ref" => LoadIndirect(Operand::Primitive(Object)),
    0x51 "stind.ref" => StoreIndirect(Operand::Primitive(Object)),
    0x52 "stind.i1" => StoreIndirect(Operand::Primitive(I8)),
    0x53 "stind.i2" => StoreIndirect(Operand::Primitive(I16)),
    0x54 "stind.i4" => StoreIndirect(Operand::Primitive(I32)),
    0x55 "stind.i8" => StoreIndirect(Operand::Primitive(I64)),
    0x56 "stind.r4" => StoreIndirect(Operand::Primitive(F32)),
    0x57 "stind.r8" => StoreIndirect(Operand::Primitive(F64)),
    0x58 "add" => Arithmetic(Add(Wrap)),
    0x59 "sub" => Arithmetic(Sub(Wrap)),
    0x5a "mul" => Arithmetic(Mul(Wrap)),
    0x5b "div" => Arithmetic(Div),
    0x5c "div.un" => Arithmetic(DivUnsigned),
    0x5d "rem" => Arithmetic(Rem),
    0x5e "rem.un" => Arithmetic(RemUnsigned),
    0x5f "and" => Arithmetic(And),
    0x60 "or" => Arithmetic(Or),
    0x61 "xor" => Arithmetic(Xor),
    0x62 "shl" => Arithmetic(Shl),
    0x63 "shr" => Arithmetic(Shr),
    0x64 "shr.un" => Arithmetic(ShrUnsigned),
    0x65 "neg" => Negate,
    0x66 "not" => Not,
    0x67 "conv.i1" => convert(I8),
    0x68 "conv.i2" => convert(I16),
    0x69 "conv.i4" => convert(I32),
    0x6a "conv.i8" => convert(I64),
    0x6b "conv.r4" => convert(F32),
    0x6c "conv.r8" => convert(F64),
    0x6d "conv.u4" => convert(U32),
    0x6e "conv.u8" => convert(U64),
    0x6f "callvirt" => CallVirtual(token(r)?),
    0x70 "cpobj" => CopyObject(token(r)?),
    0x71 "ldobj" => LoadIndirect(Operand::Type(token(r)?)),
    0x72 "ldstr" => LoadString(token(r)?),
    0x73 "newobj" => NewObject(token(r)?),
    0x74 "castclass" => CastClass(token(r)?),
    0x75 "isinst" => IsInstance(token(r)?),
    0x76 "conv.r.un" => Convert { to: F64, checked: false, unsigned_source: true },
    0x79 "unbox" => Unbox(token(r)?),
    0x7a "throw" => Throw,
    0x7b "ldfld" => LoadField(token(r)?),
    0x7c "ldflda" => LoadFieldAddress(token(r)?),
    0x7d "stfld" => StoreField(token(r)?),
    0x7e "ldsfld" => LoadStatic(token(r)?),
    0x7f "ldsflda" => LoadStaticAddress(token(r)?),
    0x80 "stsfld" => StoreStatic(token(r)?),
    0x81 "stobj" => StoreIndirect(Operand::Type(token(r)?)),
    0x82 "conv.ovf.i1.un" => convert_checked_unsigned(I8),
    0x83 "conv.ovf.i2.un" => convert_checked_unsigned(I16),
    0x84 "conv.ovf.i4.un" => convert_checked_unsigned(I32),
    0x85 "conv.ovf.i8.un" => convert_checked_unsigned(I64),
    0x86 "conv.ovf.u1.un" => convert_checked_unsigned(U8),
    0x87 "conv.ovf.u2.un" => convert_checked_unsigned(U16),
    0x88 "conv.ovf.u4.un" => convert_checked_unsigned(U32),
    0x89 "conv.ovf.u8.un" => convert_checked_unsigned(U64),
    0x8a "conv.ovf.i.un" => convert_checked_unsigned(ISize),
    0x8b "conv.ovf.u.un" => convert_checked_unsigned(USize),
    0x8c "box" => Box(token(r)?),
    0x8d "newarr" => NewArray(token(r)?),
    0x8e "ldlen" => LoadLength,
    0x8f "ldelema" => LoadElementAddress(token(r)?),
    0x90 "ldelem.i1" => LoadElement(Operand::Primitive(I8)),
    0x91 "ldelem.u1" => LoadElement(Operand::Primitive(U8)),
    0x92 "ldelem.i2" => LoadElement(Operand::Primitive(I16)),
    0x93 "ldelem.u2" => LoadElement(Operand::Primitive(U16)),
    0x94 "ldelem.i4" => LoadElement(Operand::Primitive(I32)),
    0x95 "ldelem.u4" => LoadElement(Operand::Primitive(U32)),
    0x96 "ldelem.i8" => LoadElement(Operand::Primitive(I64)),
    0x97 "ldelem.i" => LoadElement(Operand::Primitive(ISize)),
    0x98 "ldelem.r4" => LoadElement(Operand::Primitive(F32)),
    0x99 "ldelem.r8" => LoadElement(Operand::Primitive(F64)),
    0x9a "ldelem.ref" => LoadElement(Operand::Primitive(Object)),
    0x9b "stelem.i" => StoreElement(Operand::Primitive(ISize)),
    0x9c "stelem.i1" => StoreElement(Operand::Primitive(I8)),
    0x9d "stelem.i2" => StoreElement(Operand::Primitive(I16)),
    0x9e "stelem.i4" => StoreElement(Operand::Primitive(I32)),
    0x9f "stelem.i8" => StoreElement(Operand::Primitive(I64)),
    0xa0 "stelem.r4" => StoreElement(Operand::Primitive(F32)),
    0xa1 "stelem.r8" => StoreElement(Operand::Primitive(F64)),
    0xa2 "stelem.ref" => StoreElement(Operand::Primitive(Object)),
    0xa3 "ldelem" => LoadElement(Operand::Type(token(r)?)),
    0xa4 "stelem" => StoreElement(Operand::Type(token(r)?)),
    0xa5 "unbox.any" => UnboxAny(token(r)?),
    0xb3 "conv.ovf.i1" => convert_checked(I8),
    0xb4 "conv.ovf.u1" => convert_checked(U8),
    0xb5 "conv.ovf.i2" => convert_checked(I16),
    0xb6 "conv.ovf.u2" => convert_checked(U16),
    0xb7 "conv.ovf.i4" => convert_checked(I32),
    0xb8 "conv.ovf.u4" => convert_checked(U32),
    0xb9 "conv.ovf.i8" => convert_checked(I64),
    0xba "conv.ovf.u8" => convert_checked(U64),
    0xc2 "refanyval" => RefAnyValue(token(r)?),
    0xc3 "ckfinite" => CheckFinite,
    0xc6 "mkrefany" => MakeRefAny(token(r)?),
    0xd0 "ldtoken" => LoadToken(token(r)?),
    0xd1 "conv.u2" => convert(U16),
    0xd2 "conv.u1" => convert(U8),
    0xd3 "conv.i" => convert(ISize),
    0xd4 "conv.ovf.i" => convert_checked(ISize),
    0xd5 "conv.ovf.u" => convert_checked(USize),
    0xd6 "add.ovf" => Arithmetic(Add(CheckSigned)),
    0xd7 "add.ovf.un" => Arithmetic(Add(CheckUnsigned)),
    0xd8 "mul.ovf" => Arithmetic(Mul(CheckSigned)),
    0xd9 "mul.ovf.un" => Arithmetic(Mul(CheckUnsigned)),
    0xda "sub.ovf" => Arithmetic(Sub(CheckSigned)),
    0xdb "sub.ovf.un" => Arithmetic(Sub(CheckUnsigned)),
    0xdc "endfinally" => EndFinally,
    0xdd "leave" => Leave(long_target(r)?),
    0xde "leave.s" => Leave(short_target(r)?),
    0xdf "stind.i" => StoreIndirect(Operand::Primitive(ISize)),
    0xe0 "conv.u" => convert(USize),
    0xfe00 "arglist" => ArgList,
    0xfe01 "ceq" => Compare(Eq),
    0xfe02 "cgt" => Compare(Gt),
    0xfe03 "cgt.un" => Compare(GtUn),
    0xfe04 "clt" => Compare(Lt),
    0xfe05 "clt.un" => Compare(LtUn),
    0xfe06 "ldftn" => LoadFunction(token(r)?),
    0xfe07 "ldvirtftn" => LoadVirtualFunction(token(r)?),
    0xfe09 "ldarg" => LoadArg(r.u16()?),
    0xfe0a "ldarga" => LoadArgAddress(r.u16()?),
    0xfe0b "starg" => StoreArg(r.u16()?),
    0xfe0c "ldloc" => LoadLocal(r.u16()?),
    0xfe0d "ldloca" => LoadLocalAddress(r.u16()?),
    0xfe0e "stloc" => StoreLocal(r.u16()?),
    0xfe0f "localloc" => LocalAlloc,
    0xfe11 "endfilter" => EndFilter,
    0xfe12 "unaligned." => Unaligned(r.u8()?),
    0xfe13 "volatile." => Volatile,
    0xfe14 "tail." => Tail,
    0xfe15 "initobj" => InitObject(token(r)?),
    0xfe16 "constrained." => Constrained(token(r)?),
    0xfe17 "cpblk" => CopyBlock,
    0xfe18 "initblk" => InitBlock,
    0xfe19 "no." => NoCheck(r.u8()?),
    0xfe1a "rethrow" => Rethrow,
    0xfe1c "sizeof" => SizeOf(token(r)?),
    0xfe1d "refanytype" => RefAnyType,
    0xfe1e "readonly." => Readonly,
}
