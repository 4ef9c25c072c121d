//! The columns of every table (ECMA-335 II.22 and the portable PDB format), written once.
//!
//! From this list come the [`Table`] enum, a row id and a record type per table, the getters on
//! [`Metadata`], and the column kinds that determine row sizes and drive validation.

use crate::{Metadata, Row, Token};

/// How a column is stored, and which values it may hold.
#[derive(Clone, Copy)]
pub(crate) enum Column {
    U16,
    U32,
    Str,
    Guid,
    Blob,
    /// A row of the table.
    Index(Table),
    /// A row of the table, or zero.
    OptionalIndex(Table),
    /// The first of a run of rows, which ends where the next row's run starts.
    List(Table),
    Coded(CodedIndex),
    OptionalCoded(CodedIndex),
}

/// The tables that a coded index chooses between, by tag. `None` marks an unused tag.
#[derive(Clone, Copy)]
pub(crate) struct CodedIndex(pub &'static [Option<Table>]);

impl CodedIndex {
    pub fn tag_bits(self) -> u32 {
        self.0.len().next_power_of_two().trailing_zeros()
    }

    pub fn decode(self, value: u32) -> Option<(Table, u32)> {
        let bits = self.tag_bits();
        let table = (*self.0.get((value & ((1 << bits) - 1)) as usize)?)?;
        Some((table, value >> bits))
    }

    pub fn encode(self, token: Token) -> Option<u32> {
        let table = token.table()?;
        let tag = self.0.iter().position(|&candidate| candidate == Some(table))?;
        Some(token.row() << self.tag_bits() | tag as u32)
    }
}

macro_rules! coded_indexes {
    ($($name:ident = [$($table:tt)*];)*) => {
        $(const $name: CodedIndex = CodedIndex(&[$(coded_indexes!(@tag $table)),*]);)*
    };
    (@tag _) => { None };
    (@tag $table:ident) => { Some(Table::$table) };
}

coded_indexes! {
    TYPE_DEF_OR_REF = [TypeDef TypeRef TypeSpec];
    HAS_CONSTANT = [Field Param Property];
    HAS_CUSTOM_ATTRIBUTE = [
        MethodDef Field TypeRef TypeDef Param InterfaceImpl MemberRef Module DeclSecurity Property
        Event StandAloneSig ModuleRef TypeSpec Assembly AssemblyRef File ExportedType
        ManifestResource GenericParam GenericParamConstraint MethodSpec
    ];
    HAS_FIELD_MARSHAL = [Field Param];
    HAS_DECL_SECURITY = [TypeDef MethodDef Assembly];
    MEMBER_REF_PARENT = [TypeDef TypeRef ModuleRef MethodDef TypeSpec];
    HAS_SEMANTICS = [Event Property];
    METHOD_DEF_OR_REF = [MethodDef MemberRef];
    MEMBER_FORWARDED = [Field MethodDef];
    IMPLEMENTATION = [File AssemblyRef ExportedType];
    CUSTOM_ATTRIBUTE_TYPE = [_ _ MethodDef MemberRef _];
    RESOLUTION_SCOPE = [Module ModuleRef AssemblyRef TypeRef];
    TYPE_OR_METHOD_DEF = [TypeDef MethodDef];
    HAS_CUSTOM_DEBUG_INFORMATION = [
        MethodDef Field TypeRef TypeDef Param InterfaceImpl MemberRef Module DeclSecurity Property
        Event StandAloneSig ModuleRef TypeSpec Assembly AssemblyRef File ExportedType
        ManifestResource GenericParam GenericParamConstraint MethodSpec Document LocalScope
        LocalVariable LocalConstant ImportScope
    ];
}

/// For each kind of column: its Rust type, its [`Column`], and its value given the raw cell.
macro_rules! column {
    (type U16) => { u16 };
    (type U32) => { u32 };
    (type Str) => { &'static str };
    (type Guid) => { &'static [u8] };
    (type Blob) => { &'static [u8] };
    (type Index $row:ident) => { $row };
    (type OptionalIndex $row:ident) => { Option<$row> };
    (type List $row:ident) => { u32 };
    (type Coded $coded:ident) => { Token };
    (type OptionalCoded $coded:ident) => { Option<Token> };

    (kind Coded $coded:ident) => { Column::Coded($coded) };
    (kind OptionalCoded $coded:ident) => { Column::OptionalCoded($coded) };
    (kind $kind:ident $row:ident) => { Column::$kind($row::TABLE) };
    (kind $kind:ident) => { Column::$kind };

    (read $metadata:ident $cell:ident U16) => { $cell as u16 };
    (read $metadata:ident $cell:ident U32) => { $cell };
    (read $metadata:ident $cell:ident Str) => { $metadata.string($cell) };
    (read $metadata:ident $cell:ident Guid) => { $metadata.guid($cell).unwrap_or_default() };
    (read $metadata:ident $cell:ident Blob) => { $metadata.blob($cell).unwrap_or_default() };
    (read $metadata:ident $cell:ident Index $row:ident) => { $row($cell) };
    (read $metadata:ident $cell:ident OptionalIndex $row:ident) => {
        ($cell != 0).then_some($row($cell))
    };
    (read $metadata:ident $cell:ident List $row:ident) => { $cell };
    (read $metadata:ident $cell:ident Coded $coded:ident) => {
        coded_token($coded, $cell).expect("coded indexes are validated by `Metadata::parse`")
    };
    (read $metadata:ident $cell:ident OptionalCoded $coded:ident) => { coded_token($coded, $cell) };
}

fn coded_token(coded: CodedIndex, cell: u32) -> Option<Token> {
    let (table, row) = coded.decode(cell)?;
    (row != 0).then(|| Token::new(table, row))
}

/// `key N` says that rows are looked up by column N.
macro_rules! tables {
    ($($number:literal $name:ident $row:ident $getter:ident $(key $key:literal)? {
        $($field:ident: $kind:ident $(($argument:ident))?),*
    })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum Table {
            $($name = $number),*
        }

        impl Table {
            pub(crate) const ALL: &[Table] = &[$(Table::$name),*];

            pub fn from_number(number: u8) -> Option<Self> {
                match number {
                    $($number => Some(Table::$name),)*
                    _ => None,
                }
            }

            pub(crate) fn columns(self) -> &'static [Column] {
                match self {
                    $(Table::$name => const { &[$(column!(kind $kind $($argument)?)),*] }),*
                }
            }

            pub(crate) fn key_column(self) -> Option<usize> {
                match self {
                    $($(Table::$name => Some($key),)?)*
                    _ => None,
                }
            }
        }

        $(
            #[doc = concat!("Names a row of the `", stringify!($name), "` table.")]
            #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
            pub struct $row(u32);

            impl Row for $row {
                const TABLE: Table = Table::$name;

                fn from_number(number: u32) -> Self {
                    Self(number)
                }

                fn number(self) -> u32 {
                    self.0
                }
            }

            #[doc = concat!("The contents of a row of the `", stringify!($name), "` table.")]
            #[derive(Clone, Copy, Debug)]
            pub struct $name {
                $(pub $field: column!(type $kind $($argument)?)),*
            }

            impl Metadata {
                // Most callers read one column, and need not decode the others.
                #[inline(always)]
                pub fn $getter(&self, row: $row) -> $name {
                    let mut cells = self.cells(Table::$name, row.0);
                    $name {
                        $($field: {
                            let cell = cells();
                            column!(read self cell $kind $($argument)?)
                        }),*
                    }
                }
            }
        )*
    };
}

tables! {
    0x00 Module ModuleRow module {
        generation: U16, name: Str, mvid: Guid, enc_id: Guid, enc_base_id: Guid
    }
    0x01 TypeRef TypeRefRow type_ref {
        scope: OptionalCoded(RESOLUTION_SCOPE), name: Str, namespace: Str
    }
    0x02 TypeDef TypeDefRow type_def {
        flags: U32, name: Str, namespace: Str, extends: OptionalCoded(TYPE_DEF_OR_REF),
        first_field: List(FieldRow), first_method: List(MethodDefRow)
    }
    0x04 Field FieldRow field { flags: U16, name: Str, signature: Blob }
    0x06 MethodDef MethodDefRow method_def {
        rva: U32, impl_flags: U16, flags: U16, name: Str, signature: Blob,
        first_param: List(ParamRow)
    }
    0x08 Param ParamRow param { flags: U16, sequence: U16, name: Str }
    0x09 InterfaceImpl InterfaceImplRow interface_impl key 0 {
        class: Index(TypeDefRow), interface: Coded(TYPE_DEF_OR_REF)
    }
    0x0a MemberRef MemberRefRow member_ref {
        parent: Coded(MEMBER_REF_PARENT), name: Str, signature: Blob
    }
    0x0b Constant ConstantRow constant key 1 {
        element_type: U16, parent: Coded(HAS_CONSTANT), value: Blob
    }
    0x0c CustomAttribute CustomAttributeRow custom_attribute key 0 {
        parent: OptionalCoded(HAS_CUSTOM_ATTRIBUTE), constructor: Coded(CUSTOM_ATTRIBUTE_TYPE),
        value: Blob
    }
    0x0d FieldMarshal FieldMarshalRow field_marshal key 0 {
        parent: Coded(HAS_FIELD_MARSHAL), native_type: Blob
    }
    0x0e DeclSecurity DeclSecurityRow decl_security {
        action: U16, parent: OptionalCoded(HAS_DECL_SECURITY), permission_set: Blob
    }
    0x0f ClassLayout ClassLayoutRow class_layout key 2 {
        packing: U16, size: U32, parent: Index(TypeDefRow)
    }
    0x10 FieldLayout FieldLayoutRow field_layout key 1 { offset: U32, field: Index(FieldRow) }
    0x11 StandAloneSig StandAloneSigRow stand_alone_sig { signature: Blob }
    0x12 EventMap EventMapRow event_map key 0 {
        parent: Index(TypeDefRow), first_event: List(EventRow)
    }
    0x14 Event EventRow event { flags: U16, name: Str, event_type: OptionalCoded(TYPE_DEF_OR_REF) }
    0x15 PropertyMap PropertyMapRow property_map key 0 {
        parent: Index(TypeDefRow), first_property: List(PropertyRow)
    }
    0x17 Property PropertyRow property { flags: U16, name: Str, signature: Blob }
    0x18 MethodSemantics MethodSemanticsRow method_semantics key 2 {
        semantics: U16, method: Index(MethodDefRow), association: Coded(HAS_SEMANTICS)
    }
    0x19 MethodImpl MethodImplRow method_impl key 0 {
        class: Index(TypeDefRow), body: Coded(METHOD_DEF_OR_REF),
        declaration: Coded(METHOD_DEF_OR_REF)
    }
    0x1a ModuleRef ModuleRefRow module_ref { name: Str }
    0x1b TypeSpec TypeSpecRow type_spec { signature: Blob }
    0x1c ImplMap ImplMapRow impl_map key 1 {
        flags: U16, member: Coded(MEMBER_FORWARDED), import_name: Str, scope: Index(ModuleRefRow)
    }
    0x1d FieldRva FieldRvaRow field_rva key 1 { rva: U32, field: Index(FieldRow) }
    0x1e EncLog EncLogRow enc_log { token: U32, function: U32 }
    0x1f EncMap EncMapRow enc_map { token: U32 }
    0x20 Assembly AssemblyRow assembly {
        hash_algorithm: U32, major: U16, minor: U16, build: U16, revision: U16, flags: U32,
        public_key: Blob, name: Str, culture: Str
    }
    0x21 AssemblyProcessor AssemblyProcessorRow assembly_processor { processor: U32 }
    0x22 AssemblyOs AssemblyOsRow assembly_os { platform: U32, major: U32, minor: U32 }
    0x23 AssemblyRef AssemblyRefRow assembly_ref {
        major: U16, minor: U16, build: U16, revision: U16, flags: U32, public_key_or_token: Blob,
        name: Str, culture: Str, hash: Blob
    }
    0x24 AssemblyRefProcessor AssemblyRefProcessorRow assembly_ref_processor {
        processor: U32, assembly: OptionalIndex(AssemblyRefRow)
    }
    0x25 AssemblyRefOs AssemblyRefOsRow assembly_ref_os {
        platform: U32, major: U32, minor: U32, assembly: OptionalIndex(AssemblyRefRow)
    }
    0x26 File FileRow file { flags: U32, name: Str, hash: Blob }
    0x27 ExportedType ExportedTypeRow exported_type {
        flags: U32, type_def_hint: U32, name: Str, namespace: Str,
        implementation: Coded(IMPLEMENTATION)
    }
    0x28 ManifestResource ManifestResourceRow manifest_resource {
        offset: U32, flags: U32, name: Str, implementation: OptionalCoded(IMPLEMENTATION)
    }
    0x29 NestedClass NestedClassRow nested_class key 0 {
        nested: Index(TypeDefRow), enclosing: Index(TypeDefRow)
    }
    0x2a GenericParam GenericParamRow generic_param key 2 {
        number: U16, flags: U16, owner: Coded(TYPE_OR_METHOD_DEF), name: Str
    }
    0x2b MethodSpec MethodSpecRow method_spec {
        method: Coded(METHOD_DEF_OR_REF), instantiation: Blob
    }
    0x2c GenericParamConstraint GenericParamConstraintRow generic_param_constraint key 0 {
        owner: Index(GenericParamRow), constraint: Coded(TYPE_DEF_OR_REF)
    }
    0x30 Document DocumentRow document {
        name: Blob, hash_algorithm: Guid, hash: Blob, language: Guid
    }
    0x31 MethodDebugInformation MethodDebugInformationRow method_debug_information {
        document: OptionalIndex(DocumentRow), sequence_points: Blob
    }
    0x32 LocalScope LocalScopeRow local_scope key 0 {
        method: Index(MethodDefRow), import_scope: OptionalIndex(ImportScopeRow),
        first_variable: List(LocalVariableRow), first_constant: List(LocalConstantRow),
        start_offset: U32, length: U32
    }
    0x33 LocalVariable LocalVariableRow local_variable { attributes: U16, index: U16, name: Str }
    0x34 LocalConstant LocalConstantRow local_constant { name: Str, signature: Blob }
    0x35 ImportScope ImportScopeRow import_scope {
        parent: OptionalIndex(ImportScopeRow), imports: Blob
    }
    0x36 StateMachineMethod StateMachineMethodRow state_machine_method key 0 {
        move_next: Index(MethodDefRow), kickoff: Index(MethodDefRow)
    }
    0x37 CustomDebugInformation CustomDebugInformationRow custom_debug_information key 0 {
        parent: Coded(HAS_CUSTOM_DEBUG_INFORMATION), kind: Guid, value: Blob
    }
}
