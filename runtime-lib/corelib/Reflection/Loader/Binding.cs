using System;
using System.IO;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;
using System.Threading;

namespace Cilc;

/// <summary>
/// Finds the assembly for a name. All that the program carries are in the default context from the start, so other
/// contexts, and the handlers of the events, can only offer one of those.
/// </summary>
[OpenOnly]
internal static unsafe class Binding
{
    private const string ContextType = "System.Runtime.Loader.AssemblyLoadContext";
    private const int FileNotFound = unchecked((int)0x80070002);

    public static RuntimeAssembly? Embedded(string name, string culture) =>
        cilc_assembly_named(in Libc.Encode(name), in Libc.Encode(culture)) is var record && record != null ? Assemblies.AssemblyOf(record) : null;

    [Replace("System.Reflection.RuntimeAssembly")]
    private static RuntimeAssembly? InternalLoad(AssemblyName name, ref StackCrawlMark mark, AssemblyLoadContext? context,
        RuntimeAssembly? requester, bool throwOnFileNotFound)
    {
        if (string.IsNullOrEmpty(name.Name))
            throw new ArgumentException(SR.Format_StringZeroLength);
        AssemblyLoadContext? own = context is null or DefaultAssemblyLoadContext ? null : context;
        RuntimeAssembly? found = own?.ResolveUsingLoad(Completed(name))
            ?? Matching(name)
            ?? AssemblyLoadContext.Default.ResolveUsingEvent(Completed(name))
            ?? own?.ResolveUsingEvent(Completed(name));
        if (found != null)
            return found;
        if (requester == null && !Unsafe.IsNullRef(ref mark))
            requester = Callers.GetExecutingAssembly(ref mark);
        string display = Completed(name).FullName;
        return AssemblyLoadContext.OnAssemblyResolve(requester!, display)
            ?? (throwOnFileNotFound ? throw new FileNotFoundException(display, FileNotFound) : null);
    }

    /// <summary>A later version will do, and the public key is not compared.</summary>
    private static RuntimeAssembly? Matching(AssemblyName name)
    {
        RuntimeAssembly? assembly = Embedded(name.Name!, name.CultureName ?? "");
        return assembly is null || name.Version > assembly.GetVersion() ? null : assembly;
    }

    /// <summary>A copy as handlers and messages show it, which always has a culture and a token.</summary>
    private static AssemblyName Completed(AssemblyName name)
    {
        var copy = new AssemblyName { Name = name.Name, Version = name.Version, CultureInfo = name.CultureInfo };
        copy.CultureName ??= "";
        copy.SetPublicKeyToken(name.GetPublicKeyToken() ?? []);
        return copy;
    }

    /// <summary>Asks the handlers of <c>ResolvingUnmanagedDll</c> for a library that probing did not find.</summary>
    public static nint ResolveNativeLibrary(AssemblyRecord* importer, string name) =>
        AssemblyLoadContext.Default.GetResolvedUnmanagedDll(Assemblies.AssemblyOf(importer), name);

    [Replace(ContextType)]
    private static Assembly[] GetLoadedAssemblies()
    {
        cilc_assemblies(out Words list);
        nint[] records = list.Take();
        var assemblies = new Assembly[records.Length];
        for (int i = 0; i < records.Length; i++)
            assemblies[i] = Assemblies.AssemblyOf((AssemblyRecord*)records[i]);
        return assemblies;
    }

    /// <summary>A context has no state but its managed object, whose handle serves as its native part.</summary>
    [Replace(ContextType)]
    private static nint InitializeAssemblyLoadContext(nint handle, bool isDefault, bool isCollectible) => handle;

    /// <summary>There is nothing in a context to unload, so it need not be kept alive until that is done.</summary>
    [QCall]
    private static void AssemblyNative_PrepareForAssemblyLoadContextRelease(nint context, nint strongHandle) =>
        GCHandle.FromIntPtr(strongHandle).Free();

    /// <summary>Zero stands for the default context.</summary>
    [QCall]
    private static nint AssemblyNative_GetLoadContextForAssembly(QCallAssembly assembly) => 0;

    [Replace(ContextType)]
    private static bool IsTracingEnabled() => false;

    /// <summary>These tune the JIT.</summary>
    [Replace(ContextType, "SetProfileOptimizationRoot")]
    [Replace(ContextType, "StartProfileOptimization")]
    private static void IgnoreProfile(AssemblyLoadContext context, string? path) { }

    [RuntimeImport("cilc_assembly_named")]
    private static extern AssemblyRecord* cilc_assembly_named(in byte name, in byte culture);

    [RuntimeImport("cilc_assemblies")]
    private static extern void cilc_assemblies(out Words records);
}
