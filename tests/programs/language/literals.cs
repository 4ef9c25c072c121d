// Literals and statics come out of the executable's packed tables as they went in, and can be written.
using System;
using System.Runtime.InteropServices;

static class Program
{
    const string Ten = "0123456789";
    const string Hundred = Ten + Ten + Ten + Ten + Ten + Ten + Ten + Ten + Ten + Ten;
    const string Thousand = Hundred + Hundred + Hundred + Hundred + Hundred + Hundred + Hundred + Hundred + Hundred + Hundred;

    static readonly string[] Texts =
    [
        "", "a", "ab", "abc", "abcde", "abcdef", "abcdefg", "\0", "\0\0\0\0\0\0\0\0\0\0\0", "ab\0\0\0\0cd\0\0\0\0\0\0\0\0e",
        "\u00FF\u00FF\u00FF\u00FF\u00FF\u00FF", "\u0100\u0100\u0100\u0100\u0100\u0100", "narrow, \u0416, narrow again",
        "\uD800 alone", "\uFFFF\uFFFF\uFFFF\uFFFF\uFFFF\uFFFF", Hundred + Hundred + Hundred, Thousand + Thousand + Thousand,
    ];

    static long likeText = 0x0041_0042_0043_0044;
    static long nearlyText = 0x0041_0042_0043_0144;

    static void Main()
    {
        foreach (string text in Texts)
        {
            int terminator = MemoryMarshal.CreateReadOnlySpan(in text.GetPinnableReference(), text.Length + 1)[^1];
            Console.WriteLine($"{text.Length} {terminator} {Convert.ToHexString(MemoryMarshal.AsBytes(text.AsSpan()))}");
        }
        Console.WriteLine($"{likeText++:X} {nearlyText++:X} {likeText:X} {nearlyText:X}");
        MemoryMarshal.AsMemory(Texts[6].AsMemory()).Span[1] = '!';
        Console.WriteLine(Texts[6]);
    }
}
