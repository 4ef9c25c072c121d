using System;
using System.Collections.Generic;
using System.Reflection;
using System.Runtime.InteropServices;
using Microsoft.Win32.SafeHandles;

namespace Cilc;

/// <summary>
/// The files that the assemblies in the executable stand for. Programs look beside them for their data, and hand them to
/// compilers as references. So each has a path, which an open program can read unless a real file is there.
/// </summary>
internal static unsafe class CarriedFiles
{
    private const string FrameworkFolder = "Microsoft.NETCore.App";
    public const int NoSuchFile = 2;
    private const int NotALink = 22;

    public static string PathOf(RuntimeAssembly assembly)
    {
        AssemblyRecord* record = Assemblies.RecordOf(assembly);
        string name = Text.Decode(record->SimpleName), folder = record->IsFramework ? FrameworkFolder + "/" : "";
        if (Intrinsics.IsOpen() && name.EndsWith(".resources", StringComparison.Ordinal))
            folder = Manifests.IdentityOf(assembly).Culture.Decode() + "/";
        return Lifetime.BaseDirectory() + folder + name + ".dll";
    }

    public static string Folder(bool isFramework) => Lifetime.BaseDirectory() + (isFramework ? FrameworkFolder + "/" : "");

    /// <summary>Whether a path is that of the folder, with or without the last slash.</summary>
    public static bool IsFolder(ReadOnlySpan<char> path, bool isFramework) =>
        path.TrimEnd('/').SequenceEqual(Folder(isFramework).AsSpan(..^1));

    /// <summary>The names of the files in the folder.</summary>
    public static List<string> Names(bool isFramework)
    {
        var names = new List<string>();
        while (cilc_carried_name(names.Count, isFramework) is var name && name != null)
            names.Add(Text.Decode(name) + ".dll");
        return names;
    }

    /// <summary>The paths of them all, as in <c>PATH</c>.</summary>
    public static string PathList()
    {
        var paths = new List<string>();
        foreach (bool isFramework in (ReadOnlySpan<bool>)[false, true])
            paths.AddRange(Names(isFramework).ConvertAll(name => Folder(isFramework) + name));
        return string.Join(':', paths.ToArray());
    }

    [OpenOnly, QCall("SystemNative_Open")]
    private static nint Open(byte* path, Interop.Sys.OpenFlags flags, int mode)
    {
        const Interop.Sys.OpenFlags Writing = Interop.Sys.OpenFlags.O_WRONLY | Interop.Sys.OpenFlags.O_RDWR;
        nint file = SystemNative_Open(path, flags, mode);
        return file == -1 && Libc.Errno == NoSuchFile && (flags & Writing) == 0 ? OpenCarried(Text.Decode(path)) : file;
    }

    [OpenOnly, QCall("SystemNative_Stat")]
    private static int Stat(byte* path, Interop.Sys.FileStatus* status) => SystemNative_Stat(path, status) == 0 ? 0 : Describe(path, status);

    [OpenOnly, QCall("SystemNative_LStat")]
    private static int LStat(byte* path, Interop.Sys.FileStatus* status) => SystemNative_LStat(path, status) == 0 ? 0 : Describe(path, status);

    [OpenOnly, QCall("SystemNative_ReadLink")]
    private static int ReadLink(byte* path, byte* target, int size)
    {
        Interop.Sys.FileStatus status;
        int length = SystemNative_ReadLink(path, target, size);
        if (length < 0 && Describe(path, &status) == 0)
            Libc.Errno = NotALink;
        return length;
    }

    /// <summary>For a path that a system call has just failed on. A file has the age and the owner of the executable.</summary>
    private static int Describe(byte* name, Interop.Sys.FileStatus* status)
    {
        if (Libc.Errno != NoSuchFile)
            return -1;
        string path = Text.Decode(name);
        if (path.Contains(FrameworkFolder) && IsFolder(path, isFramework: true))
            return Interop.Sys.Stat(Folder(isFramework: false), out *status);
        if (OpenCarried(path) is not (>= 0 and var descriptor))
            return -1;
        using var file = new SafeFileHandle(descriptor, ownsHandle: true);
        int result = Interop.Sys.FStat(file, out *status);
        if (Interop.Sys.Stat(Lifetime.ExecutablePath()!, out Interop.Sys.FileStatus executable) == 0)
            *status = executable with { Size = status->Size, Dev = status->Dev, Ino = status->Ino };
        return result;
    }

    /// <summary>A new descriptor if the path is that of a file in the executable, and else -1 with the error set.</summary>
    private static int OpenCarried(ReadOnlySpan<char> path)
    {
        if (path.EndsWith(".deps.json") && Lifetime.BaseDirectory() is var directory && path.StartsWith(directory)
            && HostProperties.Compiled(string.Concat("Cilc.File:", path[directory.Length..])) is { } text)
            return cilc_text_file(in Libc.Encode(text));
        if (path.EndsWith(".dll") && Lifetime.BaseDirectory() is var home && path.StartsWith(home))
        {
            path = path[home.Length..^".dll".Length];
            int slash = path.IndexOf('/');
            string folder = path[..Math.Max(slash, 0)].ToString(), name = path[(slash + 1)..].ToString();
            string culture = folder == FrameworkFolder ? "" : folder;
            if (cilc_carries(in Libc.Encode(name), in Libc.Encode(culture), folder == FrameworkFolder))
                return cilc_carried_file(in Libc.Encode(name), in Libc.Encode(culture));
        }
        Libc.Errno = NoSuchFile;
        return -1;
    }

    [DllImport("libSystem.Native")]
    private static extern nint SystemNative_Open(byte* path, Interop.Sys.OpenFlags flags, int mode);

    [DllImport("libSystem.Native")]
    private static extern int SystemNative_Stat(byte* path, Interop.Sys.FileStatus* status);

    [DllImport("libSystem.Native")]
    private static extern int SystemNative_LStat(byte* path, Interop.Sys.FileStatus* status);

    [DllImport("libSystem.Native")]
    private static extern int SystemNative_ReadLink(byte* path, byte* target, int size);

    [RuntimeImport("cilc_carries")]
    private static extern bool cilc_carries(in byte name, in byte culture, bool isFramework);

    [RuntimeImport("cilc_carried_name")]
    private static extern byte* cilc_carried_name(int position, bool isFramework);

    [RuntimeImport("cilc_text_file")]
    private static extern int cilc_text_file(in byte text);

    [RuntimeImport("cilc_carried_file")]
    private static extern int cilc_carried_file(in byte name, in byte culture);
}
