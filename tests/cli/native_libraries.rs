//! Where the framework's native libraries go, and what happens without the system libraries that they load.

use cilc_tests::{Outcome, sandbox};

use crate::{GREETING, cilc, execute, properties, tool, with_hello};

#[test]
fn they_can_be_put_beside_the_executable() {
    let sandbox = with_hello();
    sandbox.write("out/earlier", "");
    cilc(&sandbox, "build hello.dll -O0 -o embedded").succeeds_quietly();
    cilc(&sandbox, "build hello.dll -O0 -o out/hello --native-libraries beside").succeeds_quietly();
    assert_eq!(
        sandbox.files("out"),
        ["out/earlier", "out/hello", "out/libSystem.Native.so"].map(|name| sandbox.path(name))
    );
    assert!(
        sandbox.read("out/hello").len() + sandbox.read("out/libSystem.Native.so").len() / 4
            < sandbox.read("embedded").len()
    );
    execute(&sandbox, "out/hello").prints(GREETING);
    cilc(&sandbox, "run hello.dll -O0 --native-libraries beside").prints(GREETING);

    sandbox.rename("out/hello", "alone");
    let alone = execute(&sandbox, "alone").mentions(&["DllNotFoundException", "libSystem.Native"]);
    assert!(!alone.status.success());

    let piped = cilc(&sandbox, "build hello.dll -O0 -o - --native-libraries beside").mentions(&["name a file with -o"]);
    assert_eq!((piped.status.code(), piped.stdout.len()), (Some(1), 0));
}

#[test]
fn those_of_packages_and_of_the_project_are_copied() {
    let sandbox = sandbox!();
    let source = r#"
        using System.Runtime.InteropServices;
        System.Console.Write(Own() + Packaged());
        [DllImport("own", EntryPoint = "number")] static extern int Own();
        [DllImport("packaged", EntryPoint = "number")] static extern int Packaged();"#;
    sandbox.csharp("bin/app.dll", &[], source);
    let deps = r#"{ "runtimeTarget": { "name": "net" }, "targets": { "net": { "Package/1": { "runtimeTargets": {
        "runtimes/linux-x64/native/libpackaged.so": { "rid": "linux-x64", "assetType": "native" } } } } } }"#;
    sandbox.write("bin/app.deps.json", deps);
    let library = |path: &str, number: u32| {
        sandbox.write("number.c", format!("int number(void) {{ return {number}; }}"));
        sandbox.c_library("number.so", "number.c");
        sandbox.rename("number.so", path);
    };
    library("bin/libown.so", 1);
    library("bin/runtimes/linux-x64/native/libpackaged.so", 20);

    cilc(&sandbox, "run bin/app.dll -O0").prints("21");
    cilc(&sandbox, "build bin/app.dll -O0").succeeds_quietly();
    execute(&sandbox, "app").prints("21");

    // The project's directory may hold the original, newer than the copy in `bin`.
    library("libown.so", 2);
    cilc(&sandbox, "build bin/app.dll -O0").succeeds_quietly();
    execute(&sandbox, "app").prints("22");
}

/// Preloaded, it makes the system look as if it had no library whose name holds `$HIDDEN`.
const HIDING_LOADER: &str = r#"
    #define _GNU_SOURCE
    #include <dlfcn.h>
    #include <stdlib.h>
    #include <string.h>
    void *dlopen(const char *name, int flags) {
        void *(*real)(const char *, int) = dlsym(RTLD_NEXT, "dlopen");
        return real(name && strstr(name, getenv("HIDDEN")) ? "/absent.so" : name, flags);
    }"#;

#[test]
fn a_missing_icu_or_openssl_is_reported_as_dotnet_does() {
    let sandbox = sandbox!();
    let source = r#"
        System.Console.WriteLine(args[0] == "libicu"
            ? 1.5.ToString(new System.Globalization.CultureInfo("fr-FR"))
            : System.Security.Cryptography.SHA256.HashData([1]).Length);"#;
    sandbox.csharp("app.dll", &[], source);
    let framework = r#""framework": { "name": "Microsoft.NETCore.App", "version": "10.0.0" }, "configProperties""#;
    sandbox.write("app.runtimeconfig.json", properties("").replace(r#""configProperties""#, framework));
    sandbox.write("hide.c", HIDING_LOADER);
    sandbox.c_library("hide.so", "hide.c");
    cilc(&sandbox, "build app.dll -O0").succeeds_quietly();

    for (hidden, message) in
        [("libicu", "Couldn't find a valid ICU package"), ("libssl", "No usable version of libssl")]
    {
        let [expected, actual] = [sandbox.dotnet().arg("app.dll"), &mut sandbox.command(sandbox.path("app"))]
            .map(|command| Outcome::of(command.arg(hidden).env("HIDDEN", hidden).env("LD_PRELOAD", "./hide.so")));
        let report = |outcome: &Outcome| outcome.stderr.split("   at ").next().map(str::to_owned);
        assert_eq!((report(&actual), actual.status), (report(&expected), expected.status));
        actual.mentions(&[message]);
    }
}

#[test]
fn prelinking_needs_no_file_for_what_the_linker_has_bound() {
    let sandbox = with_hello();
    let source = r#"
        using System.Runtime.InteropServices;
        Marshal.PrelinkAll(typeof(Native));
        System.Console.Write(Native.answer());
        static class Native { [DllImport("absent")] public static extern int answer(); }"#;
    sandbox.csharp("hello.dll", &[], source);
    sandbox.write("answer.c", "int answer(void) { return 42; }");
    tool(&sandbox, "cc -c answer.c").succeeds();
    cilc(&sandbox, "build hello.dll -O0 --direct-pinvoke absent --link answer.o").succeeds_quietly();
    execute(&sandbox, "hello").prints("42");
}
