//! The bytes that CoreCLR hashes into the GUID of a type that declares none. Programs store such GUIDs, so every oddity
//! of the spelling counts.

use crate::error::malformed;
use crate::flags::{field, method, type_def};
use crate::reader::Reader;
use crate::signature::{FIELD, GENERIC, HAS_THIS, MAX_NESTING, read_shape, read_token};
use crate::{AssemblyRow, Metadata, Primitive, Result, Row, Token, TypeDefRow};

/// By the low bits of a signature's first byte.
const CONVENTIONS: [&str; 6] =
    ["", "unmanaged cdecl ", "unmanaged stdcall ", "unmanaged thiscall ", "unmanaged fastcall ", "vararg "];

impl Metadata {
    /// The type's full name, and then the members of an interface or the assembly of any other type.
    pub fn guid_seed(&self, ty: TypeDefRow, full_name: &str) -> Result<Vec<u8>> {
        let mut seed = utf16(full_name);
        if self.type_def(ty).flags & type_def::INTERFACE != 0 {
            self.seed_members(ty, &mut seed)?;
        } else {
            self.seed_assembly(&mut seed);
        }
        seed.resize(seed.len().next_multiple_of(2), 0);
        Ok(seed)
    }

    fn seed_assembly(&self, seed: &mut Vec<u8>) {
        let Some(assembly) = self.rows::<AssemblyRow>().next().map(|row| self.assembly(row)) else { return };
        seed.extend(utf16(&assembly.name.replace(['.', ' '], "_").to_ascii_lowercase()));
        seed.extend(b"TypeLib");
        let version = [assembly.major, assembly.major, assembly.build, assembly.revision];
        let minor = Some(assembly.minor).filter(|&minor| minor != 0);
        seed.extend(version.into_iter().chain(minor).flat_map(u16::to_le_bytes));
        seed.extend(assembly.public_key);
    }

    fn seed_members(&self, ty: TypeDefRow, seed: &mut Vec<u8>) -> Result<()> {
        let spell = |signature: &[u8]| {
            let mut speller = Speller { metadata: self, text: String::new() };
            speller.signature(&mut Reader::new(signature, "signature"), 0).map(|()| speller.text)
        };
        for (row, member) in self.methods_of(ty).map(|row| (row, self.method_def(row))) {
            let is_generic = self.generic_params_of(row.token()).next().is_some();
            if member.flags & method::ACCESS_MASK == method::PUBLIC && !is_generic && self.is_com_visible(row.token()) {
                seed.extend(spell(member.signature)?.bytes());
                let params = self.params_of(row).map(|row| self.param(row));
                seed.extend(params.filter(|param| param.sequence != 0).map(|param| param.flags as u8));
            }
        }
        for (row, member) in self.fields_of(ty).map(|row| (row, self.field(row))) {
            if member.flags & field::ACCESS_MASK == field::PUBLIC && self.is_com_visible(row.token()) {
                seed.extend(spell(member.signature)?.bytes());
                // The last character is taken for a terminator.
                seed.pop();
            }
        }
        Ok(())
    }

    fn is_com_visible(&self, member: Token) -> bool {
        let name = Some(("System.Runtime.InteropServices", "ComVisibleAttribute"));
        !self.attributes_of(member).any(|it| self.attribute_name(&it) == name && it.value.get(2) == Some(&0))
    }

    fn dotted_name(&self, token: Token) -> String {
        match self.type_name(token).unwrap_or_default() {
            ("", name) => name.to_owned(),
            (namespace, name) => format!("{namespace}.{name}"),
        }
    }
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// Works on the blob, since a decoded signature no longer tells a class from a value type.
struct Speller<'a> {
    metadata: &'a Metadata,
    text: String,
}

impl Speller<'_> {
    fn signature(&mut self, reader: &mut Reader, depth: u32) -> Result<()> {
        let header = reader.u8()?;
        if header == FIELD {
            return self.ty(reader, depth, "");
        }
        self.text += if header & HAS_THIS != 0 { "instance " } else { "" };
        if header & GENERIC != 0 {
            self.text += "generic ";
            reader.compressed()?;
        }
        self.text += CONVENTIONS.get(usize::from(header & 0xf)).unwrap_or(&"");
        let count = reader.compressed()?;
        self.ty(reader, depth, "(")?;
        self.list(reader, depth, count, ")")
    }

    fn list(&mut self, reader: &mut Reader, depth: u32, count: u32, end: &str) -> Result<()> {
        (1..=count).try_for_each(|position| self.ty(reader, depth, if position < count { "," } else { "" }))?;
        self.text += end;
        Ok(())
    }

    fn ty(&mut self, reader: &mut Reader, depth: u32, suffix: &str) -> Result<()> {
        if depth > MAX_NESTING {
            malformed!("a signature nests more than {MAX_NESTING} types");
        }
        let depth = depth + 1;
        match reader.u8()? {
            0x0f => self.ty(reader, depth, "*")?,
            0x10 => self.ty(reader, depth, "&")?,
            0x11 => self.named("value class ", reader, depth)?,
            0x12 => self.named("class ", reader, depth)?,
            0x13 => self.text += &format!("!{}", reader.compressed()?),
            0x14 => {
                self.ty(reader, depth, "[")?;
                self.text += &(",".repeat(read_shape(reader)? as usize - 1) + "]");
            }
            0x15 => {
                self.ty(reader, depth, "<")?;
                let count = reader.compressed()?;
                self.list(reader, depth, count, ">")?;
            }
            0x1b => {
                self.text += "fnptr ";
                self.signature(reader, depth)?;
            }
            0x1d => self.ty(reader, depth, "[]")?,
            0x1e => self.text += &format!("!!{}", reader.compressed()?),
            code @ (0x1f | 0x20) => {
                self.named(if code == 0x1f { "required_modifier " } else { "optional_modifier " }, reader, depth)?;
                self.text += " ";
                self.ty(reader, depth, "")?;
            }
            code => match Primitive::from_element_type(code) {
                Some(primitive) => self.text += spelling(primitive),
                None => malformed!("invalid element type {code:#04x} in a signature"),
            },
        }
        self.text += suffix;
        Ok(())
    }

    fn named(&mut self, prefix: &str, reader: &mut Reader, depth: u32) -> Result<()> {
        self.text += prefix;
        let token = read_token(reader)?;
        if let Some(row) = self.metadata.row(token) {
            return self.ty(&mut Reader::new(self.metadata.type_spec(row).signature, "type signature"), depth, "");
        }
        self.text += &self.metadata.dotted_name(token);
        Ok(())
    }
}

fn spelling(primitive: Primitive) -> &'static str {
    match primitive {
        Primitive::Void => "void",
        Primitive::Bool => "bool",
        Primitive::Char => "wchar",
        Primitive::I8 => "int8",
        Primitive::U8 => "unsigned int8",
        Primitive::I16 => "int16",
        Primitive::U16 => "unsigned int16",
        Primitive::I32 => "int32",
        Primitive::U32 => "unsigned int32",
        Primitive::I64 => "int64",
        Primitive::U64 => "unsigned int64",
        Primitive::F32 => "float32",
        Primitive::F64 => "float64",
        Primitive::String => "class System.String",
        Primitive::TypedReference => "refany",
        Primitive::ISize => "int",
        Primitive::USize => "unsigned int",
        Primitive::Object => "class System.Object",
    }
}
