using System.Runtime.InteropServices;

public static unsafe class Words
{
    [UnmanagedCallersOnly(EntryPoint = "words_count")]
    public static int Count(byte* text) => Marshal.PtrToStringUTF8((nint)text).Split(' ').Length;
}
