using System.Buffers;
using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.Intrinsics;
using static System.Buffers.IndexOfAnyAsciiSearcher;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Cilc.Shortcuts;

/// <summary>Tries the first <see cref="Window"/> for the <see cref="SearchValues{T}"/> that hold only ASCII.</summary>
internal static class SetSearches
{
    private const string Searcher = "System.Buffers.IndexOfAnyAsciiSearcher";

    [Shortcut(Searcher)]
    private static int IndexOfAny<TNegator, TPacking, TUnique>(ref short start, int length, ref AsciiState set)
        where TNegator : struct, INegator where TPacking : struct, IOptimizations where TUnique : struct, SearchValues.IRuntimeConst =>
        Window.CanLoad(ref start, length) && Finds<TNegator, TPacking, TUnique>(ref start, length, ref set, out int index)
            ? Window.IndexWithin(index, length)
            : IndexOfAnyAsciiSearcher.IndexOfAny<TNegator, TPacking, TUnique>(ref start, length, ref set);

    [Shortcut(Searcher)]
    private static bool ContainsAny<TNegator, TPacking, TUnique>(ref short start, int length, ref AsciiState set)
        where TNegator : struct, INegator where TPacking : struct, IOptimizations where TUnique : struct, SearchValues.IRuntimeConst =>
        Window.CanLoad(ref start, length) && Finds<TNegator, TPacking, TUnique>(ref start, length, ref set, out int index)
            ? index < length
            : IndexOfAnyAsciiSearcher.ContainsAny<TNegator, TPacking, TUnique>(ref start, length, ref set);

    [Shortcut(Searcher)]
    private static int IndexOfAny<TNegator, TUnique>(ref byte start, int length, ref AsciiState set)
        where TNegator : struct, INegator where TUnique : struct, SearchValues.IRuntimeConst =>
        Window.CanLoad(ref start, length) && Finds<TNegator, TUnique>(ref start, length, ref set, out int index)
            ? Window.IndexWithin(index, length)
            : IndexOfAnyAsciiSearcher.IndexOfAny<TNegator, TUnique>(ref start, length, ref set);

    [Shortcut(Searcher)]
    private static bool ContainsAny<TNegator, TUnique>(ref byte start, int length, ref AsciiState set)
        where TNegator : struct, INegator where TUnique : struct, SearchValues.IRuntimeConst =>
        Window.CanLoad(ref start, length) && Finds<TNegator, TUnique>(ref start, length, ref set, out int index)
            ? index < length
            : IndexOfAnyAsciiSearcher.ContainsAny<TNegator, TUnique>(ref start, length, ref set);

    [MethodImpl(AggressiveInlining)]
    private static bool Finds<TNegator, TPacking, TUnique>(ref short start, int length, ref AsciiState set, out int index)
        where TNegator : struct, INegator where TPacking : struct, IOptimizations where TUnique : struct, SearchValues.IRuntimeConst
    {
        Vector256<short> window = Window.Load(ref start);
        Vector128<byte> matches = IndexOfAnyLookup<TNegator, TPacking, TUnique>(window.GetLower(), window.GetUpper(), set.Bitmap.GetLower());
        index = BitOperations.TrailingZeroCount(TNegator.ExtractMask(matches));
        return Window.Decides<short>(index, length);
    }

    [MethodImpl(AggressiveInlining)]
    private static bool Finds<TNegator, TUnique>(ref byte start, int length, ref AsciiState set, out int index)
        where TNegator : struct, INegator where TUnique : struct, SearchValues.IRuntimeConst
    {
        Vector256<byte> matches = TNegator.NegateIfNeeded(IndexOfAnyLookupCore<TUnique>(Window.Load(ref start), set.Bitmap));
        index = BitOperations.TrailingZeroCount(TNegator.ExtractMask(matches));
        return Window.Decides<byte>(index, length);
    }
}
