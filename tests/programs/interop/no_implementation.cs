// A COM class and an internal call, which libraries for other platforms have. They throw only if they are used.
// also: run-time
using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

Attempt(() => new Shell());
Attempt(() => Activator.CreateInstance(typeof(Shell)));
Attempt(() => RuntimeHelpers.GetUninitializedObject(typeof(Shell)));
Attempt(() => Engine.Ticks());

static void Attempt(Func<object> action)
{
    try { Console.WriteLine(action()); }
    catch (SystemException error) { Console.WriteLine($"{error.GetType()}: {error.Message}"); }
}

[ComImport, Guid("6f1e0c52-3d7a-4b8e-9c41-0a5d2e7b9f13")]
class Shell
{
    public extern void Open();
}

static class Engine
{
    [MethodImpl(MethodImplOptions.InternalCall)]
    public static extern int Ticks();
}
