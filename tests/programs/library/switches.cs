// A switch that the project leaves unset has no value, and the program can set it before its first use.
using System;
using System.Diagnostics.Metrics;
using System.Linq;
using System.Text;

string[] names =
[
    "System.Diagnostics.Debugger.IsSupported",
    "System.Diagnostics.Metrics.Meter.IsSupported",
    "System.Linq.Enumerable.IsSizeOptimized",
    "System.Resources.ResourceManager.AllowCustomResourceTypes",
    "System.Resources.UseSystemResourceKeys",
    "System.Runtime.InteropServices.BuiltInComInterop.IsSupported",
    "System.Runtime.Serialization.EnableUnsafeBinaryFormatterSerialization",
    "System.StartupHookProvider.IsSupported",
    "System.Text.Encoding.EnableUnsafeUTF7Encoding",
];
foreach (string name in names)
{
    Console.WriteLine($"{name} {AppContext.TryGetSwitch(name, out _)}");
    AppContext.SetSwitch(name, true);
}
Use();

static void Use()
{
    Console.WriteLine(Encoding.GetEncoding("utf-7").WebName);
    Console.WriteLine(new[] { 1 }.Select(number => -number).GetType().Name);
    try { Array.Empty<int>().First(); }
    catch (InvalidOperationException failure) { Console.WriteLine(failure.Message); }
    Console.WriteLine(new ArgumentNullException("name").Message);
    Console.WriteLine(new Meter("Shop").CreateCounter<int>("orders").Name);
}
