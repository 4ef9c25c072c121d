//! Layout, dispatch and casting, compared fact by fact with what CoreCLR reports for several
//! framework assemblies, for hand-written hierarchies and for randomly generated types.

use std::collections::BTreeMap;
use std::fmt::Write;

use cilc_metadata::Token;
use cilc_test_support::Project;
use cilc_types::{AssemblyId, Dispatch, MethodId, OBJECT_HEADER_SIZE, TypeId, TypeSystem};

#[test]
fn every_fact_agrees_with_coreclr() {
    let project = Project::default();
    project.compile(
        "Facts",
        &[include_str!("programs/Facts.cs"), include_str!("programs/Dispatch.cs"), &random_types()],
        &[],
    );
    let mut checker = Checker { types: project.types(), numbered: Vec::new() };
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    let mut differences = Vec::new();
    for line in project.run("Facts").lines() {
        let columns: Vec<&str> = line.split('\t').collect();
        *counts.entry(columns[0].into()).or_default() += 1;
        if let ["type", name] = columns[..] {
            checker.numbered.push(checker.types.parse_type_name(AssemblyId::CORELIB, name).unwrap());
        } else if let Some(difference) = checker.check(&columns) {
            differences.push(format!(
                "{} {}: {difference}",
                columns[0],
                checker.types.type_display(checker.ty(columns[1]))
            ));
        }
    }
    assert!(counts.len() == 10 && counts.values().all(|&count| count > 100), "too few facts: {counts:?}");
    assert!(
        differences.is_empty(),
        "{} differences:\n{}",
        differences.len(),
        differences[..differences.len().min(60)].join("\n")
    );
}

struct Checker {
    types: TypeSystem,
    numbered: Vec<TypeId>,
}

fn differ<T: PartialEq + std::fmt::Debug>(subject: &str, ours: T, coreclr: T) -> Option<String> {
    (ours != coreclr).then(|| format!("{subject} is {ours:?}, but {coreclr:?} on CoreCLR"))
}

fn number(text: &str) -> u32 {
    text.parse().unwrap()
}

impl Checker {
    fn ty(&self, text: &str) -> TypeId {
        self.numbered[number(text) as usize]
    }

    fn method(&self, owner: &str, token: &str) -> MethodId {
        let assembly = self.types.type_assembly(self.ty(owner));
        let row = self.types.metadata(assembly).row(Token(number(token))).unwrap();
        self.types.method_on(self.ty(owner), cilc_types::MethodDefId { assembly, row })
    }

    /// A method apart from its own type arguments.
    fn identity(&self, method: MethodId) -> (String, Option<Token>) {
        (self.types.type_display(self.types.method_owner(method)), self.types.method_token(method))
    }

    fn target(&self, receiver: TypeId, declared: MethodId) -> Option<MethodId> {
        match self.types.resolve_virtual(receiver, declared).unwrap() {
            Dispatch::Resolved(method) => Some(method),
            _ => None,
        }
    }

    fn check(&self, columns: &[&str]) -> Option<String> {
        let (types, ty) = (&self.types, self.ty(columns[1]));
        match (columns[0], &columns[2..]) {
            // Reflection escapes the punctuation in generated names.
            ("name", [name]) => differ("the name", types.type_to_string(ty), name.replace('\\', "")),
            ("interfaces", listed) => {
                let names = |list: &[TypeId]| list.iter().map(|&ty| types.type_display(ty)).collect::<Vec<_>>();
                let listed: Vec<TypeId> = listed.iter().map(|text| self.ty(text)).collect();
                differ("the list", names(types.interfaces(ty)), names(&listed))
            }
            ("size", [size]) => differ("the size", types.layout(ty).unwrap().size, number(size)),
            ("object", [base_size, has_references, has_finalizer]) => {
                let layout = types.object_layout(ty).unwrap();
                let ours = (
                    (layout.size + 8).next_multiple_of(8).max(24),
                    !layout.references.is_empty(),
                    types.has_finalizer(ty),
                );
                differ(
                    "(size, references, finalizer)",
                    ours,
                    (number(base_size), *has_references == "True", *has_finalizer == "True"),
                )
            }
            ("field", [token, offset]) => {
                let field = types.fields(ty).find(|&field| types.field_token(field).0 == number(token)).unwrap();
                let header = if types.is_value_type(ty) { 0 } else { OBJECT_HEADER_SIZE };
                differ(types.field_name(field), types.field_offset(field).unwrap() - header, number(offset))
            }
            ("slot", [token, owner, first]) => {
                let method = self.method(columns[1], token);
                let ours = self.identity(types.slot_declaration(method).unwrap());
                differ(types.method_name(method), ours, self.identity(self.method(owner, first)))
            }
            ("call", [interface, declared, owner, target]) => {
                let declared = self.method(interface, declared);
                let ours = self.target(ty, declared).map(|method| self.identity(method));
                differ(&types.method_display(declared), ours, Some(self.identity(self.method(owner, target))))
            }
            ("ran", [owner, declared, target]) => {
                let declared = self.method(owner, declared);
                let ours = self.target(ty, declared).and_then(|method| types.method_token(method));
                differ(&types.method_display(declared), ours, Some(Token(number(target))))
            }
            ("cast", [to, answer]) => {
                differ(&types.type_display(self.ty(to)), types.can_cast(ty, self.ty(to)), *answer == "True")
            }
            _ => panic!("unknown fact {columns:?}"),
        }
    }
}

/// C# for structs and classes with every kind of layout, each built from earlier ones.
fn random_types() -> String {
    let mut random = fastrand::Rng::with_seed(335);
    let leaves = "byte byte bool short char int int float long double void* DayOfWeek decimal Int128 long? \
                  Vector64<int> Vector128<int> Vector256<int> Vector512<int> System.Numerics.Vector<int>";
    // Each field type, and whether it holds references.
    let mut field_types: Vec<(String, bool)> = leaves.split_whitespace().map(|name| (name.into(), false)).collect();
    field_types.extend([("object".into(), true), ("int[]".into(), true)]);
    let leaf_count = field_types.len();
    // Each class, and its layout if a class with a layout may derive from it.
    let mut classes: Vec<(String, Option<&str>)> = Vec::new();

    let mut source = String::from(
        "using System; using System.Runtime.CompilerServices; using System.Runtime.InteropServices; using System.Runtime.Intrinsics;\n",
    );
    for index in 0..1500 {
        let name = format!("Random{index}");
        let keyword = random.choice(["struct", "struct", "struct", "ref struct", "class", "class"]).unwrap();
        let layout = random.choice(["Auto", "Sequential", "Sequential", "Explicit"]).unwrap();
        // CoreCLR cannot load some inline arrays with automatic layout as fields.
        let is_inline_array = keyword == "struct" && layout == "Sequential" && random.u8(..10) == 0;
        let base = random
            .choice(classes.iter().filter(|class| layout == "Auto" || class.1 == Some(layout)).collect::<Vec<_>>());
        let base =
            base.filter(|_| keyword == "class" && random.bool()).map_or(String::new(), |base| format!(": {}", base.0));

        let mut fields = String::new();
        let mut has_references = false;
        for field in 0..if is_inline_array { 1 } else { random.u32(..6) } {
            let choices = if random.u8(..4) == 0 { field_types.len() } else { leaf_count };
            let (ty, is_managed) = &field_types[random.usize(..choices)];
            // References must be aligned and alone, so an explicit layout has at most one, well past the rest.
            let offset = if *is_managed { 1 << 16 } else { random.u32(..40) };
            if (layout == "Explicit" && *is_managed && (has_references || choices > leaf_count))
                || (is_inline_array && ty == "void*")
            {
                fields += if is_inline_array { "int only;" } else { "" };
                continue;
            }
            has_references |= is_managed;
            let placement = if layout == "Explicit" { format!("[FieldOffset({offset})]") } else { String::new() };
            let by_ref =
                if keyword == "ref struct" && layout != "Explicit" && random.u8(..3) == 0 { "ref" } else { "" };
            write!(fields, " {placement} {by_ref} {ty} f{field};").unwrap();
        }

        let pack = random.choice([0, 0, 0, 1, 2, 4, 8, 16]).unwrap();
        let size = if is_inline_array || random.u8(..5) > 0 { 0 } else { random.u32(1..70) };
        let inline = if is_inline_array { format!("[InlineArray({})]", random.u32(1..5)) } else { String::new() };
        let attribute = format!("[StructLayout(LayoutKind.{layout}, Pack = {pack}, Size = {size})]");
        writeln!(source, "{inline} {attribute} unsafe {keyword} {name} {base} {{{fields} }}").unwrap();
        match keyword {
            "struct" => field_types.push((name, has_references)),
            "class" if layout != "Explicit" => {
                classes.push((name, (layout != "Auto" && !has_references).then_some(layout)))
            }
            _ => {}
        }
    }
    source
}
