using System;
using System.Collections.Generic;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;

namespace Cilc;

/// <summary>
/// What the runtime keeps for an <see cref="AssemblyLoadContext"/>: the assemblies that its names have led to. The handle of
/// the managed object serves as its native part. The default context also has all that the program carries.
/// </summary>
[OpenOnly]
internal sealed class LoadContext(nint handle, bool isCollectible)
{
    private const string ContextType = "System.Runtime.Loader.AssemblyLoadContext";

    public static readonly LoadContext Default = new(0, false);
    private static readonly Dictionary<nint, LoadContext> s_others = [];

    /// <summary>By <see cref="KeyOf"/>. It is also the lock under which an assembly is added.</summary>
    public readonly Dictionary<string, RuntimeAssembly> Bound = new(StringComparer.OrdinalIgnoreCase);

    public bool IsUnloaded { get; private set; }

    public bool IsCollectible => isCollectible;

    /// <summary>Null for the default context, and for one that was unloaded and has been collected.</summary>
    public AssemblyLoadContext? Custom => handle == 0 ? null : (AssemblyLoadContext?)GCHandle.FromIntPtr(handle).Target;

    /// <summary>Until there is one, it does not matter who asks for an assembly.</summary>
    public static bool HasOthers => s_others.Count != 0;

    public static LoadContext Of(AssemblyLoadContext context)
    {
        lock (s_others)
            return s_others.GetValueOrDefault(context._nativeAssemblyLoadContext) ?? Default;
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
        lock (s_others)
        {
            if (!isDefault)
                s_others[handle] = new LoadContext(handle, isCollectible);
        }
        return handle;
    }

    /// <summary>The context's code and statics stay, so nothing has to keep its object alive until they are gone.</summary>
    [QCall]
    private static void AssemblyNative_PrepareForAssemblyLoadContextRelease(nint context, nint strongHandle)
    {
        GCHandle.FromIntPtr(strongHandle).Free();
        lock (s_others)
        {
            if (s_others.TryGetValue(context, out LoadContext? unloaded))
                unloaded.IsUnloaded = true;
        }
    }

    /// <summary>Zero stands for the default context.</summary>
    [QCall]
    private static unsafe nint AssemblyNative_GetLoadContextForAssembly(QCallAssembly assembly) =>
        Of(Assemblies.AssemblyOf((AssemblyRecord*)assembly._assembly)).Handle;

    private nint Handle => handle;

    [Replace(ContextType)]
    private static bool IsTracingEnabled() => false;

    /// <summary>These tune the JIT.</summary>
    [Replace(ContextType, "SetProfileOptimizationRoot")]
    [Replace(ContextType, "StartProfileOptimization")]
    private static void IgnoreProfile(AssemblyLoadContext context, string? path) { }
}
