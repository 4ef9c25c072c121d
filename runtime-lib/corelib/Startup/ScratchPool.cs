using System;
using System.Buffers;
using System.Numerics;

namespace Cilc;

/// <summary>
/// What the framework gets for <see cref="ArrayPool{T}.Shared"/> while a static constructor runs at compile time. The
/// arrays have the real pool's lengths, so one that is kept can be returned to that.
/// </summary>
internal sealed class ScratchPool<T> : ArrayPool<T>
{
    private const int ShortestArray = 16;

    public override T[] Rent(int minimumLength)
    {
        ArgumentOutOfRangeException.ThrowIfNegative(minimumLength);
        return minimumLength == 0 ? [] : new T[BitOperations.RoundUpToPowerOf2((uint)Math.Max(minimumLength, ShortestArray))];
    }

    public override void Return(T[] array, bool clearArray = false)
    {
    }
}
