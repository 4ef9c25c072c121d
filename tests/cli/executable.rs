//! What an executable is, what it needs, and how `cilc run` starts it.

use std::os::unix::process::ExitStatusExt;

use cilc_tests::{Outcome, dotnet, sandbox};
use object::read::elf::{Dyn, ElfFile64, FileHeader, ProgramHeader};
use object::{LittleEndian as LE, elf};

use crate::{GREETING, cilc, properties, with_hello};

#[test]
fn a_new_console_project_runs_with_no_environment_and_no_dotnet() {
    let sandbox = sandbox!();
    Outcome::of(sandbox.dotnet().args(["new", "console", "--no-restore", "--no-update-check", "-o", "App"])).succeeds();
    let project = sandbox.files("App");
    cilc(&sandbox, "build App/App.csproj -o app").succeeds_quietly();
    assert_eq!(sandbox.files("App"), project);

    let mut traced = sandbox.command(which::which("strace").unwrap());
    Outcome::of(traced.env_clear().args(["-f", "-e", "trace=file", "-o", "trace", "./app"])).prints(GREETING);
    let trace = String::from_utf8(sandbox.read("trace")).unwrap();
    assert!(trace.contains("libc.so"), "{trace}");
    for name in [dotnet::ROOT.to_str().unwrap(), "Microsoft.NETCore.App", ".dll"] {
        assert!(!trace.contains(name), "{trace}");
    }
}

#[test]
fn it_is_hardened_and_needs_only_the_c_library() {
    let sandbox = with_hello();
    cilc(&sandbox, "build hello.dll -O0").succeeds_quietly();
    let bytes = sandbox.read("hello");
    let file = ElfFile64::<LE>::parse(&*bytes).unwrap();
    assert_eq!(file.elf_header().e_type(LE), elf::ET_DYN);

    let segments = file.elf_program_headers();
    let flags = |kind| segments.iter().find(|segment| segment.p_type(LE) == kind).map(|segment| segment.p_flags(LE));
    assert_eq!(flags(elf::PT_GNU_STACK), Some(elf::PF_R | elf::PF_W));
    assert_eq!(flags(elf::PT_GNU_RELRO), Some(elf::PF_R));
    assert!(segments.iter().all(|segment| segment.p_flags(LE) & (elf::PF_W | elf::PF_X) != elf::PF_W | elf::PF_X));

    let sections = file.elf_section_table();
    let (dynamic, strings) = sections.dynamic(LE, &*bytes).unwrap().unwrap();
    let strings = sections.strings(LE, &*bytes, strings).unwrap();
    let entries = |tag| dynamic.iter().filter(move |entry| entry.tag32(LE) == Some(tag));
    let dynamic_flags = entries(elf::DT_FLAGS).next().unwrap().val32(LE).unwrap();
    assert_eq!(dynamic_flags & (elf::DF_BIND_NOW | elf::DF_TEXTREL), elf::DF_BIND_NOW);
    for library in entries(elf::DT_NEEDED).map(|entry| str::from_utf8(entry.string(LE, strings).unwrap()).unwrap()) {
        let c_library = ["libc.so", "libm.so", "libdl.so", "libpthread.so", "librt.so", "ld-linux"];
        assert!(c_library.iter().any(|name| library.starts_with(name)), "it needs {library}");
    }
}

#[test]
fn run_hands_over_the_arguments_the_streams_and_the_ending() {
    let sandbox = sandbox!();
    let source = r#"
        if (args.Length == 0) throw new System.InvalidOperationException("no arguments");
        System.Console.WriteLine(string.Join("|", args) + "|" + System.Console.ReadLine());
        return 42;"#;
    sandbox.csharp("echo.dll", &[], source);
    let before = sandbox.files(".");

    let outcome = Outcome::of(sandbox.cilc("run echo.dll -O0 -- -O2 'ñ b' ''").write_stdin("typed\n"));
    assert_eq!((outcome.text().as_str(), outcome.status.code()), ("-O2|ñ b||typed\n", Some(42)), "{}", outcome.stderr);
    assert_eq!(sandbox.files("."), before);

    let crash = cilc(&sandbox, "run echo.dll -O0");
    let crash = crash.mentions(&["Unhandled exception. System.InvalidOperationException: no arguments"]);
    assert_eq!(crash.status.signal(), Some(6));
}

#[test]
fn it_carries_the_properties_of_the_runtime_config() {
    let sandbox = sandbox!();
    let source = r#"
        using System;
        Console.WriteLine(AppContext.TryGetSwitch("Shop.Open", out bool open) && open);
        Console.WriteLine((string)AppContext.GetData("Shop.Name") + (string)AppContext.GetData("Shop.Tables"));"#;
    sandbox.csharp("Shop.App.dll", &[], source);
    let members = "// edited on Windows\r\n\"Shop.Open\": true, \"Shop.Name\": \"Café\", \"Shop.Tables\": 12";
    sandbox.write("Shop.App.runtimeconfig.json", format!("\u{feff}{}", properties(members)));
    cilc(&sandbox, "run Shop.App.dll -O0").prints("True\nCafé12\n");
}

#[test]
fn its_tables_are_packed_in_the_file_and_read_only_in_memory() {
    use object::{Object, ObjectSection};
    let sandbox = sandbox!();
    let source = r#"
        long table = typeof(System.Exception).TypeHandle.Value;
        foreach (string line in System.IO.File.ReadAllLines("/proc/self/maps")) {
            string[] parts = line.Split('-', 2), rest = parts[1].Split(' ');
            if (System.Convert.ToInt64(parts[0], 16) <= table && table < System.Convert.ToInt64(rest[0], 16))
                System.Console.WriteLine(rest[1]);
        }"#;
    sandbox.csharp("app.dll", &[], source);
    sandbox.write("app.runtimeconfig.json", properties(r#""System.Globalization.Invariant": true"#));
    cilc(&sandbox, "build app.dll -O0").succeeds_quietly();
    crate::execute(&sandbox, "app").prints("r--p\n");

    let bytes = sandbox.read("app");
    let file = ElfFile64::<LE>::parse(&*bytes).unwrap();
    let section = |name| file.section_by_name(name).unwrap();
    let unpacked = ["cilc_tables", "cilc_writable_tables", "cilc_roots"].map(section);
    assert!(unpacked.iter().all(|tables| tables.file_range().is_none()));
    assert!(3 * section("cilc_packed_tables").size() < unpacked.iter().map(|tables| tables.size()).sum());
}

#[test]
fn functions_that_share_unwind_information_each_start_with_no_frame() {
    use gimli::{CfaRule, RegisterRule, UnwindSection, X86_64};
    use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};
    let sandbox = with_hello();
    cilc(&sandbox, "build hello.dll -o app").succeeds_quietly();
    let bytes = sandbox.read("app");
    let file = ElfFile64::<LE>::parse(&*bytes).unwrap();
    let section = file.section_by_name(".eh_frame").unwrap();
    let frames = gimli::EhFrame::new(section.data().unwrap(), gimli::LittleEndian);
    let bases = gimli::BaseAddresses::default().set_eh_frame(section.address());

    let (mut context, mut later_in_entry) = (gimli::UnwindContext::new(), 0);
    for function in file.symbols().filter(|it| it.kind() == SymbolKind::Text && it.name().unwrap().contains('~')) {
        let entry = frames.fde_for_address(&bases, function.address(), gimli::EhFrame::cie_from_offset).unwrap();
        let row = entry.unwind_info_for_address(&frames, &bases, &mut context, function.address()).unwrap();
        let name = function.name().unwrap();
        assert_eq!(*row.cfa(), CfaRule::RegisterAndOffset { register: X86_64::RSP, offset: 8 }, "{name}");
        assert_eq!(Vec::from_iter(row.registers()), [&(X86_64::RA, RegisterRule::Offset(-8))], "{name}");
        later_in_entry += usize::from(entry.initial_address() < function.address());
    }
    assert!(later_in_entry > 100, "{later_in_entry}");
}

#[test]
fn an_exception_that_would_have_to_leave_c_ends_the_process() {
    let sandbox = cilc_tests::sandbox!();
    let source = r#"
        using System; using System.Runtime.InteropServices;
        unsafe class App {
            delegate void Refused([MarshalAs(UnmanagedType.LPStr)] int number);
            [DllImport("libc")] static extern void qsort(int[] items, nint count, nint size, delegate* unmanaged<int> compare);
            [DllImport("libc")] static extern int pthread_create(out nint thread, nint attributes, Refused start, nint argument);
            [UnmanagedCallersOnly] static int Compare() => throw new FormatException();
            static readonly Refused start = _ => {};
            static void Main(string[] args) {
                try {
                    if (args.Length == 0) qsort([2, 1], 2, 4, &Compare); else pthread_create(out _, 0, start, 0);
                    System.Threading.Thread.Sleep(20_000);
                } catch (Exception) { Console.WriteLine("caught"); }
            }
        }"#;
    sandbox.csharp("app.dll", &["-unsafe"], source);
    sandbox.write("app.runtimeconfig.json", crate::RUNNABLE);
    cilc(&sandbox, "build app.dll -O0").succeeds_quietly();
    for (args, class) in [(&[][..], "FormatException"), (&["thread"], "MarshalDirectiveException")] {
        let expected = Outcome::of(sandbox.dotnet().arg("app.dll").args(args));
        let outcome = Outcome::of(sandbox.command(sandbox.path("app")).args(args));
        outcome.mentions(&["Unhandled exception.", class]).matches(&expected, class);
    }
}
