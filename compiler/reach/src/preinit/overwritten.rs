//! Finds the `static readonly` fields that the application writes to outside their static constructors.
//!
//! `dotnet` allows that, and its JIT folds such a field only once a method is hot, which is mostly after the write. The
//! answer is needed before the search, and must load nothing, so it goes by names. A false match only leaves a constructor
//! to run time.

use std::collections::BTreeSet;

use cilc_metadata::{
    FieldRow, Image, Instruction, MemberRefRow, Metadata, MethodDefRow, MethodSpecRow, Primitive, Row, Token, flags,
};
use cilc_types::{FieldId, TypeId, TypeSystem};
use rustc_hash::FxHashSet;

/// The opcodes that take the address of a static field, store to one, and load a literal.
const STATIC_ADDRESS: u8 = 0x7f;
const STORE_STATIC: u8 = 0x80;
const LOAD_STRING: u8 = 0x72;
const CALL: u8 = 0x28;

/// The `UnsafeAccessorKind` of a static field, as an attribute's blob starts with it.
const STATIC_FIELD_ACCESSOR: &[u8] = &[1, 0, 4, 0, 0, 0];
/// What comes before the value of its `Name`: a property, a string, and that word.
const NAME_PROPERTY: &[u8] = b"\x54\x0e\x04Name";

/// The name of a member, and the simple name of its type if that is known.
type Member = (String, Option<&'static str>);

#[derive(Clone, Debug, Default)]
pub struct Overwritten(BTreeSet<Member>);

/// What the application's code does, whether or not the fields are readonly.
#[derive(Default)]
struct Evidence {
    stored: Vec<Member>,
    /// Made writable, or named where code can be generated. These may be the framework's.
    exposed: Vec<Member>,
    /// The fields whose address a method takes, with what that method calls.
    lent: Vec<(Vec<Member>, Vec<Member>)>,
    /// The methods that write through a parameter which is `in`.
    writers: FxHashSet<Member>,
}

struct Method<'m> {
    metadata: &'m Metadata,
    row: MethodDefRow,
    code: Vec<Instruction>,
}

impl Overwritten {
    /// Takes all of the application's assemblies.
    pub fn by(images: &[&Image]) -> Overwritten {
        let (mut evidence, generates) = (Evidence::default(), images.iter().any(|it| generates_stores(it.metadata())));
        images.iter().for_each(|image| evidence.add(image, generates));
        let Evidence { stored, mut exposed, lent, writers } = evidence;
        exposed.extend(
            lent.into_iter().filter(|(_, calls)| calls.iter().any(|it| writers.contains(it))).flat_map(|it| it.0),
        );

        // An edit that stores to one more mutable field must not change the answer, which is in the key of the imports.
        let readonly = FxHashSet::from_iter(images.iter().flat_map(|image| readonly_statics(image.metadata())));
        let stored = stored.into_iter().filter(|(name, owner)| readonly.contains(&(name.as_str(), *owner)));
        Overwritten(stored.chain(exposed).collect())
    }

    /// One such field of a type.
    pub(super) fn field_of(&self, types: &TypeSystem, ty: TypeId) -> Option<FieldId> {
        let fields = types.static_fields(ty).filter(|&field| !self.0.is_empty() && types.is_init_only(field));
        fields.into_iter().find(|&field| {
            let has = |owner| self.0.contains(&(types.field_name(field).to_owned(), owner));
            let is_public = types.field_flags(field) & flags::field::ACCESS_MASK == flags::field::PUBLIC;
            // Generated code often reads the framework's public constants, and their names are common ones.
            match types.is_framework(field.assembly) {
                true => !is_public && has(Some(types.type_name(ty))),
                false => has(Some(types.type_name(ty))) || has(None),
            }
        })
    }
}

impl Evidence {
    fn add(&mut self, image: &Image, generates: bool) {
        let metadata = image.metadata();
        let specs = metadata.rows::<MethodSpecRow>().map(|row| row.token());
        let unlockers = FxHashSet::from_iter(specs.filter(|&token| unlocks(metadata, token)));
        // Most methods have none of these instructions, and their bytes show that sooner than decoding them would.
        let is_of_interest = |bytes: &[u8]| {
            let token = Token(u32::from_le_bytes([bytes[1], bytes[2], bytes[3], bytes[4]]));
            match bytes[0] {
                STATIC_ADDRESS | STORE_STATIC => member(metadata, token).is_some(),
                CALL => unlockers.contains(&token),
                opcode => opcode == LOAD_STRING && generates,
            }
        };
        for row in metadata.rows::<MethodDefRow>() {
            match image.method_body(row) {
                Ok(Some(body)) if body.code.windows(5).any(is_of_interest) => {
                    let code =
                        cilc_metadata::decode(body.code).unwrap_or_default().into_iter().map(|it| it.1).collect();
                    self.add_method(&Method { metadata, row, code }, &unlockers, generates);
                }
                Ok(None) => self.exposed.extend(accessed_static(metadata, row)),
                _ => {}
            }
        }
    }

    fn add_method(&mut self, method: &Method, unlockers: &FxHashSet<Token>, generates: bool) {
        let Method { metadata, row, ref code } = *method;
        let (mut addressed, mut calls, mut unlocks) = (Vec::new(), Vec::new(), false);
        for (position, instruction) in code.iter().enumerate() {
            match *instruction {
                Instruction::StoreStatic(field) => self.stored.extend(method.foreign_field(field)),
                Instruction::LoadStaticAddress(field) if becomes_pointer(&code[position + 1..]) => {
                    self.exposed.extend(method.foreign_field(field))
                }
                Instruction::LoadStaticAddress(field) => addressed.extend(method.foreign_field(field)),
                Instruction::Call(callee) if unlockers.contains(&callee) => unlocks = true,
                Instruction::Call(callee) => calls.push(callee),
                Instruction::LoadString(_) if generates => self.exposed.extend(method.looked_up(position)),
                _ => {}
            }
        }
        let unlocks_param = |pair: &[Instruction]| matches!(*pair, [Instruction::LoadArg(_), Instruction::Call(callee)] if unlockers.contains(&callee));
        if code.windows(2).any(unlocks_param) && code.iter().any(|it| matches!(it, Instruction::StoreIndirect(_))) {
            self.writers.extend(member(metadata, row.token()));
        }
        if unlocks {
            self.exposed.extend(addressed);
        } else if !addressed.is_empty() {
            self.lent.push((addressed, calls.into_iter().filter_map(|callee| member(metadata, callee)).collect()));
        }
    }
}

impl Method<'_> {
    /// `None` if this is the field's own static constructor, or the field cannot be readonly. A generic type names its
    /// fields by reference.
    fn foreign_field(&self, token: Token) -> Option<Member> {
        let Method { metadata, row, .. } = *self;
        let (name, owner) = member(metadata, token)?;
        let is_own = || match metadata.row::<FieldRow>(token) {
            Some(field) => metadata.field_owner(field) == metadata.method_owner(row),
            None => owner.is_none(),
        };
        let is_mutable = metadata.row(token).is_some_and(|field| !is_readonly_static(metadata, field));
        let is_initialisation = metadata.method_def(row).name == ".cctor" && is_own();
        (!is_mutable && !is_initialisation).then_some((name, owner))
    }

    /// The field that a literal may name: it follows a `typeof`, or is passed to `GetField`.
    fn looked_up(&self, position: usize) -> Option<Member> {
        let (before, &[Instruction::LoadString(literal), ref after @ ..]) = self.code.split_at(position) else {
            return None;
        };
        let owner = match (before, after) {
            (&[.., Instruction::LoadToken(ty), Instruction::Call(_)], _) => self.metadata.type_name(ty).map(|it| it.1),
            (
                _,
                &[Instruction::CallVirtual(callee), ..]
                | &[Instruction::ConstI4(_), Instruction::CallVirtual(callee), ..],
            ) if member(self.metadata, callee)?.0 == "GetField" => None,
            _ => return None,
        };
        Some((String::from_utf16(&self.metadata.user_string(literal).ok()?).ok()?, owner))
    }
}

/// Of a field or a method.
fn member(metadata: &Metadata, token: Token) -> Option<Member> {
    let token = metadata.row(token).map_or(token, |row| metadata.method_spec(row).method);
    let (name, owner) = match (metadata.row::<FieldRow>(token), metadata.row::<MethodDefRow>(token)) {
        (Some(field), _) => (metadata.field(field).name, metadata.field_owner(field)?.token()),
        (_, Some(method)) => (metadata.method_def(method).name, metadata.method_owner(method)?.token()),
        _ => metadata.row(token).map(|row| metadata.member_ref(row)).map(|it| (it.name, it.parent))?,
    };
    Some((name.to_owned(), metadata.type_name(owner).map(|(_, name)| name)))
}

fn is_readonly_static(metadata: &Metadata, field: FieldRow) -> bool {
    let wanted = flags::field::STATIC | flags::field::INIT_ONLY;
    metadata.field(field).flags & (wanted | flags::field::HAS_RVA) == wanted
}

/// Each comes twice, with its type and without.
fn readonly_statics(metadata: &Metadata) -> impl Iterator<Item = (&'static str, Option<&'static str>)> {
    metadata.rows().filter(|&field| is_readonly_static(metadata, field)).flat_map(|field| {
        let owner = metadata.field_owner(field).and_then(|owner| metadata.type_name(owner.token()));
        [owner.map(|(_, name)| name), None].map(|owner| (metadata.field(field).name, owner))
    })
}

/// Whether a method makes a readonly reference writable.
fn unlocks(metadata: &Metadata, method: Token) -> bool {
    member(metadata, method)
        .is_some_and(|(name, owner)| owner == Some("Unsafe") && ["AsRef", "AsPointer"].contains(&&*name))
}

/// Whether code starts by making a pointer of an address, or of a field there, as `fixed` does.
fn becomes_pointer(code: &[Instruction]) -> bool {
    let keeps_it = |it: &&Instruction| {
        matches!(it, Instruction::LoadFieldAddress(_) | Instruction::StoreLocal(_) | Instruction::LoadLocal(_))
    };
    matches!(
        code.iter().find(|it| !keeps_it(it)),
        Some(Instruction::Convert { to: Primitive::ISize | Primitive::USize, .. })
    )
}

/// Whether it can generate an instruction that writes to a static field.
fn generates_stores(metadata: &Metadata) -> bool {
    let mut references = metadata.rows::<MemberRefRow>().map(|row| metadata.member_ref(row));
    references.any(|it| {
        matches!(it.name, "Stsfld" | "Ldsflda") && metadata.type_name(it.parent).is_some_and(|it| it.1 == "OpCodes")
    })
}

/// The static field that an `[UnsafeAccessor]` method gives a reference to.
fn accessed_static(metadata: &Metadata, method: MethodDefRow) -> Option<Member> {
    let is_accessor = |it: &_| metadata.attribute_name(it).is_some_and(|(_, name)| name == "UnsafeAccessorAttribute");
    let arguments =
        metadata.attributes_of(method.token()).find(is_accessor)?.value.strip_prefix(STATIC_FIELD_ACCESSOR)?;
    // The count of named arguments comes before the name, and its length after.
    let name = arguments.get(2..)?.strip_prefix(NAME_PROPERTY).and_then(|rest| str::from_utf8(rest.get(1..)?).ok());
    Some((name.unwrap_or(metadata.method_def(method).name).to_owned(), None))
}
