// Searching, comparing, splitting and transcoding spans of every short length, some of which end at a page that cannot be
// touched, and all of which are followed by what would change the answer.
// also: run-time
using System;
using System.Buffers;
using System.Linq;
using System.Numerics;
using System.Runtime.InteropServices;
using System.Text;

unsafe static class ShortSpans
{
    const int Page = 4096, Longest = 70;
    static readonly Random Random = new(7);
    static readonly nint[] Ends = [GuardedPage(), GuardedPage()];
    static long digest;

    [DllImport("libc")]
    static extern int mprotect(nint start, nint bytes, int protection);

    static nint GuardedPage()
    {
        nint end = (nint)NativeMemory.AlignedAlloc(2 * Page, Page) + Page;
        return mprotect(end, Page, 0) == 0 ? end : throw new InvalidOperationException();
    }

    /// <summary>Random elements of an alphabet, mostly its first, which also fill the rest of the page after them.</summary>
    static Span<T> Sample<T>(int page, int length, T[] alphabet) where T : unmanaged
    {
        int gap = Random.Next(3) == 0 ? 0 : Random.Next(48), rarity = 1 + Random.Next(2 * length + 1);
        var all = new Span<T>((T*)Ends[page] - gap - length, length + gap);
        for (int i = 0; i < all.Length; i++)
            all[i] = alphabet[i >= length || Random.Next(rarity) == 0 ? Random.Next(alphabet.Length) : 0];
        return all[..length];
    }

    static void Note(params ReadOnlySpan<long> results)
    {
        foreach (long result in results)
            digest = digest * 1_000_003 + result;
    }

    static void Try(string name, Action<int> check)
    {
        digest = 0;
        for (int length = 0; length <= Longest; length++)
            for (int round = 0; round < 60; round++)
                check(length);
        Console.WriteLine($"{name}: {digest:x16}");
    }

    static void Search<T>() where T : unmanaged, IBinaryInteger<T>, IMinMaxValue<T>
    {
        T[] values = [T.CreateTruncating('a'), T.CreateTruncating('b'), T.Zero, T.CreateTruncating(0x161), T.MaxValue, T.MinValue];
        Try(typeof(T).Name, length =>
        {
            Span<T> span = Sample(0, length, values), other = Sample(1, Random.Next(4) == 0 ? Random.Next(Longest) : length, values);
            T[] picks = Random.GetItems(values, 3);
            (T a, T b, T c) = (picks[0], picks[1], picks[2]);
            Note(span.Contains(a) ? 1 : 0, span.IndexOf(a), span.IndexOfAny(a, b), span.IndexOfAny(a, b, c));
            Note(span.IndexOfAnyExcept(a), span.IndexOfAnyExcept(a, b), span.IndexOfAnyExcept(a, b, c));
            Note(span.IndexOfAnyInRange(a, b), span.IndexOfAnyExceptInRange(a, b), span.ContainsAny(a, c) ? 1 : 0);
            Note(span.SequenceEqual(other) ? 1 : 0, span.SequenceCompareTo(other));
            if (span.TryCopyTo(other))
                Note(other.StartsWith(span) ? 1 : 0, span.SequenceCompareTo(other));
        });
    }

    static void SearchSets()
    {
        foreach (string set in new[] { "bdfhjl", "\0bdfhj", "aq!1AQ~", "\"\\bcdx/" })
        {
            (SearchValues<char> ofText, SearchValues<byte> ofBytes) = (SearchValues.Create(set), SearchValues.Create(Encoding.ASCII.GetBytes(set)));
            Try("set", length =>
            {
                Span<char> text = Sample(0, length, "ab\0q\u0162\u8062â\u007f".ToCharArray());
                Span<byte> bytes = Sample(1, length, new byte[] { 0x61, 0x62, 0, 0x71, 0xe2, 0x80, 0xff });
                Note(text.IndexOfAny(ofText), text.IndexOfAnyExcept(ofText), text.ContainsAny(ofText) ? 1 : 0, text.ContainsAnyExcept(ofText) ? 1 : 0);
                Note(bytes.IndexOfAny(ofBytes), bytes.IndexOfAnyExcept(ofBytes), bytes.ContainsAny(ofBytes) ? 1 : 0, bytes.ContainsAnyExcept(ofBytes) ? 1 : 0);
            });
        }
    }

    static void Split(int length)
    {
        Span<Range> parts = stackalloc Range[Longest + 1];
        ReadOnlySpan<char> text = Sample(0, length, "a,;| \u012c".ToCharArray());
        foreach (Range part in parts[..text.SplitAny(parts, ",;|a".AsSpan(0, Random.Next(5)))])
            Note(part.Start.Value, part.End.Value);
        Note(text.ToString().Split(',').Sum(part => part.Length * part.Length));
    }

    static void Transcode(int length)
    {
        Span<char> text = Sample(0, length, "a\u007fb\u0080\u0161\u8061".ToCharArray());
        for (int i = 0; i < length; i++)
            text[i] += (char)(text[i] == 'a' ? i % 26 : 0);
        Span<byte> bytes = Sample(1, length + Random.Next(2), new byte[] { 1 });
        Note((int)Ascii.FromUtf16(text, bytes, out int written), written, Encoding.UTF8.GetByteCount(text));
        Note([.. bytes.ToArray(), .. Encoding.UTF8.GetBytes(text.ToArray())]);
        if (length > 0 && Random.Next(3) == 0)
            bytes[Random.Next(length)] = 0xc3;
        text.Fill('-');
        Note((int)Ascii.ToUtf16(bytes, text, out written), written, Encoding.UTF8.GetCharCount(bytes));
        Note([.. text.ToArray(), .. Encoding.UTF8.GetString(bytes)]);
    }

    static void Main()
    {
        Search<byte>();
        Search<sbyte>();
        Search<char>();
        Search<short>();
        Search<int>();
        Search<ulong>();
        SearchSets();
        Try("split", Split);
        Try("transcode", Transcode);
        try
        {
            Console.WriteLine(new ReadOnlySpan<byte>(null, 3).IndexOf((byte)1));
        }
        catch (NullReferenceException)
        {
            Console.WriteLine("null");
        }
    }
}
