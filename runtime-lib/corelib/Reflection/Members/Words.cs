using System;

namespace Cilc;

/// <summary>A list of handles or tokens from the Rust side: <c>runtime-lib/dynamic/src/words.rs</c>. Take it just once.</summary>
internal readonly unsafe struct Words
{
    private readonly nint* _start;
    private readonly nint _count;

    public nint[] Take()
    {
        nint[] words = new ReadOnlySpan<nint>(_start, (int)_count).ToArray();
        Free(_start, _count);
        return words;
    }

    /// <summary>For type handles. The result is an array of exactly <typeparamref name="T"/>.</summary>
    public T[] TakeTypes<T>() where T : Type
    {
        var types = new T[_count];
        for (int i = 0; i < types.Length; i++)
            types[i] = (T)(Type)new NativeType((void*)_start[i]).Exposed;
        Free(_start, _count);
        return types;
    }

    [RuntimeImport("cilc_words_free")]
    private static extern void Free(nint* start, nint count);
}
