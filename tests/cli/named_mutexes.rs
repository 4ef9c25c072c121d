//! A named mutex between two processes, each of which may be an executable or `dotnet`.

use cilc_tests::{Outcome, dotnet, sandbox};

use crate::cilc;

/// The parent owns the mutex, runs the command that it is given, and hands over. The child dies as the owner.
const SOURCE: &str = r#"
    using System;
    using System.Runtime.InteropServices;
    using System.Threading;

    [DllImport("libc")] static extern int system(string command);
    [DllImport("libc")] static extern void _exit(int code);

    foreach (bool userOnly in args[0] == "parent" ? new[] { false, true } : new[] { args[2] == "True" }) {
        var options = new NamedWaitHandleOptions { CurrentUserOnly = userOnly, CurrentSessionOnly = userOnly };
        string name = args[0] == "parent" ? "cilc-test-" + Guid.NewGuid() : args[1];
        if (args[0] == "child") {
            Mutex theirs = Mutex.OpenExisting(name, options);
            Console.WriteLine($"free: {theirs.WaitOne(10)}");
            var ready = new Mutex(true, name + "-ready", options);
            Console.WriteLine($"taken: {theirs.WaitOne()}");
            GC.KeepAlive(ready);
            _exit(0);
        }
        using (var mutex = new Mutex(true, name, options, out bool isNew)) {
            Console.WriteLine($"new: {isNew}");
            var child = new Thread(() => system($"{args[1]} child {name} {userOnly}"));
            child.Start();
            Mutex sign;
            while (!Mutex.TryOpenExisting(name + "-ready", options, out sign) && child.IsAlive) Thread.Sleep(5);
            mutex.ReleaseMutex();
            child.Join();
            sign.Dispose();
            try { mutex.WaitOne(); } catch (AbandonedMutexException) { Console.WriteLine("abandoned"); }
            mutex.ReleaseMutex();
        }
        Console.WriteLine($"left: {Mutex.TryOpenExisting(name, options, out _)}");
    }"#;
const ROUND: &str = "new: True\nfree: False\ntaken: True\nabandoned\nleft: False\n";
const CONFIG: &str = r#"{ "runtimeOptions": {
    "framework": { "name": "Microsoft.NETCore.App", "version": "10.0.0" },
    "configProperties": { "System.Globalization.Invariant": true } } }"#;

#[test]
fn a_named_mutex_is_shared_with_executables_and_with_dotnet() {
    let sandbox = sandbox!();
    sandbox.csharp("share.dll", &[], SOURCE);
    sandbox.write("share.runtimeconfig.json", CONFIG);
    cilc(&sandbox, "build share.dll -O0 -o share").succeeds_quietly();

    let on_dotnet = format!("'{}' share.dll", dotnet::host().display());
    for child in ["./share", &on_dotnet] {
        Outcome::of(sandbox.command(sandbox.path("share")).args(["parent", child])).prints(&ROUND.repeat(2));
    }
    Outcome::of(sandbox.dotnet().args(["share.dll", "parent", "./share"])).prints(&ROUND.repeat(2));
}
