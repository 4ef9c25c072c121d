// A reference that is read through a pointer may be of any class, so no two accesses to the heap can be told apart.
using System;
using System.Runtime.CompilerServices;

static unsafe class Program
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Across(long[] view, byte[] bytes, int i) { view[i] = 0; bytes[8 * i] = 5; return view[i]; }

    static void Main(string[] args)
    {
        var bytes = new byte[64];
        Console.WriteLine(Across(*(long[]*)&bytes, bytes, args.Length + 1));
    }
}
