// Feeds damaged assemblies and senseless generated code to a running program. Any exception is a right answer, and
// nothing that is made here is run. A case follows from its number, and the latest number is kept in a file.
// usage: fuzzer loader|emit SEEDS FIRST-CASE SECONDS LATEST-FILE
using System;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Threading;

TimeSpan patience = TimeSpan.FromSeconds(10), length = TimeSpan.FromSeconds(double.Parse(args[3]));
const long MemoryLimit = 2L << 30;
byte[][] seeds = [.. Directory.GetFiles(args[1], "*.dll").Order(StringComparer.Ordinal).Select(File.ReadAllBytes)];
using var latest = File.OpenHandle(args[4], FileMode.Create, FileAccess.Write);
using var watchdog = new Timer(_ => Environment.FailFast("A case took too long."));
int first = int.Parse(args[2]), number = first;
var clock = Stopwatch.StartNew();
do
{
    RandomAccess.Write(latest, System.Text.Encoding.ASCII.GetBytes($"{number}\n"), 0);
    watchdog.Change(patience, Timeout.InfiniteTimeSpan);
    var dice = new Random(number);
    Inspection.Try(args[0] == "loader" ? () => DamagedAssembly.Load(dice, dice.Pick(seeds)) : new RandomModule(dice).Build);
    if (++number % 100 != 0)
        continue;
    GC.Collect();
    GC.WaitForPendingFinalizers();
    if (Environment.WorkingSet > MemoryLimit)
        Environment.FailFast("The cases took too much memory.");
}
while (clock.Elapsed < length);
Console.WriteLine($"{number - first} cases, in which {Inspection.Compiled} methods compiled and {Inspection.Exceptions} calls threw");

static class Dice
{
    public static T Pick<T>(this Random dice, System.Collections.Generic.IReadOnlyList<T> items) => items[dice.Next(items.Count)];

    public static bool OneIn(this Random dice, int count) => dice.Next(count) == 0;

    public static byte[] Noise(this Random dice, int most) => [.. new byte[dice.Next(most)].Select(_ => (byte)dice.Next(dice.OneIn(2) ? 32 : 256))];
}
