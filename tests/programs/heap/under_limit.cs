// What fits under a heap limit on dotnet fits here, and a program goes on after it has run out.
// config: System.GC.HeapHardLimit=100663296
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Threading;

Console.WriteLine($"buffers: {Buffers(16_384)} and {Buffers(32_768)}");

foreach (int size in new[] { 20_000, 1_000_000 })
{
    try
    {
        Exhaust(size);
    }
    catch (OutOfMemoryException)
    {
        // On dotnet the frame that threw is still there, so nothing can be allocated yet.
    }
    GC.Collect();
    Console.WriteLine($"after running out with {size}: {new byte[1000].Length}");
}

var kept = new List<string>();
for (int batch = 0; batch < 16; batch++)
    Import(20 + 4 * batch, kept);
Console.WriteLine($"kept: {kept.Count}, intact: {kept.TrueForAll(text => text.AsSpan().IndexOfAnyExcept('x') < 0)}");
kept = null;

object garbage = null;
for (int i = 0; i < 2000; i++)
{
    var thread = new Thread(() => garbage = new byte[100]);
    thread.Start();
    thread.Join();
}
Console.WriteLine($"short threads stay small: {Environment.WorkingSet < 200 << 20}");

AppContext.SetData("GCHeapHardLimit", 240UL << 20);
GC.RefreshMemoryLimit();
Console.WriteLine($"raised to {GC.GetGCMemoryInfo().TotalAvailableMemoryBytes >> 20}: {new byte[120 << 20].Length >> 20}");
var held = new byte[40 << 20];
AppContext.SetData("GCHeapHardLimit", 30UL << 20);
try
{
    GC.RefreshMemoryLimit();
}
catch (InvalidOperationException exception)
{
    Console.WriteLine(exception.Message);
}
GC.KeepAlive(held);

[MethodImpl(MethodImplOptions.NoInlining)]
static int Buffers(int size)
{
    var buffers = new byte[(56 << 20) / size][];
    for (int i = 0; i < buffers.Length; i++)
        buffers[i] = new byte[size];
    return buffers.Length;
}

// Each batch has its own length, so none fits the cells that the last one left free.
[MethodImpl(MethodImplOptions.NoInlining)]
static void Import(int length, List<string> kept)
{
    var records = new string[(16 << 20) / (2 * length + 24)];
    for (int i = 0; i < records.Length; i++)
        records[i] = new string('x', length);
    for (int i = 0; i < records.Length; i += 50)
        kept.Add(records[i]);
}

[MethodImpl(MethodImplOptions.NoInlining)]
static void Exhaust(int size)
{
    var all = new List<byte[]>();
    while (true)
        all.Add(new byte[size]);
}
