//! The environment variables and feature switches that a compiled program obeys as it would under `dotnet`.

use cilc_tests::{Outcome, Sandbox, sandbox};

use crate::{cilc, execute, with_hello};

pub fn configure(sandbox: &Sandbox, properties: &str) {
    let framework = r#""framework": { "name": "Microsoft.NETCore.App", "version": "10.0.0" }"#;
    let config = format!(r#"{{ "runtimeOptions": {{ {framework}, "configProperties": {{ {properties} }} }} }}"#);
    sandbox.write("app.runtimeconfig.json", config);
}

#[test]
fn variables_outrank_the_runtimeconfig_in_either_spelling() {
    let sandbox = sandbox!();
    let source = r#"
        using System; using System.Globalization; using System.Runtime.InteropServices;
        try { Console.WriteLine(1.5.ToString(new CultureInfo(Environment.GetEnvironmentVariable("CULTURE") ?? "fr-FR"))); }
        catch (CultureNotFoundException) { Console.WriteLine("no such culture"); }
        Console.WriteLine($"{Environment.ProcessorCount} {GC.GetGCMemoryInfo().TotalAvailableMemoryBytes}");
        Console.WriteLine(RuntimeInformation.RuntimeIdentifier);
        new System.Threading.Thread(() => {
            byte[] attributes = new byte[128];
            pthread_getattr_np(pthread_self(), attributes);
            pthread_attr_getstacksize(attributes, out long size);
            Console.WriteLine(size);
        }).Start();
        [DllImport("libc")] static extern nint pthread_self();
        [DllImport("libc")] static extern int pthread_getattr_np(nint thread, byte[] attributes);
        [DllImport("libc")] static extern int pthread_attr_getstacksize(byte[] attributes, out long size);"#;
    sandbox.csharp("app.dll", &[], source);
    let properties = r#""System.Globalization.Invariant": false, "System.Globalization.PredefinedCulturesOnly": true,
                        "System.Threading.DefaultStackSize": "0x300000", "System.GC.HeapHardLimit": 268435456"#;
    configure(&sandbox, properties);
    cilc(&sandbox, "build app.dll -O0").succeeds_quietly();

    let mut seen = Vec::new();
    for variables in [
        "CULTURE=fr-FR",
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1",
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 DOTNET_SYSTEM_GLOBALIZATION_PREDEFINED_CULTURES_ONLY=false",
        "DOTNET_Thread_DefaultStackSize=500000 COMPlus_Thread_DefaultStackSize=600000",
        "COMPlus_Thread_DefaultStackSize=600000",
        "COMPlus_PROCESSOR_COUNT=1001",
        "COMPlus_GCHeapHardLimit=20000000",
        "DOTNET_RUNTIME_ID=acme-x64",
    ] {
        let variables = variables.split(' ').map(|variable| variable.split_once('=').unwrap());
        let [expected, actual] = [sandbox.dotnet().arg("app.dll"), &mut sandbox.command(sandbox.path("app"))]
            .map(|command| Outcome::of(command.envs(variables.clone())).succeeds());
        actual.matches(&expected, &format!("{:?}", Vec::from_iter(variables)));
        assert!(!seen.contains(&actual.stdout), "the variable changed nothing: {}", actual.text());
        seen.push(actual.stdout);
    }
}

#[test]
fn a_switch_is_folded_unless_some_assembly_can_set_it() {
    const UTF7: &str = "System.Text.Encoding.EnableUnsafeUTF7Encoding";
    let sandbox = sandbox!();
    let library = |statement: &str| {
        let source = format!(
            "using System; public static class Lib {{ public static void Set(string name) {{ {statement}; }} }}"
        );
        sandbox.csharp("Lib.dll", &["-target:library", "-optimize"], &source);
    };
    library("");
    sandbox.csharp(
        "app.dll",
        &["-r:Lib.dll"],
        "Lib.Set(args[0]); return System.Text.Encoding.GetEncoding(args[1]).CodePage;",
    );
    for (statement, is_read) in [
        (r#"AppContext.SetSwitch("Other", true)"#.to_owned(), false),
        (format!(r#"AppContext.SetSwitch("{UTF7}", true)"#), true),
        (r#"AppDomain.CurrentDomain.SetData(name == "" ? name : "Other", "true")"#.to_owned(), true),
    ] {
        library(&statement);
        let outcome = cilc(&sandbox, "why app.dll LocalAppContextSwitches.get_EnableUnsafeUTF7Encoding");
        assert_eq!(outcome.status.success(), is_read, "{statement}: {}", outcome.stderr);
    }
}

#[test]
fn a_package_s_native_library_is_found_under_any_search_path() {
    let sandbox = sandbox!();
    let source = r#"
        using System.Runtime.InteropServices;
        foreach (var path in System.Enum.GetValues<DllImportSearchPath>())
            System.Console.WriteLine($"{path} {Loads("packaged", path)} {Loads("own", path)}");
        System.Console.WriteLine(number());
        static bool Loads(string name, DllImportSearchPath path) => NativeLibrary.TryLoad(name, typeof(Program).Assembly, path, out _);
        [DllImport("packaged"), DefaultDllImportSearchPaths(DllImportSearchPath.SafeDirectories)] static extern int number();"#;
    sandbox.csharp("bin/app.dll", &[], source);
    configure(&sandbox, r#""System.Globalization.Invariant": true"#);
    sandbox.rename("app.runtimeconfig.json", "bin/app.runtimeconfig.json");
    let deps = r#"{ "runtimeTarget": { "name": "net" }, "targets": { "net": {
        "app/1": { "runtime": { "app.dll": {} } },
        "Package/1": { "runtimeTargets": {
            "runtimes/linux-x64/native/libpackaged.so": { "rid": "linux-x64", "assetType": "native" } } } } },
        "libraries": { "app/1": { "type": "project", "sha512": "" }, "Package/1": { "type": "package", "sha512": "" } } }"#;
    sandbox.write("bin/app.deps.json", deps);
    sandbox.write("number.c", "int number(void) { return 7; }");
    sandbox.c_library("bin/libown.so", "number.c");
    sandbox.write("bin/runtimes/linux-x64/native/libpackaged.so", sandbox.read("bin/libown.so"));

    cilc(&sandbox, "build bin/app.dll -O0").succeeds_quietly();
    execute(&sandbox, "app").matches(&Outcome::of(sandbox.dotnet().arg("bin/app.dll")).succeeds(), "search paths");
}

#[test]
fn loading_a_native_library_by_name_takes_the_assembly_s_search_path() {
    let sandbox = sandbox!();
    let source = r#"
        using System.Runtime.InteropServices;
        [assembly: DefaultDllImportSearchPaths(DllImportSearchPath.AssemblyDirectory)]
        foreach (var path in new DllImportSearchPath?[] { null, DllImportSearchPath.SafeDirectories })
            System.Console.WriteLine(NativeLibrary.TryLoad("libm.so.6", typeof(Program).Assembly, path, out _));"#;
    sandbox.csharp("app.dll", &[], source);
    configure(&sandbox, r#""System.Globalization.Invariant": true"#);

    cilc(&sandbox, "build app.dll -O0").succeeds_quietly();
    Outcome::of(sandbox.dotnet().arg("app.dll")).prints("False\nTrue\n");
    execute(&sandbox, "app").prints("False\nTrue\n");
}

#[test]
fn reading_an_assembly_s_location_warns_in_the_application_only() {
    let sandbox = sandbox!();
    let library = "public static class Lib { public static string Path() => typeof(Lib).Assembly.Location; }";
    sandbox.csharp("Lib.dll", &["-target:library"], library);
    let source = r#"
        System.Console.WriteLine(Lib.Path() + Home<int>() + Home<long>());
        static string Home<T>() => typeof(T).Assembly.Location;
        class Unused { string Path => GetType().Assembly.Location; }"#;
    sandbox.csharp("app.dll", &["-r:Lib.dll", "-debug:portable"], source);
    let outcome = cilc(&sandbox, "why app.dll").succeeds();
    assert_eq!(outcome.stderr.matches("warning").count(), 1, "{}", outcome.stderr);
    outcome.mentions(&["source.cs(3,", "warning CILC2006", "Home", "AppContext.BaseDirectory"]);
}

#[test]
fn the_processor_check_knows_all_that_native_enables() {
    for feature in cilc_llvm::Cpu::Native.features() {
        let is_known = memchr::memmem::find(cilc_runtime_bundle::RUNTIME_ARCHIVE, format!(",{feature},").as_bytes());
        assert!(is_known.is_some(), "the runtime cannot test for {feature}");
    }
    cilc(&with_hello(), "run hello.dll -O0 --cpu native").prints(crate::GREETING);
}
