// An assembly's metadata as one block. Nothing else here needs metadata.
using System;
using System.Reflection.Metadata;

foreach (Type type in new[] { typeof(Program), typeof(object) })
{
    unsafe
    {
        bool found = type.Assembly.TryGetRawMetadata(out byte* blob, out int length);
        GC.Collect();
        type.Assembly.TryGetRawMetadata(out byte* again, out _);
        int hash = 0;
        foreach (byte each in new ReadOnlySpan<byte>(blob, length))
            hash = hash * 31 + each;
        Console.WriteLine($"{found} {blob == again} {length} {hash}");
    }
}
