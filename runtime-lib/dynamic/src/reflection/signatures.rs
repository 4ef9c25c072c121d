//! The types in the signatures of members, and the members that tokens name.

use cilc_metadata::{MethodSig, Token, TypeSig};
use cilc_types::{CallKind, Error, GenericContext, Signature, TokenTarget, TypeId};

use super::{Blob, Handles, assembly_of, field_handle, field_of, method_handle, method_of, type_handles};
use crate::failure::{Class, Failure, Out, Outcome, answer};
use crate::vm::Vm;
use crate::words::Words;

#[repr(C)]
struct SignatureFacts {
    /// Empty for the methods of arrays.
    blob: Blob,
    /// The result type, or the type of a field, then the parameter types.
    types: Words,
    has_this: bool,
    is_vararg: bool,
}

fn describe(vm: &Vm, blob: &'static [u8], signature: Signature) -> SignatureFacts {
    SignatureFacts {
        blob: blob.into(),
        types: type_handles(vm, &[&[signature.return_type], signature.params].concat()),
        has_this: signature.has_this,
        is_vararg: signature.call_kind == CallKind::VarArgs,
    }
}

fn describe_field(vm: &Vm, blob: &'static [u8], ty: TypeId) -> SignatureFacts {
    SignatureFacts { blob: blob.into(), types: type_handles(vm, &[ty]), has_this: false, is_vararg: false }
}

#[unsafe(no_mangle)]
extern "C" fn cilc_method_signature(handle: usize, facts: Out<SignatureFacts>) -> Outcome {
    answer(facts, |vm| {
        let (types, method) = (vm.types, method_of(vm, handle)?);
        let blob = types.method_definition(method).map(|id| types.metadata(id.assembly).method_def(id.row).signature);
        Ok(describe(vm, blob.unwrap_or_default(), types.signature(method)?))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cilc_field_signature(handle: usize, facts: Out<SignatureFacts>) -> Outcome {
    answer(facts, |vm| {
        let (types, field) = (vm.types, field_of(vm, handle)?);
        Ok(describe_field(vm, types.metadata(field.assembly).field(field.row).signature, types.field_type(field)?))
    })
}

/// For the members that have no handles: properties and literal fields.
#[unsafe(no_mangle)]
extern "C" fn cilc_blob_signature(owner: usize, blob: &Blob, facts: Out<SignatureFacts>) -> Outcome {
    answer(facts, |vm| {
        let (types, context, blob) = (vm.types, vm.types.type_context(vm.type_of(owner)), blob.bytes());
        Ok(match TypeSig::is_field_signature(blob) {
            true => describe_field(vm, blob, types.resolve_type_sig(context, &TypeSig::decode_field(blob)?)?),
            false => describe(vm, blob, types.resolve_method_sig(context, &MethodSig::decode_property(blob)?)?),
        })
    })
}

/// Whether two properties have one signature as written: as on CoreCLR, type parameters match by position alone.
#[unsafe(no_mangle)]
extern "C" fn cilc_properties_match(
    left_owner: usize,
    left: &Blob,
    right_owner: usize,
    right: &Blob,
    matches: Out<bool>,
) -> Outcome {
    answer(matches, |vm| {
        let types = vm.types;
        let owners = [left_owner, right_owner].map(|owner| types.generic_definition(vm.type_of(owner)));
        let [left_args, right_args] = owners.map(|owner| types.type_args(owner));
        let type_args = std::cmp::max_by_key(left_args, right_args, |args| args.len());
        let [in_left, in_right] = owners.map(|owner| GenericContext { type_args, ..types.type_context(owner) });
        let left = MethodSig::decode_property(left.bytes())?;
        let right = MethodSig::decode_property(right.bytes())?;
        Ok(types.same_method(&left, in_left, &right, in_right))
    })
}

/// What a token must name. `Modules.cs` has the same list.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
enum TokenKind {
    Type,
    Method,
    Field,
}

#[unsafe(no_mangle)]
extern "C" fn cilc_token_resolve(
    assembly: usize,
    token: u32,
    kind: TokenKind,
    type_args: &Handles,
    method_args: &Handles,
    handle: Out<usize>,
) -> Outcome {
    answer(handle, |vm| {
        let (assembly, type_args, method_args) =
            (assembly_of(vm, assembly)?, type_args.types(vm), method_args.types(vm));
        let target =
            vm.types.resolve_token(GenericContext { assembly, type_args, method_args, scope: None }, Token(token))?;
        let (found, handle) = match target {
            TokenTarget::Type(ty) => (TokenKind::Type, vm.handle(ty)),
            TokenTarget::Method(method) => (TokenKind::Method, method_handle(vm, method)),
            TokenTarget::Field(field) if vm.types.is_literal(field) => {
                return Err(Error::MissingField { name: vm.types.field_display(field) }.into());
            }
            TokenTarget::Field(field) => (TokenKind::Field, field_handle(vm, field)),
        };
        (found == kind)
            .then_some(handle)
            .ok_or_else(|| Failure::new(Class::BadImageFormat, "The token is of the wrong kind."))
    })
}
