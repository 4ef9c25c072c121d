//! The decoders on real assemblies, on hand-assembled bytes and on noise.

use cilc_metadata::*;
use cilc_test_support::{
    Project, framework_assembly_names, framework_directory, open_image, read_file, try_open_image,
};

fn framework_image(name: &str) -> Image {
    open_image(read_file(&framework_directory().join(format!("{name}.dll"))))
}

#[test]
fn every_method_of_the_framework_decodes() {
    let mut bodies = 0;
    for name in framework_assembly_names() {
        let image = framework_image(&name);
        assert_eq!(image.identity().unwrap().name, name);
        for row in image.metadata().rows() {
            MethodSig::decode(image.metadata().method_def(row).signature).unwrap();
            if let Some(body) = image.method_body(row).unwrap() {
                let (_, last) = decode(body.code).unwrap().pop().unwrap();
                assert!(!last.falls_through(), "{name} {row:?} ends with {last:?}");
                bodies += 1;
            }
        }
    }
    assert!(bodies > 100_000, "only {bodies} bodies");
}

#[test]
fn short_forms_fold_and_targets_are_absolute() {
    let code = [0x02, 0x1f, 0xfe, 0x37, 0xfb, 0x45, 1, 0, 0, 0, 2, 0, 0, 0, 0xfe, 0x13, 0x86, 0x2a];
    let expected = [
        (0, Instruction::LoadArg(0), "ldarg.0"),
        (1, Instruction::ConstI4(-2), "ldc.i4.s"),
        (3, Instruction::Branch { condition: BranchCondition::Compare(Comparison::LtUn), target: 0 }, "blt.un.s"),
        (5, Instruction::Switch([16].into()), "switch"),
        (14, Instruction::Volatile, "volatile."),
        (16, Instruction::Convert { to: Primitive::U8, checked: true, unsigned_source: true }, "conv.ovf.u1.un"),
        (17, Instruction::Return, "ret"),
    ];
    let named = decode(&code).unwrap().into_iter().map(|(offset, it)| (offset, it, mnemonic(&code, offset).unwrap()));
    assert_eq!(named.collect::<Vec<_>>(), expected);
}

#[test]
fn malformed_code_names_its_offset() {
    let error = |code: &[u8]| decode(code).unwrap_err().to_string();
    assert_eq!(error(&[0x00, 0x24]), "invalid opcode 0x24 at IL_0001");
    assert_eq!(error(&[0x2b, 0xff]), "IL_0000 branches to IL_0001, where no instruction starts");
    assert_eq!(error(&[0x45, 0xff, 0xff, 0xff, 0xff]), "truncated instruction at offset 0x5");
}

#[test]
fn signatures_cannot_nest_without_limit() {
    let vectors = |depth| TypeSig::decode(&[vec![0x1d; depth], vec![0x08]].concat());
    assert!(vectors(100).is_ok());
    assert!(vectors(100_000).is_err());
}

#[test]
fn messages_are_read_from_resources() {
    let resource = framework_image("System.Private.CoreLib").resource("System.Private.CoreLib.Strings.resources");
    let find = |name| string_resource(resource.clone().unwrap().unwrap(), name).unwrap();
    assert_eq!(find("Arg_DivideByZero"), Some("Attempted to divide by zero."));
    assert_eq!(find("Arg_DivideByOne"), None);
}

const SAMPLE: &str = r#"using System.Runtime.InteropServices;
class Sample
{
    const sbyte Small = -3;
    [MarshalAs(UnmanagedType.ByValArray, SizeConst = 300, ArraySubType = UnmanagedType.U1)] bool[] flags;
    static string Guarded(int count)
    {
        string text = "é\ud800";
        try { count /= count; }
        catch (System.Exception) when (count == 0) { }
        finally { count++; }
        return text;
    }
}"#;

#[test]
fn a_compiled_class_reads_back() {
    let project = Project::default();
    project.compile("Sample", &[SAMPLE], &[]);
    let image = open_image(read_file(&project.path("Sample.dll")));
    let metadata = image.metadata();
    let field = |name| metadata.rows::<FieldRow>().find(|&row| metadata.field(row).name == name).unwrap().token();
    assert_eq!(metadata.constant_of(field("Small")), Ok(Some(ConstantValue::Integer(Primitive::I8, -3))));
    let marshal = metadata.marshal_of(field("flags")).unwrap().unwrap();
    assert_eq!(
        (marshal.native_type, marshal.size, marshal.element),
        (NativeType::BY_VAL_ARRAY, Some(300), Some(NativeType::U1))
    );

    let method = metadata.rows::<MethodDefRow>().find(|&row| metadata.method_def(row).name == "Guarded").unwrap();
    assert_eq!(metadata.type_def(metadata.method_owner(method).unwrap()).name, "Sample");
    let body = image.method_body(method).unwrap().unwrap();
    let kinds: Vec<ClauseKind> = body.clauses.iter().map(|clause| clause.kind).collect();
    assert!(matches!(kinds[..], [ClauseKind::Filter(_), ClauseKind::Finally]), "{kinds:?}");
    let literal = decode(body.code).unwrap().iter().find_map(|(_, instruction)| instruction.token()).unwrap();
    assert_eq!(metadata.user_string(literal), Ok(vec![0xe9, 0xd800]));

    let pdb = Metadata::parse(read_file(&project.path("Sample.pdb"))).unwrap();
    let points = pdb.sequence_points(method).unwrap();
    let mut lines: Vec<u32> = points.iter().filter(|point| !point.is_hidden()).map(|point| point.line).collect();
    lines.dedup();
    assert_eq!(lines, [7, 8, 9, 10, 11, 12, 13]);
    assert_eq!((points[1].column, points[1].end_column), (9, 33));
    assert!(pdb.document_name(points[0].document).unwrap().ends_with("/Sample0.cs"));
    assert_eq!(pdb.local_variables(method).map(|local| local.name).collect::<Vec<_>>(), ["text"]);
}

#[test]
fn types_that_are_nested_in_a_ring_are_refused() {
    let project = Project::default();
    project.compile("Nest", &["class A { class B { class C {} } }"], &[]);
    let mut bytes = read_file(&project.path("Nest.dll")).to_vec();
    // The NestedClass table says that type 3 is in 2, and 4 in 3.
    let rows = bytes.windows(8).position(|rows| rows == [3, 0, 2, 0, 4, 0, 3, 0]).unwrap();
    assert!(try_open_image(bytes.clone().leak()).is_some());
    bytes[rows + 2] = 4;
    assert!(try_open_image(bytes.leak()).is_none());
}

#[test]
fn noise_is_rejected_without_a_panic() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut errors = 0;
    for _ in 0..20_000 {
        // Small values are the meaningful ones in signatures and attributes.
        let bytes: &[u8] = (0..random.usize(..24)).map(|_| random.u8(..) >> random.u8(..6)).collect::<Vec<_>>().leak();
        let boxed = [AttributeType::Primitive(Primitive::Object)];
        let results = [
            decode(bytes).is_err(),
            MethodSig::decode(bytes).is_err(),
            TypeSig::decode(bytes).is_err(),
            decode_attribute([&[1, 0], bytes].concat().leak(), &boxed, &|_| None).is_err(),
        ];
        errors += results.into_iter().filter(|&failed| failed).count();
    }
    assert!((20_000..80_000).contains(&errors), "{errors} errors");
}
