//! `[MarshalAs]` descriptors (ECMA-335 II.23.4).

use crate::Result;
use crate::reader::Reader;

/// A value of `System.Runtime.InteropServices.UnmanagedType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NativeType(pub u8);

impl NativeType {
    pub const BOOL: Self = Self(2);
    pub const I1: Self = Self(3);
    pub const U1: Self = Self(4);
    pub const I2: Self = Self(5);
    pub const U2: Self = Self(6);
    pub const I4: Self = Self(7);
    pub const U4: Self = Self(8);
    pub const I8: Self = Self(9);
    pub const U8: Self = Self(10);
    pub const R4: Self = Self(11);
    pub const R8: Self = Self(12);
    pub const CURRENCY: Self = Self(15);
    pub const BSTR: Self = Self(19);
    pub const LP_STR: Self = Self(20);
    pub const LP_WSTR: Self = Self(21);
    pub const LP_TSTR: Self = Self(22);
    pub const BY_VAL_TSTR: Self = Self(23);
    pub const STRUCT: Self = Self(27);
    pub const BY_VAL_ARRAY: Self = Self(30);
    pub const SYS_INT: Self = Self(31);
    pub const SYS_UINT: Self = Self(32);
    pub const ANSI_BSTR: Self = Self(35);
    pub const TBSTR: Self = Self(36);
    pub const VARIANT_BOOL: Self = Self(37);
    pub const FUNCTION_PTR: Self = Self(38);
    pub const AS_ANY: Self = Self(40);
    pub const LP_ARRAY: Self = Self(42);
    pub const LP_STRUCT: Self = Self(43);
    pub const CUSTOM_MARSHALER: Self = Self(44);
    pub const ERROR: Self = Self(45);
    pub const LP_UTF8_STR: Self = Self(48);
}

const UNSPECIFIED_ELEMENT: u32 = 0x50;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MarshalInfo {
    pub native_type: NativeType,
    /// `ArraySubType`.
    pub element: Option<NativeType>,
    /// `SizeConst`.
    pub size: Option<u32>,
    /// `SizeParamIndex`.
    pub size_param: Option<u32>,
    /// The type name of a custom marshaler, and its cookie.
    pub custom: Option<(&'static str, &'static str)>,
}

impl MarshalInfo {
    pub fn of(native_type: NativeType) -> Self {
        Self { native_type, element: None, size: None, size_param: None, custom: None }
    }

    pub(crate) fn decode(blob: &'static [u8]) -> Result<Self> {
        let mut reader = Reader::new(blob, "marshalling descriptor");
        let native_type = NativeType(reader.u8()?);
        if native_type == NativeType::CUSTOM_MARSHALER {
            let mut text = || reader.nullable_string().map(Option::unwrap_or_default);
            let (_guid, _native_name, class, cookie) = (text()?, text()?, text()?, text()?);
            return Ok(Self { custom: Some((class, cookie)), ..Self::of(native_type) });
        }
        let mut next = || (!reader.is_empty()).then(|| reader.compressed()).transpose();
        let (mut element, mut size, mut size_param) = (None, None, None);
        match native_type {
            NativeType::BY_VAL_TSTR => size = next()?,
            NativeType::BY_VAL_ARRAY => (size, element) = (next()?, next()?),
            NativeType::LP_ARRAY => {
                (element, size_param, size) = (next()?, next()?, next()?);
                // A trailing zero says that the parameter index is only a placeholder.
                if next()? == Some(0) {
                    size_param = None;
                }
            }
            _ => {}
        }
        let element = element.filter(|&code| code != UNSPECIFIED_ELEMENT);
        Ok(Self { native_type, element: element.map(|code| NativeType(code as u8)), size, size_param, custom: None })
    }
}
