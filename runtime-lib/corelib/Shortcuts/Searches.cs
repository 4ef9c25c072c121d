using System;
using System.Collections.Generic;
using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Intrinsics;
using static System.Runtime.CompilerServices.MethodImplOptions;
using static System.SpanHelpers;

namespace Cilc.Shortcuts;

/// <summary>Searches and comparisons of spans, most of which the first <see cref="Window"/> decides.</summary>
internal static class Searches
{
    private const string Spans = "System.SpanHelpers";

    [Shortcut(Spans)]
    private static bool SequenceEqual(ref byte first, ref byte second, nuint length) =>
        Window.Covers(ref first, length) && Window.Covers(ref second, length)
            ? (nuint)FirstDifference(ref first, ref second) >= length
            : SpanHelpers.SequenceEqual(ref first, ref second, length);

    [Shortcut(Spans)]
    private static int SequenceCompareTo(ref char first, int firstLength, ref char second, int secondLength)
    {
        int common = Math.Min(firstLength, secondLength);
        if (Window.CanLoad(ref first, common) && Window.CanLoad(ref second, common))
        {
            int index = FirstDifference(ref Unsafe.As<char, ushort>(ref first), ref Unsafe.As<char, ushort>(ref second));
            if (Window.Decides<char>(index, common))
                return index < common ? Unsafe.Add(ref first, index) - Unsafe.Add(ref second, index) : firstLength - secondLength;
        }
        return SpanHelpers.SequenceCompareTo(ref first, firstLength, ref second, secondLength);
    }

    [MethodImpl(AggressiveInlining)]
    private static int FirstDifference<T>(ref T first, ref T second) =>
        Window.FirstSet(~Vector256.Equals(Window.Load(ref first), Window.Load(ref second)));

    [Shortcut(Spans)]
    private static bool ContainsValueType<T>(ref T start, T value, int length) where T : struct, INumber<T> =>
        Window.CanLoad(ref start, length) && Finds<T, DontNegate<T>>(Equal(Window.Load(ref start), value), length, out int index)
            ? index < length
            : SpanHelpers.ContainsValueType(ref start, value, length);

    [Shortcut(Spans)]
    private static int IndexOfValueType<T, TNegator>(ref T start, T value, int length)
        where T : struct, INumber<T> where TNegator : struct, INegator<T> =>
        Window.CanLoad(ref start, length) && Finds<T, TNegator>(Equal(Window.Load(ref start), value), length, out int index)
            ? Window.IndexWithin(index, length)
            : SpanHelpers.IndexOfValueType<T, TNegator>(ref start, value, length);

    [Shortcut(Spans)]
    private static int IndexOfAnyValueType<T, TNegator>(ref T start, T a, T b, int length)
        where T : struct, INumber<T> where TNegator : struct, INegator<T> =>
        Window.CanLoad(ref start, length) && Finds<T, TNegator>(EqualsAny(Window.Load(ref start), a, b, b), length, out int index)
            ? Window.IndexWithin(index, length)
            : SpanHelpers.IndexOfAnyValueType<T, TNegator>(ref start, a, b, length);

    [Shortcut(Spans)]
    private static int IndexOfAnyValueType<T, TNegator>(ref T start, T a, T b, T c, int length)
        where T : struct, INumber<T> where TNegator : struct, INegator<T> =>
        Window.CanLoad(ref start, length) && Finds<T, TNegator>(EqualsAny(Window.Load(ref start), a, b, c), length, out int index)
            ? Window.IndexWithin(index, length)
            : SpanHelpers.IndexOfAnyValueType<T, TNegator>(ref start, a, b, c, length);

    [Shortcut(Spans)]
    private static int IndexOfAnyInRangeUnsignedNumber<T, TNegator>(ref T start, T lowest, T highest, int length)
        where T : struct, IUnsignedNumber<T>, IComparisonOperators<T, T, bool> where TNegator : struct, INegator<T>
    {
        if (Window.CanLoad(ref start, length))
        {
            Vector256<T> distances = Window.Load(ref start) - Vector256.Create(lowest);
            if (Finds<T, TNegator>(Vector256.LessThanOrEqual(distances, Vector256.Create(highest - lowest)), length, out int index))
                return Window.IndexWithin(index, length);
        }
        return SpanHelpers.IndexOfAnyInRangeUnsignedNumber<T, TNegator>(ref start, lowest, highest, length);
    }

    /// <summary>The search of <c>string.Split</c>.</summary>
    [Shortcut("System.String")]
    private static void MakeSeparatorListAny(ReadOnlySpan<char> text, ReadOnlySpan<char> separators, ref ValueListBuilder<int> found)
    {
        const int Step = Window.Bytes / sizeof(char);
        ref ushort start = ref Unsafe.As<char, ushort>(ref MemoryMarshal.GetReference(text));
        // Only the last window can go past the end.
        if (separators.Length is 0 or > 3 || !Window.CanLoad(ref Unsafe.Add(ref start, (text.Length - 1) & -Step), text.Length))
        {
            string.MakeSeparatorListAny(text, separators, ref found);
            return;
        }
        (char a, char b, char c) = (separators[0], separators[separators.Length / 2], separators[^1]);
        for (int at = 0; at < text.Length; at += Step)
        {
            uint matches = EqualsAny(Window.Load(ref Unsafe.Add(ref start, at)), a, b, c).ExtractMostSignificantBits();
            for (matches &= (1u << Math.Min(text.Length - at, Step)) - 1; matches != 0; matches &= matches - 1)
                found.Append(at + BitOperations.TrailingZeroCount(matches));
        }
    }

    [MethodImpl(AggressiveInlining)]
    private static Vector256<T> Equal<T>(Vector256<T> window, T value) => Vector256.Equals(window, Vector256.Create(value));

    [MethodImpl(AggressiveInlining)]
    private static Vector256<T> EqualsAny<T>(Vector256<T> window, T a, T b, T c) => Equal(window, a) | Equal(window, b) | Equal(window, c);

    [MethodImpl(AggressiveInlining)]
    private static bool Finds<T, TNegator>(Vector256<T> matches, int length, out int index)
        where T : struct where TNegator : struct, INegator<T>
    {
        index = Window.FirstSet(TNegator.NegateIfNeeded(matches));
        return Window.Decides<T>(index, length);
    }
}
