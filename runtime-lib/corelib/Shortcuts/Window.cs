using System;
using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.Intrinsics;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Cilc.Shortcuts;

/// <summary>
/// The first 32 bytes of a span, even of a shorter one. The framework takes a short span an element at a time, and the
/// processor mispredicts where that ends. One load needs no branch, and cannot fault if it stays in the span's page.
/// </summary>
internal static unsafe class Window
{
    public const int Bytes = 32;
    private const nuint PageBytes = 4096;

    /// <summary>An empty span has no page.</summary>
    [MethodImpl(AggressiveInlining)]
    public static bool CanLoad<T>(ref T start, nint length) =>
        length > 0 && (nuint)Unsafe.AsPointer(ref start) % PageBytes <= PageBytes - Bytes;

    /// <summary>Whether it can be loaded, and holds the whole span.</summary>
    [MethodImpl(AggressiveInlining)]
    public static bool Covers<T>(ref T start, nuint length) =>
        length - 1 < (nuint)Vector256<byte>.Count / (nuint)Unsafe.SizeOf<T>() && CanLoad(ref start, 1);

    [MethodImpl(AggressiveInlining)]
    public static Vector256<T> Load<T>(ref T start) => Intrinsics.LoadPastEnd(ref Unsafe.As<T, byte>(ref start)).As<byte, T>();

    /// <summary>The index of the first lane that is set, or the number of lanes.</summary>
    [MethodImpl(AggressiveInlining)]
    public static int FirstSet<T>(Vector256<T> lanes) =>
        BitOperations.TrailingZeroCount(lanes.AsByte().ExtractMostSignificantBits()) / Unsafe.SizeOf<T>();

    /// <summary>Whether the window decides a search that has its first match there at <paramref name="index"/>.</summary>
    [MethodImpl(AggressiveInlining)]
    public static bool Decides<T>(int index, int length) => Math.Min(index, length - 1) < Bytes / Unsafe.SizeOf<T>();

    /// <summary>The result of a search that the window decides.</summary>
    [MethodImpl(AggressiveInlining)]
    public static int IndexWithin(int index, int length) => index < length ? index : -1;
}
