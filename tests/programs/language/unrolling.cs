// Short loops of constant length, which LLVM unrolls, with lengths and types that it is told never change.
using System;
using System.Runtime.CompilerServices;

static class Program
{
    static int last;
    static object[] items = [1, "a", 2.0];

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Count(int[] ring)
    {
        for (int i = 0; i < 18; i++)
            ring[(last = i) % ring.Length]++;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Strings(object item)
    {
        int count = 0;
        for (int i = 0; i < 12; i++)
            count += item is string ? (last += i) : items[(last = i) % items.Length] is string ? 1 : 0;
        return count;
    }

    static void Main(string[] args)
    {
        var ring = new int[5 + args.Length];
        Count(ring);
        Console.WriteLine($"{last}: {string.Join(' ', ring)}; {Strings("s")} {Strings(ring)}");
    }
}
