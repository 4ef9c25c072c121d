// Recursion goes as deep as on `dotnet`, although each level calls something that has a large frame.
using System;
using System.Runtime.CompilerServices;

[InlineArray(400)] struct Buffer { char first; }

static class Program
{
    const int Depth = 30_000;

    static int OnStack(int n) { Span<char> buffer = stackalloc char[256]; n.TryFormat(buffer, out int length); return length; }
    static int Sized(int n, int size) { Span<char> buffer = stackalloc char[size]; n.TryFormat(buffer, out int length); return length; }
    static int InLocal(int n) { Buffer buffer = default; n.TryFormat(buffer, out int length); return length; }
    [MethodImpl(MethodImplOptions.AggressiveInlining)] static int Indirectly(int n) => OnStack(n) + 1;

    static long Direct(int n) => n == 0 ? 0 : OnStack(n) + Sized(n, 300) + InLocal(n) + Direct(n - 1);
    static long Ping(int n) => n == 0 ? 0 : Indirectly(n) + Pong(n - 1);
    static long Pong(int n) => n == 0 ? 0 : InLocal(n) + Ping(n - 1);

    static void Main()
    {
        Func<int, long> byDelegate = null;
        byDelegate = n => n == 0 ? 0 : OnStack(n) + byDelegate(n - 1);
        Console.WriteLine($"{Direct(Depth)} {Ping(Depth)} {byDelegate(Depth)}");
    }
}
