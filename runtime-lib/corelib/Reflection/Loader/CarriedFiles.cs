using System;
using System.Collections.Generic;
using System.Reflection;
using System.Runtime.InteropServices;
using System.Text;
using Microsoft.Win32.SafeHandles;

namespace Cilc;

/// <summary>
/// The files that the assemblies in the executable stand for. Programs look beside them for their data, and hand them to
/// compilers as references. So each has a path, which an open program can read unless a real file is there.
/// </summary>
internal static unsafe class CarriedFiles
{
    public const string SystemCalls = "Interop+Sys, System.Private.CoreLib";
    private const string FrameworkFolder = "Microsoft.NETCore.App";
    public const int NoSuchFile = 2;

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

    [OpenOnly, Replace(SystemCalls)]
    private static SafeFileHandle Open(string path, Interop.Sys.OpenFlags flags, int mode)
    {
        var file = new SafeFileHandle();
        fixed (byte* name = &Libc.Encode(path))
            file.SetHandle(SystemNative_Open(name, flags, mode));
        int error = Libc.Errno;
        const Interop.Sys.OpenFlags Writing = Interop.Sys.OpenFlags.O_WRONLY | Interop.Sys.OpenFlags.O_RDWR;
        if (file.IsInvalid && error == NoSuchFile && (flags & Writing) == 0)
            file.SetHandle(OpenCarried(path));
        Marshal.SetLastPInvokeError(error);
        return file;
    }

    [OpenOnly, Replace(SystemCalls)]
    private static int Stat(ReadOnlySpan<char> path, out Interop.Sys.FileStatus status) => Describe(path, true, out status);

    [OpenOnly, Replace(SystemCalls)]
    private static int LStat(ReadOnlySpan<char> path, out Interop.Sys.FileStatus status) => Describe(path, false, out status);

    [OpenOnly, Replace(SystemCalls), Replace("Interop+Sys, System.Diagnostics.FileVersionInfo")]
    private static int Stat(string path, out Interop.Sys.FileStatus status) => Describe(path, true, out status);

    [OpenOnly, Replace(SystemCalls)]
    private static int LStat(string path, out Interop.Sys.FileStatus status) => Describe(path, false, out status);

    private static int Describe(ReadOnlySpan<char> path, bool followsLinks, out Interop.Sys.FileStatus status)
    {
        int size = Encoding.UTF8.GetMaxByteCount(path.Length) + 1;
        Span<byte> name = size <= 1024 ? stackalloc byte[size] : new byte[size];
        name[Encoding.UTF8.GetBytes(path, name)] = 0;
        if ((followsLinks ? Interop.Sys.Stat(ref name[0], out status) : Interop.Sys.LStat(ref name[0], out status)) == 0)
            return 0;
        int error = Marshal.GetLastPInvokeError();
        if (error == NoSuchFile && path.TrimEnd('/').EndsWith(FrameworkFolder) && IsFolder(path, isFramework: true))
            return Describe(Folder(isFramework: false), followsLinks, out status);
        if (error == NoSuchFile && OpenCarried(path) is >= 0 and var descriptor)
        {
            using var file = new SafeFileHandle(descriptor, ownsHandle: true);
            return Interop.Sys.FStat(file, out status);
        }
        Marshal.SetLastPInvokeError(error);
        return -1;
    }

    /// <summary>A new descriptor, or -1 unless the path is that of an assembly in the executable.</summary>
    private static int OpenCarried(ReadOnlySpan<char> path)
    {
        if (!path.EndsWith(".dll") || Lifetime.BaseDirectory() is var home && !path.StartsWith(home))
            return -1;
        path = path[home.Length..^".dll".Length];
        int slash = path.IndexOf('/');
        string folder = path[..Math.Max(slash, 0)].ToString(), name = path[(slash + 1)..].ToString();
        string culture = folder == FrameworkFolder ? "" : folder;
        return cilc_carries(in Libc.Encode(name), in Libc.Encode(culture), folder == FrameworkFolder)
            ? cilc_carried_file(in Libc.Encode(name), in Libc.Encode(culture))
            : -1;
    }

    [DllImport("libSystem.Native")]
    private static extern nint SystemNative_Open(byte* path, Interop.Sys.OpenFlags flags, int mode);

    [RuntimeImport("cilc_carries")]
    private static extern bool cilc_carries(in byte name, in byte culture, bool isFramework);

    [RuntimeImport("cilc_carried_name")]
    private static extern byte* cilc_carried_name(int position, bool isFramework);

    [RuntimeImport("cilc_carried_file")]
    private static extern int cilc_carried_file(in byte name, in byte culture);
}
