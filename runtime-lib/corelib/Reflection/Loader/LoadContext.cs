using System;
using System.Collections.Generic;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;

namespace Cilc;

/// <summary>
/// What the runtime keeps for an <see cref="AssemblyLoadContext"/>: the assemblies that its names have led to. A number serves as
/// its native part. The default context also has all that the program carries.
/// </summary>
[OpenOnly]
internal sealed class LoadContext(nint handle, Arena? arena)
{
    private const string ContextType = "System.Runtime.Loader.AssemblyLoadContext";

    public static readonly LoadContext Default = new(0, null);

    /// <summary>Handles of the contexts, by their numbers. One is strong until its context is unloaded.</summary>
    private static readonly Dictionary<nint, GCHandle> s_others = [];
    private static nint s_count;

    /// <summary>By <see cref="KeyOf"/>. It is also the lock under which an assembly is added.</summary>
    public readonly Dictionary<string, RuntimeAssembly> Bound = new(StringComparer.OrdinalIgnoreCase);

    /// <summary>Null unless it is collectible.</summary>
    public Arena? Arena => arena;

    /// <summary>That of the managed object, or zero for the default context.</summary>
    public nint Handle => handle;

    /// <summary>Null for the default context.</summary>
    public AssemblyLoadContext? Custom => handle == 0 ? null : (AssemblyLoadContext?)GCHandle.FromIntPtr(handle).Target;

    /// <summary>Until there is one, it does not matter who asks for an assembly.</summary>
    public static bool HasOthers => s_others.Count != 0;

    public static LoadContext Of(AssemblyLoadContext context)
    {
        lock (s_others)
            return (s_others.TryGetValue(context._nativeAssemblyLoadContext, out GCHandle found) ? (LoadContext?)found.Target : null) ?? Default;
    }

    public static LoadContext Of(RuntimeAssembly? assembly) => (assembly == null ? null : Provenance.Of(assembly))?.Context ?? Default;

    /// <summary>The satellites of one assembly all have the same name.</summary>
    public static string KeyOf(string name, string? culture) => name.EndsWith(".resources") ? culture + "/" + name : name;

    public RuntimeAssembly? Find(string name, string? culture)
    {
        lock (Bound)
            return Bound.GetValueOrDefault(KeyOf(name, culture));
    }

    [Replace(ContextType)]
    private static nint InitializeAssemblyLoadContext(nint handle, bool isDefault, bool isCollectible)
    {
        if (isDefault)
            return -1;
        var context = new LoadContext(handle, isCollectible ? new Arena() : null);
        nint number;
        lock (s_others)
            s_others[number = ++s_count] = GCHandle.Alloc(context);
        context.Arena?.Keep(context);
        context.Arena?.FreeLater(handle);
        context.Arena?.WhenFreed(() => Replace(number, null));
        return number;
    }

    /// <summary>Until now the context has kept its arena alive. From now on it is the other way round.</summary>
    [QCall]
    private static void AssemblyNative_PrepareForAssemblyLoadContextRelease(nint number, nint strongHandle)
    {
        GCHandle strong = GCHandle.FromIntPtr(strongHandle);
        var custom = (AssemblyLoadContext)strong.Target!;
        if (Of(custom) is { Arena: { } arena } context)
        {
            arena.Keep(custom);
            Replace(number, GCHandle.Alloc(context, GCHandleType.WeakTrackResurrection));
            strong.Free();
        }
    }

    private static void Replace(nint number, GCHandle? handle)
    {
        lock (s_others)
        {
            s_others.Remove(number, out GCHandle earlier);
            earlier.Free();
            if (handle != null)
                s_others[number] = handle.Value;
        }
    }

    /// <summary>Zero stands for the default context.</summary>
    [QCall]
    private static unsafe nint AssemblyNative_GetLoadContextForAssembly(QCallAssembly assembly) =>
        Of(Assemblies.AssemblyOf((AssemblyRecord*)assembly._assembly)).Handle;

    [Replace(ContextType)]
    private static bool IsTracingEnabled() => false;

    /// <summary>These tune the JIT.</summary>
    [Replace(ContextType, "SetProfileOptimizationRoot")]
    [Replace(ContextType, "StartProfileOptimization")]
    private static void IgnoreProfile(AssemblyLoadContext context, string? path) { }
}
