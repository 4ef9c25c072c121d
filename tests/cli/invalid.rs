//! Assemblies that are whole, but whose IL or types break the rules. What is wrong throws when it is reached, and the
//! rest of the program runs.

use cilc_tests::{Outcome, Sandbox, sandbox};

use crate::errors::refuses;
use crate::{cilc, execute};

const CONFIG: &str = r#"{"runtimeOptions": {"framework": {"name": "Microsoft.NETCore.App", "version": "10.0.0"},
    "configProperties": {"System.Globalization.Invariant": true}}}"#;
const CONSTRUCTOR: &str = ".method public specialname rtspecialname instance void .ctor() { ret }";

/// Assembles `cases.dll`, which calls a method with each body and prints the class of what it throws, or `ok`.
/// `$` stands for the namespace `System`.
fn with_cases(declarations: &str, bodies: &[&str]) -> Sandbox {
    let (mut methods, mut calls) = (String::new(), String::new());
    for (number, body) in bodies.iter().enumerate() {
        methods += &format!(".method public static void Case{number}() noinlining {{ {body} }}\n");
        calls += &format!("ldftn void Case{number}() call void Try(native int)\n");
    }
    let text = format!(
        r#".assembly extern mscorlib {{}} .assembly cases {{}}
        {declarations}
        {methods}
        .method public static void Try(native int code) {{
            .try {{ ldarg.0 calli void() ldstr "ok" call void $Console::WriteLine(object) leave Done }}
            catch $Exception {{
                callvirt instance class $Type $Object::GetType() call void $Console::WriteLine(object) leave Done
            }}
            Done: ret
        }}
        .method public static void Main() {{ .entrypoint {calls} ret }}"#
    );
    let sandbox = sandbox!();
    sandbox.write("cases.il", text.replace('$', "[mscorlib]System."));
    sandbox.write("cases.runtimeconfig.json", CONFIG);
    Outcome::of(sandbox.command("ilasm").args(["-quiet", "-output:cases.dll", "cases.il"])).succeeds();
    sandbox
}

#[test]
fn invalid_il_throws_as_on_dotnet() {
    let invalid = [
        "pop ret",
        "ldc.i4.1 ret",
        "ldloc.3 pop ret",
        "nop",
        "sizeof $Void pop ret",
        "ldc.i4.1 ldc.i4.8 localloc pop pop ret",
        ".try { leave E } finally { ldc.i4.8 localloc pop endfinally } E: ret",
        "rethrow",
        ".try { ldnull throw } filter { pop pop ldc.i4.1 endfilter } { pop leave E } E: ret",
        ".try { br E } finally { endfinally } E: ret",
        ".try { nop } finally { endfinally } ret",
        ".try { leave E } finally { leave E } E: ret",
        ".try { leave E } finally { .try { endfinally } finally { endfinally } } E: ret",
        "br M .try { nop M: leave E } finally { endfinally } E: ret",
        "br M .try { leave E } catch $Object { pop M: leave E } E: ret",
        "ldc.i4.1 .try { pop leave E } finally { endfinally } E: ret",
        "A: nop B: leave E C: pop leave E D: pop leave E E: ret
            .try A to D catch $Object handler D to E .try B to C catch $Object handler C to D",
        "tail. call void $GC::Collect() nop ret",
        "ldc.i4.1 tail. call void $GC::Collect() ret",
        "ldc.i4.1 ldc.i4.1 volatile. add pop ret",
        ".locals init (int32 x) ldloca 0 unaligned. 3 ldind.i4 pop ret",
        ".locals init (int32 x) ldloca 0 ldloc.0 brtrue M volatile. M: ldind.i4 pop ret",
        "jmp void Try(native int)",
    ];
    let sandbox = with_cases("", &[&invalid[..], &["ret"]].concat());
    let expected = "System.InvalidProgramException\n".repeat(invalid.len()) + "ok\n";
    Outcome::of(sandbox.dotnet().arg("cases.dll")).prints(&expected);
    let warnings = cilc(&sandbox, "build cases.dll -O0 -o out").succeeds().stderr;
    assert_eq!(warnings.matches("warning CILC2001").count(), invalid.len(), "{warnings}");
    execute(&sandbox, "out").prints(&expected);
}

#[test]
fn types_without_end_are_refused_where_they_are_used() {
    // The assembler refuses a cycle, so each goes through another assembly, which is then renamed to this one.
    let declarations = format!(
        ".assembly extern again {{}}
        .class Egg extends Hen {{ {CONSTRUCTOR} }} .class Hen extends [again]Egg {{ {CONSTRUCTOR} }}
        .class interface abstract Ring implements [again]Ring {{ }}
        .class sealed Nest extends $ValueType {{ .field valuetype Nest inner }}
        .class sealed Grows`1<T> extends $ValueType {{ .field valuetype Grows`1<valuetype Grows`1<!T>> inner }}
        .class sealed Two`1<T> extends $ValueType {{ .field !T a .field !T b }}
        .class Tower`1<T> extends class Storey`1<class [again]Tower`1<class [again]Tower`1<!T>>> {{ {CONSTRUCTOR} }}
        .class Storey`1<T> extends $Object {{ }}
        .class Bound`2<(!1) T, (!0) U> extends $Object {{ }}
        .method public static void Forks<T>() {{
            call void Forks<!!T[]>() call void Forks<class Storey`1<!!T>>() call void Forks<class $Func`2<!!T, !!T>>() ret
        }}"
    );
    let doubled = |core: &str, times| format!("{}{core}{}", "valuetype Two`1<".repeat(times), ">".repeat(times));
    let cases = [
        ("newobj instance void Egg::.ctor() pop ret", "TypeLoadException", "inherits from itself"),
        ("ldnull castclass Ring pop ret", "TypeLoadException", "inherits from itself"),
        ("sizeof Nest pop ret", "TypeLoadException", "contains itself"),
        ("sizeof valuetype Grows`1<int32> pop ret", "TypeLoadException", "contains itself"),
        (&format!("sizeof {} pop ret", doubled("int64", 40)), "TypeLoadException", ""),
        (&format!("sizeof {} pop ret", doubled("object", 40)), "TypeLoadException", ""),
        (&format!("sizeof int32{} pop ret", "[]".repeat(200)), "BadImageFormatException", "nests more than 128"),
        ("newobj instance void class Tower`1<int32>::.ctor() pop ret", "TypeLoadException", "without end"),
        ("ldtoken Bound`2 pop ret", "TypeLoadException", "its own constraints"),
        ("call void Forks<int32>() ret", "PlatformNotSupportedException", ""),
    ];
    let sandbox = with_cases(&declarations, &cases.map(|case| case.0));
    let mut bytes = sandbox.read("cases.dll");
    let name = memchr::memmem::find(&bytes, b"again").unwrap();
    bytes[name..][..5].copy_from_slice(b"cases");
    sandbox.write("cases.dll", bytes);
    cilc(&sandbox, "build cases.dll -O0 --closed -o out").succeeds().mentions(&cases.map(|case| case.2));
    execute(&sandbox, "out").prints(&cases.map(|case| format!("System.{}\n", case.1)).concat());
}

#[test]
fn types_that_only_il_can_misuse_are_refused_as_on_dotnet() {
    let declarations = format!(
        ".class interface abstract Face`1<T> {{ }}
        .class interface abstract Mask`1<T> implements class Face`1<!T> {{ }}
        .class Both`2<T, U> extends $Object implements class Mask`1<!T>, class Face`1<!U> {{ {CONSTRUCTOR} }}
        .class Heir`1<T> extends class Both`2<!T, string> implements class Face`1<int32> {{ {CONSTRUCTOR} }}
        .class sealed Pair`1<T> extends $ValueType {{ }}
        .class sealed Local extends $ValueType {{
            .custom instance void $Runtime.CompilerServices.IsByRefLikeAttribute::.ctor() = (01 00 00 00)
        }}
        .class Lost extends $Object {{ {CONSTRUCTOR}
            .method public virtual newslot instance void Old() {{ ret }}
            .method public virtual newslot instance void New(int32 n) {{ .override Lost::Old ret }}
        }}"
    );
    let cases = [
        ("newobj instance void class Both`2<int32, string>::.ctor() pop ret", "ok"),
        ("newobj instance void class Both`2<int32, int32>::.ctor() pop ret", "System.TypeLoadException"),
        ("newobj instance void class Heir`1<int32>::.ctor() pop ret", "ok"),
        ("sizeof Pair`1 pop ret", "System.TypeLoadException"),
        (".locals init (valuetype Local) ldloc.0 box Local pop ret", "System.InvalidProgramException"),
        ("newobj instance void Lost::.ctor() pop ret", "System.TypeLoadException"),
    ];
    let sandbox = with_cases(&declarations, &cases.map(|case| case.0));
    let expected = cases.map(|case| format!("{}\n", case.1)).concat();
    Outcome::of(sandbox.dotnet().arg("cases.dll")).prints(&expected);
    cilc(&sandbox, "build cases.dll -O0 -o out").succeeds();
    execute(&sandbox, "out").prints(&expected);
}

#[test]
fn generic_recursion_that_forks_many_ways_is_an_error() {
    let calls: String = (1..=16).map(|rank| format!("call void Forks<!!T[0...{}]>() ", ",0...".repeat(rank))).collect();
    let forks = format!(".method public static void Forks<T>() {{ {calls} ret }}");
    refuses(&with_cases(&forks, &["call void Forks<int32>() ret"]), "cases.dll", "CILC1013", &["Forks<int[", "25000"]);
}

#[test]
fn an_assembly_that_is_declared_and_never_used_need_not_exist() {
    cilc(&with_cases(".assembly extern Absent {}", &["ret"]), "run cases.dll -O0").succeeds_quietly().prints("ok\n");
}
