using System;
using System.Collections.Generic;
using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Cilc.Shortcuts;

/// <summary>
/// A quicksort with no branch on a comparison, half of which the processor mispredicts in the framework's. Equal integers
/// cannot be told apart, so any sort gives the same result.
/// </summary>
internal static class IntegerSort
{
    private const int Samples = 16;
    private const int MaxInserted = 12;

    [Shortcut("System.Collections.Generic.GenericArraySortHelper`1")]
    [MethodImpl(AggressiveInlining)]
    private static void IntroSort<T>(Span<T> keys, int depthLimit) where T : IComparable<T>
    {
        bool isSorted = typeof(T) == typeof(int) ? TrySort(As<T, int>(keys), depthLimit)
            : typeof(T) == typeof(uint) ? TrySort(As<T, uint>(keys), depthLimit)
            : typeof(T) == typeof(long) ? TrySort(As<T, long>(keys), depthLimit)
            : typeof(T) == typeof(ulong) && TrySort(As<T, ulong>(keys), depthLimit);
        if (!isSorted)
            GenericArraySortHelper<T>.IntroSort(keys, depthLimit);
    }

    private static Span<TSame> As<T, TSame>(Span<T> keys) => new(ref Unsafe.As<T, TSame>(ref keys._reference), keys.Length);

    /// <summary>Leaves keys that seem to be in some order to the framework, whose branches are then predicted.</summary>
    private static bool TrySort<T>(Span<T> keys, int depthLimit) where T : IBinaryInteger<T>
    {
        int step = keys.Length / Samples, descents = 0;
        if (step == 0)
            return false;
        for (int sample = 1; sample < Samples; sample++)
            descents += keys[sample * step] < keys[(sample - 1) * step] ? 1 : 0;
        if (descents is < Samples / 4 or >= Samples - Samples / 4)
            return false;
        Sort(keys, depthLimit);
        return true;
    }

    private static void Sort<T>(Span<T> keys, int depthLimit) where T : IBinaryInteger<T>
    {
        while (keys.Length > MaxInserted)
        {
            if (depthLimit-- == 0)
            {
                GenericArraySortHelper<T>.HeapSort(keys);
                return;
            }
            int quarter = keys.Length / 4;
            T a = keys[quarter], b = keys[2 * quarter], c = keys[3 * quarter];
            T pivot = T.Max(T.Min(a, b), T.Min(T.Max(a, b), c));
            int lesser = MoveLesserToFront(keys, pivot);
            if (lesser > 0)
                Sort(keys[..lesser], depthLimit);
            else // The pivot is the least key, so its repeats are in their places once they are at the front.
                lesser = pivot + T.One < pivot ? keys.Length : MoveLesserToFront(keys, pivot + T.One);
            keys = keys[lesser..];
        }
        Insert(keys);
    }

    /// <summary>Gives their number.</summary>
    [MethodImpl(AggressiveInlining)]
    private static int MoveLesserToFront<T>(Span<T> keys, T pivot) where T : IBinaryInteger<T>
    {
        nint lesser = 0;
        foreach (ref T place in keys)
        {
            // There are never more lesser keys than have been seen.
            ref T boundary = ref Unsafe.Add(ref MemoryMarshal.GetReference(keys), lesser);
            T key = place;
            (place, boundary) = (boundary, key);
            lesser += key < pivot ? 1 : 0;
        }
        return (int)lesser;
    }

    /// <summary>An insertion sort in which each key passes all those before it, so that no loop ends on a comparison.</summary>
    private static void Insert<T>(Span<T> keys) where T : IBinaryInteger<T>
    {
        for (int sorted = 1; sorted < keys.Length; sorted++)
        {
            T greatest = keys[sorted];
            foreach (ref T place in keys[..sorted])
                (place, greatest) = (T.Min(place, greatest), T.Max(place, greatest));
            keys[sorted] = greatest;
        }
    }
}
