//! An assembly's tables, and all that hangs from them. The input is a PE file.

#![no_main]

use cilc_metadata::{
    AttributeType, FieldRow, Image, Metadata, MethodDefRow, MethodSig, Primitive, Row, Token, TypeDefRow, TypeSig,
    decode_attribute, string_resource,
};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // SAFETY: the image is dropped before this returns.
    let Some(image) = cilc_test_support::try_open_image(unsafe { cilc_fuzz::as_static(bytes) }) else { return };
    let metadata = image.metadata();
    let _ = (image.identity(), image.entry_point());
    for name in image.resource_names() {
        let _ =
            image.resource(name).map(|bytes| bytes.map(|bytes| string_resource(bytes, "Arg_NullReferenceException")));
    }
    metadata.rows().for_each(|row| read_type(metadata, row));
    metadata.rows().for_each(|row| read_field(&image, row));
    metadata.rows().for_each(|row| read_method(&image, row));
    for member in metadata.rows().map(|row| metadata.member_ref(row)) {
        let _ = (metadata.type_name(member.parent), MethodSig::decode(member.signature));
    }
    let parameter_lists =
        [vec![], vec![AttributeType::Primitive(Primitive::String)], vec![AttributeType::Primitive(Primitive::Object)]];
    for attribute in metadata.rows().map(|row| metadata.custom_attribute(row)) {
        let _ = metadata.attribute_name(&attribute);
        for params in &parameter_lists {
            let _ = decode_attribute(attribute.value, params, &|_| Some(Primitive::I32));
        }
    }
});

fn read_type(metadata: &Metadata, row: TypeDefRow) {
    let _ = (metadata.type_def(row), metadata.enclosing_type(row), metadata.layout_of(row));
    metadata.fields_of(row).for_each(|field| assert_eq!(metadata.field_owner(field), Some(row)));
    metadata.methods_of(row).for_each(|method| assert_eq!(metadata.method_owner(method), Some(row)));
    for property in metadata.properties_of(row) {
        let _ = (metadata.property(property), metadata.getter_of(property));
    }
    let _ = metadata.events_of(row).map(|event| metadata.event(event)).last();
    let _ = metadata.interfaces_of(row).map(|interface| metadata.type_name(interface)).last();
    let _ = (metadata.method_impls_of(row).last(), metadata.generic_params_of(row.token()).last());
}

fn read_field(image: &Image, row: FieldRow) {
    let metadata = image.metadata();
    let signature = metadata.field(row).signature;
    let _ = (TypeSig::decode_field(signature), TypeSig::is_reference_field(signature));
    let _ = (metadata.explicit_offset_of(row), metadata.rva_of(row).map(|rva| image.data(rva, 64)));
    read_attachments(metadata, row.token());
}

fn read_method(image: &Image, row: MethodDefRow) {
    let metadata = image.metadata();
    let _ = (MethodSig::decode(metadata.method_def(row).signature), metadata.import_of(row), image.method_body(row));
    metadata.params_of(row).for_each(|param| read_attachments(metadata, param.token()));
}

fn read_attachments(metadata: &Metadata, parent: Token) {
    let _ = (metadata.constant_of(parent), metadata.marshal_of(parent), metadata.attributes_of(parent).last());
}
