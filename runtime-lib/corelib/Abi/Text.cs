using System.Runtime.InteropServices;

namespace Cilc;

internal static unsafe class Text
{
    /// <summary>The string for a record's UTF-8 text, which ends with a zero byte. Null counts as empty.</summary>
    public static string Decode(byte* text) => Marshal.PtrToStringUTF8((nint)text) ?? "";
}
