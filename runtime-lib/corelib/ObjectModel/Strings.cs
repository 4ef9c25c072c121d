using System;
using System.Collections.Generic;
using System.Diagnostics.CodeAnalysis;
using System.Runtime.CompilerServices;

namespace Cilc;

/// <summary>Allocates and interns strings.</summary>
internal static unsafe class Strings
{
    private const uint MaxLength = 0x3FFF_FFDF;

    [Replace("System.String")]
    private static string FastAllocateString(nint length)
    {
        if ((nuint)length > MaxLength)
            ThrowTooLong();
        return Intrinsics.AllocateString((int)length);
    }

    [DoesNotReturn, MethodImpl(MethodImplOptions.NoInlining)]
    private static void ThrowTooLong() => throw new OutOfMemoryException();

    [Replace("System.String")]
    private static string Intern(string str)
    {
        if (IsInterned(str) is { } interned)
            return interned;
        if (Intrinsics.IsOpen())
            return cilc_intern(str, add: true)!;
        lock (Pool.Strings)
            return Pool.Strings.TryAdd(str, str) ? str : Pool.Strings[str];
    }

    [Replace("System.String")]
    private static string? IsInterned(string str)
    {
        ArgumentNullException.ThrowIfNull(str);
        if (Intrinsics.IsOpen())
            return cilc_intern(str, add: false);
        lock (Pool.Strings)
            return Pool.Strings.TryGetValue(str, out string? interned) ? interned : null;
    }

    /// <summary>An open program shares its pool with the run-time compiler, which adds literals to it.</summary>
    [RuntimeImport("cilc_intern")]
    private static extern string? cilc_intern(string text, bool add);

    /// <summary>A class of its own, so that only programs that intern fill it.</summary>
    private static class Pool
    {
        public static readonly Dictionary<string, string> Strings = Literals();

        private static Dictionary<string, string> Literals()
        {
            _ = Intrinsics.Literals();
            Table literals = ProgramRecord.Current->Literals;
            var pool = new Dictionary<string, string>((int)literals.Count + 1) { [string.Empty] = string.Empty };
            foreach (string literal in new ReadOnlySpan<string>(ref *(string*)literals.Entries, (int)literals.Count))
                pool.TryAdd(literal, literal);
            return pool;
        }
    }
}
