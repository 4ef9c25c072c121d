//! Finds the `static readonly` fields that an assembly writes to outside their static constructors.
//!
//! `dotnet` allows that, and its JIT folds such a field only once a method is hot, which is mostly after the write. The
//! search is for the bytes of an instruction, since that is fast, and a false match only leaves a constructor to run time.

use cilc_metadata::{FieldRow, Image, MemberRefRow, Metadata, MethodDefRow, MethodSpecRow, Token};
use cilc_types::{AssemblyId, FieldId, TypeId, TypeSystem};
use rustc_hash::{FxHashMap, FxHashSet};

const CALL: u8 = 0x28;
const LOAD_STATIC_ADDRESS: u8 = 0x7f;
const STORE_STATIC: u8 = 0x80;

#[derive(Default)]
pub struct Overwritten(FxHashMap<AssemblyId, Written>);

#[derive(Default)]
struct Written {
    rows: FxHashSet<FieldRow>,
    /// A field of a generic type is named by a reference, and not by its row.
    names: FxHashSet<&'static str>,
}

impl Overwritten {
    /// One such field of a type. The framework has none.
    pub fn field_of(&mut self, types: &TypeSystem, ty: TypeId) -> Option<FieldId> {
        let is_generic = !types.type_args(ty).is_empty();
        let mut fields = types.static_fields(ty).filter(|&field| types.is_init_only(field));
        fields.find(|&field| {
            !types.is_framework(field.assembly) && {
                let written = self.0.entry(field.assembly).or_insert_with(|| Written::by(types.image(field.assembly)));
                written.rows.contains(&field.row) || is_generic && written.names.contains(types.field_name(field))
            }
        })
    }
}

impl Written {
    fn by(image: &Image) -> Written {
        let (metadata, mut written) = (image.metadata(), Written::default());
        for method in metadata.rows::<MethodDefRow>() {
            let Ok(Some(body)) = image.method_body(method) else { continue };
            let is_constructor = || metadata.method_def(method).name == ".cctor";
            for target in (0..body.code.len()).filter_map(|at| written_at(metadata, &body.code[at..])) {
                if let Some(field) = metadata.row::<FieldRow>(target) {
                    let is_own = is_constructor() && metadata.field_owner(field) == metadata.method_owner(method);
                    written.rows.extend((!is_own).then_some(field));
                } else if let Some(reference) = metadata.row::<MemberRefRow>(target).filter(|_| !is_constructor()) {
                    written.names.insert(metadata.member_ref(reference).name);
                }
            }
        }
        written
    }
}

/// The field that code starts by storing to, or by making writable with `Unsafe.AsRef`.
fn written_at(metadata: &Metadata, code: &[u8]) -> Option<Token> {
    let token_at = |offset: usize| Some(Token(u32::from_le_bytes(*code.get(offset..)?.first_chunk()?)));
    match code {
        [STORE_STATIC, ..] => token_at(1),
        [LOAD_STATIC_ADDRESS, _, _, _, _, CALL, ..] => {
            let callee = metadata.method_spec(metadata.row::<MethodSpecRow>(token_at(6)?)?).method;
            token_at(1).filter(|_| metadata.row(callee).is_some_and(|row| metadata.member_ref(row).name == "AsRef"))
        }
        _ => None,
    }
}
