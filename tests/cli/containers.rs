//! What is built here runs on an older glibc, and in a root that has nothing else.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use cilc_tests::{Outcome, Sandbox, sandbox};

use crate::{GREETING, cilc, execute, properties, tool, with_hello};

/// Uses two native libraries, threads, libm and the run-time compiler, whose failure to find a type unwinds.
const BUSY: &str = r#"
    using System;
    using System.IO;
    using System.IO.Compression;
    using System.Threading.Tasks;
    Directory.SetCurrentDirectory("/");
    var packed = new MemoryStream();
    using (var packer = new GZipStream(packed, CompressionLevel.Fastest, leaveOpen: true))
        packer.Write(Guid.NewGuid().ToByteArray());
    packed.Position = 0;
    Console.WriteLine(Task.Run(() => new GZipStream(packed, CompressionMode.Decompress).Read(new byte[99])).Result);
    Console.WriteLine(typeof(Math).GetMethod("Pow").Invoke(null, [Math.Exp(args.Length) + 1, Math.Pow(3, args.Length + 2)]));
    Console.WriteLine(Type.GetType("Absent, Absent" + args.Length) == null);
    Console.WriteLine(File.Exists(AppContext.BaseDirectory + "busy"));"#;
const FROM_BUSY: &str = "16\n512\nTrue\nTrue\n";

/// The names of the versions of glibc that a file needs and 2.28 lacks.
fn newer_versions(sandbox: &Sandbox, file: &str) -> Vec<String> {
    let report = tool(sandbox, &format!("readelf --version-info --wide {file}")).succeeds_quietly().text();
    let versions = Vec::from_iter(report.split("Name: GLIBC_").skip(1).filter_map(|rest| rest.split(' ').next()));
    assert!(versions.contains(&"2.2.5"), "{report}");
    let is_old = |version: &str| version.split('.').nth(1).is_some_and(|minor| minor.parse::<u32>().unwrap() <= 28);
    versions.into_iter().filter(|version| !is_old(version)).map(str::to_owned).collect()
}

/// Copies glibc into `root`, and builds the tool that enters it.
fn prepare_root(sandbox: &Sandbox) {
    sandbox.write("confine.c", include_str!("data/confine.c"));
    tool(sandbox, "cc confine.c -o confine").succeeds();
    let loaded = tool(sandbox, "ldd confine").succeeds().text();
    let libc = Path::new(loaded.split_whitespace().find(|word| word.ends_with("/libc.so.6")).unwrap());
    let libraries = ["libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1"];
    for file in
        libraries.map(|name| libc.with_file_name(name)).into_iter().chain(["/lib64/ld-linux-x86-64.so.2".into()])
    {
        sandbox.write(Path::new("root").join(file.strip_prefix("/").unwrap()), fs::read(&file).unwrap());
    }
    sandbox.write("root/app/.keep", "");
}

/// Runs the program with the root read-only. `None` where this user may not confine a process.
fn confined(sandbox: &Sandbox, root: &str, program: &str) -> Option<Outcome> {
    let set_mode = |mode| {
        for path in sandbox.files("root").into_iter().chain([sandbox.path("root")]) {
            fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
        }
    };
    set_mode(0o555);
    let outcome =
        Outcome::of(sandbox.command(sandbox.path("confine")).env_clear().env("LANG", "C.UTF-8").args([root, program]));
    set_mode(0o755);
    if outcome.status.code() == Some(77) {
        eprintln!("{program} was not run, since this system does not let it be confined");
        return None;
    }
    Some(outcome)
}

fn prints_in_root(sandbox: &Sandbox, program: &str, expected: &str) {
    confined(sandbox, "root", program).map(|outcome| outcome.prints(expected));
}

#[test]
fn hello_world_needs_only_an_old_glibc() {
    let sandbox = with_hello();
    // With cultures, as by default.
    sandbox.write("hello.runtimeconfig.json", properties(""));
    prepare_root(&sandbox);
    for (name, flags) in [("embedded", ""), ("beside", "--native-libraries beside --strip")] {
        cilc(&sandbox, &format!("build hello.dll -O0 -o root/app/{name} {flags}")).succeeds_quietly();
        assert_eq!(newer_versions(&sandbox, &format!("root/app/{name}")), [""; 0]);
        prints_in_root(&sandbox, &format!("app/{name}"), GREETING);
        if name == "embedded" {
            confined(&sandbox, "-", "root/app/embedded").map(|outcome| outcome.prints(GREETING));
        }
    }
}

#[test]
fn so_does_an_open_program() {
    let sandbox = sandbox!();
    sandbox.csharp("busy.dll", &[], BUSY);
    sandbox.write("busy.runtimeconfig.json", properties(r#""System.Globalization.Invariant": true"#));
    prepare_root(&sandbox);
    cilc(&sandbox, "build busy.dll -O0 -o root/app/busy").succeeds_quietly();
    assert_eq!(newer_versions(&sandbox, "root/app/busy"), [""; 0]);
    let imports = tool(&sandbox, "nm --dynamic --undefined-only --format=just-symbols root/app/busy").succeeds().text();
    for absent in ["gettid", "stat", "stat64", "fstat", "fstat64", "lstat", "lstat64", "_dl_find_object"] {
        assert!(!imports.lines().any(|import| import == absent), "glibc 2.28 has no {absent}");
    }
    execute(&sandbox, "root/app/busy").prints(FROM_BUSY);
    prints_in_root(&sandbox, "./app/busy", FROM_BUSY);
}

#[test]
fn a_shared_library_finds_what_is_beside_it_wherever_its_host_is() {
    let sandbox = sandbox!();
    let source = r#"
        class Library {
            [System.Runtime.InteropServices.UnmanagedCallersOnly(EntryPoint = "greet")]
            static void Greet() { System.GC.Collect(); System.Console.WriteLine("Hello, World!"); }
        }"#;
    sandbox.csharp("greet.dll", &["-target:library"], source);
    sandbox.write("host.c", "void greet(void); int main(void) { greet(); }");
    prepare_root(&sandbox);
    for place in ["embedded", "beside"] {
        cilc(
            &sandbox,
            &format!("build greet.dll -O0 --emit shared -o root/app/libgreet.so --native-libraries {place}"),
        )
        .succeeds_quietly();
        assert_eq!(newer_versions(&sandbox, "root/app/libgreet.so"), [""; 0]);
        tool(&sandbox, "cc host.c root/app/libgreet.so -Wl,-rpath,/app:root/app -o root/host").succeeds_quietly();
        execute(&sandbox, "root/host").prints(GREETING);
        prints_in_root(&sandbox, "/host", GREETING);
    }
}

#[test]
fn linked_c_code_keeps_its_versions_and_its_constructors() {
    let sandbox = sandbox!();
    let source = r#"
        System.Console.Write(made());
        [System.Runtime.InteropServices.DllImport("timers")] static extern int made();"#;
    sandbox.csharp("app.dll", &[], source);
    sandbox.write("app.runtimeconfig.json", properties(r#""System.Globalization.Invariant": true"#));
    // The oldest `timer_create` fills in only half of a `timer_t`.
    let timers = r#"
        #include <signal.h>
        #include <time.h>
        static timer_t timer = (timer_t)-1;
        __attribute__((constructor)) static void make(void) {
            timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_NONE}, &timer);
        }
        int made(void) { return (unsigned long)timer >> 32 == 0; }"#;
    sandbox.write("timers.c", timers);
    tool(&sandbox, "cc -c -fPIC timers.c").succeeds();
    cilc(&sandbox, "build app.dll -O0 --direct-pinvoke timers --link timers.o --link-arg -lrt").succeeds_quietly();
    execute(&sandbox, "app").prints("1");
    assert!(!newer_versions(&sandbox, "app").iter().any(|version| version.starts_with("ABI_DT_RELR")));
}
