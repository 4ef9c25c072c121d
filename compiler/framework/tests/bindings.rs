//! Bindings over the installed framework, with `dotnet` as the judge of the compile-time choices.

use cilc_framework::*;
use cilc_test_support::{Project, framework_assembly_names};
use cilc_types::{AssemblyId, MethodDefId, MethodId, TypeId, TypeSystem};

const ATTRIBUTES: &str = include_str!("../../../runtime-lib/corelib/Attributes.cs");

/// Bindings whose support assembly offers nothing.
fn stock<'a>(types: &'a TypeSystem, properties: &[(&str, &str)]) -> Bindings<'a> {
    let properties: Vec<_> = properties.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    Bindings::new(types, types.load_assembly("mscorlib").unwrap(), &properties, ProgramKind::Closed).unwrap()
}

fn method(types: &TypeSystem, owner: &str, name: &str) -> MethodId {
    types.methods_named(types.parse_type_name(AssemblyId::CORELIB, owner).unwrap(), name).next().unwrap()
}

fn describe(types: &TypeSystem, bindings: &Bindings, method: MethodId) -> String {
    match bindings.binding(method).unwrap() {
        Binding::Replaced(replacement) => types.method_display(replacement),
        Binding::PInvoke(import) => format!("{} {}", import.library, import.entry_point),
        Binding::Throw { exception, message } => format!("{exception}: {message}"),
        Binding::Accessor(accessor) => match accessor.target {
            AccessorTarget::Constructor(target)
            | AccessorTarget::Method(target)
            | AccessorTarget::StaticMethod(target) => types.method_display(target),
            AccessorTarget::Field(target) | AccessorTarget::StaticField(target) => types.field_display(target),
        },
        other => format!("{other:?}"),
    }
}

#[test]
fn the_support_assembly_is_paired_with_the_framework() {
    let project = Project::default();
    project.compile("Support", &[ATTRIBUTES, include_str!("programs/Support.cs")], &[]);
    let types = &project.types();
    let bindings = &Bindings::new(types, types.load_assembly("Support").unwrap(), &[], ProgramKind::Closed).unwrap();
    let bound = |owner, name| describe(types, bindings, method(types, owner, name));

    let abs =
        |param| types.find_method_with_params(types.corelib_type("System.Math").unwrap(), "Abs", &[param]).unwrap();
    assert_eq!(describe(types, bindings, abs(TypeId::I64)), "Support.AbsOfLong(long)");
    assert_eq!(describe(types, bindings, abs(TypeId::I32)), "Own");
    assert_eq!(bound("System.Math", "Sqrt"), "Support.Sqrt(double)");
    assert_eq!(bound("System.Guid", "GetHashCode"), "Support.Hash(ref System.Guid)");
    let convert = method(types, "System.Collections.Generic.List`1[System.Byte]", "ConvertAll");
    let convert = describe(types, bindings, types.instantiate_method(convert, &[TypeId::STRING]));
    assert!(convert.starts_with("Support.ConvertAll<byte, string>("), "{convert}");

    assert_eq!(bound("System.Environment", "_Exit"), "Support.Environment_Exit(int)");
    assert_eq!(bound("System.Math", "Sin"), "Unbound(FCall)");
    assert_eq!(bound("Interop+Sys", "Malloc"), "libSystem.Native SystemNative_Malloc");
    assert_eq!(bound("Support, Support", "Compare"), "RuntimeImport(\"memcmp\")");
    assert_eq!(
        bindings.exports(),
        [Export { symbol: "cilc_start", method: method(types, "Support, Support", "Start") }]
    );
    assert_eq!(
        bindings.unmatched(&[AssemblyId::CORELIB]).unwrap(),
        [
            "Support.Cbrt(double): its arguments or result are not passed like those of double System.Math.Cbrt(double)",
            "Support.NoSuchMethod(): no overload of System.Math.NoSuchMethod fits",
            "Support.NoSuchEntryPoint(): there is no QCall NoSuchEntryPoint",
        ]
    );
}

#[test]
fn switches_fold_only_when_their_value_is_known() {
    let types = &Project::default().types();
    let tracing = "System.Diagnostics.Tracing.EventSource.IsSupported";
    let (unset, set) =
        (stock(types, &[]), stock(types, &[("System.Globalization.Invariant", "True"), (tracing, "true")]));
    let bound = |owner, name| [&unset, &set].map(|bindings| describe(types, bindings, method(types, owner, name)));

    assert_eq!(bound("System.Globalization.GlobalizationMode", "get_Invariant"), ["Own", "Constant(Some(1))"]);
    assert_eq!(
        bound("System.Runtime.CompilerServices.RuntimeFeature", "get_IsDynamicCodeSupported"),
        ["Constant(Some(0))"; 2]
    );
    assert_eq!(bound("System.Diagnostics.Tracing.EventSource", "Finalize"), ["Constant(None)", "Own"]);
    assert_eq!(bound("System.Threading.Tasks.Task", "get_IsWaitNotificationEnabled"), ["Own"; 2]);
    assert_eq!(bound("System.IntPtr", "get_Size"), ["Constant(Some(8))"; 2]);
    let cultures = stock(types, &[("System.Globalization.Invariant", "false")]);
    let setting = method(types, "System.Globalization.GlobalizationMode+Settings", "get_Invariant");
    assert_eq!(describe(types, &cultures, setting), "Own");
    assert!(unset.effective_properties().contains(&(tracing.into(), "false".into())));

    let little_endian = types.find_field(types.corelib_type("System.BitConverter").unwrap(), "IsLittleEndian").unwrap();
    assert_eq!(unset.field_value(little_endian), Some(1));
}

#[test]
fn messages_are_constants_unless_the_program_asks_for_keys() {
    let types = &Project::default().types();
    let linq = types.load_assembly("System.Linq").unwrap();
    assert_eq!(stock(types, &[]).resource_string(linq, "NoElements"), Some("Sequence contains no elements"));
    assert_eq!(
        stock(types, &[]).resource_string(AssemblyId::CORELIB, "Arg_DivideByZero"),
        Some("Attempted to divide by zero.")
    );
    assert_eq!(
        stock(types, &[("System.Resources.UseSystemResourceKeys", "true")]).resource_string(linq, "NoElements"),
        None
    );
}

#[test]
fn every_unsafe_accessor_of_the_framework_finds_its_target() {
    let types = &Project::default().types();
    let bindings = stock(types, &[]);
    let (mut accessors, mut failures) = (0, Vec::new());
    for name in framework_assembly_names() {
        let assembly = types.load_assembly(&name).unwrap();
        for row in types.metadata(assembly).rows() {
            let method = types.open_method(MethodDefId { assembly, row }).unwrap();
            match bindings.binding(method).unwrap() {
                Binding::Accessor(_) => accessors += 1,
                Binding::Throw { message, .. } => failures.push(message),
                _ => {}
            }
        }
    }
    // Two of them are meant for Windows Forms and for Native AOT, and fail on CoreCLR too.
    failures
        .retain(|message| !message.contains("System.Windows.Forms") && !message.contains("DynamicDelegateAugments"));
    assert_eq!(failures, [""; 0]);
    assert!(accessors > 30, "only {accessors} accessors");
}

#[test]
fn choices_and_accessors_agree_with_coreclr() {
    let project = Project::default();
    project.compile("Choices", &[include_str!("programs/Choices.cs")], &[]);
    let types = &project.types();
    let bindings = &stock(types, &[]);

    let output = project.run("Choices");
    assert_eq!(output.lines().count(), 17);
    for line in output.lines() {
        let [kind, subject, expected] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let ours = if kind == "broken" {
            describe(types, bindings, method(types, "Broken, Choices", subject))
        } else {
            let ty = types.parse_type_name(AssemblyId::CORELIB, subject).unwrap();
            let chosen = [
                default_equality_comparer(types, ty),
                default_comparer(types, ty),
                array_sort_helper(types, ty, None),
                array_sort_helper(types, ty, Some(TypeId::U8)),
            ];
            chosen.map(|class| types.type_to_string(class.unwrap())).join(" ")
        };
        assert_eq!(ours, expected, "{subject}");
    }

    let accessor = |name| method(types, "Access`1[System.Int32], Choices", name);
    let targets = ["Create", "Value", "count", "Put"].map(|name| describe(types, bindings, accessor(name)));
    assert_eq!(targets, ["Hidden<int>..ctor(int)", "Hidden<int>.value", "Hidden<int>.count", "Hidden<int>.Put(int)"]);
    let put_of_t = method(types, "Hidden`1[System.Int32], Choices", "Put");
    assert!(
        matches!(bindings.binding(accessor("Put")), Ok(Binding::Accessor(it)) if it.target == AccessorTarget::Method(put_of_t))
    );
    let convert = types.instantiate_method(accessor("Convert"), &[TypeId::STRING]);
    assert_eq!(describe(types, bindings, convert), "Hidden<int>.Convert<string>(int)");
}
