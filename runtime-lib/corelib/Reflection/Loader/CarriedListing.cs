using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Cilc;

/// <summary>
/// The listing of a folder that has <see cref="CarriedFiles"/>: its real entries, and then theirs. Programs find their
/// modules that way, and compilers their references. To the framework it is a directory handle with the low bit set.
/// </summary>
[OpenOnly]
internal sealed unsafe class CarriedListing(nint real, List<string> unlisted)
{
    private const int Tag = 1;
    private const int EndOfDirectory = -1;

    /// <summary>Null if the folder does not exist.</summary>
    private readonly nint real = real;
    /// <summary>The last entry points into this.</summary>
    private byte[]? lastName;

    [QCall("SystemNative_OpenDir")]
    private static nint OpenDir(byte* path)
    {
        nint real = SystemNative_OpenDir(path);
        int error = Libc.Errno;
        bool isFramework = real == 0 && error == CarriedFiles.NoSuchFile;
        if ((real != 0 || isFramework) && CarriedFiles.IsFolder(Text.Decode(path), isFramework))
            return GCHandle.InternalAlloc(new CarriedListing(real, CarriedFiles.Names(isFramework)), GCHandleType.Normal) | Tag;
        Libc.Errno = error;
        return real;
    }

    [QCall("SystemNative_ReadDir")]
    private static int ReadDir(nint directory, Interop.Sys.DirectoryEntry* entry) =>
        Of(directory) is { } listing ? listing.Read(entry) : SystemNative_ReadDir(directory, entry);

    [QCall("SystemNative_CloseDir")]
    private static int CloseDir(nint directory)
    {
        if (Of(directory) is { } listing)
        {
            GCHandle.InternalFree(directory & ~Tag);
            directory = listing.real;
        }
        return directory == 0 ? 0 : SystemNative_CloseDir(directory);
    }

    private static CarriedListing? Of(nint directory) =>
        (directory & Tag) == 0 ? null : Unsafe.As<CarriedListing>(GCHandle.InternalGet(directory & ~Tag));

    private int Read(Interop.Sys.DirectoryEntry* entry)
    {
        int result = real == 0 ? EndOfDirectory : SystemNative_ReadDir(real, entry);
        if (result == 0)
            unlisted.Remove(Text.Decode(entry->Name));
        if (result != EndOfDirectory || unlisted.Count == 0)
            return result;
        lastName = System.Text.Encoding.UTF8.GetBytes(unlisted[0] + "\0");
        unlisted.RemoveAt(0);
        entry->Name = (byte*)Unsafe.AsPointer(ref lastName[0]);
        (entry->NameLength, entry->InodeType) = (lastName.Length - 1, Interop.Sys.NodeType.DT_REG);
        return 0;
    }

    [DllImport("libSystem.Native")]
    private static extern nint SystemNative_OpenDir(byte* path);

    [DllImport("libSystem.Native")]
    private static extern int SystemNative_ReadDir(nint directory, Interop.Sys.DirectoryEntry* entry);

    [DllImport("libSystem.Native")]
    private static extern int SystemNative_CloseDir(nint directory);
}
