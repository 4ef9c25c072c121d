// What the host and the runtimeconfig tell a program about its surroundings.
// config: System.Threading.DefaultStackSize=67108864
// config: System.GC.HeapHardLimit=268435456
using System;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;

Console.WriteLine(RuntimeInformation.RuntimeIdentifier);
Console.WriteLine(((string)AppContext.GetData("NATIVE_DLL_SEARCH_DIRECTORIES")).StartsWith(AppContext.BaseDirectory + ":"));

foreach (int size in new[] { 0, 1 << 20 })
{
    var thread = new Thread(() => Console.WriteLine(StackSize()), size);
    thread.Start();
    thread.Join();
}
Console.WriteLine(await Task.Run(StackSize));

// The load is the machine's or the container's, and so is the threshold, whatever limit the heap has.
GC.Collect();
GCMemoryInfo memory = GC.GetGCMemoryInfo();
Console.WriteLine($"{memory.TotalAvailableMemoryBytes} {memory.HighMemoryLoadThresholdBytes >> 20} {memory.MemoryLoadBytes > 16 << 20}");

static unsafe long StackSize()
{
    byte* attributes = stackalloc byte[128];
    pthread_getattr_np(pthread_self(), attributes);
    pthread_attr_getstacksize(attributes, out long size);
    return size;
}

[DllImport("libc")] static extern nint pthread_self();
[DllImport("libc")] static extern unsafe int pthread_getattr_np(nint thread, byte* attributes);
[DllImport("libc")] static extern unsafe int pthread_attr_getstacksize(byte* attributes, out long size);
